#include "ibtop/model/sample.h"

struct sample *sample_create(const struct topology *topology)
{
    struct sample *sample = allocate(1, sizeof *sample);
    sample_set_topology(sample, topology);
    return sample;
}

void sample_set_topology(struct sample *sample, const struct topology *topology)
{
    const struct topology *before = sample->topology;
    sample->facts = reallocate(sample->facts, before ? before->ports.count : 0,
                               topology->ports.count, sizeof *sample->facts);
    sample->topology = topology_hold(topology);
    topology_release(before);
}

void sample_add_reading(struct sample *sample, struct reading reading, const uint64_t *values)
{
    reading.first_value = (uint32_t)sample->values.count;
    VECTOR_PUSH(&sample->readings, reading);
    if (reading.kind == READING_CLEARED)
        return;
    VECTOR_RESERVE(&sample->values, MOST_FIELDS);
    FOR_EACH_BIT (field, reading.fields)
        sample->values.items[sample->values.count++] = values[field];
}

void sample_free(struct sample *sample)
{
    if (!sample)
        return;
    topology_release(sample->topology);
    job_list_release(sample->jobs);
    host_sample_release(sample->host);
    free(sample->facts);
    free(sample->readings.items);
    free(sample->values.items);
    free(sample);
}
