#include "ledger.h"

#include <math.h>
#include <string.h>

#include "book.h"

enum { USUAL_TALLIES = CORE_COUNTERS - ERROR_COUNTERS };

struct book *book_create(uint32_t fields)
{
    struct book *book = allocate(1, sizeof *book);
    book->fields = book->forgotten = fields;
    return book;
}

static size_t place_of(const struct book *book, unsigned field)
{
    return (size_t)__builtin_popcount(book->kept & (BIT(field) - 1));
}

static struct tally tally_of_zeros(const struct book *book, unsigned field)
{
    return (struct tally){.status = book->compared & BIT(field) ? STATUS_OK : STATUS_FIRST};
}

struct tally *book_keep(struct book **book, unsigned field)
{
    const size_t place = place_of(*book, field);
    if (!((*book)->kept & BIT(field))) {
        const size_t count = (size_t)__builtin_popcount((*book)->kept);
        const size_t size = sizeof **book + count * sizeof(struct tally);
        *book = reallocate(*book, size, size + sizeof(struct tally), 1);
        struct tally *tallies = (*book)->tallies;
        memmove(&tallies[place + 1], &tallies[place], (count - place) * sizeof *tallies);
        tallies[place] = tally_of_zeros(*book, field);
        (*book)->kept |= BIT(field);
    }
    return &(*book)->tallies[place];
}

/* A book remembers the time of one clear, so an earlier one in the same gap loses its interval. */
static void note_clear(struct book *book, const struct reading *reading)
{
    book->forgotten |= book->cleared & ~reading->fields;
    book->cleared = reading->fields;
    book->cleared_at = reading->at;
}

static uint64_t add_without_wrapping(uint64_t left, uint64_t right)
{
    return left + right < left ? UINT64_MAX : left + right;
}

static void enter_value(struct book *book, struct tally *tally, unsigned field, uint64_t value,
                        uint64_t limit)
{
    struct change change = {value == limit ? STATUS_FULL : STATUS_FIRST, 0};
    if (book->compared & BIT(field))
        change = counter_change(book->cleared & BIT(field) ? 0 : tally->value, value, limit);
    if (change.status == STATUS_RESET ||
        (change.rise && (field <= XMIT_WAIT || change.status == STATUS_FULL)))
        book->moved |= BIT(field);
    tally->value = value;
    tally->status = (uint8_t)change.status;
    tally->rise = change.rise;
    tally->total = add_without_wrapping(tally->total, change.rise);
    tally->since_zero = add_without_wrapping(tally->since_zero, change.rise);
    tally->times_full += book->intervals && change.status == STATUS_FULL;
}

/* A field gets its tally when it first leaves zero. */
static void enter_values(struct book **place, const struct field_info *infos,
                         const uint64_t *values)
{
    struct book *book = *place;
    struct tally *tally = book->tallies;
    FOR_EACH_BIT (field, book->fields) {
        const uint64_t value = *values++;
        if (!(book->kept & BIT(field))) {
            if (!value)
                continue;
            tally = book_keep(place, field);
            book = *place;
            tally->total = book->sample ? 0 : value;
        }
        enter_value(book, tally++, field, value, counter_limit(infos[field].bits));
    }
}

static void open_interval(struct book *book, const struct reading *reading)
{
    book->span = reading->at - book->at;
    book->span_after_clear = reading->at - book->cleared_at;
    if (reading->kind == READING_RESTART || book->span <= 0)
        book->forgotten = book->fields;
    if (book->span_after_clear <= 0)
        book->forgotten |= book->cleared;
    book->intervals += book->sample != 0;
    book->moved = 0;
    book->compared = book->fields & ~book->forgotten;
}

static void close_interval(struct book *book, const struct reading *reading, uint64_t sample)
{
    book->sample = sample;
    book->at = reading->at;
    book->after_clear = book->cleared;
    book->cleared = book->forgotten = 0;
}

void ledger_enter(struct port_ledger *ledger, const struct reading *reading, const uint64_t *values,
                  uint64_t sample)
{
    struct book **book = &ledger->books[reading->attribute];
    if (reading->kind == READING_CLEARED) {
        if (*book)
            note_clear(*book, reading);
        return;
    }
    if (!*book || (*book)->fields != reading->fields) {
        free(*book);
        *book = book_create(reading->fields);
    }
    open_interval(*book, reading);
    enter_values(book, attributes[reading->attribute].fields, values);
    close_interval(*book, reading, sample);
}

static unsigned field_of(enum attribute attribute, enum counter counter)
{
    return attribute < CORE_ATTRIBUTES ? counter
                                       : counter - attributes[attribute].fields[0].counter;
}

static bool holds(const struct port_ledger *ledger, enum attribute attribute, enum counter counter)
{
    const struct book *book = ledger->books[attribute];
    return book && book->fields & BIT(field_of(attribute, counter));
}

static inline enum attribute attribute_holding(const struct port_ledger *ledger,
                                               enum counter counter)
{
    if (counter >= CORE_COUNTERS)
        return optional_attribute_of(counter);
    if (!holds(ledger, ATTRIBUTE_COUNTERS, counter))
        return ATTRIBUTE_EXTENDED;
    const bool superseded =
        holds(ledger, ATTRIBUTE_EXTENDED, counter) &&
        ledger->books[ATTRIBUTE_EXTENDED]->sample >= ledger->books[ATTRIBUTE_COUNTERS]->sample;
    return superseded ? ATTRIBUTE_EXTENDED : ATTRIBUTE_COUNTERS;
}

