#include "ibtop/source/tap_reader.h"

#include <arpa/inet.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "devices.h"
#include "ibtop/base/random.h"
#include "ibtop/base/text.h"
#include "ibtop/model/ranks.h"
#include "ibtop/source/kernel_text.h"
#include "ibtop/source/tap_segments.h"
#include "processes.h"

enum {
    /* More would push the failure that caused them out of the latest events. */
    MOST_FLUSHES_IN_A_ROW = 4,
    /* Of each traced process, in each sample. */
    MOST_WORK_EVENTS = 65536,
    /* In each sample, since anyone can forge segments that claim any number. */
    MOST_PAIRS_READ = 4 * TAP_MOST_PAIRS,
    KERNEL_COMMAND_LENGTH = 15,
};

/* The counts of its last reading, and when they last rose. */
struct pace {
    uint64_t completed, sends_ended, polls, empty_send_polls;
    bool awaits;
    nanoseconds worked_at, polled_at;
    nanoseconds since,
        in_vain_at; /* of its present wait for a send: its start and last empty poll */
};

/* What is remembered of a queue pair from one sample to the next. */
struct pair_notes {
    VECTOR(struct qp_event) events; /* oldest first */
    struct pace pace;
    uint8_t own_gid[GID_BYTES];
    bool has_own_gid;
    uint32_t flushes_in_a_row;
    bool was_shown;
    bool was_listed; /* by the kernel, in the last sample */
    bool is_over;    /* destroyed, and its last figures have been handed over */
    bool is_ending;
};

/* A process keeps its number and name to the end, when /proc no longer has them. */
struct segment_notes {
    uint32_t pid; /* in our pid namespace, or 0 */
    char command[COMMAND_SIZE];
    bool is_past_unknown; /* until the reader's first sample ends */
    bool is_of_run;
    VECTOR(struct pair_notes) pairs;
};

struct tap_reader {
    struct tap_segments segments;
    uint64_t pid_namespace;
    bool has_read;
    size_t pairs_left;
};

static void free_notes(void *memory)
{
    struct segment_notes *notes = memory;
    for (size_t i = 0; i < notes->pairs.count; i++)
        free(notes->pairs.items[i].events.items);
    free(notes->pairs.items);
    free(notes);
}

struct tap_reader *tap_reader_create(void)
{
    struct tap_reader *reader = allocate(1, sizeof *reader);
    reader->segments.free_notes = free_notes;
    struct stat pids;
    if (stat("/proc/self/ns/pid", &pids) == 0)
        reader->pid_namespace = pids.st_ino;
    return reader;
}

struct tap_reader *tap_reader_create_for_run(const char *run)
{
    struct tap_reader *reader = tap_reader_create();
    reader->segments.run = run;
    reader->segments.leaves_files = reader->has_read = true;
    return reader;
}

void tap_reader_free(struct tap_reader *reader)
{
    if (!reader)
        return;
    tap_segments_free(&reader->segments);
    free(reader);
}

/* The two rings are read one after the other, so an event may belong before the last. */
static void insert_event(struct pair_notes *pair, const struct qp_event *event)
{
    VECTOR_PUSH(&pair->events, *event);
    struct qp_event *events = pair->events.items;
    size_t place = pair->events.count - 1;
    for (; place && events[place - 1].at > event->at; place--)
        events[place] = events[place - 1];
    events[place] = *event;
    if (pair->events.count > LATEST_EVENTS)
        memmove(events, events + 1, --pair->events.count * sizeof *events);
}

static void note_event(void *context, const struct tap_event *event)
{
    const struct segment_notes *notes = context;
    if (event->pair >= notes->pairs.count || event->kind == TAP_TRANSFERRED)
        return;
    struct pair_notes *pair = &notes->pairs.items[event->pair];
    const bool is_flush = event->kind == TAP_COMPLETED && event->status == COMPLETION_FLUSHED;
    pair->flushes_in_a_row = is_flush ? pair->flushes_in_a_row + 1 : 0;
    if (!pair->is_over && pair->flushes_in_a_row <= MOST_FLUSHES_IN_A_ROW)
        insert_event(pair, &(struct qp_event){(nanoseconds)event->at, event->id, event->length,
                                              event->kind, event->opcode, event->status});
}

