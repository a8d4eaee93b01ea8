#include "ibtop/model/events.h"

struct event_log event_log_continue(const struct event_log *last)
{
    struct event_log log = {.by_place = index_map_copy(&last->by_place)};
    VECTOR_COPY(&log.folded, &last->folded);
    for (size_t i = 0; i < log.folded.count; i++)
        log.folded.items[i].text = duplicate_text(log.folded.items[i].text);
    return log;
}

void event_log_add(struct event_log *log, struct event event, const char *text)
{
    const uint64_t key =
        (uint64_t)event.kind << 32 | (event.port == NO_INDEX ? event.node : event.port);
    uint32_t index = index_map_get(&log->by_place, key);
    if (index == NO_INDEX) {
        index = (uint32_t)log->folded.count;
        index_map_put(&log->by_place, key, index);
        VECTOR_PUSH(&log->folded,
                    (struct event){event.kind, event.node, event.port, .first_wall = event.wall});
    }
    struct event *folded = &log->folded.items[index];
    folded->repeats++;
    folded->wall = event.wall;
    free(folded->text);
    folded->text = duplicate_text(text);
    VECTOR_PUSH(&log->latest, index);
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
    static const char *const names[EVENT_KINDS] = {"errors",    "xmit-wait",     "link-down",
                                                   "link-up",   "rate-change",   "node-gone",
                                                   "node-back", "counter-reset", "counter-full"};
    return names[kind];
}
