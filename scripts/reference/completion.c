/* The tables as bash variables. */
#include "ibtop/app/options.h"
#include "ibtop/demo/demo.h"
#include "ibtop/table/table.h"
#include "reference.h"

enum { LINE_WIDTH = 88 };

static int column;

static void open_entry(const char *key)
{
    column = printf("    [%s]='", key);
}

/* The words are split at any white space, so a long list can take several lines. */
static void print_word(const char *prefix, const char *word, const char *suffix)
{
    column = column > LINE_WIDTH ? printf("\n       ") : column;
    column += printf(" %s%s%s", prefix, word, suffix);
}

static void print_spellings(const struct option_spec *option)
{
    const char *value = option->type == OPTION_MAYBE ? "?" : option->value_name ? ":" : "";
    print_word("--", option->name, value);
    if (*value)
        column += printf("%s", option->value_name);
    if (option->letter && *value == ':')
        column += printf(" -%c=--%s", option->letter, option->name);
}

static void print_command(const struct command *command)
{
    open_entry(*command->name ? command->name : "ibtop");
    for (const struct option_group *const *group = command->groups; *group; group++)
        for (const struct option_spec *option = (*group)->options; option->name; option++)
            print_spellings(option);
    puts("'");
}

void print_completion_words(void)
{
    puts("declare -gA _ibtop_options=(");
    for (const struct command *const *command = commands; *command; command++)
        print_command(*command);
    puts(")\ndeclare -gA _ibtop_columns=(");
    for (const struct view *const *view = views; *view; view++) {
        open_entry((*view)->name);
        for (size_t i = 0; i < (*view)->column_count; i++)
            print_word("", (*view)->columns[i].name, "");
        puts("'");
    }
    column = printf(")\n_ibtop_scenarios='");
    for (size_t i = 0; demo_scenario_name(i); i++)
        print_word("", demo_scenario_name(i), "");
    puts("'");
}
