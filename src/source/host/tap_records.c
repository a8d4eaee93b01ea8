/* Reads what is in one segment. */
#include <string.h>
#include <unistd.h>

#include "ibtop/base/text.h"
#include "ibtop/model/routes.h"
#include "ibtop/source/tap_segments.h"

#define SAME(left, right) ((int)(left) == (int)(right))

_Static_assert(SAME(TAP_WRITE, OPCODE_RDMA_WRITE) && SAME(TAP_READ, OPCODE_RDMA_READ) &&
                   SAME(TAP_SEND, OPCODE_SEND) && SAME(TAP_RECV, OPCODE_RECV) &&
                   SAME(TAP_ATOMIC, OPCODE_ATOMIC) && SAME(TAP_OPCODES, OPCODE_COUNT) &&
                   SAME(TAP_SIZE_BUCKETS, HISTOGRAM_BUCKETS) &&
                   SAME(TAP_STATUSES, COMPLETION_STATUSES) && SAME(TAP_CREATED, QP_EVENT_CREATED) &&
                   SAME(TAP_RELEASED, QP_EVENT_RELEASED),
               "the tap and the model number things alike");

enum { EVENTS_AT_ONCE = 512 };

/* Over 70 years, and small enough that sums of a few cannot overflow. */
#define LONGEST_TIME ((uint64_t)1 << 61)

const char *tap_trouble_text(enum tap_trouble trouble)
{
    static const char *const texts[TAP_TROUBLES] = {
        [TAP_FINE] = "",
        [TAP_NO_ROOM] = "it ran out of room",
        [TAP_HIDDEN_COMPLETIONS] = "completions are polled in a way that it cannot follow",
        [TAP_HIDDEN_POSTS] = "requests are posted in a way that it cannot follow",
        [TAP_STUCK_THREAD] = "a thread stayed in a verbs call for seconds while another waited",
        [TAP_OUT_OF_ORDER] = "requests complete out of order",
    };
    return texts[trouble];
}

static bool read_at(const struct tap_segment *segment, void *out, size_t size, size_t offset)
{
    return pread(segment->file, out, size, (off_t)offset) == (ssize_t)size;
}

static bool is_sound(const struct tap_header *header)
{
    return header->magic == TAP_MAGIC && header->version == TAP_VERSION &&
           header->queues <= TAP_MOST_QUEUES && header->pairs <= TAP_MOST_PAIRS &&
           header->trouble < TAP_TROUBLES && header->work_events <= TAP_MOST_WORK_EVENTS &&
           !(header->work_events & (header->work_events - 1));
}

bool tap_segment_read_header(struct tap_segment *segment)
{
    struct tap_header header = {0};
    if (!read_at(segment, &header, sizeof header, 0) || !is_sound(&header)) {
        segment->header = (struct tap_header){.magic = header.magic};
        return false;
    }
    segment->header = header;
    text_clean(segment->header.command, sizeof header.command, header.command,
               sizeof header.command);
    return true;
}

bool tap_segment_read_summary(const struct tap_segment *segment, uint32_t index,
                              struct tap_pair_summary *summary)
{
    struct tap_pair_summary raw;
    if (index >= segment->header.pairs ||
        !read_at(segment, &raw, sizeof raw, tap_pair_offset(segment->header.work_events, index)) ||
        !raw.device[0] || raw.trouble >= TAP_TROUBLES || raw.first_failure >= TAP_STATUSES)
        return false;
    *summary = raw;
    text_clean(summary->device, sizeof raw.device, raw.device, sizeof raw.device);
    summary->state = SMALLER(raw.state, QP_STATE_UNKNOWN);
    /* On RoCE, UCX passes a UDP port in place of the LID. */
    if (raw.peer_lid >= UNICAST_LIDS)
        summary->peer_lid = 0;
    /* EFA's queue pairs go on after a failure, and libfabric sends again. */
    if (raw.type == QP_DRIVER)
        summary->first_failure = 0;
    /* Threads may then have counted over each other. */
    if (segment->header.trouble == TAP_STUCK_THREAD)
        summary->trouble = TAP_STUCK_THREAD;
    return true;
}

static nanoseconds bounded(uint64_t time)
{
    return (nanoseconds)SMALLER(time, LONGEST_TIME);
}

/* Counts are read while they change, so a part may for a moment seem more than its whole. */
static uint64_t excess(uint64_t whole, uint64_t part)
{
    return whole > part ? whole - part : 0;
}

/* The middle of the bucket that holds it, so within a sixteenth. */
static nanoseconds percentile(const struct tap_timing *raw, unsigned percent)
{
    uint64_t ahead = raw->count / 100 * percent + (raw->count % 100 * percent + 99) / 100;
    unsigned bucket = 0;
    for (; bucket < TAP_TIME_BUCKETS && ahead > raw->buckets[bucket]; bucket++)
        ahead -= raw->buckets[bucket];
    if (bucket >= TAP_TIME_BUCKETS - 1)
        return bounded(raw->most);
    const uint64_t middle = (tap_time_floor(bucket) + tap_time_floor(bucket + 1)) / 2;
    return bounded(SMALLER(LARGER(middle, raw->least), raw->most));
}

static struct timing timing_from(const struct tap_timing *raw)
{
    if (!raw->count)
        return (struct timing){0};
    return (struct timing){
        .count = raw->count,
        .total = bounded(raw->total),
        .least = bounded(raw->least),
        .most = bounded(raw->most),
        .elapsed = bounded(excess(raw->last_end, raw->first_start)),
        .p50 = percentile(raw, 50),
        .p99 = percentile(raw, 99),
    };
}

