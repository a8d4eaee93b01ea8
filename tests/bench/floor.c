/*
 * The least that any monitor must do: ask every linked port for PortCounters and
 * PortCountersExtended, pipelined and interleaved across nodes, and discard the answers.
 *
 *   floor CACHE SWEEPS     CACHE is from `ibnetdiscover --cache`. Prints each sweep's seconds.
 */
#include <infiniband/ibnetdisc.h>
#include <infiniband/umad.h>
#include <stdio.h>

#include "ibtop/base/clock.h"
#include "ibtop/base/memory.h"
#include "ibtop/base/text.h"

enum { WINDOW = 128, TIMEOUT_MS = 200, RETRIES = 1 };

struct floor_request {
    int lid, port;
    unsigned attribute;
};

typedef VECTOR(struct floor_request) request_list;

struct channel {
    int descriptor, agent;
    void *packet;
    uint64_t transactions;
};

static request_list list_requests(const ibnd_fabric_t *fabric)
{
    request_list requests = {0};
    for (int number = 1; number <= UINT8_MAX; number++) {
        for (const ibnd_node_t *node = fabric->nodes; node; node = node->next) {
            const ibnd_port_t *port = number <= node->numports ? node->ports[number] : NULL;
            if (!port || !port->remoteport)
                continue;
            int lid = node->type == IB_NODE_SWITCH ? node->smalid : port->base_lid;
            VECTOR_PUSH(&requests, (struct floor_request){lid, number, IB_GSI_PORT_COUNTERS});
            VECTOR_PUSH(&requests, (struct floor_request){lid, number, IB_GSI_PORT_COUNTERS_EXT});
        }
    }
    return requests;
}

static bool send_request(struct channel *channel, const struct floor_request *request)
{
    uint8_t data[IB_PC_DATA_SZ] = {0};
    ib_rpc_t call = {.mgtclass = IB_PERFORMANCE_CLASS,
                     .method = IB_MAD_METHOD_GET,
                     .attr.id = request->attribute,
                     .dataoffs = IB_PC_DATA_OFFS,
                     .datasz = IB_PC_DATA_SZ,
                     .trid = ++channel->transactions};
    ib_portid_t to = {.lid = request->lid, .qp = 1, .qkey = IB_DEFAULT_QP1_QKEY};
    mad_set_field(data, 0, IB_PC_PORT_SELECT_F, (uint32_t)request->port);
    int length = mad_build_pkt(channel->packet, &call, &to, NULL, data);
    return length > 0 && umad_send(channel->descriptor, channel->agent, channel->packet, length,
                                   TIMEOUT_MS, RETRIES) == 0;
}

/* Fails unless every request gets an answer: a floor of timeouts would flatter ibtop. */
static bool sweep(struct channel *channel, const request_list *requests)
{
    for (size_t sent = 0, received = 0; received < requests->count; received++) {
        for (; sent < requests->count && sent - received < WINDOW; sent++)
            if (!send_request(channel, &requests->items[sent]))
                return false;
        int length = IB_MAD_SIZE;
        if (umad_recv(channel->descriptor, channel->packet, &length, -1) < 0 ||
            umad_status(channel->packet))
            return false;
    }
    return true;
}

int main(int argc, char **argv)
{
    uint64_t sweeps;
    ibnd_fabric_t *fabric;
    if (argc != 3 || !parse_unsigned(argv[2], &sweeps) ||
        !(fabric = ibnd_load_fabric(argv[1], 0))) {
        fputs("usage: floor CACHE SWEEPS\n", stderr);
        return 2;
    }
    request_list requests = list_requests(fabric);
    struct channel channel = {.descriptor = umad_open_port(NULL, 0)};
    channel.agent = umad_register(channel.descriptor, IB_PERFORMANCE_CLASS, 1, 0, NULL);
    channel.packet = allocate(1, umad_size() + IB_MAD_SIZE);

    bool answered = channel.agent >= 0;
    while (answered && sweeps--) {
        nanoseconds start = clock_monotonic();
        answered = sweep(&channel, &requests);
        printf("%.6f\n", to_seconds(clock_monotonic() - start));
    }
    if (!answered)
        fputs("floor: the subnet did not answer every request\n", stderr);
    free(channel.packet);
    free(requests.items);
    ibnd_destroy_fabric(fabric);
    return !answered;
}
