#include <errno.h>
#include <glob.h>
#include <kbuffer.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "ibtop/base/text.h"
#include "kernel_trace.h"
#include "rdmavt_events.h"

#define INSTANCE_PREFIX "ibtop-"
/* A processor's buffer holds about 15,000 events. */
#define DRAIN_PERIOD (10 * MILLISECOND)

struct kernel_trace {
    struct rdmavt_events *events;
    struct tracefs_instance *instance;
    int free_buffer; /* when it closes, even in a crash, the kernel stops this instance's tracing */
    VECTOR(int) pipes;
    struct kbuffer *page_parser;
    char *page;
    size_t page_size;

    pthread_t thread;
    atomic_bool running;
    pthread_mutex_t lock; /* of the pipes, and of these: */
    VECTOR(struct trace_event) pending;
    struct traced_pairs *pairs;
};

/* Returns the time of its last event. */
static nanoseconds parse_page(struct kernel_trace *trace)
{
    unsigned long long at = 0;
    kbuffer_load_subbuffer(trace->page_parser, trace->page);
    const int missed = kbuffer_missed_events(trace->page_parser); /* -1 if it did not count them */
    if (missed)
        traced_pairs_lose(trace->pairs, (uint64_t)abs(missed));
    for (void *data = kbuffer_read_event(trace->page_parser, &at); data;
         data = kbuffer_next_event(trace->page_parser, &at)) {
        struct tep_record record = {.data = data, .size = kbuffer_event_size(trace->page_parser)};
        struct trace_event event = {.at = (nanoseconds)at};
        if (rdmavt_events_decode(trace->events, &record, &event))
            VECTOR_PUSH(&trace->pending, event);
    }
    return (nanoseconds)at;
}

static int earlier_first(const void *left, const void *right)
{
    const nanoseconds first = ((const struct trace_event *)left)->at;
    const nanoseconds second = ((const struct trace_event *)right)->at;
    return ORDER(first, second);
}

/* A post and its completion may be on different processors, so the newest events must wait. */
static void drain(struct kernel_trace *trace)
{
    const nanoseconds settled = clock_monotonic();
    for (size_t i = 0; i < trace->pipes.count; i++)
        while (read(trace->pipes.items[i], trace->page, trace->page_size) > 0)
            if (parse_page(trace) > settled)
                break;
    if (!trace->pending.count)
        return;
    struct trace_event *events = trace->pending.items;
    qsort(events, trace->pending.count, sizeof *events, earlier_first);
    size_t done = 0;
    while (done < trace->pending.count && events[done].at <= settled)
        traced_pairs_add_event(trace->pairs, &events[done++]);
    trace->pending.count -= done;
    memmove(events, events + done, trace->pending.count * sizeof *events);
}

static void *keep_draining(void *context)
{
    struct kernel_trace *trace = context;
    while (trace->running) {
        pthread_mutex_lock(&trace->lock);
        drain(trace);
        pthread_mutex_unlock(&trace->lock);
        clock_sleep(DRAIN_PERIOD);
    }
    return NULL;
}

void kernel_trace_fill(struct kernel_trace *trace, struct host_sample *sample)
{
    pthread_mutex_lock(&trace->lock);
    drain(trace);
    traced_pairs_fill(trace->pairs, sample);
    pthread_mutex_unlock(&trace->lock);
}

/* Those that a killed ibtop left. The kernel refuses to remove one that is still open. */
static void remove_abandoned_instances(const char *root)
{
    char pattern[PATH_MAX];
    glob_t found;
    text_format(pattern, sizeof pattern, "%s/instances/" INSTANCE_PREFIX "[0-9]*", root);
    if (glob(pattern, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            rmdir(found.gl_pathv[i]);
    globfree(&found);
}

static bool find_tracefs(const char **root, struct error *error)
{
    *root = tracefs_tracing_dir();
    if (!*root)
        return FAIL(error,
                    "--kernel-trace needs tracefs: mount -t tracefs nodev /sys/kernel/tracing");
    return eaccess(*root, W_OK) == 0 ||
           FAIL(error, "--kernel-trace needs root: %s: %s", *root, strerror(errno));
}

static bool make_instance(struct kernel_trace *trace, const char *root, struct error *error)
{
    char name[32];
    remove_abandoned_instances(root);
    text_format(name, sizeof name, INSTANCE_PREFIX "%d", getpid());
    trace->instance = tracefs_instance_create(name);
    if (trace->instance && tracefs_instance_is_new(trace->instance) &&
        tracefs_instance_file_write(trace->instance, "trace_clock", "mono") > 0 &&
        tracefs_instance_file_write(trace->instance, "trace_options", "disable_on_free") > 0)
        trace->free_buffer =
            tracefs_instance_file_open(trace->instance, "free_buffer", O_WRONLY | O_CLOEXEC);
    return trace->free_buffer >= 0 ||
           FAIL(error, "cannot make the trace instance %s: %s", name, strerror(errno));
}

static bool open_pipes(struct kernel_trace *trace, struct error *error)
{
    for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++) {
        char path[64];
        text_format(path, sizeof path, "per_cpu/cpu%ld/trace_pipe_raw", cpu);
        int pipe =
            tracefs_instance_file_open(trace->instance, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        if (pipe >= 0)
            VECTOR_PUSH(&trace->pipes, pipe);
        else if (errno != ENOENT)
            return FAIL(error, "cannot open the trace buffer %s: %s", path, strerror(errno));
    }
    return true;
}

static bool start(struct kernel_trace *trace, struct error *error)
{
    const char *root = NULL;
    if (!find_tracefs(&root, error))
        return false;
    trace->events = rdmavt_events_find(error);
    if (!trace->events || !make_instance(trace, root, error) || !open_pipes(trace, error) ||
        !rdmavt_events_enable(trace->events, trace->instance, error))
        return false;
    trace->page_parser = rdmavt_events_page_parser(trace->events);
    trace->running = true;
    if (!trace->page_parser || pthread_create(&trace->thread, NULL, keep_draining, trace) != 0)
        trace->running = false;
    return trace->running ||
           FAIL(error, "cannot start reading the kernel's trace: out of resources");
}

struct kernel_trace *kernel_trace_open(struct error *error)
{
    struct kernel_trace *trace = allocate(1, sizeof *trace);
    trace->free_buffer = -1;
    trace->page_size = (size_t)sysconf(_SC_PAGESIZE);
    trace->page = allocate(trace->page_size, 1);
    trace->pairs = traced_pairs_create();
    pthread_mutex_init(&trace->lock, NULL);
    if (start(trace, error))
        return trace;
    kernel_trace_close(trace);
    return NULL;
}

void kernel_trace_close(struct kernel_trace *trace)
{
    if (!trace)
        return;
    if (atomic_exchange(&trace->running, false))
        pthread_join(trace->thread, NULL);
    for (size_t i = 0; i < trace->pipes.count; i++)
        close(trace->pipes.items[i]);
    if (trace->free_buffer >= 0)
        close(trace->free_buffer);
    if (trace->instance && tracefs_instance_is_new(trace->instance)) {
        tracefs_instance_file_write(trace->instance, "events/enable", "0");
        tracefs_instance_destroy(trace->instance);
    }
    tracefs_instance_free(trace->instance);
    if (trace->page_parser)
        kbuffer_free(trace->page_parser);
    rdmavt_events_free(trace->events);
    traced_pairs_free(trace->pairs);
    pthread_mutex_destroy(&trace->lock);
    free(trace->pending.items);
    free(trace->pipes.items);
    free(trace->page);
    free(trace);
}