static struct segment_notes *begin_notes(const struct tap_reader *reader,
                                         const struct tap_header *header)
{
    struct segment_notes *notes = allocate(1, sizeof *notes);
    notes->pid = header->pid_namespace == reader->pid_namespace
                     ? header->pid
                     : process_in_namespace(header->pid_namespace, header->pid);
    text_format(notes->command, sizeof notes->command, "%.*s", KERNEL_COMMAND_LENGTH,
                header->command);
    return notes;
}

static void update_notes(const struct tap_reader *reader, struct tap_segment *segment)
{
    if (!segment->notes)
        segment->notes = begin_notes(reader, &segment->header);
    struct segment_notes *notes = segment->notes;
    notes->is_past_unknown = !reader->has_read;
    notes->is_of_run = reader->segments.run;
    if (!segment->has_ended)
        process_read_command(notes->pid, notes->command);
    struct tap_pair_summary summary;
    while (notes->pairs.count < segment->header.pairs &&
           tap_segment_read_summary(segment, (uint32_t)notes->pairs.count, &summary))
        VECTOR_PUSH(&notes->pairs, (struct pair_notes){0});

    const uint64_t put = segment->header.events_put[TAP_WORK_RING];
    uint64_t *taken = &segment->events_taken[TAP_WORK_RING];
    if (put > *taken && put - *taken > MOST_WORK_EVENTS) {
        segment->lost_events += put - *taken - MOST_WORK_EVENTS;
        *taken = put - MOST_WORK_EVENTS;
    }
    for (enum tap_ring ring = 0; ring < TAP_RINGS; ring++)
        tap_segment_take_events(segment, ring, note_event, notes);
}

static struct count both_sides(const struct tap_pair_reading *reading, const struct count *sides)
{
    const uint32_t *queues = reading->summary.completion_queues;
    if (queues[TAP_SENDING] == queues[TAP_RECEIVING])
        return sides[TAP_SENDING];
    return (struct count){sides[TAP_SENDING].value + sides[TAP_RECEIVING].value,
                          sides[TAP_SENDING].known || sides[TAP_RECEIVING].known};
}

static void add_opcode(struct host_sample *sample, struct exact_figures *exact,
                       const struct tap_opcode_reading *opcode)
{
    host_sample_add_opcode(sample, &exact->opcodes, &opcode->figures);
    exact->flushes += opcode->flushed;
    for (size_t status = 0; status < COMPLETION_STATUSES; status++)
        exact->failures[status] += opcode->failures[status];
    if (opcode->figures.opcode != OPCODE_RECV) {
        exact->outstanding += opcode->outstanding;
        exact->awaited += opcode->awaited;
    }
}

/* A completion may only be waiting to be polled for, so nothing but an empty poll shows a wait. */
static void note_pace(struct pace *pace, const struct exact_figures *exact,
                      const struct exact_totals *totals, uint64_t empty_send_polls, nanoseconds now)
{
    const bool gave_up = exact->first_failure == COMPLETION_NO_ANSWER ||
                         exact->first_failure == COMPLETION_NOT_READY;
    const bool still_awaits = !exact->first_failure && pace->awaits && exact->awaited &&
                              totals->sends_ended == pace->sends_ended;
    const bool in_vain = gave_up || (still_awaits && empty_send_polls > pace->empty_send_polls);
    *pace = (struct pace){totals->completed,
                          totals->sends_ended,
                          exact->polls.value,
                          empty_send_polls,
                          exact->awaited,
                          totals->completed != pace->completed ? now : pace->worked_at,
                          exact->polls.value != pace->polls ? now : pace->polled_at,
                          (gave_up || still_awaits) && pace->since ? pace->since : now,
                          in_vain        ? now
                          : still_awaits ? pace->in_vain_at
                                         : 0};
}

/* A process that has long waited may miss a turn on a busy host. */
static nanoseconds blocked_since(const struct pace *pace, nanoseconds now)
{
    const bool has_waited_long =
        pace->in_vain_at - pace->since >= HANG_TIME && now - pace->in_vain_at < HANG_TIME;
    return pace->in_vain_at && (pace->in_vain_at == now || has_waited_long) ? pace->since : 0;
}

