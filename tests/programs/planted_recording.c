/*
 * planted_recording FILE: records 12 samples, 2 s apart, of a switch with two hosts.
 * tests/system/test_recording_format.py knows what they hold.
 */
#include "ibtop/app/options.h"
#include "ibtop/record/recorder.h"

enum { SAMPLES = 12, LEAF_1 = 0, LEAF_2 = 1, ALPHA = 2, BETA = 3, PULLED_AT = 6 };

static struct topology *fabric(bool pulled)
{
    struct topology *topology = topology_create();
    topology_add_node(
        topology, &(struct node){0x1eaf, 0x1eaf, 0x2c9, 0xd2f2, NODE_SWITCH, 2, .name = "leaf"});
    topology_add_node(topology, &(struct node){0xa1, .port_count = 1, .name = "alpha mlx5_0"});
    topology_add_node(topology,
                      &(struct node){0xb2, .port_count = 1, .name = "b\xc3\xa9ta mlx5_0"});
    topology_connect(topology, LEAF_1, ALPHA, (struct link_rate){4, SPEED_NDR});
    topology_connect(topology, LEAF_2, BETA, (struct link_rate){2, SPEED_HDR});
    for (uint32_t i = 0; i < topology->ports.count; i++) {
        struct port *port = &topology->ports.items[i];
        port->lid = 10 + port->node;
        port->mtu = 4096;
        port->vl_count = 4;
        port->state = pulled && (i == LEAF_2 || i == BETA) ? LINK_DOWN : LINK_ACTIVE;
    }
    topology_finish(topology);
    return topology;
}

/* In interval N the leaf sends alpha N × 10^9 words, in packets of 1,000, and gets 5 × 10^8. */
static void read_busy_end(struct sample *sample, uint32_t port, uint64_t n)
{
    const uint64_t down = 7000000000000 + n * (n + 1) / 2 * 1000000000, up = n * 500000000;
    const unsigned sent = port == ALPHA, received = !sent;
    uint64_t values[MOST_FIELDS] = {[XMIT_WAIT] = port == LEAF_1 ? 40 * n : 0};
    values[XMIT_DATA + sent] = down;
    values[XMIT_DATA + received] = up;
    values[XMIT_PACKETS + sent] = values[XMIT_UNICAST + sent] = down / 1000;
    values[XMIT_PACKETS + received] = values[XMIT_UNICAST + received] = up / 500 + n * n;
    /* 3 symbol errors an interval, until another tool clears them in the ninth. */
    values[SYMBOL_ERRORS] = port != ALPHA ? 0 : n < 9 ? 100 + 3 * n : 0;
    const nanoseconds late = port == ALPHA ? (nanoseconds)(n % 2) * 1234 * MICROSECOND : 0;
    sample_add_reading(sample,
                       (struct reading){sample->at - 10 * MILLISECOND + late, port,
                                        BIT(CORE_COUNTERS) - 1, .attribute = ATTRIBUTE_EXTENDED},
                       values);
}

static void read_fabric(struct sample *sample, uint64_t n)
{
    read_busy_end(sample, LEAF_1, n);
    read_busy_end(sample, ALPHA, n);
    const uint64_t idle[MOST_FIELDS] = {[LINK_DOWNED] = n >= PULLED_AT, [XMIT_DATA] = 999};
    struct reading narrow = {sample->at, LEAF_2, BIT(XMIT_UNICAST) - 1};
    sample_add_reading(sample, narrow, idle);
    narrow.port = BETA;
    if (n < PULLED_AT)
        sample_add_reading(sample, narrow, (uint64_t[MOST_FIELDS]){[XMIT_WAIT] = UINT32_MAX});
    /* Lane 2 waits 500 ticks an interval, and ibtop clears it after each reading. */
    struct reading lanes = {sample->at - 1, LEAF_1, BIT(4) - 1, .attribute = ATTRIBUTE_VL_WAIT};
    sample_add_reading(sample, lanes, (uint64_t[MOST_FIELDS]){[2] = 500});
    lanes.kind = READING_CLEARED;
    sample_add_reading(sample, lanes, NULL);
    for (size_t port = 0; port < sample->topology->ports.count; port++)
        sample->facts[port] = (struct port_facts){
            port == LEAF_2 || port == BETA ? BIT(ATTRIBUTE_EXTENDED) : 0, 7, true, true};
}

static struct host_sample *read_host(nanoseconds at, uint64_t n)
{
    struct host_sample *host = host_sample_create();
    host->at = at;
    struct local_port port = {.at = at,
                              .device = "mlx5_0",
                              .number = 1,
                              .layer = LAYER_INFINIBAND,
                              .state = LINK_ACTIVE,
                              .rate = {4, SPEED_NDR},
                              .mbps = 400000,
                              .mtu = 4096,
                              .lid = 11,
                              .node_guid = 0xa1};
    host_sample_add_counter(host, &port.counters,
                            &(struct named_counter){"port_xmit_data", known_count(n * 500000000)});
    host_sample_add_counter(host, &port.counters,
                            &(struct named_counter){"port_xmit_packets", known_count(n * 1000000)});
    host_sample_add_counter(host, &port.counters,
                            &(struct named_counter){"port_rcv_packets", known_count(n * 1000)});
    VECTOR_PUSH(&host->ports, port);
    struct queue_pair *pair =
        host_sample_add_qp(host, &(struct queue_pair){.at = at,
                                                      .device = "mlx5_0",
                                                      .port = 1,
                                                      .qpn = 77,
                                                      .type = QP_RC,
                                                      .state = QP_RTS,
                                                      .pid = 4242,
                                                      .command = "trainer",
                                                      .send_psn = known_count(1000 * n),
                                                      .receive_psn = known_count(5)});
    struct exact_figures *exact = host_sample_add_exact(host, pair);
    exact->source = SOURCE_TAP;
    host_sample_add_opcode(
        host, &exact->opcodes,
        &(struct opcode_figures){OPCODE_RDMA_WRITE, 250 * n, n, 250 * n, 4096000 * n});
    return host;
}

static struct sample *sample_number(uint64_t n)
{
    struct topology *topology = fabric(n >= PULLED_AT);
    struct sample *sample = sample_create(topology);
    topology_release(topology);
    sample->at = (nanoseconds)(500 + 2 * n) * SECOND;
    sample->wall = (nanoseconds)(1800000000 + 2 * n) * SECOND; /* from 2027-01-15T08:00:00Z */
    sample->sweep_time = 25 * MILLISECOND;
    sample->mads = 6;
    read_fabric(sample, n);
    sample->host = read_host(sample->at, n);
    struct job_list *jobs = job_list_create();
    job_list_add(jobs, n < 4 ? "4711" : "4712", "ada", "alpha");
    sample->jobs = jobs;
    return sample;
}

int main(int argc, char **argv)
{
    struct error error;
    struct recorder *recorder =
        recorder_open(&(struct recorder_plan){argv[argc - 1]},
                      &(struct provenance){"planted_recording", 2 * SECOND}, &error);
    bool written = recorder;
    for (uint64_t n = 0; written && n < SAMPLES; n++) {
        struct sample *sample = sample_number(n);
        written = recorder_write(recorder, sample, NULL, &error);
        sample_free(sample);
    }
    return recorder_close(recorder, &error) && written ? EXIT_SUCCESS : report_failure(&error);
}
