#include "ibtop/source/run_reader.h"

#include <string.h>

#include "ibtop/source/queue_pairs.h"
#include "ibtop/source/tap_reader.h"
#include "rank_reader.h"

/* On mlx5 each costs a firmware command, and a host has many ranks. With more, the tap stands
 * alone. */
enum { MOST_LOOKED_UP = 64, MOST_DEVICES = 32 };

struct run_reader {
    struct tap_reader *tap;
    struct rank_reader ranks;
    struct used_device {
        char name[DEVICE_NAME_SIZE];
        struct local_ports *ports;
    } devices[MOST_DEVICES];
    size_t device_count;
    bool has_baseline;
};

struct run_reader *run_reader_open(const char *run, const struct launch *launch)
{
    struct run_reader *reader = allocate(1, sizeof *reader);
    reader->tap = tap_reader_create_for_run(run);
    reader->ranks.own = launch;
    return reader;
}

void run_reader_close(struct run_reader *reader)
{
    for (size_t i = 0; i < reader->device_count; i++)
        local_ports_close(reader->devices[i].ports);
    rank_reader_free(&reader->ranks);
    tap_reader_free(reader->tap);
    free(reader);
}

static void note_device(struct run_reader *reader, const char name[DEVICE_NAME_SIZE])
{
    for (size_t i = 0; i < reader->device_count; i++)
        if (strcmp(reader->devices[i].name, name) == 0)
            return;
    if (reader->device_count == MOST_DEVICES)
        return;
    struct used_device *device = &reader->devices[reader->device_count++];
    memcpy(device->name, name, sizeof device->name);
    device->ports = local_ports_open(&(struct local_scope){device->name});
}

struct host_sample *run_read(struct run_reader *reader)
{
    struct host_sample *sample = host_sample_create();
    sample->at = clock_monotonic();
    host_sample_add_host(sample, reader->ranks.own->host);
    if (reader->has_baseline)
        tap_reader_fill(reader->tap, sample);
    reader->has_baseline = true;
    if (sample->queue_pairs.count <= MOST_LOOKED_UP)
        queue_pairs_look_up(sample);
    for (size_t i = 0; i < sample->queue_pairs.count; i++)
        note_device(reader, sample->queue_pairs.items[i].device);
    for (size_t i = 0; i < reader->device_count; i++)
        local_ports_read(reader->devices[i].ports, sample);
    rank_reader_fill(&reader->ranks, sample);
    return sample;
}
