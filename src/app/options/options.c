#include "ibtop/app/options.h"

#include <ctype.h>
#include <getopt.h>
#include <inttypes.h>
#include <string.h>

#include "ibtop/base/clock.h"
#include "ibtop/base/text.h"

enum { MOST_OPTIONS = 96, FIRST_LONG_ONLY = 256, HELP_COLUMN = 30, MOST_DAYS = 3650 };

struct option_index {
    const struct option_spec *specs[MOST_OPTIONS];
    struct option longs[MOST_OPTIONS + 2];
    char letters[3 * MOST_OPTIONS];
    int count;
};

static VECTOR(const void *) given;

/* A number, times the scale of the one letter that may follow it. */
static bool parse_scaled(const char *text, const char *letters, const double *scales, double *value)
{
    char *end;
    *value = strtod(text, &end);
    const char *letter = *end ? strchr(letters, tolower((unsigned char)*end)) : NULL;
    if (letter)
        *value *= scales[letter - letters];
    return (isdigit((unsigned char)*text) || *text == '.') && end != text && !end[letter != NULL];
}

static bool set_seconds(const struct option_spec *option, const char *text, struct error *error)
{
    double seconds;
    if (!parse_scaled(text, "smhd", (const double[]){1, 60, 3600, 86400}, &seconds) ||
        seconds > MOST_DAYS * 86400.0)
        return FAIL_USAGE(error, "--%s needs a time such as 0.5, 90s or 10m, not '%s'",
                          option->name, text);
    *(nanoseconds *)option->target = from_seconds(seconds);
    return true;
}

static bool set_size(const struct option_spec *option, const char *text, struct error *error)
{
    double bytes;
    if (!parse_scaled(text, "kmg", (const double[]){0x1p10, 0x1p20, 0x1p30}, &bytes) ||
        bytes < (double)option->least || bytes > (double)option->most || bytes >= 0x1p63)
        return FAIL_USAGE(error,
                          "--%s needs a size such as 4096 or 64K, from %" PRIu64 " to %" PRIu64
                          " bytes, not '%s'",
                          option->name, option->least, option->most, text);
    *(uint64_t *)option->target = (uint64_t)bytes;
    return true;
}

static bool set_number(const struct option_spec *option, const char *text, struct error *error)
{
    uint64_t number;
    if (!parse_unsigned(text, &number) || number < option->least || number > option->most)
        return FAIL_USAGE(error,
                          "--%s needs a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
                          option->name, option->least, option->most, text);
    *(uint64_t *)option->target = number;
    return true;
}

static bool set_flag(const struct option_spec *option, const char *text, struct error *error)
{
    static const char *const answers[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(answers); i++) {
        if (strcasecmp(text ? text : "yes", answers[i]) == 0) {
            *(bool *)option->target = i % 2;
            return true;
        }
    }
    return FAIL_USAGE(error, "%s needs yes or no, not '%s'", option->name, text);
}

bool option_set(const struct option_spec *option, const char *value, struct error *error)
{
    switch (option->type) {
    case OPTION_FLAG:
        return set_flag(option, value, error);
    case OPTION_NUMBER:
        return set_number(option, value, error);
    case OPTION_SECRET:
        return parse_unsigned(value, option->target) ||
               FAIL_USAGE(error, "--%s needs a 64-bit number, in decimal or after 0x",
                          option->name);
    case OPTION_SECONDS:
        return set_seconds(option, value, error);
    case OPTION_SIZE:
        return set_size(option, value, error);
    case OPTION_LIST:
        VECTOR_PUSH((word_list *)option->target, value);
        return true;
    default:
        *(const char **)option->target = value ? value : "";
        return true;
    }
}

const struct option_spec *option_named(const struct command *command, const char *name)
{
    for (const struct option_group *const *group = command->groups; *group; group++)
        for (const struct option_spec *option = (*group)->options; option->name; option++)
            if (strcasecmp(option->name, name) == 0)
                return option;
    return NULL;
}

bool option_was_given(const void *target)
{
    for (size_t i = 0; i < given.count; i++)
        if (given.items[i] == target)
            return true;
    return false;
}

const struct option_spec *option_first_given(const struct option_group *group)
{
    for (const struct option_spec *option = group->options; option->name; option++)
        if (option_was_given(option->target))
            return option;
    return NULL;
}

