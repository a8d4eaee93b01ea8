/* The verbs objects of a link. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "ibtop/base/random.h"
#include "link.h"

/* Whole pages of zeros, so that a buffer shares no page with anything else. */
static bool register_buffer(struct bw_link *link, struct ibv_mr **region, size_t size,
                            unsigned access, struct error *error)
{
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED)
        return FAIL(error, "cannot allocate %zu bytes: %s", size, strerror(errno));
    *region = ibv_reg_mr(link->domain, bytes, size, access);
    if (*region)
        return true;
    error_set(error, false, "cannot register %zu bytes with %s: %s; check 'ulimit -l'", size,
              link->path.device, strerror(errno));
    munmap(bytes, size);
    return false;
}

static void release_buffer(struct ibv_mr *region)
{
    if (!region)
        return;
    void *bytes = region->addr;
    const size_t size = region->length;
    ibv_dereg_mr(region);
    munmap(bytes, size);
}

static bool make_queues(struct bw_link *link, struct error *error)
{
    const uint16_t burst = link->ours.plan.burst;
    link->domain = ibv_alloc_pd(link->id->verbs);
    if (link->domain)
        link->completions = ibv_create_cq(link->id->verbs, burst + 2 * NOTE_COUNT, NULL, NULL, 0);
    struct ibv_qp_init_attr wanted = {
        .qp_type = IBV_QPT_RC,
        .send_cq = link->completions,
        .recv_cq = link->completions,
        .cap = {.max_send_wr = (uint32_t)burst + NOTE_COUNT,
                .max_recv_wr = NOTE_COUNT,
                .max_send_sge = 1,
                .max_recv_sge = 1},
    };
    if (!link->completions || rdma_create_qp(link->id, link->domain, &wanted) != 0)
        return FAIL(error, "cannot make a queue pair on %s for a burst of %u: %s",
                    link->path.device, burst, strerror(errno));
    return true;
}

static bool expect_notes(struct bw_link *link, struct error *error)
{
    if (!register_buffer(link, &link->notes, sizeof(struct notes), IBV_ACCESS_LOCAL_WRITE, error))
        return false;
    struct notes *notes = link->notes->addr;
    for (int note = 0; note < NOTE_COUNT; note++) {
        struct ibv_sge bytes = {(uintptr_t)notes->received[note], NOTE_SIZE, link->notes->lkey};
        struct ibv_recv_wr request = {.wr_id = ID_NOTE_RECEIVED, .sg_list = &bytes, .num_sge = 1};
        const int problem = ibv_post_recv(link->id->qp, &request, &(struct ibv_recv_wr *){NULL});
        if (problem)
            return FAIL(error, "cannot post a receive: %s", strerror(problem));
    }
    return true;
}

static bool make_pattern(struct bw_link *link, struct error *error)
{
    if (!register_buffer(link, &link->pattern, payload_pattern_size(&link->payload),
                         IBV_ACCESS_LOCAL_WRITE, error))
        return false;
    link->ours.seed = scramble((uint64_t)clock_wall());
    payload_fill_pattern(&link->payload, link->pattern->addr, link->ours.seed);
    return true;
}

static bool make_ring(struct bw_link *link, struct error *error)
{
    if (!register_buffer(link, &link->ring, payload_ring_size(&link->payload),
                         IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE, error))
        return false;
    link->ours.address = (uintptr_t)link->ring->addr;
    link->ours.key = link->ring->rkey;
    return true;
}

bool link_create_queues(struct bw_link *link, struct error *error)
{
    const bool writes = !link->is_server || link->ours.plan.both_ways;
    const bool receives = link->is_server || link->ours.plan.both_ways;
    link->payload = payload_of_size(link->ours.plan.size);
    return make_queues(link, error) && expect_notes(link, error) &&
           (!writes || make_pattern(link, error)) && (!receives || make_ring(link, error));
}

void link_destroy_queues(struct bw_link *link)
{
    if (link->id && link->id->qp)
        rdma_destroy_qp(link->id);
    release_buffer(link->ring);
    release_buffer(link->pattern);
    release_buffer(link->notes);
    if (link->completions)
        ibv_destroy_cq(link->completions);
    if (link->domain)
        ibv_dealloc_pd(link->domain);
}

bool link_send_note(struct bw_link *link, enum note note, struct error *error)
{
    const struct notes *notes = link->notes->addr;
    struct ibv_sge bytes = {(uintptr_t)notes->sent[note], NOTE_SIZE, link->notes->lkey};
    struct ibv_send_wr request = {.wr_id = ID_NOTE_SENT,
                                  .sg_list = &bytes,
                                  .num_sge = 1,
                                  .opcode = IBV_WR_SEND,
                                  .send_flags = IBV_SEND_SIGNALED};
    const int problem = ibv_post_send(link->id->qp, &request, &(struct ibv_send_wr *){NULL});
    return !problem || FAIL(error, "cannot post a send: %s", strerror(problem));
}