static void read_own_gid(struct pair_notes *notes, const struct tap_pair_summary *summary)
{
    char folder[PATH_MAX], name[32], text[INET6_ADDRSTRLEN];
    if (notes->has_own_gid || !memcmp(summary->peer_gid, (uint8_t[GID_BYTES]){0}, GID_BYTES) ||
        strchr(summary->device, '/'))
        return;
    notes->has_own_gid = true;
    text_format(name, sizeof name, "ports/%u/gids/%u", summary->port, summary->gid_index);
    if (read_kernel_text(text, sizeof text, device_folder(folder, summary->device), name))
        inet_pton(AF_INET6, text, notes->own_gid);
}

static void add_exact(struct host_sample *sample, struct queue_pair *pair,
                      const struct tap_segment *segment, uint32_t index,
                      const struct tap_pair_reading *reading)
{
    struct pair_notes *notes = &((struct segment_notes *)segment->notes)->pairs.items[index];
    const struct tap_pair_summary *summary = &reading->summary;
    struct exact_figures *exact = host_sample_add_exact(sample, pair);
    *exact = (struct exact_figures){
        .source = SOURCE_TAP,
        .serial = scramble(hash_text(segment->name)) + index,
        .most_outstanding = summary->most_outstanding[TAP_SENDING],
        .polls = both_sides(reading, reading->polls),
        .empty_polls = both_sides(reading, reading->empty_polls),
        .first_failure = summary->first_failure,
        .lost_events = segment->lost_events,
        .mtu = summary->mtu,
        .peer_lid = summary->peer_lid,
    };
    memcpy(exact->peer_gid, summary->peer_gid, sizeof exact->peer_gid);
    for (size_t i = 0; i < reading->opcode_count; i++)
        add_opcode(sample, exact, &reading->opcodes[i]);
    for (size_t i = 0; i < notes->events.count; i++)
        host_sample_add_event(sample, &exact->events, &notes->events.items[i]);
    notes->was_shown = true;
    read_own_gid(notes, summary);
    memcpy(exact->own_gid, notes->own_gid, sizeof exact->own_gid);
    const struct exact_totals totals = exact_totals_of(sample, exact);
    note_pace(&notes->pace, exact, &totals, reading->empty_polls[TAP_SENDING].value, pair->at);
    if (((const struct segment_notes *)segment->notes)->is_past_unknown)
        notes->pace.worked_at = notes->pace.polled_at = 0;
    exact->worked_at = notes->pace.worked_at;
    exact->polled_at = notes->pace.polled_at;
    exact->blocked_since = blocked_since(&notes->pace, pair->at);
}

/* One user may not put figures on another's process. */
static bool may_speak_for(const struct tap_segment *segment, uint32_t pid)
{
    char path[32];
    struct stat process;
    return segment->owner == 0 || segment->owner == geteuid() ||
           (stat(text_format(path, sizeof path, "/proc/%u", pid), &process) == 0 &&
            process.st_uid == segment->owner);
}

/* The kernel names the thread that made a queue pair, for as long as that lives. */
static bool claim_for(const struct tap_segment *segment, struct queue_pair *pair)
{
    char thread[64];
    struct segment_notes *notes = segment->notes;
    /* The namespace of a process that is not dumpable is hidden from all but root. */
    if (!notes->pid && pair->pid && !segment->has_ended && may_speak_for(segment, pair->pid))
        notes->pid = process_of_thread(pair->pid);
    text_format(thread, sizeof thread, "/proc/%u/task/%u", notes->pid, pair->pid);
    const bool is_its_own =
        pair->pid ? pair->pid == notes->pid || access(thread, F_OK) == 0 : !pair->command[0];
    if (!is_its_own || !may_speak_for(segment, notes->pid))
        return false;
    pair->pid = notes->pid;
    memcpy(pair->command, notes->command, sizeof pair->command);
    return true;
}

static struct queue_pair *add_unlisted(struct host_sample *sample,
                                       const struct tap_segment *segment,
                                       const struct tap_pair_summary *summary)
{
    const struct segment_notes *notes = segment->notes;
    struct queue_pair pair = {
        .at = clock_monotonic(),
        .port = summary->port,
        .qpn = summary->qpn,
        .type = summary->type,
        .state = summary->state,
        .pid = notes->pid,
        .remote_qpn = {summary->peer_qpn, summary->peer_qpn != 0},
    };
    text_format(pair.device, sizeof pair.device, "%s", summary->device);
    memcpy(pair.command, notes->command, sizeof pair.command);
    return host_sample_add_qp(sample, &pair);
}

