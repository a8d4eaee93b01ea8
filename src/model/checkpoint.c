#include "ibtop/model/checkpoint.h"

#include "host/parts.h"
#include "port_counters.h"

enum { MOST_EVENTS = 1 << 22, LONGEST_EVENT_TEXT = 4096 };

/* Counters are too many to be copied into rows first, so their numbers go straight into a column.
 */
struct passage {
    struct archive *archive;
    const char *name;
    byte_list saved;
    struct byte_cursor loaded;
};

/* What is alike from port to port is kept apart from the counts. */
struct counter_columns {
    struct passage shapes, counts;
    uint64_t samples;
    const struct port_counters *present;
    struct port_counters *loaded; /* NULL when saving */
};

static struct passage open_passage(struct archive *archive, const char *name)
{
    return (struct passage){archive, name,
                            .loaded = cursor_over(&archive_column(archive, name)->bytes)};
}

static void close_passage(const struct passage *passage)
{
    if (passage->archive->loading)
        archive_require(passage->archive, !passage->loaded.overrun && !passage->loaded.left);
    else
        archive_column(passage->archive, passage->name)->bytes = passage->saved;
}

/* Saves the number and returns it, or returns the one that is loaded. */
static uint64_t pass(struct passage *passage, uint64_t number)
{
    if (passage->archive->loading)
        return cursor_number(&passage->loaded);
    bytes_add_number(&passage->saved, number);
    return number;
}

static nanoseconds pass_time(struct passage *passage, nanoseconds time)
{
    const uint64_t bits = pass(passage, (uint64_t)time);
    return archive_require(passage->archive, is_sound_time(bits)) ? (nanoseconds)bits : 0;
}

static uint32_t counters_with_a_past(const struct open_attribute *open, bool fresh)
{
    uint32_t fields = 0;
    FOR_EACH_BIT (field, open->state.kept) {
        const struct counter_state *counter = &open->counters[field];
        if (counter->total != counter->value || counter->since_start || counter->times_full ||
            (!fresh && counter->value))
            fields |= BIT(field);
    }
    return fields;
}

/* Nearly all packets are unicast, and the count of all comes two fields earlier. */
static uint64_t likely_rise(const struct open_attribute *open, uint32_t field)
{
    const bool is_unicast = field == XMIT_UNICAST || field == RCV_UNICAST;
    return is_unicast && open->state.kept & BIT(field - 2) ? open->counters[field - 2].since_start
                                                           : 0;
}

/* The time and the values of a fresh attribute are in the sample itself. */
static void pass_state(struct counter_columns *columns, struct open_attribute *open, bool fresh)
{
    struct passage *shapes = &columns->shapes, *counts = &columns->counts;
    struct attribute_state *state = &open->state;
    state->intervals = (uint32_t)pass(shapes, state->intervals);
    state->forgotten = (uint32_t)pass(shapes, state->forgotten);
    state->cleared = (uint32_t)pass(shapes, state->cleared);
    if (state->cleared)
        state->cleared_at = pass_time(counts, state->cleared_at);
    if (!fresh)
        state->at = pass_time(counts, state->at);
    const uint64_t listed = pass(shapes, counters_with_a_past(open, fresh));
    FOR_EACH_BIT (field, (uint32_t)listed & state->fields) {
        struct counter_state *counter = attribute_keep(open, field);
        if (!fresh)
            counter->value = pass(counts, counter->value);
        counter->total = counter->value + pass(shapes, counter->total - counter->value);
        const uint64_t like = likely_rise(open, field);
        counter->since_start = like + unzigzag(pass(counts, zigzag(counter->since_start - like)));
        counter->times_full = (uint32_t)pass(shapes, counter->times_full);
    }
}

static void pass_attribute(struct counter_columns *columns, uint32_t port, enum attribute attribute)
{
    struct archive *archive = columns->shapes.archive;
    struct open_attribute open;
    attribute_begin(&open, 0);
    const bool exists = port_counters_open(columns->present, port, attribute, &open);
    const uint64_t age = pass(&columns->shapes, columns->samples - open.state.sample);
    const uint64_t fields = age ? pass(&columns->shapes, open.state.fields) : open.state.fields;
    if (columns->loaded &&
        !archive_require(archive, exists == !age && age < columns->samples &&
                                      !(fields >> attributes[attribute].field_count)))
        return;
    if (!exists)
        attribute_begin(&open, (uint32_t)fields);
    open.state.sample = columns->samples - age;
    pass_state(columns, &open, age == 0);
    if (columns->loaded)
        port_counters_add_attribute(columns->loaded, attribute, &open);
}

static void archive_counters(struct model *model, struct archive *archive)
{
    struct counter_columns columns = {
        open_passage(archive, "books.shapes"), open_passage(archive, "books.counts"),
        model->samples, model->counters,
        archive->loading ? port_counters_create(model->samples, model->counters) : NULL};
    for (uint32_t port = 0; port < model->topology->ports.count && !archive->unsound; port++) {
        uint32_t held = port_counters_held(model->counters, port);
        held |= (uint32_t)pass(&columns.shapes, held) & (BIT(ATTRIBUTE_COUNT) - 1);
        if (columns.loaded)
            port_counters_add_port(columns.loaded);
        FOR_EACH_BIT (attribute, held)
            pass_attribute(&columns, port, attribute);
    }
    close_passage(&columns.shapes);
    close_passage(&columns.counts);
    if (columns.loaded) {
        port_counters_free(model->counters);
        model->counters = columns.loaded;
    }
}

static void archive_event_rows(struct event_log *log, const struct topology *topology,
                               struct archive *archive)
{
    ARCHIVE_VECTOR(archive, "event", &log->folded, MOST_EVENTS);
    struct event *events = log->folded.items;
    ARCHIVE_UP_TO(archive, "kind", events, kind, EVENT_KINDS - 1);
    ARCHIVE_INDEX(archive, "node", events, node, topology->nodes.count);
    ARCHIVE_INDEX(archive, "port", events, port, topology->ports.count);
    ARCHIVE_NUMBER(archive, "repeats", events, repeats);
    ARCHIVE_TIME(archive, "first", events, first_wall);
    ARCHIVE_TIME(archive, "last", events, wall);
    ARCHIVE_STRING(archive, "text", events, text, LONGEST_EVENT_TEXT);
}

static void load_events(struct model *model, struct archive *archive)
{
    struct event_log stored = {0}, *log = &model->events;
    archive_event_rows(&stored, model->topology, archive);
    for (size_t i = 0; stored.folded.items && i < stored.folded.count; i++) {
        const struct event *event = &stored.folded.items[i];
        if (!archive_require(archive, event->node != NO_INDEX))
            break;
        event_log_add(log, *event, event->text);
        struct event *added = &log->folded.items[log->latest.items[--log->latest.count]];
        added->repeats = event->repeats;
        added->first_wall = event->first_wall;
    }
    event_log_free(&stored);
}

void model_archive(struct model *model, struct archive *archive)
{
    archive_fixed_table(archive, "model", 1);
    ARCHIVE_UP_TO(archive, "samples", model, samples, INT64_MAX);
    archive_require(archive, model->samples > 0);

    archive_fixed_table(archive, "presence", model->topology->nodes.count);
    archive_member(archive, "gone",
                   (struct member){MEMBER_NUMBER, model->node_gone, sizeof(bool),
                                   .size = sizeof(bool), .limit = 1});
    archive_counters(model, archive);
    if (archive->loading)
        load_events(model, archive);
    else
        archive_event_rows(&model->events, model->topology, archive);
    host_model_archive(without_const(model->host), archive);
}
