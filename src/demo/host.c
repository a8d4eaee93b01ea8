/* The host that ibtop seems to run on. Its queue pairs share what its ports carry. */
#include "ibtop/base/random.h"
#include "ibtop/base/text.h"
#include "ibtop/model/host_model.h"
#include "state.h"

enum {
    PSN_MASK = 0xffffff,
    PACKET_BYTES = 4096,
    FIRST_PID = 48211,
    TAPPED_RAILS = 2,
    SIGNAL_EVERY = 16,
    NOTICE_BYTES = 64, /* a receive that tells of each run of writes */
};

enum { RING_RANKS = 4, HUNG_RANK = 2, HUNG_SECONDS = 95, RING_QPN = 0x500, RING_MESSAGES = 81920 };

/* A queue pair that each rail has. The shares leave a little that none of them explains. */
static const struct connection {
    uint32_t qpn;
    const char *command;
    double share;
    uint64_t message_bytes; /* 0 for the kernel's own */
} connections[] = {
    {0x1a0, "python3", 0.58, 512 * 1024},
    {0x1b0, "python3", 0.37, 128 * 1024},
    {0x0c0, "[ko2iblnd]", 0.02, 0},
};

static const struct connection stalled_connection = {0x1c0, "python3", 0, 512 * 1024};

static void add_counter(struct host_sample *sample, struct local_port *port, const char *name,
                        uint64_t value, bool from_driver)
{
    struct named_counter counter = {.value = known_count(value), .from_driver = from_driver};
    text_format(counter.name, sizeof counter.name, "%s", name);
    host_sample_add_counter(sample, &port->counters, &counter);
}

static void add_standard_counters(struct demo *demo, struct host_sample *sample,
                                  struct local_port *port, uint32_t rail)
{
    static const struct {
        enum attribute attribute;
        enum counter first, last;
    } runs[] = {
        {ATTRIBUTE_EXTENDED, XMIT_DATA, RCV_PACKETS},
        {ATTRIBUTE_COUNTERS, XMIT_WAIT, XMIT_WAIT},
        {ATTRIBUTE_COUNTERS, SYMBOL_ERRORS, VL15_DROPPED},
    };
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        for (enum counter counter = runs[i].first; counter <= runs[i].last; counter++) {
            uint64_t value = 0;
            FOR_EACH_PORT (plane, demo->wiring, rail)
                value += demo_field_value(demo, plane, runs[i].attribute, counter);
            add_counter(sample, port, sysfs_name_of(counter), value, false);
        }
}

static void add_port(struct demo *demo, struct host_sample *sample, uint32_t rail)
{
    const struct port *wire = demo_wire(demo, demo_first_port(demo, rail));
    const struct link_rate rate = {(uint8_t)(wire->rate.lanes * demo->planes), wire->rate.speed};
    struct local_port port = {.at = demo->time,
                              .number = 1,
                              .layer = LAYER_INFINIBAND,
                              .state = wire->state,
                              .rate = rate,
                              .mbps = (uint32_t)(1000 * link_gbps(rate)),
                              .mtu = wire->mtu,
                              .lid = wire->lid,
                              .node_guid = node_at(demo->wiring, rail)->guid};
    text_format(port.device, sizeof port.device, "mlx5_%u", rail);
    add_standard_counters(demo, sample, &port, rail);
    /* Each damaged packet leaves a gap in some sequence. */
    const uint32_t first = demo_first_port(demo, rail);
    uint64_t gaps =
        demo_count(demo, first, RCV_ERRORS) + demo_count(demo, first, RCV_REMOTE_ERRORS);
    add_counter(sample, &port, "out_of_sequence", gaps, true);
    add_counter(sample, &port, "packet_seq_err", 0, true);
    add_counter(sample, &port, "local_ack_timeout_err", 0, true);
    VECTOR_PUSH(&sample->ports, port);
}

/* Beside the rails, for storage. Its switch pauses it. */
static void add_paused_port(struct demo *demo, struct host_sample *sample)
{
    const uint64_t microseconds = (uint64_t)((demo->time - demo->born) / MICROSECOND);
    struct local_port port = {demo->time,
                              "mlx5_8",
                              1,
                              LAYER_ETHERNET,
                              LINK_ACTIVE,
                              .mbps = 200000,
                              .mtu = PACKET_BYTES,
                              .node_guid = node_at(demo->wiring, DEMO_ORIGIN)->guid ^ BIT(31)};
    add_counter(sample, &port, "rdma_tx_bytes", 9000 * microseconds, true);
    add_counter(sample, &port, "rdma_rx_bytes", 150 * microseconds, true);
    add_counter(sample, &port, "rx_prio3_pause_duration", microseconds * 3 / 5, true);
    add_counter(sample, &port, "tx_prio3_pause_duration", 0, true);
    add_counter(sample, &port, "rx_prio3_marked", 0, true);
    add_counter(sample, &port, "rx_prio3_discards", 0, true);
    VECTOR_PUSH(&sample->ports, port);
}

