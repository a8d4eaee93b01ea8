#include "ibtop/ui/theme.h"

#include <limits.h>
#include <string.h>

#include "ibtop/base/files.h"
#include "ibtop/base/ini_file.h"
#include "ibtop/base/memory.h"
#include "ibtop/base/text.h"

enum { LINE_SIZE = 256 };

static const char *const role_names[ROLE_COUNT] = {
    [ROLE_TEXT] = "text",       [ROLE_FAINT] = "faint",       [ROLE_STRONG] = "strong",
    [ROLE_TITLE] = "title",     [ROLE_BORDER] = "border",     [ROLE_BADGE] = "badge",
    [ROLE_NOTICE] = "notice",   [ROLE_KEY] = "key",           [ROLE_TAB] = "tab",
    [ROLE_HEADING] = "heading", [ROLE_SORTED] = "sorted",     [ROLE_SELECTED] = "selected",
    [ROLE_FINE] = "fine",       [ROLE_UNKNOWN] = "unknown",   [ROLE_NOTE] = "note",
    [ROLE_WARNING] = "warning", [ROLE_CRITICAL] = "critical", [ROLE_TRANSMIT] = "transmit",
    [ROLE_RECEIVE] = "receive", [ROLE_WAIT] = "wait",
};

/* From COLOUR_DEFAULT on. */
static const char *const colour_names[] = {"default", "black",   "red",  "green", "yellow",
                                           "blue",    "magenta", "cyan", "white"};
/* In the order of their bits. */
static const char *const emphasis_names[] = {"bold", "dim", "underline", "reverse"};

static int position_of(const char *word, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(word, names[i]) == 0)
            return (int)i;
    return -1;
}

static bool parse_colour(const char *word, int16_t *colour, struct error *error)
{
    const int named = position_of(word, colour_names, COUNT_OF(colour_names));
    uint64_t number = 0;
    if (named < 0 && !(parse_unsigned(word, &number) && number < ALL_COLOURS))
        return FAIL(error,
                    "'%s' is not a colour (a name such as red, or 0 to 255), nor bold, dim, "
                    "underline or reverse",
                    word);
    *colour = (int16_t)(named < 0 ? (int)number : COLOUR_DEFAULT + named);
    return true;
}

static bool parse_style(char *text, struct style *style, struct error *error)
{
    *style = (struct style){COLOUR_DEFAULT, COLOUR_DEFAULT, 0};
    char *rest;
    for (char *word = strtok_r(text, " \t", &rest); word; word = strtok_r(NULL, " \t", &rest)) {
        const int emphasis = position_of(word, emphasis_names, COUNT_OF(emphasis_names));
        const bool behind = strcasecmp(word, "on") == 0;
        if (behind && !(word = strtok_r(NULL, " \t", &rest)))
            return FAIL(error, "'on' needs a colour after it");
        if (emphasis >= 0)
            style->emphasis |= (uint8_t)(1 << emphasis);
        else if (!parse_colour(word, behind ? &style->background : &style->foreground, error))
            return false;
    }
    return true;
}

static bool set_role(void *context, const char *section, const char *name, const char *value,
                     struct error *error)
{
    (void)section;
    struct theme *theme = context;
    const int role = position_of(name, role_names, ROLE_COUNT);
    char text[LINE_SIZE] = "";
    if (role >= 0) {
        text_format(text, sizeof text, "%s", value);
        return parse_style(text, &theme->styles[role], error);
    }
    for (size_t i = 0; i < ROLE_COUNT; i++)
        text_append(text, sizeof text, "%s%s", i ? ", " : "", role_names[i]);
    return FAIL(error, "unknown role '%s': the roles are %s", name, text);
}

void theme_default(struct theme *theme)
{
    char text[] =
#include "default_theme.h"
        ;
    struct error error;
    if (!split_ini("default.ini", text, set_role, theme, &error))
        abort();
}

bool theme_read(struct theme *theme, const char *path, struct error *error)
{
    return read_ini(path, set_role, theme, error);
}

bool theme_load(struct theme *theme, const char *name, const char *const *folders,
                struct error *error)
{
    theme_default(theme);
    if (strpbrk(name, "/."))
        return theme_read(theme, name, error);
    char path[PATH_MAX];
    for (; *folders; folders++)
        if (file_may_exist(text_format(path, sizeof path, "%s/%s.ini", *folders, name)))
            return theme_read(theme, path, error);
    return strcmp(name, "default") == 0 ||
           FAIL_USAGE(error,
                      "no theme is named '%s': use default, light, mono, colour-blind or the "
                      "path of a file",
                      name);
}

/* Colours 16 to 231 are a cube of six levels of red, green and blue. Greys follow them. */
static int16_t nearest_basic(int16_t colour)
{
    if (colour < 2 * BASIC_COLOURS)
        return (int16_t)(colour % BASIC_COLOURS);
    const int red = (colour - 16) / 36, green = (colour - 16) / 6 % 6, blue = (colour - 16) % 6;
    if (colour > 231 || (red == green && green == blue))
        return COLOUR_DEFAULT;
    const int middle = LARGER(red, LARGER(green, blue)) + SMALLER(red, SMALLER(green, blue));
    return (int16_t)((2 * red > middle) | (2 * green > middle) << 1 | (2 * blue > middle) << 2);
}

/* A background that the terminal lacks becomes reverse video, so that it still stands out. */
static struct style fit_style(struct style style, int colours)
{
    if (style.background >= colours)
        return (struct style){COLOUR_DEFAULT, COLOUR_DEFAULT, style.emphasis | EMPHASIS_REVERSE};
    if (style.foreground >= colours)
        style.foreground =
            (int16_t)(colours < BASIC_COLOURS ? COLOUR_DEFAULT : nearest_basic(style.foreground));
    return style;
}

struct style theme_style(const struct theme *theme, enum role role, bool selected, int colours)
{
    struct style style = theme->styles[role];
    const struct style selection = theme->styles[ROLE_SELECTED];
    if (selected) {
        if (selection.foreground != COLOUR_DEFAULT)
            style.foreground = selection.foreground;
        style.background = selection.background;
        style.emphasis = (style.emphasis & EMPHASIS_BOLD) | selection.emphasis;
    }
    return fit_style(style, colours);
}
