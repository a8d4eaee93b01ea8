/* Help: the keys from the table of actions, the marks, and the columns of the page it is about. */
#include "ibtop/base/text.h"
#include "ibtop/ui/actions.h"
#include "pages.h"

enum { KEYS_WIDTH = 13, GROUP_WIDTH = 54, TERM_WIDTH = 13 };

static void put_group(struct pen *pen, const struct action_group *group)
{
    put_rule(pen, group->title);
    for (const struct action *action = group->actions; action->help; action++) {
        char keys[64] = "";
        for (size_t i = 0; i < MOST_KEYS && action->keys[i]; i++)
            text_append(keys, sizeof keys, "%s ", key_label(action->keys[i]).text);
        put_field(pen, ROLE_KEY, keys, KEYS_WIDTH, ALIGN_LEFT);
        put_paragraph(pen, ROLE_TEXT, action->help);
    }
    end_line(pen);
}

/* Each group goes into the shortest of as many columns as fit. */
static void put_groups(struct pen *pen, const struct action_group *groups)
{
    struct pen columns[3];
    const int count = LARGER(SMALLER(pen->width / (GROUP_WIDTH - 2), (int)COUNT_OF(columns)), 1);
    for (int i = 0; i < count; i++)
        columns[i] =
            pen_column(pen, i * (pen->width / count), pen->width / count - 2 * (i + 1 < count));
    for (const struct action_group *group = groups; group->title; group++) {
        struct pen *shortest = columns;
        for (int i = 1; i < count; i++)
            shortest = columns[i].y < shortest->y ? &columns[i] : shortest;
        put_group(shortest, group);
        pen->y = LARGER(pen->y, shortest->y);
    }
}

static void put_term(struct pen *pen, enum role role, const char *term, const char *meaning)
{
    put_field(pen, role, term, TERM_WIDTH - 1, ALIGN_LEFT);
    pen->x++;
    put_paragraph(pen, ROLE_TEXT, meaning);
}

static void put_legend(struct pen *pen)
{
    put_rule(pen, "Marks");
    put_term(pen, ROLE_CRITICAL, "●", "critical");
    put_term(pen, ROLE_WARNING, "▲", "a warning");
    put_term(pen, ROLE_NOTE, "◆", "a note");
    put_term(pen, ROLE_UNKNOWN, "? stale", "the port did not answer");
    put_term(pen, ROLE_UNKNOWN, "paced", "its node is under strain, and is asked less often");
    put_term(pen, ROLE_UNKNOWN, "full", "the counter is stuck at its limit; C clears it");
    put_term(pen, ROLE_UNKNOWN, "reset", "someone else cleared the counter");
    put_term(pen, ROLE_FAINT, "- n/a", "not known; not offered by the hardware. Neither is 0");
    put_term(pen, ROLE_TEXT, "≥ ≤", "a lower bound; an upper bound");
    put_term(pen, ROLE_TEXT, "Gb/s GB", "a small b is bits, a capital B bytes; k is 1,000");
    end_line(pen);
}

static void draw_help(struct pen *pen, const struct ui *ui, const struct page *page)
{
    const struct view *view = (page > ui->trail ? page - 1 : &ui->panes[ui->pane])->kind->view;
    put_groups(pen, ui->actions);
    put_legend(pen);
    if (!view)
        return;
    char title[PAGE_NAME_SIZE];
    put_rule(pen, text_format(title, sizeof title, "Columns: a row is %s", view->meaning));
    for (const struct column *column = view->columns; column < view->columns + view->column_count;
         column++)
        if (column->priority)
            put_term(pen, ROLE_STRONG, column_heading(column), column->meaning);
}

const struct page_kind help_page = {"Help", .draw = draw_help};
