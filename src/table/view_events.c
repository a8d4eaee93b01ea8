#include "ibtop/table/fabric_views.h"
#include "ibtop/table/port_columns.h"

enum event_field { KIND, TEXT, REPEATS, FIRST_SEEN, LAST_SEEN };

static const struct event *event_of(const struct scene *scene, struct row row)
{
    return &scene->model->events.folded.items[row.subject];
}

static void list_latest(const struct scene *scene, row_list *rows)
{
    const struct event_log *log = &scene->model->events;
    for (size_t i = 0; i < log->latest.count; i++)
        VECTOR_PUSH(rows, (struct row){.subject = log->latest.items[i]});
}

static void list_folded(const struct scene *scene, row_list *rows)
{
    for (size_t i = scene->model->events.folded.count; i > 0; i--)
        VECTOR_PUSH(rows, (struct row){.subject = (uint32_t)(i - 1)});
}

static void fill_place(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const struct event *event = event_of(scene, row);
    if (event->port == NO_INDEX)
        cell_node(cell, scene, event->node, field);
    else
        cell_port(cell, scene, event->port, field);
}

static void fill_event(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const struct event *event = event_of(scene, row);
    if (field == KIND || field == TEXT)
        cell_text(cell, field == KIND ? event_kind_name(event->kind) : event->text);
    else if (field == REPEATS)
        cell_integer(cell, event->repeats);
    else
        cell_time(cell, field == FIRST_SEEN ? event->first_wall : event->wall);
}

static enum health event_health(const struct scene *scene, struct row row)
{
    static const enum health of_kind[EVENT_KINDS] = {
        [EVENT_ERRORS] = HEALTH_WARNING,      [EVENT_LINK_DOWN] = HEALTH_CRITICAL,
        [EVENT_RATE_CHANGE] = HEALTH_WARNING, [EVENT_NODE_GONE] = HEALTH_CRITICAL,
        [EVENT_COUNTER_RESET] = HEALTH_NOTE,  [EVENT_COUNTER_FULL] = HEALTH_NOTE,
    };
    return of_kind[event_of(scene, row)->kind];
}

/* Newest first, but with wait last: a busy fabric has it on thousands of ports in every interval.
 */
static double event_badness(const struct scene *scene, struct row row)
{
    const struct event *event = event_of(scene, row);
    return to_seconds(event->wall) - (event->kind == EVENT_XMIT_WAIT ? 1e10 : 0);
}

static uint32_t event_port(const struct scene *scene, struct row row)
{
    return event_of(scene, row)->port;
}

static const struct column columns[] = {
    {"last", "LAST", "when it last happened", fill_event, LAST_SEEN, UNIT_TIME, false, 1, 8},
    {"first", "FIRST", "when this kind first happened here", fill_event, FIRST_SEEN, UNIT_TIME,
     false, 3, 8},
    {"repeats", "TIMES", "how often it has happened here in the run", fill_event, REPEATS,
     UNIT_COUNT, false, 1, 5},
    {"kind", "KIND",
     "errors, xmit-wait, link-down, link-up, rate-change, node-gone, node-back, "
     "counter-reset or counter-full",
     fill_event, KIND, UNIT_TEXT, true, 1, 13},
    PORT_COLUMNS(fill_place, NULL, "WHERE"),
    PEER_COLUMNS(fill_place, NULL, "PEER", false, 4),
    {"text", "WHAT", "what happened, with the figures", fill_event, TEXT, UNIT_TEXT, true, 1, 30,
     true},
};

const struct view events_view = {
    .name = "events",
    .meaning = "something that happened",
    COLUMNS(columns),
    .list = list_latest,
    .badness = event_badness,
    .health = event_health,
    .port_of = event_port,
};

const struct view event_log_view = {
    .name = "events",
    .meaning = "all events of one kind at one place",
    COLUMNS(columns),
    .list = list_folded,
    .badness = event_badness,
    .health = event_health,
    .port_of = event_port,
};
