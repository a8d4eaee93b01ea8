/*
 * The Chrome trace format. A queue pair is a thread, whose track has its events. Its transfers
 * overlap, which slices on a thread may not, so they are asynchronous slices that bear its name.
 */
#include <inttypes.h>
#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/export/quoting.h"
#include "run.h"

/* Viewers take a thread's number to be unique across processes, and above any real one is safe. */
enum { FIRST_TRACK = 1 << 22, TRACK_NAME_SIZE = DEVICE_NAME_SIZE + 16 };

#define OPENING "{\"displayTimeUnit\":\"ns\","

struct track {
    uint32_t thread, qpn;
    char name[TRACK_NAME_SIZE];
};

struct process_notes {
    uint32_t pid;
    uint64_t lost_written;
    struct track own; /* for what belongs to no queue pair */
    uint32_t count;
    struct track tracks[];
};

struct writer {
    struct trace *trace;
    const struct process_notes *process;
};

static void write_name(struct trace *trace, const char *what, uint32_t pid, uint32_t thread,
                       const char *name)
{
    fprintf(trace->out,
            "{\"ph\":\"M\",\"name\":\"%s\",\"pid\":%u,\"tid\":%u,\"args\":{\"name\":", what, pid,
            thread);
    put_json_text(trace->out, name);
    fputs("}},\n", trace->out);
}

/* Microseconds since the run began. */
static void begin_event(const struct writer *writer, const struct track *track, char phase,
                        const char *category, const char *name, uint64_t at)
{
    FILE *out = writer->trace->out;
    const nanoseconds since = LARGER((nanoseconds)at - writer->trace->start, 0);
    fputs_unlocked("{\"name\":", out);
    put_json_text(out, name);
    fprintf(out, ",\"cat\":\"%s\",\"ph\":\"%c\",\"pid\":%u,\"tid\":%u,\"ts\":%" PRId64 ".%03d",
            category, phase, writer->process->pid, track->thread, since / MICROSECOND,
            (int)(since % MICROSECOND));
}

static void write_transfer(const struct writer *writer, const struct track *track,
                           const struct tap_event *event)
{
    FILE *out = writer->trace->out;
    const uint64_t serial = ++writer->trace->transfers;
    begin_event(writer, track, 'b', "transfer", track->name, event->at - event->duration);
    fprintf(out,
            ",\"id2\":{\"local\":\"0x%" PRIx64 "\"},\"args\":{\"qpn\":%u,\"opcode\":\"%s\","
            "\"requests\":%" PRIu64 ",\"bytes\":%" PRIu64 "}},\n",
            serial, track->qpn, opcode_name(event->opcode), event->id, event->length);
    begin_event(writer, track, 'e', "transfer", track->name, event->at);
    fprintf(out, ",\"id2\":{\"local\":\"0x%" PRIx64 "\"}},\n", serial);
}

/* An id is text, because readers hold numbers as doubles. */
static void write_details(FILE *out, const struct tap_event *event)
{
    if (event->kind == TAP_POSTED || event->kind == TAP_COMPLETED)
        fprintf(out, ",\"id\":\"0x%" PRIx64 "\",\"opcode\":\"%s\"", event->id,
                opcode_name(event->opcode));
    if (event->kind == TAP_POSTED)
        fprintf(out, ",\"length\":%" PRIu64 ",\"signalled\":%s", event->length,
                event->signalled ? "true" : "false");
    else if (event->kind == TAP_COMPLETED && event->status == COMPLETION_SUCCESS)
        fprintf(out, ",\"length\":%" PRIu64 ",\"status\":0", event->length);
    else if (event->kind == TAP_COMPLETED)
        fprintf(out, ",\"status\":%u,\"reason\":\"%s\"", event->status,
                completion_status_text(event->status));
    else if (event->kind == TAP_STATE)
        fprintf(out, ",\"state\":\"%s\"", qp_state_name(event->status));
    else if (event->kind == TAP_REGISTERED || event->kind == TAP_RELEASED)
        fprintf(out, ",\"key\":\"0x%" PRIx64 "\",\"length\":%" PRIu64, event->id, event->length);
}

