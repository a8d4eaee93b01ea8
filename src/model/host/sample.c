#include "ibtop/model/host_sample.h"

#include <string.h>

#include "ibtop/base/random.h"
#include "ibtop/base/text.h"

struct host_sample *host_sample_create(void)
{
    return allocate(1, sizeof(struct host_sample));
}

const struct host_sample *host_sample_hold(const struct host_sample *sample)
{
    holders_add(&sample->holders);
    return sample;
}

void host_sample_release(const struct host_sample *sample)
{
    struct host_sample *own = without_const(sample);
    if (!own || !holders_remove(&own->holders))
        return;
    free(own->hosts.items);
    free(own->ranks.items);
    free(own->ports.items);
    free(own->queue_pairs.items);
    free(own->counters.items);
    free(own->exact.items);
    free(own->opcodes.items);
    free(own->events.items);
    index_map_free(&own->by_qpn);
    free(own);
}

uint64_t device_key(const char *device, uint32_t number)
{
    return place_key(0, device, number);
}

uint64_t place_key(uint32_t host, const char *device, uint32_t number)
{
    return scramble(hash_text(device) + host) + number;
}

void host_sample_add_host(struct host_sample *sample, const char *name)
{
    struct sampled_host host = {""};
    text_clean(host.name, sizeof host.name, name, strcspn(name, "."));
    VECTOR_PUSH(&sample->hosts, host);
}

const char *host_sample_name(const struct host_sample *sample, uint32_t host)
{
    return host < sample->hosts.count ? sample->hosts.items[host].name : "";
}

struct queue_pair *host_sample_add_qp(struct host_sample *sample, const struct queue_pair *pair)
{
    uint32_t index = (uint32_t)sample->queue_pairs.count;
    VECTOR_PUSH(&sample->queue_pairs, *pair);
    index_map_put(&sample->by_qpn, place_key(pair->host, pair->device, pair->qpn), index);
    return &sample->queue_pairs.items[index];
}

struct queue_pair *host_sample_find_qp(struct host_sample *sample, const char *device, uint32_t qpn)
{
    uint32_t index = index_map_get(&sample->by_qpn, device_key(device, qpn));
    return index == NO_INDEX ? NULL : &sample->queue_pairs.items[index];
}

static void extend(struct run *run, size_t end_of_array)
{
    if (run->count++ == 0)
        run->first = (uint32_t)end_of_array;
}

struct exact_figures *host_sample_add_exact(struct host_sample *sample, struct queue_pair *pair)
{
    pair->exact = (struct run){(uint32_t)sample->exact.count, 1};
    VECTOR_PUSH(&sample->exact, (struct exact_figures){0});
    return &sample->exact.items[pair->exact.first];
}

void host_sample_add_counter(struct host_sample *sample, struct run *run,
                             const struct named_counter *counter)
{
    extend(run, sample->counters.count);
    VECTOR_PUSH(&sample->counters, *counter);
}

void host_sample_add_opcode(struct host_sample *sample, struct run *run,
                            const struct opcode_figures *figures)
{
    extend(run, sample->opcodes.count);
    VECTOR_PUSH(&sample->opcodes, *figures);
}

void host_sample_add_event(struct host_sample *sample, struct run *run,
                           const struct qp_event *event)
{
    extend(run, sample->events.count);
    VECTOR_PUSH(&sample->events, *event);
}

void host_sample_repeat_queue_pairs(struct host_sample *sample, const struct host_sample *listing)
{
    uint32_t first_of_sets = 0;
    for (size_t i = 0; i < listing->ports.count; i++)
        first_of_sets += listing->ports.items[i].counters.count;
    const uint32_t shift = (uint32_t)sample->counters.count - first_of_sets;
    for (size_t i = first_of_sets; i < listing->counters.count; i++)
        VECTOR_PUSH(&sample->counters, listing->counters.items[i]);
    for (size_t i = 0; i < listing->queue_pairs.count; i++) {
        struct queue_pair *pair = host_sample_add_qp(sample, &listing->queue_pairs.items[i]);
        pair->counters.first += pair->counters.count ? shift : 0;
    }
    VECTOR_COPY(&sample->ranks, &listing->ranks);
    VECTOR_COPY(&sample->exact, &listing->exact);
    VECTOR_COPY(&sample->opcodes, &listing->opcodes);
    VECTOR_COPY(&sample->events, &listing->events);
    memcpy(sample->qp_problem, listing->qp_problem, sizeof sample->qp_problem);
    memcpy(sample->tap_problem, listing->tap_problem, sizeof sample->tap_problem);
    sample->at = listing->at;
    sample->repeats_queue_pairs = true;
}

static bool lies_within(struct run run, size_t count)
{
    return (uint64_t)run.first + run.count <= count;
}

bool host_sample_is_sound(const struct host_sample *sample)
{
    bool sound = true;
    for (size_t i = 0; i < sample->ports.count; i++)
        sound &= lies_within(sample->ports.items[i].counters, sample->counters.count);
    for (size_t i = 0; i < sample->queue_pairs.count; i++) {
        const struct queue_pair *pair = &sample->queue_pairs.items[i];
        sound &= lies_within(pair->counters, sample->counters.count);
        sound &= lies_within(pair->exact, sample->exact.count) && pair->rank <= sample->ranks.count;
    }
    for (size_t i = 0; i < sample->exact.count; i++) {
        sound &= lies_within(sample->exact.items[i].opcodes, sample->opcodes.count);
        sound &= lies_within(sample->exact.items[i].events, sample->events.count);
    }
    return sound;
}

const struct exact_figures *exact_figures_of(const struct host_sample *sample,
                                             const struct queue_pair *pair)
{
    return pair->exact.count ? &sample->exact.items[pair->exact.first] : NULL;
}

struct exact_totals exact_totals_of(const struct host_sample *sample,
                                    const struct exact_figures *exact)
{
    if (!exact)
        return (struct exact_totals){0};
    struct exact_totals totals = exact->left_out;
    totals.failures = 0;
    for (uint32_t i = 0; i < exact->opcodes.count; i++) {
        const struct opcode_figures *figures = &sample->opcodes.items[exact->opcodes.first + i];
        bool inward = figures->opcode == OPCODE_RECV || figures->opcode == OPCODE_RDMA_READ;
        *(inward ? &totals.rx_bytes : &totals.tx_bytes) += figures->bytes;
        totals.completed += figures->completed;
        if (figures->opcode == OPCODE_RECV) {
            totals.receives += figures->completed;
            totals.empty_receives += figures->sizes[0];
            totals.receive_bytes += figures->bytes;
        } else {
            totals.sends_posted += figures->requests;
        }
    }
    for (size_t status = 0; status < COMPLETION_STATUSES; status++)
        totals.failures += exact->failures[status];
    totals.sends_ended = totals.completed - totals.receives + totals.failures + exact->flushes;
    return totals;
}

const struct rank *rank_of_pair(const struct host_sample *sample, const struct queue_pair *pair)
{
    return pair->rank ? &sample->ranks.items[pair->rank - 1] : NULL;
}

uint64_t rank_key(const struct rank *rank)
{
    return scramble(hash_text(rank->job) + rank->host) +
           (rank->number.known ? rank->number.value + 1 : 0);
}

const struct named_counter *counter_in(const struct host_sample *sample, struct run run,
                                       const char *name)
{
    for (uint32_t i = run.first; i < run.first + run.count; i++)
        if (strcmp(sample->counters.items[i].name, name) == 0)
            return &sample->counters.items[i];
    return NULL;
}
