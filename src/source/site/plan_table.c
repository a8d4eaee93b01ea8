/*
 * Reads a plan as a spreadsheet exports it. The header says which columns matter:
 *
 *     Rack,U height,StartDevice,StartPort,EndDevice,EndPort,Length
 *     A1,U41,leaf12,Port 21,core1,Blade 1_Port 1/1,10
 */
#include <csv.h>
#include <ctype.h>
#include <string.h>

#include "ibtop/base/text.h"
#include "plan_formats.h"

enum { MOST_COLUMNS = 256, MOST_LINES_ABOVE_HEADER = 100, NO_COLUMN = MOST_COLUMNS };
enum role { DEVICE, PORT, RACK, PLACE, HEIGHT, ROLES };
enum { EITHER_END = 2 };

/* Titles, in lower case and with only their letters and digits. */
static const char *const role_words[ROLES] = {
    [DEVICE] = " device devicename node nodename host hostname switch switchname name server ",
    [PORT] = " port portname portnumber interface hca adapter ",
    [RACK] = " rack rackname cabinet ",
    [PLACE] = " location devicelocation ",
    [HEIGHT] = " u ru uheight height unit rackunit ",
};
static const char *const end_words[2] = {
    " start fieldsstart source src from local a 1 ",
    " end destination dest dst target to remote peer b z 2 ",
};

struct table {
    struct named_plan *plan;
    struct plan_row row;                     /* its path, and the line where it starts */
    char cells[MOST_COLUMNS + 1][NAME_SIZE]; /* the last stays empty */
    size_t count, line;
    bool has_header;
    size_t columns[ROLES][2];
};

static bool is_among(const char *words, const char *text, size_t length)
{
    char word[NAME_SIZE + 2];
    return strstr(words, text_format(word, sizeof word, " %.*s ", (int)length, text));
}

/* The end that a title gives this role to, or EITHER_END; -1 if it is not of the role. */
static int end_titled(const char *cell, enum role role)
{
    char title[NAME_SIZE];
    size_t length = 0;
    for (; *cell; cell++)
        if (isalnum((unsigned char)*cell))
            title[length++] = (char)tolower((unsigned char)*cell);
    title[length] = '\0';
    if (is_among(role_words[role], title, length))
        return EITHER_END;
    for (size_t cut = 1; cut < length; cut++) {
        const char *rest = title + cut;
        const bool role_is_first = is_among(role_words[role], title, cut);
        if (!role_is_first && !is_among(role_words[role], rest, length - cut))
            continue;
        for (int end = 0; end < 2; end++)
            if (role_is_first ? is_among(end_words[end], rest, length - cut)
                              : is_among(end_words[end], title, cut))
                return end;
        if (role != DEVICE && !role_is_first && is_among(role_words[DEVICE], title, cut))
            return EITHER_END;
    }
    return -1;
}

/* Titles that name no end go by their order, and a single one to the device before it. */
static void find_columns(const struct table *table, enum role role, size_t columns[ROLES][2])
{
    size_t *own = columns[role], loose[2] = {NO_COLUMN, NO_COLUMN};
    own[0] = own[1] = NO_COLUMN;
    for (size_t column = table->count; column-- > 0;) {
        const int end = end_titled(table->cells[column], role);
        if (end == EITHER_END) {
            loose[1] = loose[0];
            loose[0] = column;
        } else if (end >= 0) {
            own[end] = column;
        }
    }
    const bool is_second = own[1] == NO_COLUMN && loose[1] == NO_COLUMN && role != DEVICE &&
                           loose[0] > columns[DEVICE][1];
    for (size_t end = is_second, next = 0; end < 2; end++)
        if (own[end] == NO_COLUMN)
            own[end] = loose[next++];
}

static bool take_header(struct table *table)
{
    size_t columns[ROLES][2];
    for (enum role role = 0; role < ROLES; role++) {
        find_columns(table, role, columns);
        if (columns[DEVICE][0] == NO_COLUMN || columns[DEVICE][1] == NO_COLUMN)
            return false;
    }
    if (columns[PORT][0] == NO_COLUMN && columns[PORT][1] == NO_COLUMN)
        return false;
    memcpy(table->columns, columns, sizeof columns);
    return table->has_header = true;
}

