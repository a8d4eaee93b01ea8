#include "ibtop/model/sample.h"

struct sample *sample_create(const struct topology *topology)
{
    struct sample *sample = allocate(1, sizeof *sample);
    sample_set_topology(sample, topology);
    return sample;
}

void sample_take_room(struct sample *sample, struct sample *spent)
{
    const struct sample empty = *sample;
    sample->readings = spent->readings;
    sample->values = spent->values;
    sample->readings.count = sample->values.count = 0;
    spent->readings = empty.readings;
    spent->values = empty.values;
    sample_free(spent);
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
    uint64_t *next = sample->values.items + sample->values.count;
    FOR_EACH_BIT (field, reading.fields)
        *next++ = values[field];
    sample->values.count = (size_t)(next - sample->values.items);
}

uint32_t *sample_chain_readings(const struct sample *sample)
{
    const size_t ports = sample->topology->ports.count;
    uint32_t *links = allocate(ports + sample->readings.count, sizeof *links);
    for (uint32_t i = (uint32_t)sample->readings.count; i > 0; i--) {
        uint32_t *first = &links[sample->readings.items[i - 1].port];
        links[ports + i - 1] = *first;
        *first = i;
    }
    return links;
}

void sample_free(struct sample *sample)
{
    if (!sample)
        return;
    topology_release(sample->topology);
    routes_release(sample->routes);
    job_list_release(sample->jobs);
    host_sample_release(sample->host);
    for (enum fact_kind kind = 0; kind < FACT_KINDS; kind++)
        fact_table_assign(&sample->tables[kind], NULL);
    free(sample->facts);
    free(sample->readings.items);
    free(sample->values.items);
    free(sample);
}