/* A counter that no book holds is unsupported once every attribute that could carry it is known. */
static enum status absent_status(const struct port_ledger *ledger, enum counter counter,
                                 uint32_t unsupported)
{
    uint32_t carriers =
        BIT(counter < CORE_COUNTERS ? ATTRIBUTE_EXTENDED : optional_attribute_of(counter));
    if (counter < attributes[ATTRIBUTE_COUNTERS].field_count)
        carriers |= BIT(ATTRIBUTE_COUNTERS);
    FOR_EACH_BIT (attribute, carriers & ~unsupported)
        if (!ledger->books[attribute])
            return STATUS_STALE;
    return STATUS_UNSUPPORTED;
}

static double seconds_of(const struct book *book, unsigned field)
{
    if (!(book->compared & BIT(field)))
        return NAN;
    return to_seconds(book->after_clear & BIT(field) ? book->span_after_clear : book->span);
}

struct measure ledger_measure(const struct port_ledger *ledger, enum counter counter,
                              uint32_t unsupported_attributes, uint64_t sample)
{
    struct measure measure = {.status = STATUS_STALE, .seconds = NAN, .full_share = NAN};
    const enum attribute attribute = attribute_holding(ledger, counter);
    if (unsupported_attributes & BIT(attribute) || !holds(ledger, attribute, counter)) {
        measure.status = absent_status(ledger, counter, unsupported_attributes);
        return measure;
    }
    const struct book *book = ledger->books[attribute];
    const unsigned field = field_of(attribute, counter);
    const struct tally zeros = tally_of_zeros(book, field);
    const struct tally *tally =
        book->kept & BIT(field) ? &book->tallies[place_of(book, field)] : &zeros;
    measure.bits = attributes[attribute].fields[field].bits;
    measure.total = known_count(tally->total);
    measure.since_zero = known_count(tally->since_zero);
    if (counter >= CORE_COUNTERS && book->intervals)
        measure.full_share = (double)tally->times_full / book->intervals;
    if (book->sample != sample)
        return measure;

    measure.status = tally->status;
    measure.value = known_count(tally->value);
    measure.seconds = seconds_of(book, field);
    if (tally->status == STATUS_OK)
        measure.delta = known_count(tally->rise);
    if (tally->status == STATUS_OK || (tally->status == STATUS_FULL && tally->rise))
        measure.at_least = known_count(tally->rise);
    return measure;
}

struct pace ledger_pace(const struct port_ledger *ledger, enum counter counter,
                        uint32_t unsupported_attributes, uint64_t sample)
{
    const enum attribute attribute = attribute_holding(ledger, counter);
    if (unsupported_attributes & BIT(attribute) || !holds(ledger, attribute, counter))
        return (struct pace){absent_status(ledger, counter, unsupported_attributes), NAN, NAN};
    const struct book *book = ledger->books[attribute];
    if (book->sample != sample)
        return (struct pace){STATUS_STALE, NAN, NAN};
    const unsigned field = field_of(attribute, counter);
    const struct tally tally = book->kept & BIT(field) ? book->tallies[place_of(book, field)]
                                                       : tally_of_zeros(book, field);
    const double seconds = seconds_of(book, field);
    return (struct pace){tally.status, seconds,
                         tally.status == STATUS_OK ? (double)tally.rise / seconds : NAN};
}

bool ledger_errors_are_calm(const struct port_ledger *ledger, uint32_t unsupported_attributes,
                            uint64_t sample, uint64_t *held, uint64_t *since_zero)
{
    const uint32_t errors = BIT(ERROR_COUNTERS) - 1;
    const enum attribute attribute = attribute_holding(ledger, SYMBOL_ERRORS);
    const struct book *book = ledger->books[attribute];
    const struct book *other = ledger->books[CORE_ATTRIBUTES - 1 - attribute];
    if (!holds(ledger, attribute, SYMBOL_ERRORS) || book->sample != sample ||
        (book->moved | (book->fields & ~book->compared)) & errors ||
        unsupported_attributes & BIT(attribute) || (other && other->fields & errors) ||
        absent_status(ledger, SYMBOL_ERRORS, unsupported_attributes) != STATUS_UNSUPPORTED)
        return false;
    *held = *since_zero = 0;
    const struct tally *tally = book->tallies;
    for (uint32_t left = book->kept & errors; left; left &= left - 1, tally++) {
        if (tally->status != STATUS_OK)
            return false;
        *held = add_without_wrapping(*held, tally->value);
        *since_zero = add_without_wrapping(*since_zero, tally->since_zero);
    }
    return true;
}

bool ledger_has_read(const struct port_ledger *ledger, enum attribute attribute, uint64_t sample)
{
    return ledger->books[attribute] && ledger->books[attribute]->sample == sample;
}

uint32_t ledger_moved(const struct port_ledger *ledger, uint64_t sample)
{
    uint32_t moved = 0;
    for (enum attribute attribute = 0; attribute < CORE_ATTRIBUTES; attribute++)
        if (ledger_has_read(ledger, attribute, sample))
            moved |= ledger->books[attribute]->moved;
    return moved;
}

void ledger_prefetch(const struct port_ledger *ledger)
{
    for (enum attribute attribute = 0; attribute < CORE_ATTRIBUTES; attribute++)
        if (ledger->books[attribute])
            prefetch(ledger->books[attribute],
                     sizeof(struct book) + USUAL_TALLIES * sizeof(struct tally));
}

void ledger_zero(struct port_ledger *ledger)
{
    for (size_t attribute = 0; attribute < ATTRIBUTE_COUNT; attribute++) {
        struct book *book = ledger->books[attribute];
        for (int i = 0; book && i < __builtin_popcount(book->kept); i++)
            book->tallies[i].since_zero = 0;
    }
}

void ledger_free(struct port_ledger *ledger)
{
    for (size_t attribute = 0; attribute < ATTRIBUTE_COUNT; attribute++)
        free(ledger->books[attribute]);
}
