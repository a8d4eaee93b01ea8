/* The verbs objects of a link. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "ibtop/base/memory.h"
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

int pair_prepare(const struct bw_link *link, struct ibv_qp *pair, uint16_t pkey_index)
{
    struct ibv_qp_attr first = {.qp_state = IBV_QPS_INIT,
                                .qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
                                .pkey_index = pkey_index,
                                .port_num = link->path.port};
    return ibv_modify_qp(pair, &first,
                         IBV_QP_STATE | IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX | IBV_QP_PORT);
}

static struct ibv_qp *make_pair(struct bw_link *link)
{
    struct ibv_qp_init_attr wanted = {
        .qp_type = IBV_QPT_RC,
        .send_cq = link->completions,
        .recv_cq = link->completions,
        .cap = {.max_send_wr = (uint32_t)link->ours.plan.burst + NOTE_COUNT + SETUP_ROUNDS,
                .max_recv_wr = NOTE_COUNT + SETUP_ROUNDS,
                .max_send_sge = 1,
                .max_recv_sge = 1},
    };
    if (link->pair_count || !link->id)
        return ibv_create_qp(link->domain, &wanted);
    return rdma_create_qp(link->id, link->domain, &wanted) == 0 ? link->id->qp : NULL;
}

/* The connection manager's own queue pair has its path's service level, so with --sl it rests. */
static bool make_queues(struct bw_link *link, struct error *error)
{
    const struct bw_plan *plan = &link->ours.plan;
    const unsigned count = plan->qps + (link->id && plan->has_sl ? 1U : 0U);
    const int signalled = plan->burst / plan->signal_every + 1;
    link->domain = ibv_alloc_pd(link->context);
    if (link->domain)
        link->completions = ibv_create_cq(link->context,
                                          LARGER(plan->burst, plan->qps * signalled) +
                                              2 * (NOTE_COUNT + SETUP_ROUNDS),
                                          NULL, NULL, 0);
    while (link->completions && link->pair_count < count &&
           (link->pairs[link->pair_count] = make_pair(link)))
        link->pair_count++;
    if (link->pair_count < count || (!link->id && (errno = pair_prepare(link, link->pairs[0], 0))))
        return FAIL(error, "cannot make a queue pair on %s for a burst of %u: %s",
                    link->path.device, plan->burst, strerror(errno));
    return true;
}

/* Notes keep strict ordering, so the last one cannot overtake the writes before it. */
static bool expect_notes(struct bw_link *link, struct error *error)
{
    if (!register_buffer(link, &link->notes, sizeof(struct notes), IBV_ACCESS_LOCAL_WRITE, error))
        return false;
    struct notes *notes = link->notes->addr;
    for (int note = link->id && link->pair_count > 1 ? -SETUP_ROUNDS : 0; note < NOTE_COUNT;
         note++) {
        struct ibv_sge bytes = {(uintptr_t)(note < 0 ? notes->their_setup : notes->received[note]),
                                note < 0 ? SETUP_SIZE : NOTE_SIZE, link->notes->lkey};
        struct ibv_recv_wr request = {.wr_id = ID_NOTE_RECEIVED, .sg_list = &bytes, .num_sge = 1};
        const int problem = ibv_post_recv(link->pairs[0], &request, &(struct ibv_recv_wr *){NULL});
        if (problem)
            return FAIL(error, "cannot post a receive: %s", strerror(problem));
    }
    return true;
}

enum { RING_ACCESS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE };

static bool make_relaxed_ring(struct bw_link *link, struct error *error)
{
    const size_t size = payload_ring_size(&link->payload, true);
    if (!register_buffer(link, &link->ring, size, RING_ACCESS | IBV_ACCESS_RELAXED_ORDERING, error))
        return false;
    if (link->is_server ||
        (link->ordered_ring = ibv_reg_mr(link->domain, link->ring->addr, size, RING_ACCESS)))
        return true;
    release_buffer(link->ring);
    link->ring = NULL;
    return FAIL(error, "cannot register %zu bytes twice; check 'ulimit -l'", size);
}

/* Where little memory may be locked, one queue pair can do without scratch slots. */
static bool make_ring(struct bw_link *link, struct error *error)
{
    const bool may_relax = !link->is_server || link->theirs.knows_scratch;
    link->ours.has_scratch = may_relax && make_relaxed_ring(link, error);
    if (may_relax && !link->ours.has_scratch && link->ours.plan.qps > 1)
        return false;
    if (!link->ring && !register_buffer(link, &link->ring, payload_ring_size(&link->payload, false),
                                        RING_ACCESS, error))
        return false;
    link->ours.address = (uintptr_t)link->ring->addr;
    link->ours.key = (link->ordered_ring ? link->ordered_ring : link->ring)->rkey;
    return true;
}

static void fill_pattern(struct bw_link *link)
{
    link->ours.seed = scramble((uint64_t)clock_wall());
    if (link->ordered_ring)
        link->ours.seed = link->ours.seed << 32 | link->ring->rkey;
    payload_fill_pattern(&link->payload, link->pattern->addr, link->ours.seed);
}

bool link_create_queues(struct bw_link *link, struct error *error)
{
    const bool writes = !link->is_server || link->ours.plan.both_ways;
    const bool receives = link->is_server || link->ours.plan.both_ways;
    link->binding = numa_bind(link->context->device->ibdev_path);
    link->path.numa_node = link->binding.node;
    link->ours.knows_scratch = true;
    link->payload = payload_of_size(link->ours.plan.size);
    if (!make_queues(link, error) || !expect_notes(link, error) ||
        (writes && !register_buffer(link, &link->pattern, payload_pattern_size(&link->payload),
                                    IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_RELAXED_ORDERING, error)) ||
        (receives && !make_ring(link, error)))
        return false;
    if (writes)
        fill_pattern(link);
    return true;
}

void link_destroy_queues(struct bw_link *link)
{
    for (unsigned i = link->id != NULL; i < link->pair_count; i++)
        ibv_destroy_qp(link->pairs[i]);
    if (link->id && link->id->qp)
        rdma_destroy_qp(link->id);
    if (link->ordered_ring)
        ibv_dereg_mr(link->ordered_ring);
    release_buffer(link->ring);
    release_buffer(link->pattern);
    release_buffer(link->notes);
    if (link->completions)
        ibv_destroy_cq(link->completions);
    if (link->domain)
        ibv_dealloc_pd(link->domain);
    numa_unbind(&link->binding);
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
    const int problem = ibv_post_send(link->pairs[0], &request, &(struct ibv_send_wr *){NULL});
    return !problem || FAIL(error, "cannot post a send: %s", strerror(problem));
}
