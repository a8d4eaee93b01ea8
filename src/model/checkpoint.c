#include "ibtop/model/checkpoint.h"

#include <string.h>

#include "counter_checkpoint.h"
#include "host/parts.h"
#include "ibtop/base/text.h"

/*
 * A new column needs no new schema, since an absent one loads as zeros. A column that changes its
 * meaning does, and the old meaning must still be read. ibtop 0.1.0 wrote schema 1.
 */
enum { SCHEMA = 2 };
enum { MOST_EVENTS = 1 << 22, LONGEST_EVENT_TEXT = 4096 };

/* Schema 1 has numbers in place of these names. */
static const char *const numbered_kinds[] = {"errors",    "xmit-wait",     "link-down",
                                             "link-up",   "rate-change",   "node-gone",
                                             "node-back", "counter-reset", "counter-full"};

struct stored_kind {
    char name[32];
    uint8_t number;
};

static void archive_event_rows(struct event_log *log, const struct topology *topology,
                               struct archive *archive)
{
    ARCHIVE_VECTOR(archive, "event", &log->folded, MOST_EVENTS);
    struct event *events = log->folded.items;
    ARCHIVE_INDEX(archive, "node", events, node, topology->nodes.count);
    ARCHIVE_INDEX(archive, "port", events, port, topology->ports.count);
    ARCHIVE_NUMBER(archive, "repeats", events, repeats);
    ARCHIVE_TIME(archive, "first", events, first_wall);
    ARCHIVE_TIME(archive, "last", events, wall);
    ARCHIVE_STRING(archive, "text", events, text, LONGEST_EVENT_TEXT);
}

static void save_events(const struct model *model, struct archive *archive)
{
    const struct event_log *log = &model->events;
    archive_event_rows(without_const(log), model->topology, archive);
    struct stored_kind *kinds = allocate(log->folded.count, sizeof *kinds);
    for (size_t i = 0; i < log->folded.count; i++)
        text_format(kinds[i].name, sizeof kinds[i].name, "%s",
                    event_kind_name(log->folded.items[i].kind));
    ARCHIVE_TEXT(archive, "kind", kinds, name);
    free(kinds);
}

static enum event_kind event_kind_named(const char *name)
{
    enum event_kind kind = 0;
    while (kind < EVENT_KINDS && strcmp(event_kind_name(kind), name) != 0)
        kind++;
    return kind;
}

/* Under --node, the end that is shown speaks for a cable. Returns whether the event is shown. */
static bool place_event(const struct model *model, struct event *event)
{
    const struct topology *topology = model->topology;
    if (event->port == NO_INDEX) {
        bool shown = false;
        FOR_EACH_PORT (port, topology, event->node)
            shown |= model->facts[port].watched;
        return shown;
    }
    const uint32_t peer = mutual_peer(topology, event->port);
    if (!model->facts[event->port].watched && event_changes_state(event) && peer != NO_INDEX) {
        event->port = peer;
        event->node = port_at(topology, peer)->node;
    }
    return model->facts[event->port].watched;
}

static void restore_events(struct model *model, struct archive *archive, uint32_t schema,
                           bool narrowed)
{
    struct event_log stored = {0};
    archive_event_rows(&stored, model->topology, archive);
    struct stored_kind *kinds = allocate(stored.folded.count, sizeof *kinds);
    if (schema == 1)
        ARCHIVE_UP_TO(archive, "kind", kinds, number, COUNT_OF(numbered_kinds) - 1);
    else
        ARCHIVE_TEXT(archive, "kind", kinds, name);
    for (size_t i = 0; stored.folded.items && i < stored.folded.count; i++) {
        struct event event = stored.folded.items[i];
        if (!archive_require(archive, event.node != NO_INDEX))
            break;
        event.kind =
            event_kind_named(schema == 1 ? numbered_kinds[kinds[i].number] : kinds[i].name);
        if (event.kind != EVENT_KINDS && (!narrowed || place_event(model, &event)))
            event_log_restore(&model->events, &event);
    }
    free(kinds);
    event_log_free(&stored);
}

/* What is saved and loaded alike. */
static void archive_tables(struct model *model, struct archive *archive)
{
    archive_fixed_table(archive, "model", 1);
    ARCHIVE_UP_TO(archive, "samples", model, samples, INT64_MAX);
    archive_require(archive, model->samples > 0);

    archive_fixed_table(archive, "presence", model->topology->nodes.count);
    archive_member(archive, "gone",
                   (struct member){MEMBER_NUMBER, model->node_gone, sizeof(bool),
                                   .size = sizeof(bool), .limit = 1});
    host_model_archive(without_const(model->host), archive);
}

static uint32_t archive_schema(struct archive *archive)
{
    struct {
        uint32_t schema;
    } row = {SCHEMA};
    archive_fixed_table(archive, "model", 1);
    ARCHIVE_NUMBER(archive, "schema", &row, schema);
    return LARGER(row.schema, 1);
}

void model_save(const struct model *model, struct archive *archive)
{
    archive_schema(archive);
    archive_tables(without_const(model), archive);
    counters_save(model, archive);
    save_events(model, archive);
}

bool model_restore(struct model *model, struct archive *archive, bool narrowed)
{
    const uint32_t schema = archive_schema(archive);
    if (!archive_require(archive, schema <= SCHEMA))
        return false;
    archive_tables(model, archive);
    counters_restore(model, archive, schema == 1);
    restore_events(model, archive, schema, narrowed);
    return !archive->unsound;
}
