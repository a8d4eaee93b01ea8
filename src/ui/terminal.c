#include "ibtop/ui/terminal.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "ibtop/base/memory.h"
#include "ibtop/ui/keys.h"

enum { ESCAPE_DELAY_MS = 25, MOST_COLUMNS = 1000, MOST_LINES = 500 };

static SCREEN *screen;
static FILE *output;
static struct look {
    attr_t attributes;
    short pair;
} looks[2][ROLE_COUNT];

static attr_t attributes_of(unsigned emphasis)
{
    return (emphasis & EMPHASIS_BOLD ? A_BOLD : 0) | (emphasis & EMPHASIS_DIM ? A_DIM : 0) |
           (emphasis & EMPHASIS_UNDERLINE ? A_UNDERLINE : 0) |
           (emphasis & EMPHASIS_REVERSE ? A_REVERSE : 0);
}

static void set_looks(const struct theme *theme, bool colour)
{
    colour = colour && has_colors() && start_color() == OK && use_default_colors() == OK;
    /* A terminal with more than the palette takes colour numbers for red, green and blue. */
    const int colours = !colour ? 0 : COLORS == ALL_COLOURS ? ALL_COLOURS : BASIC_COLOURS;
    short pairs = 0;
    for (int selected = 0; selected < 2; selected++)
        for (enum role role = 0; role < ROLE_COUNT; role++) {
            const struct style style = theme_style(theme, role, selected, colours);
            struct look *look = &looks[selected][role];
            *look = (struct look){attributes_of(style.emphasis), 0};
            if (style.foreground != COLOUR_DEFAULT || style.background != COLOUR_DEFAULT)
                init_pair(look->pair = ++pairs, style.foreground, style.background);
        }
}

static void do_nothing(int number)
{
    (void)number;
}

static bool is_terminal(struct error *error)
{
    return (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO)) ||
           FAIL(error, "standard %s is not a terminal: use 'ibtop -b' to print a table",
                isatty(STDOUT_FILENO) ? "input" : "output");
}

bool terminal_open(const struct theme *theme, bool colour, struct error *error)
{
    if (!is_terminal(error))
        return false;
    setlocale(LC_CTYPE, "");
    /* Unless it finds a handler, curses ignores SIGTSTP while it draws, which loses a Ctrl-Z. */
    signal(SIGTSTP, do_nothing);
    output = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "w");
    screen = output ? newterm(NULL, output, stdin) : NULL;
    if (!screen || !tigetstr("cup")) {
        terminal_close();
        return FAIL(error,
                    "cannot draw on a terminal of type '%s': set TERM, such as to "
                    "xterm-256color, or use 'ibtop -b'",
                    getenv("TERM") ? getenv("TERM") : "");
    }
    cbreak();
    noecho();
    curs_set(0);
    leaveok(stdscr, true);
    keypad(stdscr, true);
    nodelay(stdscr, true);
    typeahead(-1);
    if (!getenv("ESCDELAY"))
        set_escdelay(ESCAPE_DELAY_MS);
    set_looks(theme, colour);
    return true;
}

void terminal_close(void)
{
    if (screen) {
        endwin();
        delscreen(screen);
    }
    if (output)
        fclose(output);
    screen = NULL;
    output = NULL;
}

bool terminal_has_unicode(void)
{
    return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

void terminal_prepare(struct grid *grid)
{
    struct winsize size;
    if (ioctl(fileno(output), TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col &&
        is_term_resized(size.ws_row, size.ws_col)) {
        resize_term(size.ws_row, size.ws_col);
        terminal_forget();
    }
    grid_reset(grid, SMALLER(COLS, MOST_COLUMNS), SMALLER(LINES, MOST_LINES));
}

void terminal_show(const struct grid *grid)
{
    for (int y = 0; y < grid->height; y++) {
        cchar_t line[MOST_COLUMNS];
        int count = 0;
        for (int x = 0; x < grid->width; x++) {
            const struct glyph *glyph = grid_at(grid, x, y);
            const struct look *look = &looks[glyph->selected][glyph->role];
            if (glyph->character)
                setcchar(&line[count++], (wchar_t[]){glyph->character, 0}, look->attributes,
                         look->pair, NULL);
        }
        mvadd_wchnstr(y, 0, line, count);
    }
    refresh();
}

void terminal_forget(void)
{
    clearok(curscr, true);
}

static int special_key(wint_t code)
{
    static const struct {
        wint_t code;
        int key;
    } keys[] = {
        {KEY_UP, PRESS_UP},
        {KEY_DOWN, PRESS_DOWN},
        {KEY_LEFT, PRESS_LEFT},
        {KEY_RIGHT, PRESS_RIGHT},
        {KEY_PPAGE, PRESS_PAGE_UP},
        {KEY_NPAGE, PRESS_PAGE_DOWN},
        {KEY_HOME, PRESS_HOME},
        {KEY_END, PRESS_END},
        {KEY_BTAB, PRESS_BACK_TAB},
        {KEY_ENTER, PRESS_ENTER},
        {KEY_BACKSPACE, PRESS_BACKSPACE},
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i].code == code)
            return keys[i].key;
    return code >= KEY_F(1) && code <= KEY_F(12) ? PRESS_F((int)code - KEY_F0) : PRESS_NONE;
}

int terminal_key(void)
{
    wint_t code;
    for (int kind; (kind = get_wch(&code)) != ERR;) {
        const int key = kind == KEY_CODE_YES ? special_key(code) : (int)code;
        if (key != PRESS_NONE)
            return key == CONTROL('H') ? PRESS_BACKSPACE : key;
    }
    return PRESS_NONE;
}

void terminal_suspend(void)
{
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    endwin();
    signal(SIGTSTP, SIG_DFL);
    raise(SIGTSTP);
    pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
    pthread_sigmask(SIG_BLOCK, &stop, NULL);
    refresh();
}