/* Half take the typical time, and a few take four times that. */
static struct timing timing_of(uint64_t count, nanoseconds typical, nanoseconds elapsed)
{
    if (!count)
        return (struct timing){0};
    return (struct timing){
        count,      (nanoseconds)count * typical, typical / 2, 4 * typical, elapsed, typical,
        4 * typical};
}

static void add_opcode(struct demo *demo, struct host_sample *sample, struct exact_figures *exact,
                       enum opcode opcode, uint64_t requests, uint64_t bytes)
{
    bool receives = opcode == OPCODE_RECV;
    struct opcode_figures figures = {.opcode = (uint8_t)opcode,
                                     .requests = requests,
                                     .signalled = receives ? requests : requests / SIGNAL_EVERY,
                                     .completed = requests,
                                     .bytes = requests * bytes};
    figures.sizes[histogram_bucket(bytes)] = requests;
    if (!receives) {
        nanoseconds typical = 3 * MICROSECOND + (nanoseconds)bytes / 12;
        nanoseconds elapsed = demo->time - demo->born + DEMO_PAST_SECONDS * SECOND;
        uint64_t count = figures.signalled;
        figures.request = timing_of(count, typical, elapsed);
        figures.transfer = timing_of(count, 3 * typical, elapsed);
        uint64_t *usual = &figures.latencies[histogram_bucket((uint64_t)typical)];
        usual[-1] = count / 5;
        usual[1] = count / 8;
        usual[2] = count / 64;
        usual[0] = count - usual[-1] - usual[1] - usual[2];
    }
    host_sample_add_opcode(sample, &exact->opcodes, &figures);
}

static void add_tap_detail(struct demo *demo, struct host_sample *sample, struct queue_pair *pair,
                           uint32_t peer, uint64_t packets, uint64_t bytes)
{
    struct exact_figures *exact = host_sample_add_exact(sample, pair);
    uint64_t writes = packets / (bytes / PACKET_BYTES);
    *exact = (struct exact_figures){.source = SOURCE_TAP,
                                    .serial = pair->qpn,
                                    .most_outstanding = SIGNAL_EVERY,
                                    .polls = known_count(3 * writes),
                                    .empty_polls = known_count(3 * writes - writes / 8),
                                    .mtu = PACKET_BYTES,
                                    .peer_lid = demo_wire(demo, peer)->lid};
    add_opcode(demo, sample, exact, OPCODE_RDMA_WRITE, writes, bytes);
    add_opcode(demo, sample, exact, OPCODE_RECV, writes / SIGNAL_EVERY, NOTICE_BYTES);
    for (uint64_t back = SMALLER(writes, 6); back > 0; back--) {
        struct qp_event event = {.at = demo->time - (nanoseconds)back * 40 * MICROSECOND,
                                 .id = writes - (back + 1) / 2,
                                 .length = bytes,
                                 .kind = back % 2 ? QP_EVENT_COMPLETED : QP_EVENT_POSTED,
                                 .opcode = OPCODE_RDMA_WRITE};
        host_sample_add_event(sample, &exact->events, &event);
    }
}

static void add_connection(struct demo *demo, struct host_sample *sample, uint32_t rail,
                           const struct connection *connection)
{
    uint64_t sent = (uint64_t)(connection->share * (double)demo_count(demo, rail, XMIT_PACKETS));
    uint64_t received = (uint64_t)(connection->share * (double)demo_count(demo, rail, RCV_PACKETS));
    uint32_t qpn = connection->qpn + rail;
    struct queue_pair pair = {.at = demo->time,
                              .port = 1,
                              .qpn = qpn,
                              .type = QP_RC,
                              .state = QP_RTS,
                              .pid = connection->message_bytes ? FIRST_PID + rail : 0,
                              .domain = known_count(connection->message_bytes ? 5 : 1),
                              .send_psn = known_count(sent & PSN_MASK),
                              .receive_psn = known_count(received & PSN_MASK),
                              .remote_qpn = known_count(0x100 + scramble(qpn) % 0x300)};
    text_format(pair.device, sizeof pair.device, "mlx5_%u", rail);
    text_format(pair.command, sizeof pair.command, "%s", connection->command);
    struct queue_pair *added = host_sample_add_qp(sample, &pair);
    if (connection->message_bytes && rail < TAPPED_RAILS)
        add_tap_detail(demo, sample, added, demo->rails + rail, sent, connection->message_bytes);
}

