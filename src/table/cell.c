#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/table/table.h"

void table_cell(const struct column *column, const struct scene *scene, struct row row,
                struct cell *cell)
{
    memset(cell, 0, offsetof(struct cell, text) + 1);
    column->fill(scene, row, column->argument, cell);
}

bool cell_contains(const struct cell *cell, const char *text)
{
    return cell->kind == CELL_TEXT && strcasestr(cell->text, text);
}

void cell_text(struct cell *cell, const char *text)
{
    const size_t length = strlen(text);
    if (length < sizeof cell->text)
        memmove(cell->text, text, length + 1);
    else
        text_clean(cell->text, sizeof cell->text, text, length);
    cell->kind = length ? CELL_TEXT : CELL_EMPTY;
}

void cell_format(struct cell *cell, const char *format, ...)
{
    /* Room to spare, so that cell_text does the cutting, at a whole character. */
    char text[CELL_TEXT_SIZE + 8];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    cell_text(cell, text);
}

void cell_integer(struct cell *cell, uint64_t value)
{
    cell->kind = CELL_INTEGER;
    cell->integer = value;
}

void cell_count(struct cell *cell, struct count count)
{
    if (count.known)
        cell_integer(cell, count.value);
}

void cell_real(struct cell *cell, double value)
{
    if (!isfinite(value))
        return;
    cell->kind = CELL_REAL;
    cell->real = value;
}

/* Without printf: an export has two GUIDs in every row. */
void cell_guid(struct cell *cell, uint64_t guid)
{
    char text[] = "0x0000000000000000";
    for (char *digit = text + sizeof text - 2; guid; guid >>= 4)
        *digit-- = "0123456789abcdef"[guid & 15];
    cell_text(cell, text);
}

void cell_time(struct cell *cell, nanoseconds wall)
{
    cell_integer(cell, (uint64_t)wall);
}