static const char *cell_of(const struct table *table, enum role role, size_t end)
{
    const size_t column = table->columns[role][end];
    return table->cells[column < table->count ? column : NO_COLUMN];
}

static struct plan_end end_of(const struct table *table, size_t side)
{
    struct plan_end end = {0};
    text_format(end.device, sizeof end.device, "%s", cell_of(table, DEVICE, side));
    text_format(end.port, sizeof end.port, "%s", cell_of(table, PORT, side));
    for (enum role role = RACK; role < ROLES; role++) {
        const char *part = cell_of(table, role, side);
        if (*part)
            text_append(end.location, sizeof end.location, "%s%s%s", *end.location ? " " : "",
                        role == HEIGHT && isdigit((unsigned char)*part) ? "U" : "", part);
    }
    return end;
}

/* A row without any device or port belongs to something else on the sheet. */
static void take_cable(struct table *table)
{
    struct plan_row *row = &table->row;
    const struct plan_end *near = &row->ends[0], *far = &row->ends[1];
    row->ends[0] = end_of(table, 0);
    row->ends[1] = end_of(table, 1);
    const bool is_whole = *near->device && *far->device;
    if (**table->cells == '#' && (!is_whole || *near->device == '#' || *far->device == '#'))
        return;
    if (is_whole)
        VECTOR_PUSH(&table->plan->rows, *row);
    else if (*near->device || *far->device || *near->port || *far->port)
        plan_problem(&table->plan->problems, row, "the row does not name a device at each end");
}

static void end_cell(void *bytes, size_t length, void *context)
{
    struct table *table = context;
    char clean[NAME_SIZE];
    text_clean(clean, sizeof clean, length ? bytes : "", length);
    char *point = clean + strspn(clean, "0123456789");
    if (strcmp(point, ".0") == 0) /* as some programs export whole numbers */
        *point = '\0';
    if (table->count < MOST_COLUMNS)
        text_format(table->cells[table->count++], NAME_SIZE, "%s", text_trim(clean));
}

/* Sheets that were joined repeat their header. */
static void end_row(int terminator, void *context)
{
    struct table *table = context;
    (void)terminator;
    const bool may_be_header =
        !table->has_header || end_titled(cell_of(table, DEVICE, 0), DEVICE) >= 0;
    if (!(may_be_header && take_header(table)) && table->has_header && table->count)
        take_cable(table);
    table->count = 0;
    table->row.line = table->line + 1;
}

/* It leaves the parser ready for the next line. */
static void refuse_quotes(struct table *table, struct csv_parser *parser)
{
    const unsigned char delimiter = csv_get_delim(parser);
    if (table->has_header)
        plan_problem(&table->plan->problems, &table->row, "a quotation mark is not paired");
    table->count = 0;
    table->row.line = table->line + 1;
    csv_free(parser);
    csv_init(parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
    csv_set_delim(parser, delimiter);
}

static bool parse_with(const struct plan_text *file, char delimiter, struct named_plan *plan)
{
    struct table table = {plan, {file->path, 1}};
    struct csv_parser parser;
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
    csv_set_delim(&parser, (unsigned char)delimiter);
    for (const char *line = file->text;
         *line && plan->rows.count <= MOST_PLAN_ROWS &&
         (table.has_header || table.line < MOST_LINES_ABOVE_HEADER);) {
        size_t length = strcspn(line, "\n");
        length += line[length] == '\n';
        table.line++;
        if (csv_parse(&parser, line, length, end_cell, end_row, &table) != length)
            refuse_quotes(&table, &parser);
        line += length;
    }
    if (csv_fini(&parser, end_cell, end_row, &table) != 0)
        refuse_quotes(&table, &parser);
    csv_free(&parser);
    return table.has_header;
}

bool parse_plan_table(const struct plan_text *file, struct named_plan *plan)
{
    return parse_with(file, ',', plan) || parse_with(file, ';', plan) ||
           parse_with(file, '\t', plan);
}
