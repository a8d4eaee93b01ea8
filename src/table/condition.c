#include "ibtop/table/condition.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "ibtop/base/text.h"

enum { DEEPEST = 32, WORD_SIZE = 128 };

/* An operator is the set of orders that it accepts. */
enum { LESS = 1, EQUAL = 2, GREATER = 4 };

static const struct {
    const char *sign;
    unsigned accepts;
} operators[] = {{"=", EQUAL},   {"==", EQUAL},        {"!=", LESS | GREATER}, {"<", LESS},
                 {">", GREATER}, {"<=", LESS | EQUAL}, {">=", GREATER | EQUAL}};

/* In this order, `and` is the lesser of two and `or` the greater. */
enum truth { UNTRUE, UNKNOWN, CERTAIN };

/* In postfix order. The operators come in the order in which they bind, loosest first. */
struct term {
    enum term_kind { TERM_OPEN, TERM_OR, TERM_AND, TERM_NOT, TERM_COMPARISON } kind;
    const struct column *column;
    unsigned accepts;
    long double number; /* which holds every 64-bit count */
    char text[WORD_SIZE];
};

struct condition {
    VECTOR(struct term) terms;
};

struct parser {
    const struct view *view;
    const char *next;
    struct condition *condition;
    enum term_kind pending[DEEPEST];
    size_t depth;
    struct error *error;
};

static const char signs[] = "<>=!~&|";

bool is_condition(const char *text)
{
    return strpbrk(text, "<>=");
}

/* A bracket, a run of signs, a quoted text or a word; "" at the end. */
static bool take_word(struct parser *parser, char word[WORD_SIZE])
{
    const char *start = parser->next + strspn(parser->next, " \t\r\n");
    const bool quoted = *start == '"' || *start == '\'';
    size_t length = *start == '(' || *start == ')' ? 1 : strspn(start, signs);
    if (quoted)
        length = strcspn(start + 1, (char[]){*start, '\0'});
    else if (!length)
        length = strcspn(start, " \t\r\n()<>=!~&|");
    if (quoted && !start[length + 1])
        return FAIL_USAGE(parser->error, "a quote is not closed");
    if (length >= WORD_SIZE)
        return FAIL_USAGE(parser->error, "a word is longer than %d bytes", WORD_SIZE - 1);
    text_clean(word, WORD_SIZE, start + quoted, length);
    parser->next = start + length + (quoted ? 2 : 0);
    return true;
}

static bool take_value(struct parser *parser, struct term *term, const char *sign)
{
    const char *name = term->column->name;
    if (!take_word(parser, term->text))
        return false;
    if (!*term->text || strchr("()", *term->text) || strspn(term->text, signs))
        return FAIL_USAGE(parser->error, "'%s %s' needs a value; an empty cell matches none", name,
                          sign);
    if (term->column->unit == UNIT_TEXT)
        return term->accepts == EQUAL || term->accepts == (LESS | GREATER) ||
               FAIL_USAGE(parser->error, "%s is text, which takes = and !=, not %s", name, sign);
    if (term->column->unit == UNIT_TIME)
        return fnmatch("[0-9][0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]*", term->text, 0) == 0 &&
                       !strpbrk(term->text + strlen("2026-01-31"), "+- ")
                   ? true
                   : FAIL_USAGE(parser->error,
                                "%s takes a time in UTC, such as 2026-01-31T03:00, not '%s'", name,
                                term->text);
    uint64_t count;
    double real = 0;
    const bool is_count = parse_unsigned(term->text, &count);
    if (!is_count && !parse_real(term->text, &real))
        return FAIL_USAGE(parser->error, "%s takes a plain number, as batch prints it, not '%s'",
                          name, term->text);
    term->number = is_count ? (long double)count : real;
    return true;
}

static bool take_comparison(struct parser *parser, const char *name)
{
    struct term term = {TERM_COMPARISON};
    char sign[WORD_SIZE];
    if (!isalpha((unsigned char)*name))
        return *name ? FAIL_USAGE(parser->error, "a column's name must stand where '%s' does", name)
                     : FAIL_USAGE(parser->error,
                                  "a comparison is missing at the end, such as errors > 0");
    term.column = column_named(parser->view, name, parser->error);
    if (!term.column || !take_word(parser, sign))
        return false;
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        term.accepts |= strcmp(sign, operators[i].sign) == 0 ? operators[i].accepts : 0;
    if (!term.accepts)
        return FAIL_USAGE(parser->error, "after %s comes =, !=, <, <=, > or >=, not '%s'", name,
                          sign);
    if (!take_value(parser, &term, sign))
        return false;
    VECTOR_PUSH(&parser->condition->terms, term);
    return true;
}