/* It has posted its first writes, and none of them completes. */
static void add_stalled_connection(struct demo *demo, struct host_sample *sample)
{
    add_connection(demo, sample, 0, &stalled_connection);
    struct exact_figures *exact = &sample->exact.items[sample->exact.count - 1];
    struct opcode_figures *writes = &sample->opcodes.items[exact->opcodes.first];
    writes->requests = exact->outstanding = SIGNAL_EVERY;
    writes->signalled = exact->awaited = 1;
}

/* One end of a connection in the ring. Each rank has a sending and a receiving one. */
static void add_ring_end(struct demo *demo, struct host_sample *sample, uint32_t rank, bool sends)
{
    const nanoseconds began = demo->born - HUNG_SECONDS * SECOND;
    const uint32_t peer = (rank + (sends ? 1 : RING_RANKS - 1)) % RING_RANKS;
    const uint32_t peer_host = demo->hosts - RING_RANKS + peer;
    struct queue_pair pair = {demo->time,
                              "mlx5_0",
                              1,
                              RING_QPN + 2 * rank + sends,
                              QP_RC,
                              QP_RTS,
                              FIRST_PID + 100 + rank,
                              "lmp",
                              .send_psn = known_count(0),
                              .receive_psn = known_count(0),
                              .remote_qpn = known_count(RING_QPN + 2 * peer + !sends),
                              .host = rank + 1,
                              .rank = rank + 1};
    struct queue_pair *added = host_sample_add_qp(sample, &pair);
    add_tap_detail(demo, sample, added, demo_first_port(demo, peer_host * demo->rails), 0,
                   PACKET_BYTES);
    struct exact_figures *exact = &sample->exact.items[added->exact.first];
    const nanoseconds wait =
        (nanoseconds)((HUNG_RANK + RING_RANKS - rank) % RING_RANKS) * MILLISECOND;
    sample->opcodes.count = exact->opcodes.first;
    exact->opcodes.count = 0;
    add_opcode(demo, sample, exact, sends ? OPCODE_SEND : OPCODE_RECV, RING_MESSAGES, PACKET_BYTES);
    exact->worked_at = began + wait;
    exact->polled_at = wait ? demo->time : began;
    exact->empty_polls = known_count((uint64_t)(exact->polled_at - began) / MICROSECOND);
    exact->polls = known_count(exact->empty_polls.value + RING_MESSAGES);
    if (sends && wait) {
        sample->opcodes.items[exact->opcodes.first].requests += SIGNAL_EVERY;
        sample->opcodes.items[exact->opcodes.first].signalled++;
        exact->outstanding = SIGNAL_EVERY;
        exact->awaited = 1;
        exact->blocked_since = began + wait;
    }
}

/* As with --merge: a ring in which one rank has stopped receiving, and each waits for the next. */
static void add_hung_job(struct demo *demo, struct host_sample *sample)
{
    for (uint32_t rank = 0; rank < RING_RANKS; rank++) {
        char name[SHORT_HOST_NAME_SIZE];
        host_sample_add_host(sample, text_format(name, sizeof name, "gpu-%04u",
                                                 demo->hosts - RING_RANKS + rank + 1));
        VECTOR_PUSH(&sample->ranks, (struct rank){demo->time, rank + 1, "81187", known_count(rank),
                                                  known_count(RING_RANKS)});
        add_ring_end(demo, sample, rank, true);
        add_ring_end(demo, sample, rank, false);
    }
}

struct host_sample *demo_read_host(struct demo *demo)
{
    struct host_sample *sample = host_sample_create();
    demo_enter(demo);
    sample->at = demo->time;
    host_sample_add_host(sample, "gpu-0001");
    for (uint32_t rail = 0; rail < demo->rails; rail++) {
        add_port(demo, sample, rail);
        for (size_t i = 0; demo->jobs.count && i < COUNT_OF(connections); i++)
            add_connection(demo, sample, rail, &connections[i]);
    }
    if (demo->pauses)
        add_paused_port(demo, sample);
    if (demo->stalls)
        add_stalled_connection(demo, sample);
    if (demo->hangs && demo->hosts > RING_RANKS)
        add_hung_job(demo, sample);
    demo_leave(demo);
    return sample;
}