void tap_convert_work(const struct tap_work *work, uint8_t opcode,
                      struct tap_opcode_reading *reading)
{
    *reading = (struct tap_opcode_reading){
        .figures = {opcode, work->requests, work->signalled, work->completed, work->bytes,
                    timing_from(&work->request), timing_from(&work->transfer)},
        .awaited = excess(work->signalled, work->answered),
        .flushed = work->flushed,
        .span = work->first_post ? bounded(excess(work->last_completion, work->first_post)) : 0,
    };
    memcpy(reading->figures.sizes, work->sizes, sizeof work->sizes);
    memcpy(reading->failures, work->failures, sizeof work->failures);
    for (unsigned i = 0; work->request.count && i < TAP_TIME_BUCKETS; i++)
        reading->figures.latencies[histogram_bucket(tap_time_floor(i + 1) - 1)] +=
            work->request.buckets[i];
    for (unsigned status = 0; status < TAP_STATUSES; status++)
        reading->failed += work->failures[status];
    reading->outstanding =
        excess(work->requests, work->completed + reading->failed + work->flushed + work->dropped);
}

static bool read_queue(const struct tap_segment *segment, uint32_t index, struct tap_queue *queue)
{
    return index < segment->header.queues &&
           read_at(segment, queue, sizeof *queue, tap_queue_offset(index));
}

static void read_queues(const struct tap_segment *segment, struct tap_pair_reading *reading)
{
    struct tap_pair_summary *summary = &reading->summary;
    struct tap_queue queue;
    for (int side = 0; side < TAP_SIDES; side++) {
        const bool known = read_queue(segment, summary->completion_queues[side], &queue);
        reading->polls[side] = (struct count){known ? queue.polls : 0, known};
        reading->empty_polls[side] = (struct count){known ? queue.empty_polls : 0, known};
        if (known && queue.opaque)
            summary->trouble = TAP_HIDDEN_COMPLETIONS;
    }
    reading->shared_posts = read_queue(segment, summary->shared_queue, &queue)
                                ? known_count(queue.posted)
                                : (struct count){0};
}

bool tap_segment_read_pair(const struct tap_segment *segment, uint32_t index,
                           struct tap_pair_reading *reading)
{
    if (!tap_segment_read_summary(segment, index, &reading->summary))
        return false;
    read_queues(segment, reading);
    const size_t works =
        tap_pair_offset(segment->header.work_events, index) + offsetof(struct tap_pair, work);
    reading->opcode_count = 0;
    for (uint8_t opcode = 0; opcode < (uint8_t)TAP_OPCODES; opcode++) {
        struct tap_work work;
        if (!reading->summary.used[opcode])
            continue;
        if (!read_at(segment, &work, sizeof work, works + opcode * sizeof work))
            return false;
        /* The provider may have refused its only request. */
        if (work.requests || work.flushed || opcode == TAP_OTHER)
            tap_convert_work(&work, opcode, &reading->opcodes[reading->opcode_count++]);
    }
    return true;
}

/* One stretch of a ring, as it was read. */
struct stretch {
    struct tap_event events[EVENTS_AT_ONCE];
    size_t count;
    uint64_t put; /* read after them: a writer that has taken a place may have spoilt it */
};

/*
 * Ends before an event that is still being written. It reads twice, because a stamp that was
 * copied after the rest of its event says nothing about that copy.
 */
static bool read_stretch(const struct tap_segment *segment, enum tap_ring ring, uint64_t capacity,
                         struct stretch *stretch)
{
    const uint64_t first = segment->events_taken[ring], slot = first % capacity;
    const size_t offset = tap_ring_offset(ring) + slot * sizeof(struct tap_event);
    const size_t most =
        SMALLER(SMALLER(segment->header.events_put[ring] - first, capacity - slot), EVENTS_AT_ONCE);
    if (!read_at(segment, stretch->events, most * sizeof(struct tap_event), offset))
        return false;
    for (stretch->count = 0; stretch->count < most; stretch->count++)
        if (stretch->events[stretch->count].stamp <= first + stretch->count && !segment->has_ended)
            break;
    return stretch->count &&
           read_at(segment, stretch->events, stretch->count * sizeof(struct tap_event), offset) &&
           read_at(segment, &stretch->put, sizeof stretch->put,
                   offsetof(struct tap_header, events_put) + ring * sizeof stretch->put);
}

static bool is_sound_event(const struct tap_segment *segment, const struct tap_event *event)
{
    return event->kind < TAP_EVENT_KINDS && event->opcode < TAP_OPCODES &&
           (event->pair < segment->header.pairs || event->pair == TAP_NONE) &&
           event->at < LONGEST_TIME && event->duration <= event->at;
}

void tap_segment_take_events(struct tap_segment *segment, enum tap_ring ring,
                             tap_event_handler *handle, void *context)
{
    const uint64_t capacity = ring == TAP_RARE_RING ? TAP_RARE_EVENTS : segment->header.work_events;
    const uint64_t put = segment->header.events_put[ring];
    uint64_t *taken = &segment->events_taken[ring];
    if (!capacity || put <= *taken)
        return;
    if (put - *taken > capacity) {
        segment->lost_events += put - *taken - capacity;
        *taken = put - capacity;
    }
    for (struct stretch stretch; *taken < put && read_stretch(segment, ring, capacity, &stretch);) {
        for (size_t i = 0; i < stretch.count; i++, ++*taken) {
            const struct tap_event *event = &stretch.events[i];
            if (event->stamp == *taken + 1 && stretch.put - *taken <= capacity &&
                is_sound_event(segment, event))
                handle(context, event);
            else
                segment->lost_events++;
        }
    }
}
