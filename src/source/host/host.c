#include "ibtop/source/host.h"

#include "ibtop/source/local_ports.h"
#include "ibtop/source/queue_pairs.h"
#include "ibtop/source/tap_reader.h"
#include "kernel_trace.h"

struct host_reader {
    struct local_ports *ports;
    struct tap_reader *tap;
    struct kernel_trace *trace; /* or NULL */
};

struct host_reader *host_reader_open(bool kernel_trace, struct error *error)
{
    struct kernel_trace *trace = kernel_trace ? kernel_trace_open(error) : NULL;
    if (kernel_trace && !trace)
        return NULL;
    struct host_reader *reader = allocate(1, sizeof *reader);
    reader->ports = local_ports_open(&(struct local_scope){0});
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
    local_ports_close(reader->ports);
    free(reader);
}

const struct host_sample *host_read(struct host_reader *reader)
{
    struct host_sample *sample = host_sample_create();
    local_ports_read(reader->ports, sample);
    sample->at = clock_monotonic();
    queue_pairs_read(sample);
    tap_reader_fill(reader->tap, sample);
    if (reader->trace)
        kernel_trace_fill(reader->trace, sample);
    queue_pairs_name_owners(sample);
    return sample;
}