/* Puts out the pending operators that bind at least so tightly. */
static void settle(struct parser *parser, enum term_kind least)
{
    while (parser->depth && parser->pending[parser->depth - 1] >= least)
        VECTOR_PUSH(&parser->condition->terms, (struct term){parser->pending[--parser->depth]});
}

static bool postpone(struct parser *parser, enum term_kind kind)
{
    if (parser->depth == DEEPEST)
        return FAIL_USAGE(parser->error, "it is nested more than %d deep", DEEPEST);
    parser->pending[parser->depth++] = kind;
    return true;
}

/* A comparison, with the brackets and negations before it. */
static bool take_operand(struct parser *parser)
{
    for (char word[WORD_SIZE]; take_word(parser, word);) {
        const bool opens = strcmp(word, "(") == 0;
        if (!opens && strcasecmp(word, "not") != 0)
            return take_comparison(parser, word);
        if (!postpone(parser, opens ? TERM_OPEN : TERM_NOT))
            break;
    }
    return false;
}

static bool parse(struct parser *parser)
{
    if (!take_operand(parser))
        return false;
    for (char word[WORD_SIZE]; take_word(parser, word);) {
        const bool is_and = strcasecmp(word, "and") == 0;
        settle(parser, is_and ? TERM_AND : TERM_OR);
        if (is_and || strcasecmp(word, "or") == 0) {
            if (!postpone(parser, is_and ? TERM_AND : TERM_OR) || !take_operand(parser))
                break;
        } else if (strcmp(word, ")") == 0 && parser->depth) {
            parser->depth--;
        } else if (*word || *parser->next) {
            return FAIL_USAGE(parser->error,
                              "comparisons are joined by 'and' and 'or', not by '%s'; quote a "
                              "value that has spaces",
                              word);
        } else {
            return !parser->depth || FAIL_USAGE(parser->error, "a bracket is not closed");
        }
    }
    return false;
}

struct condition *condition_parse(const struct view *view, const char *text, struct error *error)
{
    struct parser parser = {view, text, allocate(1, sizeof(struct condition)), .error = error};
    if (strlen(text) > LONGEST_CONDITION)
        error_set(error, true, "a condition has at most %d bytes", LONGEST_CONDITION);
    else if (parse(&parser))
        return parser.condition;
    condition_free(parser.condition);
    return NULL;
}

/* A time is compared as far as the value goes, so a date alone means that whole day. */
static int order_of_cell(const struct term *term, const struct cell *cell)
{
    char time[UTC_TEXT_SIZE];
    if (cell->kind == CELL_TEXT)
        return strcasecmp(term->text, cell->text) != 0 &&
               fnmatch(term->text, cell->text, FNM_CASEFOLD) != 0;
    if (term->column->unit == UNIT_TIME)
        return strncmp(format_utc(time, (nanoseconds)cell->integer), term->text,
                       strcspn(term->text, "Z"));
    const long double value = cell->kind == CELL_REAL ? cell->real : (long double)cell->integer;
    /* A real number equals what batch prints of it, which is six digits at least. */
    if (cell->kind == CELL_REAL &&
        fabsl(value - term->number) <= SMALLER(fabsl(value) * 5e-6, 5e-7))
        return 0;
    return ORDER(value, term->number);
}

static enum truth compare(const struct term *term, const struct scene *scene, struct row row)
{
    struct cell cell;
    table_cell(term->column, scene, row, &cell);
    if (cell.kind == CELL_EMPTY || cell.at_least || cell.at_most ||
        (cell.kind == CELL_TEXT && !*cell.text))
        return UNKNOWN;
    const int order = order_of_cell(term, &cell);
    return term->accepts & (order < 0 ? LESS : order > 0 ? GREATER : EQUAL) ? CERTAIN : UNTRUE;
}

bool condition_holds(const struct condition *condition, const struct scene *scene, struct row row)
{
    enum truth stack[DEEPEST + 2] = {UNTRUE};
    enum truth *top = stack;
    for (size_t i = 0; i < condition->terms.count; i++) {
        const struct term *term = &condition->terms.items[i];
        if (term->kind == TERM_COMPARISON) {
            *++top = compare(term, scene, row);
        } else if (term->kind == TERM_NOT) {
            *top = CERTAIN - *top;
        } else if (top > stack) {
            top--;
            *top = term->kind == TERM_AND ? SMALLER(top[0], top[1]) : LARGER(top[0], top[1]);
        }
    }
    return *top == CERTAIN;
}

bool condition_uses(const struct condition *condition, enum unit unit)
{
    for (size_t i = 0; i < condition->terms.count; i++)
        if (condition->terms.items[i].column && condition->terms.items[i].column->unit == unit)
            return true;
    return false;
}

void condition_free(struct condition *condition)
{
    if (condition)
        free(condition->terms.items);
    free(condition);
}
