#include "priority_table.h"

#include "ibtop/table/host_views.h"
#include "pages.h"

enum { MOST_ROWS = 12, GAP = 2 };

/* Without a row, the headings. */
static void put_line(struct pen *pen, const struct scene *scene, const struct row *row)
{
    const struct view *view = &priorities_view;
    for (const struct column *column = view->columns; column < view->columns + view->column_count;
         column++) {
        struct cell cell;
        if (!column->priority && scene->model->host->sample->hosts.count < 2)
            continue;
        if (row)
            table_cell(column, scene, *row, &cell);
        put_field(pen,
                  !row ? ROLE_FAINT
                  : column->unit == UNIT_SHARE && cell.kind == CELL_REAL && cell.real > 0
                      ? ROLE_WAIT
                      : ROLE_TEXT,
                  row ? cell_shown(&cell, column->unit) : column->title, column->width,
                  column->unit == UNIT_TEXT ? ALIGN_LEFT : ALIGN_RIGHT);
        pen->x += GAP;
    }
    end_line(pen);
}

void put_priorities(struct pen *pen, const struct scene *scene, uint32_t port)
{
    row_list rows = {0};
    size_t shown = 0;
    table_select(&priorities_view, scene, &(struct query){.nonzero = true, .worst_first = true},
                 &rows);
    for (size_t i = 0; i < rows.count && shown < MOST_ROWS; i++) {
        if (port != NO_INDEX && rows.items[i].subject != port)
            continue;
        if (!shown++) {
            put_rule(pen, "RoCE: PAUSED by the switch, PAUSING the switch");
            put_line(pen, scene, NULL);
        }
        put_line(pen, scene, &rows.items[i]);
    }
    if (shown)
        end_line(pen);
    free(rows.items);
}
