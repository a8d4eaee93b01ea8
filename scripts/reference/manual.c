/* The tables as man(7) text. */
#include <string.h>

#include "ibtop/app/bw_report.h"
#include "ibtop/app/options.h"
#include "ibtop/base/text.h"
#include "ibtop/model/counters.h"
#include "ibtop/ui/actions.h"
#include "reference.h"

enum { LINE_WIDTH = 78, PARAGRAPH_SIZE = 1024 };

typedef VECTOR(const struct option_group *) group_list;

static const char *escape_of(wchar_t character, char room[16])
{
    static const char *const escapes[] = {
        ['\\'] = "\\e", ['-'] = "\\-", ['"'] = "\\(dq", ['\''] = "\\(aq", ['~'] = "\\(ti"};
    if ((size_t)character < COUNT_OF(escapes) && escapes[character])
        return escapes[character];
    if (character < 0x80)
        return text_format(room, 16, "%c", (char)character);
    return text_format(room, 16, "\\[u%04X]", (unsigned)character);
}

static const char *escape(char out[PARAGRAPH_SIZE], const char *text)
{
    *out = '\0';
    for (wchar_t character; (character = text_next(&text));)
        text_append(out, PARAGRAPH_SIZE, "%s", escape_of(character, (char[16]){0}));
    return out;
}

#define ESCAPED(text) escape((char[PARAGRAPH_SIZE]){0}, text)

/* Takes escaped text. A line that starts with a full stop would be a request. */
static void print_wrapped(const char *text)
{
    int column = 0;
    while (*(text += strspn(text, " "))) {
        const int length = (int)strcspn(text, " ");
        if (column > 0 && column + 1 + length > LINE_WIDTH) {
            puts("");
            column = 0;
        }
        column += printf("%s%.*s", column ? " " : *text == '.' ? "\\&" : "", length, text);
        text += length;
    }
    if (column > 0)
        puts("");
}

static void print_sentence(const char *text)
{
    char sentence[PARAGRAPH_SIZE];
    print_wrapped(ESCAPED(text_format(sentence, sizeof sentence, "%s%s", text, *text ? "." : "")));
}

void print_synopsis(void)
{
    for (const struct command *const *each = commands; *each; each++) {
        const struct command *command = *each;
        printf("%s\\fBibtop%s%s\\fR [\\fIOPTION\\fR]...", each == commands ? "" : ".br\n",
               *command->name ? " " : "", command->name);
        printf(*command->operands ? " \\fI%s\\fR\n" : "%s\n", ESCAPED(command->operands));
    }
}

static void print_option(const struct option_spec *option)
{
    puts(".TP");
    if (option->letter)
        printf("\\fB\\-%c\\fR, ", option->letter);
    printf("\\fB\\-\\-%s\\fR", ESCAPED(option->name));
    if (option->value_name)
        printf(option->type == OPTION_MAYBE ? "[=\\fI%s\\fR]" : " \\fI%s\\fR",
               ESCAPED(option->value_name));
    puts(option->configurable ? " \\(dg" : "");
    print_wrapped(ESCAPED(option->help));
}

static bool is_listed(const group_list *list, const struct option_group *group)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] == group)
            return true;
    return false;
}

/* A group that several commands share is printed once, and named after that. */
static void print_command(const struct command *command, group_list *printed)
{
    printf(".SS ibtop%s%s\n", *command->name ? " " : "", command->name);
    print_sentence(command->summary);
    char shared[PARAGRAPH_SIZE] = "";
    for (const struct option_group *const *group = command->groups; *group; group++)
        if (is_listed(printed, *group))
            text_append(shared, sizeof shared, "%s\"%s\"",
                        *shared ? ", " : "It takes the options above under ", (*group)->title);
    print_sentence(shared);
    for (const struct option_group *const *group = command->groups; *group; group++) {
        if (is_listed(printed, *group))
            continue;
        VECTOR_PUSH(printed, *group);
        printf(".PP\n\\fI%s\\fR\n", ESCAPED((*group)->title));
        for (const struct option_spec *option = (*group)->options; option->name; option++)
            print_option(option);
    }
}

void print_options(void)
{
    group_list printed = {0};
    for (const struct command *const *command = commands; *command; command++)
        print_command(*command, &printed);
    free(printed.items);
}

/* Short entries go on one line each, with no space between them. */
static void open_entries(void)
{
    puts(".PP\n.PD 0");
}

static void print_entry(const char *term, int indent, const char *meaning)
{
    printf(".TP %d\n\\fB%s\\fR\n", indent, ESCAPED(term));
    print_wrapped(ESCAPED(meaning));
}

static void print_action(const struct action *action)
{
    char keys[64] = "";
    for (size_t i = 0; i < MOST_KEYS && action->keys[i]; i++)
        text_append(keys, sizeof keys, "%s%s", i ? " " : "", key_label(action->keys[i]).text);
    print_entry(keys, 16, action->help);
}

void print_keys(void)
{
    for (const struct action_group *group = action_groups; group->title; group++) {
        printf(".SS %s\n.PD 0\n", ESCAPED(group->title));
        for (const struct action *action = group->actions; action->help; action++)
            print_action(action);
        puts(".PD");
    }
}

static void print_view(const struct view *view, const char *heading)
{
    char text[PARAGRAPH_SIZE];
    printf(".SS %s\n", ESCAPED(heading));
    print_sentence(text_format(text, sizeof text, "A row is %s", view->meaning));
    open_entries();
    for (size_t i = 0; i < view->column_count; i++) {
        const struct column *column = &view->columns[i];
        text_format(text, sizeof text, "%s%s", column->name, column->in_batch ? " *" : "");
        print_entry(text, 22, column->meaning);
    }
    puts(".PD");
}

void print_views(void)
{
    for (const struct view *const *view = views; *view; view++)
        print_view(*view, (*view)->name);
    print_view(&bw_view, "The report of ibtop bw");
}

void print_counters(void)
{
    open_entries();
    for (int i = 0; i < COUNTER_COUNT; i += i < VL_PACKETS ? 1 : VL_COUNT) {
        char name[80];
        text_format(name, sizeof name, "%s%s", counters[i].name, i < VL_PACKETS ? "" : " to 15");
        print_entry(name, 30, counters[i].meaning);
    }
    puts(".PD");
}
