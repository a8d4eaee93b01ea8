/*
 * planted_facts FILE: records what 0.2.0 added to the format, for a switch with two hosts. Samples
 * are 2 s apart, and the first four are only in the checkpoint.
 * tests/system/test_older_files.py knows what they hold.
 */
#include <string.h>

#include "ibtop/app/checkpoint.h"
#include "ibtop/app/options.h"
#include "ibtop/model/managers.h"
#include "ibtop/model/quality.h"
#include "ibtop/record/recorder.h"

enum { FIRST_RECORDED = 4, CHANGED_AT = 7, SAMPLES = 9 };
enum { LEAF_1 = 0, LEAF_2 = 1, ALPHA = 2, BETA = 3, ALPHA_LID = 11, BETA_LID = 12 };

static struct topology *fabric(void)
{
    struct topology *topology = topology_create();
    topology_add_node(
        topology, &(struct node){0x1eaf, 0x1eaf, 0x2c9, 0xd2f2, NODE_SWITCH, 2, .name = "leaf"});
    topology_add_node(topology, &(struct node){0xa1, .port_count = 1, .name = "alpha mlx5_0"});
    topology_add_node(topology, &(struct node){0xb2, .port_count = 1, .name = "beta mlx5_0"});
    topology_connect(topology, LEAF_1, ALPHA, (struct link_rate){4, SPEED_NDR});
    topology_connect(topology, LEAF_2, BETA, (struct link_rate){4, SPEED_NDR});
    for (uint32_t i = 0; i < topology->ports.count; i++)
        topology->ports.items[i].lid = (uint16_t)(10 + topology->ports.items[i].node);
    topology->origin = ALPHA;
    topology_finish(topology);
    return topology;
}

/* The leaf loses its route to beta. */
static const struct routes *read_routes(bool has_changed)
{
    struct lft_block block;
    memset(block.exits, NO_ROUTE, sizeof block.exits);
    block.exits[ALPHA_LID] = 1;
    block.exits[BETA_LID] = has_changed ? NO_ROUTE : 2;
    struct routes *routes = routes_copy(NULL);
    const uint32_t table = routes_add_table(routes, 0);
    routes->tables.items[table].mode = ROUTE_STATIC;
    routes_put_block(routes, 0, route_block_create(&(const struct lft_block *){&block}, 1));
    routes->read_at = 500 * SECOND;
    if (has_changed)
        VECTOR_PUSH(&routes->faults,
                    ((struct route_fault){0, 1, BETA_LID, HOP_NO_ROUTE, NO_ROUTE}));
    return routes;
}

/* Alpha's raw errors double, and beta's manager takes over from alpha's. */
static void read_facts(struct sample *sample, bool has_changed)
{
    const struct port_quality quality = {.at = sample->at,
                                         .seconds = 10,
                                         .bits = 4e12F,
                                         .errors = {has_changed ? 8000 : 4000},
                                         .blocks = {1e6F, 500, 20, 1},
                                         .module = {"Acme", "OSFP-1", "S123", MODULE_TRANSCEIVER,
                                                    30, 45.5F, .rx = {1000, 1000, 100, 1000}},
                                         .state = QUALITY_READ,
                                         .counted = BIT(BER_KINDS) - 1,
                                         .correctable = 15};
    fact_put(&sample->tables[FACTS_QUALITY], ALPHA, &quality, sizeof quality);
    const struct device device = {sample->at, {28, 39, 1002}, "MT_1", .celsius = 61};
    fact_put(&sample->tables[FACTS_DEVICE], 1, &device, sizeof device);
    const struct manager managers[] = {
        {500 * SECOND, .port = NO_INDEX},
        {500 * SECOND, 0, ALPHA, ALPHA_LID, SM_MASTER, has_changed ? SM_GONE : SM_ANSWERS, 14},
        {500 * SECOND, 0, BETA, BETA_LID, has_changed ? SM_MASTER : SM_STANDBY, SM_ANSWERS, 3}};
    for (uint32_t i = 0; i < 3; i++)
        fact_put(&sample->tables[FACTS_MANAGER], i, &managers[i], sizeof *managers);
}

static const struct host_sample *read_host(nanoseconds at, uint64_t n)
{
    struct host_sample *host = host_sample_create();
    host->at = at;
    host_sample_add_host(host, "alpha");
    struct local_port port = {.at = at,
                              .device = "mlx5_0",
                              .number = 1,
                              .layer = LAYER_INFINIBAND,
                              .state = LINK_ACTIVE,
                              .mbps = 400000,
                              .mtu = 4096};
    host_sample_add_counter(host, &port.counters,
                            &(struct named_counter){"port_xmit_packets", known_count(1000 * n)});
    host_sample_add_counter(host, &port.counters,
                            &(struct named_counter){"port_rcv_packets", known_count(5)});
    VECTOR_PUSH(&host->ports, port);
    VECTOR_PUSH(&host->ranks, ((struct rank){at, 0, "4711", known_count(5), known_count(8)}));
    host_sample_add_qp(host, &(struct queue_pair){.at = at,
                                                  .device = "mlx5_0",
                                                  .port = 1,
                                                  .qpn = 77,
                                                  .type = QP_RC,
                                                  .state = QP_RTS,
                                                  .pid = 4242,
                                                  .send_psn = known_count(1000 * n),
                                                  .receive_psn = known_count(5),
                                                  .rank = 1});
    return host;
}

static struct sample *sample_number(const struct topology *topology, uint64_t n)
{
    struct sample *sample = sample_create(topology);
    sample->at = (nanoseconds)(500 + 2 * n) * SECOND;
    sample->wall = (nanoseconds)(1800000000 + 2 * n) * SECOND;
    for (uint32_t port = 0; port < topology->ports.count; port++) {
        sample->facts[port].watched = true;
        sample_add_reading(sample,
                           (struct reading){sample->at, port, BIT(CORE_COUNTERS) - 1,
                                            .attribute = ATTRIBUTE_EXTENDED},
                           (uint64_t[MOST_FIELDS]){[SYMBOL_ERRORS] = port == ALPHA ? 100 + n : 0});
    }
    sample->routes = read_routes(n >= CHANGED_AT);
    read_facts(sample, n >= CHANGED_AT);
    sample->host = read_host(sample->at, n);
    return sample;
}

struct state {
    struct model *model;
    struct diagnosis *diagnosis;
};

static void save(void *context, struct archive *checkpoint)
{
    const struct state *state = context;
    checkpoint_save(state->model, state->diagnosis, checkpoint);
}

int main(int argc, char **argv)
{
    struct error error;
    struct recorder *recorder =
        recorder_open(&(struct recorder_plan){argv[argc - 1]},
                      &(struct provenance){"planted_facts", 2 * SECOND}, &error);
    struct topology *topology = fabric();
    struct state state = {model_create(false), diagnosis_create(NULL)};
    bool written = recorder;
    for (uint64_t n = 0; written && n < SAMPLES; n++) {
        struct sample *sample = sample_number(topology, n);
        model_advance(&state.model, sample);
        diagnosis_advance(&state.diagnosis, state.model);
        if (n >= FIRST_RECORDED)
            written =
                recorder_write(recorder, sample, &(struct checkpointer){save, &state}, &error);
        sample_free(sample);
    }
    diagnosis_release(state.diagnosis);
    model_release(state.model);
    topology_release(topology);
    return recorder_close(recorder, &error) && written ? EXIT_SUCCESS : report_failure(&error);
}
