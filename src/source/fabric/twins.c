/*
 * Of two nodes with one GUID discovery keeps one, and leaves the other's link with an unknown end.
 * This asks such an end who it is, and then whether that port also answers where it is known.
 */
#include <infiniband/mad.h>

#include "ibtop/model/managers.h"
#include "reader.h"

#define ROUND_PERIOD (30 * SECOND)

struct twin_reader {
    uint32_t next; /* port, in this round */
    nanoseconds next_round;
    bool is_asking;
    struct twin claim; /* that awaits the second answer */
    const struct fact_table *table;
};

static void ask_next(struct client *client);

static bool ask_beyond(struct client *client, uint32_t port, struct mad_request request)
{
    const struct topology *topology = client->sweep->topology;
    struct directed_route route;
    if (!is_switch_port(topology, port) || !topology_route_to(topology, port, &route) ||
        route.hops == MOST_HOPS)
        return false;
    route.exits[route.hops++] = port_at(topology, port)->number;
    request.attribute = &mad_node_info;
    request.route = &route;
    request.node = port_at(topology, port)->node;
    request.context = client;
    request.port = NO_INDEX;
    return mad_ask(client->sweep->scheduler, &request);
}

static struct twin identity_in(const struct mad_answer *answer)
{
    return (struct twin){mad_get_field64(mad_data(answer->mad), 0, IB_NODE_GUID_F),
                         mad_get_field(mad_data(answer->mad), 0, IB_NODE_LOCAL_PORT_F)};
}

static void note(struct twin_reader *reader, uint32_t port, struct twin twin)
{
    const struct twin *known = fact_at(reader->table, port);
    if (known->guid != twin.guid || known->number != twin.number)
        fact_put(&reader->table, port, &twin, sizeof twin);
}

/* If another answers there, a cable was moved. */
static void take_original(void *context, const struct mad_request *request,
                          const struct mad_answer *answer)
{
    struct twin_reader *reader = ((struct client *)context)->own;
    if (answer->outcome == MAD_GOOD) {
        const struct twin seen = identity_in(answer);
        const bool is_twin = seen.guid == reader->claim.guid && seen.number == reader->claim.number;
        note(reader, request->tag, is_twin ? seen : (struct twin){0});
    }
    ask_next(context);
}

static void take_claim(void *context, const struct mad_request *request,
                       const struct mad_answer *answer)
{
    struct client *client = context;
    struct twin_reader *reader = client->own;
    const struct topology *topology = client->sweep->topology;
    if (answer->outcome == MAD_GOOD) {
        reader->claim = identity_in(answer);
        const uint32_t original =
            topology_port_of(topology, topology_find_node(topology, reader->claim.guid),
                             (unsigned)reader->claim.number);
        const uint32_t way = original == NO_INDEX ? NO_INDEX : mutual_peer(topology, original);
        if (way != NO_INDEX && way != request->tag && port_is_up(port_at(topology, way)) &&
            ask_beyond(client, way,
                       (struct mad_request){.port_guid = port_at(topology, original)->guid,
                                            .take = take_original,
                                            .tag = request->tag}))
            return;
        note(reader, request->tag, (struct twin){0});
    }
    ask_next(client);
}

static bool has_unknown_end(const struct topology *topology, uint32_t port)
{
    return port_is_up(port_at(topology, port)) && !port_at(topology, port)->lacks_far_key &&
           mutual_peer(topology, port) == NO_INDEX;
}

/* Most such ends are silent, so one at a time is asked, in the background. */
static void ask_next(struct client *client)
{
    struct twin_reader *reader = client->own;
    const struct topology *topology = client->sweep->topology;
    for (reader->is_asking = false; !reader->is_asking && reader->next < topology->ports.count;
         reader->next++) {
        const uint32_t port = reader->next;
        if (!has_unknown_end(topology, port)) {
            note(reader, port, (struct twin){0});
            continue;
        }
        reader->is_asking =
            ask_beyond(client, port,
                       (struct mad_request){.port_guid = port_at(topology, port)->far_guid,
                                            .take = take_claim,
                                            .tag = port,
                                            .priority = MAD_BACKGROUND});
    }
}

static void begin(struct client *client)
{
    struct twin_reader *reader = client->own;
    const struct sweep *sweep = client->sweep;
    if (!sweep->settings->watches_subnet || sweep->order || reader->is_asking ||
        sweep->topology->basis != BASIS_DISCOVERY || sweep_now(sweep) < reader->next_round)
        return;
    reader->next = 0;
    reader->next_round = sweep_now(sweep) + ROUND_PERIOD;
    ask_next(client);
}

static void adopt(struct client *client, const struct topology *before)
{
    if (!topology_has_same_cabling(before, client->sweep->topology))
        ((struct twin_reader *)client->own)->next_round = 0;
}

static void publish(struct client *client)
{
    fact_table_assign(&client->sweep->sample->tables[FACTS_TWIN],
                      ((struct twin_reader *)client->own)->table);
}

static void close_twins(struct client *client)
{
    fact_table_assign(&((struct twin_reader *)client->own)->table, NULL);
}

const struct reader twins_reader = {
    .own_size = sizeof(struct twin_reader),
    .adopt = adopt,
    .stages = {[STAGE_BEGIN] = begin, [STAGE_END] = publish},
    .close = close_twins,
};
