#include "ibtop/diagnose/diagnosis.h"
#include "ibtop/table/fabric_views.h"
#include "ibtop/table/port_columns.h"

enum event_field { KIND, TEXT, SEVERITY, FINDING, REPEATS, FIRST_SEEN, LAST_SEEN };

/* A row's part is its log, and its subject an index into that. */
enum { OF_MODEL, OF_DIAGNOSIS, LOGS };

static const struct event_log *log_of(const struct scene *scene, uint32_t part)
{
    static const struct event_log none;
    if (part == OF_MODEL)
        return &scene->model->events;
    return scene->diagnosis ? &scene->diagnosis->events : &none;
}

const struct event *event_of_row(const struct scene *scene, struct row row)
{
    return &log_of(scene, row.part)->folded.items[row.subject];
}

/* Of one urgency, changes of state come first. */
static int place_in_interval(const struct event *event)
{
    return 2 * (int)event_urgency(event) + event_changes_state(event);
}

static void list_latest(const struct scene *scene, row_list *rows)
{
    for (int place = 2 * URGENCY_CRITICAL + 1; place >= 0; place--) {
        for (uint32_t part = 0; part < LOGS; part++) {
            const struct event_log *log = log_of(scene, part);
            for (size_t i = 0; i < log->latest.count; i++)
                if (place_in_interval(&log->folded.items[log->latest.items[i]]) == place)
                    VECTOR_PUSH(rows, (struct row){log->latest.items[i], part});
        }
    }
}

static void list_folded(const struct scene *scene, row_list *rows)
{
    for (uint32_t part = LOGS; part-- > 0;)
        for (size_t i = log_of(scene, part)->folded.count; i > 0; i--)
            VECTOR_PUSH(rows, (struct row){(uint32_t)(i - 1), part});
}

static enum severity severity_of(const struct event *event)
{
    const enum urgency urgency = event_urgency(event);
    return urgency == URGENCY_CRITICAL  ? SEVERITY_CRITICAL
           : urgency == URGENCY_WARNING ? SEVERITY_WARNING
                                        : SEVERITY_NOTE;
}

static void fill_place(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const struct event *event = event_of_row(scene, row);
    if (event->port == NO_INDEX)
        cell_node(cell, scene, event->node, field);
    else
        cell_port(cell, scene, event->port, field);
}

static void fill_event(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const struct event *event = event_of_row(scene, row);
    if (field == KIND || field == TEXT)
        cell_text(cell, field == KIND ? event_kind_name(event->kind) : event->text);
    else if (field == SEVERITY)
        cell_text(cell, severity_name(severity_of(event)));
    else if (field == FINDING)
        cell_text(cell, event->finding);
    else if (field == REPEATS)
        cell_integer(cell, event->repeats);
    else
        cell_time(cell, field == FIRST_SEEN ? event->first_wall : event->wall);
}

static enum health event_health(const struct scene *scene, struct row row)
{
    const struct event *event = event_of_row(scene, row);
    if (severity_of(event) > SEVERITY_NOTE)
        return severity_of(event) == SEVERITY_CRITICAL ? HEALTH_CRITICAL : HEALTH_WARNING;
    return event_urgency(event) == URGENCY_NOTICE && !event_changes_state(event) ? HEALTH_NOTE
                                                                                 : HEALTH_FINE;
}

/* Newest first, but wait last: a busy fabric has it on thousands of ports in every interval. */
static double event_badness(const struct scene *scene, struct row row)
{
    const struct event *event = event_of_row(scene, row);
    return to_seconds(event->wall) - (event->kind == EVENT_XMIT_WAIT ? 1e10 : 0);
}

static uint32_t event_port(const struct scene *scene, struct row row)
{
    return event_of_row(scene, row)->port;
}

static const struct column columns[] = {
    {"last", "LAST", "when it last happened", fill_event, LAST_SEEN, UNIT_TIME, false, 1, 8},
    {"first", "FIRST", "when this kind first happened here", fill_event, FIRST_SEEN, UNIT_TIME,
     false, 3, 8},
    {"repeats", "TIMES", "how often it has happened here in the run", fill_event, REPEATS,
     UNIT_COUNT, false, 1, 5},
    {"kind", "KIND",
     "errors, xmit-wait, link-down, link-up, rate-change, node-gone, node-back, manager-change, "
     "counter-reset, counter-full, module-change, finding-open or finding-close",
     fill_event, KIND, UNIT_TEXT, true, 1, 13},
    PORT_COLUMNS(fill_place, NULL, "WHERE"),
    PEER_COLUMNS(fill_place, NULL, "PEER", false, 4),
    {"text", "WHAT", "what happened, with the figures", fill_event, TEXT, UNIT_TEXT, true, 1, 30,
     true},
    {"severity", "SEVERITY", "note, warning or critical", fill_event, SEVERITY, UNIT_TEXT, true, 0,
     8},
    {"finding", "FINDING", "the kind of the finding that opened or closed", fill_event, FINDING,
     UNIT_TEXT, true, 0, 15},
};

const struct view events_view = {
    .name = "events",
    .meaning = "something that happened",
    COLUMNS(columns),
    .list = list_latest,
    .shows_jobs = true, /* in the severity of findings */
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
