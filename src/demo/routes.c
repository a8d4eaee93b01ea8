/*
 * Gives each flow a way up the tree and down again, over the cables that carry least so far. As in
 * a real table, a switch has one port for each destination.
 */
#include <math.h>

#include "state.h"

struct router {
    struct demo *demo;
    float *planned; /* Gb/s out of each port */
    uint32_t goal;  /* of the flow in hand */
};

struct choice {
    uint32_t port;
    float gbps;
};

static bool may_take(const struct router *router, uint32_t port)
{
    const uint32_t pinned =
        demo_pinned(router->demo, demo_wire(router->demo, port)->node, router->goal);
    return pinned == NO_INDEX || pinned == port;
}

/* For each column above the switch, its emptiest cable in one direction. */
static void list_cables(const struct router *router, uint32_t node, bool upwards, uint32_t only,
                        struct choice best[DEMO_UPLINKS])
{
    struct demo *demo = router->demo;
    for (unsigned column = 0; column < DEMO_UPLINKS; column++)
        best[column] = (struct choice){NO_INDEX, INFINITY};
    uint32_t first = demo_first_port(demo, node) + DEMO_UPLINKS;
    for (uint32_t uplink = first; uplink < first + DEMO_UPLINKS; uplink++) {
        if (!port_is_up(demo_wire(demo, uplink)) || (only != NO_INDEX && uplink != only))
            continue;
        const struct demo_node *above = demo_node(demo, demo_neighbour(demo, uplink));
        uint32_t port = upwards ? uplink : demo_wire(demo, uplink)->peer;
        if (above->tier > demo_node(demo, node)->tier &&
            router->planned[port] < best[above->column].gbps && may_take(router, port))
            best[above->column] = (struct choice){port, router->planned[port]};
    }
}

/* Picks a cable up from one switch, and one from the same column down to the other. */
static bool climb(const struct router *router, uint32_t from, uint32_t to, uint32_t via,
                  uint32_t *up, uint32_t *down)
{
    struct choice ups[DEMO_UPLINKS], downs[DEMO_UPLINKS];
    list_cables(router, from, true, NO_INDEX, ups);
    list_cables(router, to, false, via, downs);
    float least = INFINITY;
    for (unsigned i = 0; i < DEMO_UPLINKS; i++) {
        unsigned column = (i + from + to) % DEMO_UPLINKS; /* so that ties spread */
        float cost = ups[column].gbps * ups[column].gbps + downs[column].gbps * downs[column].gbps;
        if (cost < least) {
            least = cost;
            *up = ups[column].port;
            *down = downs[column].port;
        }
    }
    return least < INFINITY;
}

static struct demo_path find_path(const struct router *router, const struct demo_flow *flow,
                                  uint32_t via)
{
    struct demo *demo = router->demo;
    const struct port *last = demo_wire(demo, demo_first_port(demo, flow->to) + flow->plane);
    uint32_t ups[DEMO_LONGEST_PATH / 2] = {demo_first_port(demo, flow->from) + flow->plane};
    uint32_t downs[DEMO_LONGEST_PATH / 2] = {last->peer};
    struct demo_path path = {0};
    if (!port_is_up(demo_wire(demo, ups[0])) || !port_is_up(last))
        return path;

    uint32_t height = 1;
    for (;; height++, via = NO_INDEX) {
        uint32_t from = demo_neighbour(demo, ups[height - 1]);
        uint32_t to = demo_wire(demo, downs[height - 1])->node;
        if (from == to)
            break;
        if (height == COUNT_OF(ups) || demo_node(demo, from)->tier == TIER_ADAPTER ||
            demo_node(demo, to)->tier == TIER_ADAPTER ||
            !climb(router, from, to, via, &ups[height], &downs[height]))
            return path;
    }
    path.length = 2 * height;
    for (uint32_t i = 0; i < height; i++) {
        path.hops[i] = ups[i];
        path.hops[path.length - 1 - i] = downs[i];
    }
    return path;
}

static bool is_intact(const struct router *router, const struct demo_flow *flow,
                      const struct demo_path *path)
{
    struct demo *demo = router->demo;
    uint32_t node = flow->from;
    for (uint32_t i = 0; i < path->length; i++) {
        const struct port *port = demo_wire(demo, path->hops[i]);
        if (port->node != node || !port_is_up(port) || !may_take(router, path->hops[i]))
            return false;
        node = demo_neighbour(demo, path->hops[i]);
    }
    return node == flow->to;
}

static void take(const struct router *router, struct demo_flow *flow, struct demo_path path)
{
    flow->path = path;
    if (!flow->home.length)
        flow->home = path;
    for (uint32_t i = 0; i < path.length; i++)
        router->planned[path.hops[i]] += flow->peak_gbps;
    for (uint32_t i = 1; i + 1 < path.length; i++)
        demo_pin(router->demo, path.hops[i], flow->to);
}

void demo_route(struct demo *demo)
{
    struct router router = {demo, allocate(demo->counters.count, sizeof(float))};
    struct demo_flow *flows = demo->flows.items;
    demo_forget_routes(demo);
    for (size_t i = 0; i < demo->flows.count; i++) {
        router.goal = flows[i].to;
        flows[i].path.length = 0;
        if (is_intact(&router, &flows[i], &flows[i].home))
            take(&router, &flows[i], flows[i].home);
        else if (flows[i].via != NO_INDEX)
            take(&router, &flows[i], find_path(&router, &flows[i], flows[i].via));
    }
    for (size_t i = 0; i < demo->flows.count; i++) {
        router.goal = flows[i].to;
        if (!flows[i].path.length)
            take(&router, &flows[i], find_path(&router, &flows[i], NO_INDEX));
    }
    free(router.planned);
}