static void write_event(void *context, const struct tap_event *event)
{
    const struct writer *writer = context;
    const struct process_notes *process = writer->process;
    const bool has_pair = event->pair < process->count;
    const struct track *track = has_pair ? &process->tracks[event->pair] : &process->own;
    FILE *out = writer->trace->out;
    writer->trace->events++;
    if (event->kind == TAP_TRANSFERRED) {
        write_transfer(writer, track, event);
        return;
    }
    begin_event(writer, track, 'i', "verbs", qp_event_name(event->kind), event->at);
    if (has_pair)
        fprintf(out, ",\"s\":\"t\",\"args\":{\"qpn\":%u", track->qpn);
    else
        fputs(",\"s\":\"t\",\"args\":{\"qpn\":null", out);
    write_details(out, event);
    fputs_unlocked("}},\n", out);
}

static void open_track(struct trace *trace, uint32_t pid, struct track *track)
{
    track->thread = FIRST_TRACK + trace->tracks++;
    write_name(trace, "thread_name", pid, track->thread, track->name);
}

static size_t notes_size(size_t tracks)
{
    return sizeof(struct process_notes) + tracks * sizeof(struct track);
}

static struct process_notes *open_process(struct trace *trace, const struct tap_header *header)
{
    struct process_notes *process = allocate(1, notes_size(0));
    process->pid = header->pid;
    process->own = (struct track){.name = "memory regions and shared receives"};
    write_name(trace, "process_name", header->pid, header->pid, header->command);
    open_track(trace, header->pid, &process->own);
    return process;
}

static struct process_notes *open_tracks(struct trace *trace, const struct tap_segment *segment)
{
    struct process_notes *process = segment->notes;
    if (!process)
        process = open_process(trace, &segment->header);
    if (process->count < segment->header.pairs)
        process =
            reallocate(process, notes_size(process->count), notes_size(segment->header.pairs), 1);
    for (struct tap_pair_summary pair; tap_segment_read_summary(segment, process->count, &pair);) {
        struct track *track = &process->tracks[process->count++];
        track->qpn = pair.qpn;
        text_format(track->name, sizeof track->name, "%s QP %u", pair.device, pair.qpn);
        open_track(trace, process->pid, track);
    }
    return process;
}

void trace_segment(struct trace *trace, struct tap_segment *segment)
{
    struct process_notes *process = segment->notes = open_tracks(trace, segment);
    struct writer writer = {trace, process};
    for (enum tap_ring ring = 0; ring < TAP_RINGS; ring++)
        tap_segment_take_events(segment, ring, write_event, &writer);
    const uint64_t lost = segment->lost_events - process->lost_written;
    if (!lost)
        return;
    begin_event(&writer, &process->own, 'i', "ibtop", "lost", (uint64_t)clock_monotonic());
    fprintf(trace->out, ",\"s\":\"p\",\"args\":{\"events\":%" PRIu64 "}},\n", lost);
    process->lost_written = segment->lost_events;
    trace->lost += lost;
}

void trace_begin(struct trace *trace, FILE *out, const struct launch *launch, nanoseconds start)
{
    *trace = (struct trace){.out = out, .start = start};
    fprintf(out,
            OPENING
            "\"metadata\":{\"host\":\"%s\",\"job\":\"%s\",\"rank\":\"%s\"},\"traceEvents\":[\n",
            launch->host, launch->job, launch->rank);
    fflush(out); /* for other ranks to see */
}

static void read_member(char value[LAUNCH_TEXT_SIZE], const char *text, const char *key)
{
    const char *found = memmem(text, strcspn(text, "\n"), key, strlen(key));
    if (found)
        sscanf(found + strlen(key), "%64[^\"]", value);
}

bool trace_read_author(const char *text, struct launch *author)
{
    read_member(author->job, text, "\"job\":\"");
    read_member(author->rank, text, "\"rank\":\"");
    return strncmp(text, OPENING, strlen(OPENING)) == 0;
}

/* The last event is there because JSON allows no comma before the bracket. */
void trace_end(struct trace *trace)
{
    fprintf(trace->out,
            "{\"ph\":\"M\",\"name\":\"trace_end\",\"pid\":0,\"tid\":0,\"args\":{}}\n"
            "],\"otherData\":{\"events\":%" PRIu64 ",\"lost_events\":%" PRIu64 "}}\n",
            trace->events, trace->lost);
}
