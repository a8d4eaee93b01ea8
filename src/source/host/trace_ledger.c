#include "ibtop/source/trace_ledger.h"

#include <string.h>

#include "trace_account.h"

struct traced_pair {
    char device[DEVICE_NAME_SIZE];
    uint32_t qpn;
    uint64_t thread;  /* the last that made it or posted to it */
    bool was_sampled; /* so it is not too new for the kernel's list */
    struct trace_account account;
};

struct trace_ledger {
    VECTOR(struct traced_pair) pairs;
    struct index_map by_place;
    uint64_t serials;
};

struct trace_ledger *trace_ledger_create(void)
{
    return allocate(1, sizeof(struct trace_ledger));
}

void trace_ledger_free(struct trace_ledger *ledger)
{
    for (size_t i = 0; i < ledger->pairs.count; i++)
        account_free(&ledger->pairs.items[i].account);
    free(ledger->pairs.items);
    index_map_free(&ledger->by_place);
    free(ledger);
}

static struct traced_pair *pair_of(struct trace_ledger *ledger, const struct trace_event *event)
{
    const uint32_t qpn = (uint32_t)event->fields[TRACE_QPN];
    const uint64_t key = device_key(event->device, qpn);
    uint32_t index = index_map_get(&ledger->by_place, key);
    if (index == NO_INDEX) {
        index = (uint32_t)ledger->pairs.count;
        index_map_put(&ledger->by_place, key, index);
        VECTOR_PUSH(&ledger->pairs, (struct traced_pair){.qpn = qpn});
        memcpy(ledger->pairs.items[index].device, event->device, DEVICE_NAME_SIZE);
    }
    return &ledger->pairs.items[index];
}

/* A memory region belongs to no queue pair, so those of the thread that registered it show it. */
static void enter_region(struct trace_ledger *ledger, const struct trace_event *event)
{
    for (size_t i = 0; i < ledger->pairs.count; i++) {
        struct traced_pair *pair = &ledger->pairs.items[i];
        if (pair->thread == event->fields[TRACE_THREAD] && strcmp(pair->device, event->device) == 0)
            account_enter(&pair->account, event);
    }
}

void trace_ledger_enter(struct trace_ledger *ledger, const struct trace_event *event)
{
    if (event->kind == QP_EVENT_REGISTERED) {
        enter_region(ledger, event);
        return;
    }
    struct traced_pair *pair = pair_of(ledger, event);
    if (event->kind == QP_EVENT_CREATED)
        account_free(&pair->account);
    if (!pair->account.figures.serial)
        pair->account.figures.serial = ++ledger->serials;
    if (event->kind == QP_EVENT_CREATED || event->kind == QP_EVENT_POSTED)
        pair->thread = event->fields[TRACE_THREAD];
    account_enter(&pair->account, event);
}

void trace_ledger_lose(struct trace_ledger *ledger, uint64_t count)
{
    for (size_t i = 0; i < ledger->pairs.count; i++) {
        account_forget_queue(&ledger->pairs.items[i].account);
        ledger->pairs.items[i].account.figures.lost_events += count;
    }
}

void trace_ledger_fill(struct trace_ledger *ledger, struct host_sample *sample)
{
    uint32_t kept = 0;
    index_map_free(&ledger->by_place);
    for (size_t i = 0; i < ledger->pairs.count; i++) {
        struct traced_pair *traced = &ledger->pairs.items[i];
        struct queue_pair *pair = host_sample_find_qp(sample, traced->device, traced->qpn);
        /* If the list only skipped it, its old counts must not come back as one interval's. */
        if (!pair && traced->was_sampled) {
            account_free(&traced->account);
            continue;
        }
        if (pair && !pair->exact.count)
            account_report(&traced->account, sample, host_sample_add_exact(sample, pair));
        traced->was_sampled = true;
        index_map_put(&ledger->by_place, device_key(traced->device, traced->qpn), kept);
        if (kept != i)
            ledger->pairs.items[kept] = *traced;
        kept++;
    }
    ledger->pairs.count = kept;
}
