#include "ibtop/source/host.h"

#include <limits.h>
#include <unistd.h>

#include "ibtop/source/local_ports.h"
#include "ibtop/source/queue_pairs.h"
#include "ibtop/source/tap_reader.h"
#include "kernel_trace.h"
#include "rank_reader.h"

/*
 * On mlx5 each queue pair in a listing costs a firmware command, and jobs connect and register
 * memory through the same interface. Listings get 500 commands a second, and a twentieth of its
 * time.
 */
enum { PAIRS_A_SECOND = 500, PAUSE_FACTOR = 20 };
#define LONGEST_PAUSE_FOR_TIME (60 * SECOND)
/* So that a sample which comes just before its time is not passed over. */
#define JITTER (100 * MILLISECOND)

struct host_reader {
    struct device_patterns excluded;
    struct local_ports *ports;
    struct tap_reader *tap;
    struct rank_reader ranks;
    struct kernel_trace *trace;        /* or NULL */
    const struct host_sample *listing; /* the last sample that listed queue pairs, or NULL */
    nanoseconds next_listing;
};

struct host_reader *host_reader_open(struct device_patterns excluded, bool kernel_trace,
                                     struct error *error)
{
    struct kernel_trace *trace = kernel_trace ? kernel_trace_open(error) : NULL;
    if (kernel_trace && !trace)
        return NULL;
    struct host_reader *reader = allocate(1, sizeof *reader);
    reader->excluded = excluded;
    reader->ports = local_ports_open(&(struct local_scope){.excluded = excluded});
    reader->tap = tap_reader_create();
    reader->trace = trace;
    return reader;
}

void host_reader_close(struct host_reader *reader)
{
    if (!reader)
        return;
    kernel_trace_close(reader->trace);
    tap_reader_free(reader->tap);
    rank_reader_free(&reader->ranks);
    local_ports_close(reader->ports);
    host_sample_release(reader->listing);
    free(reader);
}

static nanoseconds pause_after(size_t pairs, nanoseconds cost)
{
    if (pairs <= PAIRS_A_SECOND)
        return 0;
    return LARGER((nanoseconds)pairs * SECOND / PAIRS_A_SECOND,
                  SMALLER(PAUSE_FACTOR * cost, LONGEST_PAUSE_FOR_TIME));
}

static void list_queue_pairs(struct host_reader *reader, struct host_sample *sample)
{
    sample->at = clock_monotonic();
    queue_pairs_read(reader->excluded, sample);
    /* A first interval needs two listings. */
    if (reader->listing)
        reader->next_listing =
            sample->at - JITTER +
            pause_after(sample->queue_pairs.count, clock_monotonic() - sample->at);
    tap_reader_fill(reader->tap, sample);
    if (reader->trace)
        kernel_trace_fill(reader->trace, sample);
    queue_pairs_name_owners(sample);
    rank_reader_fill(&reader->ranks, sample);
    host_sample_release(reader->listing);
    reader->listing = host_sample_hold(sample);
}

const struct host_sample *host_read(struct host_reader *reader)
{
    struct host_sample *sample = host_sample_create();
    char name[HOST_NAME_MAX + 1] = "";
    gethostname(name, sizeof name - 1);
    host_sample_add_host(sample, name);
    local_ports_read(reader->ports, sample);
    if (clock_monotonic() < reader->next_listing)
        host_sample_repeat_queue_pairs(sample, reader->listing);
    else
        list_queue_pairs(reader, sample);
    return sample;
}