/*
 * The kernel's list skips a queue pair when another is destroyed meanwhile. If it were left out
 * once, it would come back as new, with all that it has ever moved counted in one interval.
 */
static void add_living(struct host_sample *sample, const struct tap_segment *segment,
                       uint32_t index, const struct tap_pair_reading *reading)
{
    const struct tap_pair_summary *summary = &reading->summary;
    struct queue_pair *pair = host_sample_find_qp(sample, summary->device, summary->qpn);
    const struct segment_notes *process = segment->notes;
    struct pair_notes *notes = &process->pairs.items[index];
    const bool kernel_may_hide_it = process->is_of_run || summary->type == QP_DRIVER ||
                                    sample->qp_problem[0] ||
                                    (notes->was_shown && notes->was_listed);
    notes->was_listed = pair;
    if (!pair && kernel_may_hide_it && may_speak_for(segment, process->pid))
        pair = add_unlisted(sample, segment, summary);
    if (pair && !pair->exact.count && claim_for(segment, pair))
        add_exact(sample, pair, segment, index, reading);
}

/* The kernel may still have listed it a moment ago. */
static void add_ended(struct host_sample *sample, const struct tap_segment *segment, uint32_t index,
                      const struct tap_pair_reading *reading)
{
    const struct tap_pair_summary *summary = &reading->summary;
    struct queue_pair *pair = host_sample_find_qp(sample, summary->device, summary->qpn);
    if (!pair || pair->exact.count || !claim_for(segment, pair))
        pair = add_unlisted(sample, segment, summary);
    pair->ended = true;
    add_exact(sample, pair, segment, index, reading);
}

/* Newest first: a program that closes its device leaves records that look alive. */
static void read_living(struct tap_reader *reader, struct host_sample *sample,
                        const struct tap_segment *segment)
{
    const struct segment_notes *notes = segment->notes;
    for (uint32_t index = (uint32_t)notes->pairs.count; index-- && reader->pairs_left;) {
        struct pair_notes *pair = &notes->pairs.items[index];
        struct tap_pair_reading reading;
        if (pair->is_over)
            continue;
        reader->pairs_left--;
        if (!tap_segment_read_pair(segment, index, &reading) || reading.summary.trouble)
            continue;
        pair->is_ending = segment->has_ended || reading.summary.destroyed;
        if (!pair->is_ending)
            add_living(sample, segment, index, &reading);
    }
}

/* One that ended before the first sample is of no interval. */
static void read_ended(const struct tap_reader *reader, struct host_sample *sample,
                       const struct tap_segment *segment)
{
    const struct segment_notes *notes = segment->notes;
    for (uint32_t index = 0; index < notes->pairs.count; index++) {
        struct pair_notes *pair = &notes->pairs.items[index];
        struct tap_pair_reading reading;
        if (!pair->is_ending)
            continue;
        if (reader->has_read && (pair->was_shown || may_speak_for(segment, notes->pid)) &&
            tap_segment_read_pair(segment, index, &reading))
            add_ended(sample, segment, index, &reading);
        free(pair->events.items);
        *pair = (struct pair_notes){.is_over = true};
    }
}

void tap_reader_fill(struct tap_reader *reader, struct host_sample *sample)
{
    struct tap_segments *segments = &reader->segments;
    tap_segments_scan(segments);
    if (segments->unreadable)
        text_format(sample->tap_problem, sizeof sample->tap_problem,
                    "cannot read the tap of %u process%s: another version of ibtop, a damaged "
                    "file, or more than %d at once",
                    segments->unreadable, segments->unreadable == 1 ? "" : "es", MOST_TAP_SEGMENTS);
    reader->pairs_left = MOST_PAIRS_READ;
    for (size_t i = 0; i < segments->open.count; i++) {
        update_notes(reader, &segments->open.items[i]);
        read_living(reader, sample, &segments->open.items[i]);
    }
    /* Afterwards, because a living queue pair may have the number of one that has ended. */
    for (size_t i = 0; i < segments->open.count; i++)
        read_ended(reader, sample, &segments->open.items[i]);
    reader->has_read = true;
    tap_segments_drop_ended(segments);
}
