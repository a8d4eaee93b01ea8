#include "ibtop/model/events.h"

static const struct {
    const char *name;
    enum urgency urgency;
    bool changes_state;
} kinds[EVENT_KINDS] = {
    [EVENT_ERRORS] = {"errors", URGENCY_WARNING},
    [EVENT_XMIT_WAIT] = {"xmit-wait", URGENCY_INFO},
    [EVENT_LINK_DOWN] = {"link-down", URGENCY_CRITICAL, true},
    [EVENT_LINK_UP] = {"link-up", URGENCY_NOTICE, true},
    [EVENT_RATE_CHANGE] = {"rate-change", URGENCY_WARNING, true},
    [EVENT_NODE_GONE] = {"node-gone", URGENCY_CRITICAL, true},
    [EVENT_NODE_BACK] = {"node-back", URGENCY_NOTICE, true},
    [EVENT_COUNTER_RESET] = {"counter-reset", URGENCY_NOTICE},
    [EVENT_COUNTER_FULL] = {"counter-full", URGENCY_NOTICE},
    [EVENT_MANAGER_CHANGE] = {"manager-change", URGENCY_WARNING, true},
    [EVENT_MODULE_CHANGE] = {"module-change", URGENCY_NOTICE, true},
    [EVENT_FINDING_OPEN] = {"finding-open", URGENCY_WARNING, true},
    [EVENT_FINDING_CLOSE] = {"finding-close", URGENCY_NOTICE, true},
};

struct event_log event_log_continue(const struct event_log *last)
{
    struct event_log log = {.by_place = index_map_copy(&last->by_place)};
    VECTOR_COPY(&log.folded, &last->folded);
    for (size_t i = 0; i < log.folded.count; i++)
        log.folded.items[i].text = duplicate_text(log.folded.items[i].text);
    return log;
}

/* Takes the place of the folded event of its kind, and counts on from it. Returns its index. */
static uint32_t fold(struct event_log *log, struct event event, const char *text)
{
    const uint32_t place = *event.finding           ? event.subject
                           : event.port == NO_INDEX ? event.node
                                                    : event.port;
    const uint64_t key = hash_text(event.finding) + ((uint64_t)event.kind << 32 | place);
    uint32_t index = index_map_get(&log->by_place, key);
    if (index == NO_INDEX) {
        index = (uint32_t)log->folded.count;
        index_map_put(&log->by_place, key, index);
        VECTOR_PUSH(&log->folded, (struct event){.first_wall = event.first_wall});
    }
    struct event *folded = &log->folded.items[index];
    free(folded->text);
    event.text = duplicate_text(text);
    event.repeats += folded->repeats;
    event.first_wall = folded->first_wall;
    *folded = event;
    return index;
}

void event_log_add(struct event_log *log, struct event event, const char *text)
{
    event.repeats = 1;
    event.first_wall = event.wall;
    const uint32_t index = fold(log, event, text);
    VECTOR_PUSH(&log->latest, index);
}

void event_log_restore(struct event_log *log, const struct event *folded)
{
    fold(log, *folded, folded->text);
}

void event_log_free(struct event_log *log)
{
    for (size_t i = 0; i < log->folded.count; i++)
        free(log->folded.items[i].text);
    free(log->folded.items);
    free(log->latest.items);
    index_map_free(&log->by_place);
}

const char *event_kind_name(enum event_kind kind)
{
    return kinds[kind].name;
}

enum urgency event_urgency(const struct event *event)
{
    return event->kind == EVENT_FINDING_OPEN && event->is_critical ? URGENCY_CRITICAL
                                                                   : kinds[event->kind].urgency;
}

bool event_changes_state(const struct event *event)
{
    return kinds[event->kind].changes_state;
}
