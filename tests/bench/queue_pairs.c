/* What a sample of many queue pairs costs the thread that also serves the keys. */
#include <stdio.h>

#include "ibtop/base/random.h"
#include "ibtop/table/host_views.h"

enum { ROUNDS = 20 };

/* Every one is busy and tapped, which is the most work. */
static struct host_sample *make_sample(uint32_t count, uint64_t round)
{
    struct host_sample *sample = host_sample_create();
    sample->at = (nanoseconds)round * SECOND;
    VECTOR_PUSH(&sample->ports,
                (struct local_port){sample->at, "mlx5_0", 1, .state = LINK_ACTIVE, .mbps = 1000});
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t sent = round * (scramble(i) % 1000);
        const struct queue_pair pair = {sample->at,
                                        "mlx5_0",
                                        1,
                                        i,
                                        QP_RC,
                                        QP_RTS,
                                        1000 + i % 8,
                                        "trainer",
                                        .send_psn = known_count(sent),
                                        .remote_qpn = known_count(i)};
        struct exact_figures *exact =
            host_sample_add_exact(sample, host_sample_add_qp(sample, &pair));
        *exact =
            (struct exact_figures){SOURCE_TAP, i, .peer_lid = (uint16_t)(1 + scramble(i) % 4000)};
        host_sample_add_opcode(
            sample, &exact->opcodes,
            &(struct opcode_figures){OPCODE_RDMA_WRITE, sent, sent, sent, sent * 4096});
    }
    return sample;
}

/* The quickest round, in milliseconds, of applying a sample and ordering the rows. */
static double measure(uint32_t count)
{
    struct model *model = model_create(true);
    row_list rows = {0};
    nanoseconds quickest = INT64_MAX;
    for (uint64_t round = 0; round < ROUNDS; round++) {
        struct host_sample *sample = make_sample(count, round);
        const nanoseconds start = clock_monotonic();
        host_model_advance(&model->host, sample, model->topology);
        table_select(&qps_view, &(struct scene){model}, &(struct query){.worst_first = true},
                     &rows);
        const nanoseconds spent = clock_monotonic() - start;
        quickest = round ? SMALLER(quickest, spent) : quickest;
        host_sample_release(sample);
    }
    free(rows.items);
    model_release(model);
    return to_seconds(quickest) * 1e3;
}

int main(void)
{
    const double few = measure(1000);
    const double many = measure(10000);
    printf("1,000 queue pairs: %.2f ms a sample\n", few);
    printf("10,000 queue pairs: %.2f ms a sample, %.1f times as long\n", many, many / few);
    return 0;
}
