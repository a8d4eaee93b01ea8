#include "ibtop/source/traced_pairs.h"

#include <string.h>

#include "traced_work.h"

struct traced_pair {
    char device[DEVICE_NAME_SIZE];
    uint32_t qpn;
    uint64_t thread;  /* the last that made it or posted to it */
    bool was_sampled; /* so it is not too new for the kernel's list */
    struct traced_work work;
};

struct traced_pairs {
    VECTOR(struct traced_pair) list;
    struct index_map by_place;
    uint64_t serials;
};

struct traced_pairs *traced_pairs_create(void)
{
    return allocate(1, sizeof(struct traced_pairs));
}

void traced_pairs_free(struct traced_pairs *pairs)
{
    for (size_t i = 0; i < pairs->list.count; i++)
        traced_work_free(&pairs->list.items[i].work);
    free(pairs->list.items);
    index_map_free(&pairs->by_place);
    free(pairs);
}

static struct traced_pair *pair_of(struct traced_pairs *pairs, const struct trace_event *event)
{
    const uint32_t qpn = (uint32_t)event->fields[TRACE_QPN];
    const uint64_t key = device_key(event->device, qpn);
    uint32_t index = index_map_get(&pairs->by_place, key);
    if (index == NO_INDEX) {
        index = (uint32_t)pairs->list.count;
        index_map_put(&pairs->by_place, key, index);
        VECTOR_PUSH(&pairs->list, (struct traced_pair){.qpn = qpn});
        memcpy(pairs->list.items[index].device, event->device, DEVICE_NAME_SIZE);
    }
    return &pairs->list.items[index];
}

/* A memory region belongs to no queue pair, so those of the thread that registered it show it. */
static void add_region(struct traced_pairs *pairs, const struct trace_event *event)
{
    for (size_t i = 0; i < pairs->list.count; i++) {
        struct traced_pair *pair = &pairs->list.items[i];
        if (pair->thread == event->fields[TRACE_THREAD] && strcmp(pair->device, event->device) == 0)
            traced_work_add_event(&pair->work, event);
    }
}

void traced_pairs_add_event(struct traced_pairs *pairs, const struct trace_event *event)
{
    if (event->kind == QP_EVENT_REGISTERED) {
        add_region(pairs, event);
        return;
    }
    struct traced_pair *pair = pair_of(pairs, event);
    if (event->kind == QP_EVENT_CREATED)
        traced_work_free(&pair->work);
    if (!pair->work.figures.serial)
        pair->work.figures.serial = ++pairs->serials;
    if (event->kind == QP_EVENT_CREATED || event->kind == QP_EVENT_POSTED)
        pair->thread = event->fields[TRACE_THREAD];
    traced_work_add_event(&pair->work, event);
}

void traced_pairs_lose(struct traced_pairs *pairs, uint64_t count)
{
    for (size_t i = 0; i < pairs->list.count; i++) {
        traced_work_forget_queue(&pairs->list.items[i].work);
        pairs->list.items[i].work.figures.lost_events += count;
    }
}

void traced_pairs_fill(struct traced_pairs *pairs, struct host_sample *sample)
{
    uint32_t kept = 0;
    index_map_free(&pairs->by_place);
    for (size_t i = 0; i < pairs->list.count; i++) {
        struct traced_pair *traced = &pairs->list.items[i];
        struct queue_pair *pair = host_sample_find_qp(sample, traced->device, traced->qpn);
        /* If the list only skipped it, its old counts must not come back as one interval's. */
        if (!pair && traced->was_sampled) {
            traced_work_free(&traced->work);
            continue;
        }
        if (pair && !pair->exact.count)
            traced_work_report(&traced->work, sample, pair);
        traced->was_sampled = true;
        index_map_put(&pairs->by_place, device_key(traced->device, traced->qpn), kept);
        if (kept != i)
            pairs->list.items[kept] = *traced;
        kept++;
    }
    pairs->list.count = kept;
}
