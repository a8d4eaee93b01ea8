#include "ibtop/source/host.h"

#include "ibtop/source/local_ports.h"
#include "ibtop/source/queue_pairs.h"
#include "ibtop/source/tap_reader.h"

struct host_reader {
    struct local_ports *ports;
    struct tap_reader *tap;
};

struct host_reader *host_reader_open(bool kernel_trace, struct error *error)
{
    (void)kernel_trace, (void)error;
    struct host_reader *reader = allocate(1, sizeof *reader);
    reader->ports = local_ports_open();
    reader->tap = tap_reader_create();
    return reader;
}

void host_reader_close(struct host_reader *reader)
{
    if (!reader)
        return;
    tap_reader_free(reader->tap);
    local_ports_close(reader->ports);
    free(reader);
}

const struct host_sample *host_read(struct host_reader *reader)
{
    struct host_sample *sample = host_sample_create();
    local_ports_read(reader->ports, NULL, sample);
    sample->at = clock_monotonic();
    queue_pairs_read(sample);
    tap_reader_fill(reader->tap, sample);
    queue_pairs_name_owners(sample);
    return sample;
}
