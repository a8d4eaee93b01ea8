#include "ibtop/export/export.h"

#include <string.h>
#include <strings.h>

#include "ibtop/base/text.h"
#include "ibtop/export/numbers.h"
#include "ibtop/export/quoting.h"

enum { COLUMN_GAP = 2 };

/* One interval on its way out. */
struct sheet {
    FILE *out;
    const struct scene *scene;
    const column_list *columns;
    char time[UTC_TEXT_SIZE];
};

static bool is_plain_ascii(const char *text)
{
    while (*text >= ' ' && *text <= '~')
        text++;
    return !*text;
}

/* Leaves the value in the cell's text, printable. A lower bound is no value, so it is empty. */
static void render(const struct sheet *sheet, size_t index, struct row row, struct cell *cell)
{
    const struct column *column = sheet->columns->items[index];
    table_cell(column, sheet->scene, row, cell);
    if (cell->kind == CELL_EMPTY || cell->at_least || cell->at_most) {
        cell->kind = CELL_EMPTY;
        cell->text[0] = '\0';
    } else if (cell->kind == CELL_REAL) {
        (column->unit == UNIT_RATIO ? put_ratio : put_real)(cell->text, cell->real);
    } else if (cell->kind == CELL_INTEGER && column->unit == UNIT_TIME) {
        format_utc(cell->text, (nanoseconds)cell->integer);
        cell->kind = CELL_TEXT;
    } else if (cell->kind == CELL_INTEGER) {
        put_integer(cell->text, cell->integer);
    } else if (!is_plain_ascii(cell->text)) {
        text_clean(cell->text, sizeof cell->text, cell->text, sizeof cell->text);
    }
}

static void put_csv_header(const struct sheet *sheet)
{
    fputs("time", sheet->out);
    for (size_t i = 0; i < sheet->columns->count; i++)
        fprintf(sheet->out, ",%s", sheet->columns->items[i]->name);
    fputc('\n', sheet->out);
}

static void put_csv_row(const struct sheet *sheet, struct row row)
{
    fputs_unlocked(sheet->time, sheet->out);
    for (size_t i = 0; i < sheet->columns->count; i++) {
        struct cell cell;
        render(sheet, i, row, &cell);
        putc_unlocked(',', sheet->out);
        if (cell.kind == CELL_TEXT)
            put_csv_text(sheet->out, cell.text);
        else
            fputs_unlocked(cell.text, sheet->out);
    }
    putc_unlocked('\n', sheet->out);
}

static void put_json_row(const struct sheet *sheet, struct row row)
{
    fputs_unlocked("{\"time\":", sheet->out);
    put_json_text(sheet->out, sheet->time);
    for (size_t i = 0; i < sheet->columns->count; i++) {
        struct cell cell;
        render(sheet, i, row, &cell);
        putc_unlocked(',', sheet->out);
        put_json_text(sheet->out, sheet->columns->items[i]->name);
        putc_unlocked(':', sheet->out);
        if (cell.kind == CELL_TEXT)
            put_json_text(sheet->out, cell.text);
        else
            fputs_unlocked(cell.kind == CELL_EMPTY ? "null" : cell.text, sheet->out);
    }
    fputs_unlocked("}\n", sheet->out);
}

/* Text goes to the left and numbers to the right. */
static void put_aligned(const struct sheet *sheet, size_t index, const char *text, int width)
{
    const enum unit unit = sheet->columns->items[index]->unit;
    const int spare = width - text_width(text);
    const int before = unit == UNIT_TEXT || unit == UNIT_TIME ? 0 : spare;
    const int after = index + 1 < sheet->columns->count ? spare - before : 0;
    fprintf(sheet->out, "%*s%s%*s", COLUMN_GAP + before, "", text, after, "");
}

static int *measure_columns(const struct sheet *sheet, const row_list *rows)
{
    int *widths = allocate(sheet->columns->count, sizeof *widths);
    for (size_t i = 0; i < sheet->columns->count; i++) {
        widths[i] = text_width(sheet->columns->items[i]->name);
        for (size_t row = 0; row < rows->count; row++) {
            struct cell cell;
            render(sheet, i, rows->items[row], &cell);
            const int width = text_width(cell.text);
            widths[i] = LARGER(widths[i], width);
        }
    }
    return widths;
}

static void put_text_table(const struct sheet *sheet, const row_list *rows)
{
    int *widths = measure_columns(sheet, rows);
    fprintf(sheet->out, "%-*s", text_width(sheet->time), "time");
    for (size_t i = 0; i < sheet->columns->count; i++)
        put_aligned(sheet, i, sheet->columns->items[i]->name, widths[i]);
    fputc('\n', sheet->out);
    for (size_t row = 0; row < rows->count && !ferror(sheet->out); row++) {
        fputs(sheet->time, sheet->out);
        for (size_t i = 0; i < sheet->columns->count; i++) {
            struct cell cell;
            render(sheet, i, rows->items[row], &cell);
            put_aligned(sheet, i, cell.kind == CELL_EMPTY ? "-" : cell.text, widths[i]);
        }
        fputc('\n', sheet->out);
    }
    free(widths);
}

void export_rows(struct exporter *exporter, const struct scene *scene, const row_list *rows)
{
    struct sheet sheet = {exporter->out, scene, &exporter->columns};
    const bool is_first = !exporter->has_begun;
    exporter->has_begun = true;
    format_utc(sheet.time, scene->model->wall);
    if (exporter->format == FORMAT_TEXT) {
        if (!is_first && rows->count)
            fputc('\n', sheet.out);
        if (is_first || rows->count)
            put_text_table(&sheet, rows);
        return;
    }
    if (exporter->format == FORMAT_CSV && is_first)
        put_csv_header(&sheet);
    for (size_t i = 0; i < rows->count && !ferror_unlocked(sheet.out); i++)
        (exporter->format == FORMAT_CSV ? put_csv_row : put_json_row)(&sheet, rows->items[i]);
}

bool export_format_named(const char *name, enum export_format *format)
{
    static const char *const names[] = {
        [FORMAT_CSV] = "csv", [FORMAT_JSON] = "json", [FORMAT_TEXT] = "text"};
    for (enum export_format known = 0; known < COUNT_OF(names); known++) {
        if (strcasecmp(name, names[known]) == 0) {
            *format = known;
            return true;
        }
    }
    return false;
}