static void index_option(struct option_index *index, const struct option_spec *option)
{
    static const char *const colons[] = {
        [no_argument] = "", [required_argument] = ":", [optional_argument] = "::"};
    const int argument = option->type == OPTION_FLAG    ? no_argument
                         : option->type == OPTION_MAYBE ? optional_argument
                                                        : required_argument;
    const int code = option->letter ? option->letter : FIRST_LONG_ONLY + index->count;
    if (option->letter)
        text_append(index->letters, sizeof index->letters, "%c%s", code, colons[argument]);
    index->specs[index->count] = option;
    index->longs[index->count++] = (struct option){option->name, argument, NULL, code};
}

static void index_options(struct option_index *index, const struct command *command)
{
    text_format(index->letters, sizeof index->letters, "%s:h",
                command->stops_at_operand ? "+" : "");
    for (const struct option_group *const *group = command->groups; *group; group++)
        for (const struct option_spec *option = (*group)->options; option->name; option++)
            index_option(index, option);
    index->longs[index->count] = (struct option){"help", no_argument, NULL, 'h'};
}

static const struct option_spec *option_coded(const struct option_index *index, int code)
{
    for (int i = 0; i < index->count; i++)
        if (index->longs[i].val == code)
            return index->specs[i];
    return NULL;
}

static bool starts_an_option(const struct option_index *index, const char *text, int length)
{
    for (const struct option *option = index->longs; option->name; option++)
        if (strncmp(option->name, text, (size_t)length) == 0)
            return true;
    return false;
}

static bool reject(const struct option_index *index, const struct command *command,
                   const char *word, struct error *error)
{
    const struct option_spec *option = option_coded(index, optopt);
    if (option && option->value_name)
        return FAIL_USAGE(error, "--%s needs a value: --%s %s", option->name, option->name,
                          option->value_name);
    if (option)
        return FAIL_USAGE(error, "--%s takes no value", option->name);
    const char letter[] = {'-', (char)optopt, '\0'};
    word = optopt ? letter : word;
    const int length = (int)strcspn(word, "="); /* what follows may be a key */
    return FAIL_USAGE(error, "%s option '%.*s': 'ibtop %s%s--help' lists the options",
                      !optopt && starts_an_option(index, word + 2, length - 2) ? "ambiguous"
                                                                               : "unknown",
                      length, word, command->name, *command->name ? " " : "");
}

static bool take_option(const struct option_spec *option, char *value, struct error *error)
{
    if (!option_set(option, value, error))
        return false;
    VECTOR_PUSH(&given, option->target);
    if (option->type == OPTION_SECRET) /* the list of processes shows these very bytes */
        memset(value, 'x', strlen(value));
    return true;
}

char **options_parse(const struct command *command, int argc, char **argv, bool *help,
                     struct error *error)
{
    struct option_index index = {0};
    index_options(&index, command);
    for (int code; (code = getopt_long(argc, argv, index.letters, index.longs, NULL)) != -1;) {
        const struct option_spec *option = option_coded(&index, code);
        if (code == 'h')
            *help = true;
        else if (option ? !take_option(option, optarg, error)
                        : !reject(&index, command, argv[optind - 1], error))
            return NULL;
    }
    return argv + optind;
}

static void print_option(FILE *out, const struct option_spec *option)
{
    char left[80] = "    ";
    if (option->letter)
        text_format(left, sizeof left, "-%c, ", option->letter);
    text_append(left, sizeof left, "--%s", option->name);
    if (option->value_name)
        text_append(left, sizeof left, option->type == OPTION_MAYBE ? "[=%s]" : " %s",
                    option->value_name);
    fprintf(out, "  %-*s %s\n", HELP_COLUMN, left, option->help);
}

void options_print_help(FILE *out, const struct command *command)
{
    fprintf(out, "Usage: ibtop %s%s[OPTION]...%s%s\n%s.\n", command->name,
            *command->name ? " " : "", *command->operands ? " " : "", command->operands,
            command->summary);
    for (const struct option_group *const *group = command->groups; *group; group++) {
        fprintf(out, "\n%s:\n", (*group)->title);
        for (const struct option_spec *option = (*group)->options; option->name; option++)
            print_option(out, option);
    }
}

int report_failure(const struct error *error)
{
    complain("%s", error->text);
    return error->usage ? EXIT_USAGE : EXIT_FAILURE;
}
