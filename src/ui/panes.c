/* The tabs. A view becomes a pane with one line here. */
#include "ibtop/table/fabric_views.h"
#include "ibtop/ui/ui.h"
#include "pages.h"
#include "pane_ranks.h"

/* The line that a narrow screen cuts, in full. */
static void put_whole_text(struct pen *pen, const struct view *view, const char *name,
                           const struct scene *scene, struct row row)
{
    struct error error;
    struct cell cell;
    table_cell(column_named(view, name, &error), scene, row, &cell);
    put_rule(pen, "");
    put_paragraph(pen, ROLE_TEXT, cell_shown(&cell, UNIT_TEXT));
}

static void put_errors_detail(struct pen *pen, const struct scene *scene, struct row row)
{
    put_whole_text(pen, &errors_view, "what", scene, row);
    end_line(pen);
    put_port_preview(pen, scene, NULL, row.subject);
}

static void put_event_detail(struct pen *pen, const struct scene *scene, struct row row)
{
    put_whole_text(pen, &event_log_view, "text", scene, row);
}

static struct spot locate_event(const struct scene *scene, struct row row)
{
    const struct event *event = event_of_row(scene, row);
    return (struct spot){event->node, event->port};
}

static const struct page_kind links_pane = {"Links", &links_view};
static const struct page_kind errors_pane = {
    "Errors",
    &errors_view,
    .only_nonzero = true,
    .detail = put_errors_detail,
    .detail_lines = 3,
    .if_empty = "No port that answers holds an error.",
};
static const struct page_kind events_pane = {
    "Events",          &event_log_view,        .detail = put_event_detail,
    .detail_lines = 3, .locate = locate_event, .if_empty = "Nothing has happened yet.",
};

const struct page_kind *const panes[] = {
    &findings_pane, &links_pane, &errors_pane,  &lanes_pane, &queue_pairs_pane,
    &nodes_pane,    &jobs_pane,  &events_pane,  &hosts_pane, &local_pane,
    &ranks_pane,    &map_pane,   &quality_pane, NULL,
};

enum pane_group group_of_pane(const struct page_kind *pane)
{
    if (pane == &findings_pane || pane == &links_pane || pane == &errors_pane ||
        pane == &lanes_pane)
        return PANES_OF_HEALTH;
    if (pane == &queue_pairs_pane || pane == &jobs_pane || pane == &hosts_pane ||
        pane == &local_pane || pane == &ranks_pane)
        return PANES_OF_HOSTS;
    return PANES_OF_FABRIC;
}

_Static_assert(COUNT_OF(panes) - 1 <= MOST_PANES, "struct ui must have room for every pane");
