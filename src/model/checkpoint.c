#include "ibtop/model/checkpoint.h"

#include "book.h"
#include "host/parts.h"
#include "ibtop/base/breather.h"

enum { MOST_EVENTS = 1 << 22, LONGEST_EVENT_TEXT = 4096 };

/* Books are too many to be copied into rows first, so their numbers go straight into a column. */
struct passage {
    struct archive *archive;
    const char *name;
    byte_list saved;
    struct byte_cursor loaded;
};

/* What is alike from port to port is kept apart from the counts. */
struct books {
    struct passage shapes, counts;
    uint64_t samples;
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

static uint32_t tallies_with_a_past(const struct book *book, bool fresh)
{
    uint32_t fields = 0;
    const struct tally *tally = book->tallies;
    FOR_EACH_BIT (field, book->kept) {
        if (tally->total != tally->value || tally->since_zero || tally->times_full ||
            (!fresh && tally->value))
            fields |= BIT(field);
        tally++;
    }
    return fields;
}

/* Nearly all packets are unicast, and the count of all comes two fields earlier. */
static uint64_t likely_rise(const struct book *book, const struct tally *tally, uint32_t field)
{
    const bool is_unicast = field == XMIT_UNICAST || field == RCV_UNICAST;
    if (!is_unicast || !(book->kept & BIT(field - 2)))
        return 0;
    return tally[book->kept & BIT(field - 1) ? -2 : -1].since_zero;
}

/* The time and the values of a fresh book are in the sample itself. */
static void pass_book(struct books *books, struct book **place, bool fresh)
{
    struct book *book = *place;
    book->intervals = (uint32_t)pass(&books->shapes, book->intervals);
    book->forgotten = (uint32_t)pass(&books->shapes, book->forgotten);
    book->cleared = (uint32_t)pass(&books->shapes, book->cleared);
    if (book->cleared)
        book->cleared_at = pass_time(&books->counts, book->cleared_at);
    if (!fresh)
        book->at = pass_time(&books->counts, book->at);
    const uint64_t listed = pass(&books->shapes, tallies_with_a_past(book, fresh));
    FOR_EACH_BIT (field, (uint32_t)listed & book->fields) {
        struct tally *tally = book_keep(place, field);
        if (!fresh)
            tally->value = pass(&books->counts, tally->value);
        tally->total = tally->value + pass(&books->shapes, tally->total - tally->value);
        const uint64_t like = likely_rise(*place, tally, field);
        tally->since_zero = like + unzigzag(pass(&books->counts, zigzag(tally->since_zero - like)));
        tally->times_full = (uint32_t)pass(&books->shapes, tally->times_full);
    }
}

static void pass_attribute(struct books *books, struct book **book, enum attribute attribute)
{
    struct archive *archive = books->shapes.archive;
    const uint64_t age = pass(&books->shapes, *book ? books->samples - (*book)->sample : 0);
    if (age) {
        const uint64_t fields = pass(&books->shapes, *book ? (*book)->fields : 0);
        if (archive->loading &&
            archive_require(archive, !*book && age < books->samples &&
                                         !(fields >> attributes[attribute].field_count)))
            *book = book_create((uint32_t)fields);
    }
    if (!archive_require(archive, *book) || !*book)
        return;
    (*book)->sample = books->samples - age;
    pass_book(books, book, age == 0);
}

static void archive_ledgers(struct model *model, struct archive *archive)
{
    struct books books = {open_passage(archive, "books.shapes"),
                          open_passage(archive, "books.counts"), model->samples};
    for (size_t port = 0; port < model->topology->ports.count && !archive->unsound; port++) {
        breathe_at(port);
        if (port + PORTS_AHEAD < model->topology->ports.count)
            ledger_prefetch(&model->ledgers[port + PORTS_AHEAD]);
        struct book **of_port = model->ledgers[port].books;
        uint32_t held = 0;
        for (enum attribute attribute = 0; attribute < ATTRIBUTE_COUNT; attribute++)
            held |= of_port[attribute] ? BIT(attribute) : 0;
        held |= (uint32_t)pass(&books.shapes, held) & (BIT(ATTRIBUTE_COUNT) - 1);
        FOR_EACH_BIT (attribute, held)
            pass_attribute(&books, &of_port[attribute], attribute);
    }
    close_passage(&books.shapes);
    close_passage(&books.counts);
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
    archive_ledgers(model, archive);
    if (archive->loading)
        load_events(model, archive);
    else
        archive_event_rows(&model->events, model->topology, archive);
    host_model_archive(model->host, archive);
}
