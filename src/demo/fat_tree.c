/* Builds a rail-optimised fat tree: in a group of hosts, each rail has a leaf of its own. */
#include <string.h>

#include "ibtop/base/text.h"
#include "state.h"

enum {
    GROUP_HOSTS = 28, /* leaves room on each leaf for storage, and for newcomers */
    POD_LEAVES = 32,
    ADAPTERS_PER_STORE = 25,
    SPARE_LIDS = 64,
    MELLANOX = 0x2c9,
};

struct product {
    struct node node; /* the GUID is the first of a series */
    struct link_rate rate;
    struct demo_agent agent;
};

#define ADAPTER_AGENT                                                        \
    {                                                                        \
        .capabilities = 0x5a00, .tick = 31, .service_time = 80 * MICROSECOND \
    }

static const struct product connectx7 = {
    {.guid = 0xa088c20300100000, .device_id = 0x1021, .kind = NODE_ADAPTER, .port_count = 1},
    {4, SPEED_NDR},
    ADAPTER_AGENT};
static const struct product connectx6 = {
    {.guid = 0xb83fd20300200000, .device_id = 0x101b, .kind = NODE_ADAPTER, .port_count = 1},
    {4, SPEED_HDR},
    ADAPTER_AGENT};
static const struct product aggregation_node = {
    {.guid = 0xfc6a1c0300400000, .device_id = 0xcf09, .kind = NODE_AGGREGATION, .port_count = 1},
    {4, SPEED_NDR},
    ADAPTER_AGENT};
static const struct product quantum2 = {
    {.guid = 0xfc6a1c0300300000, .device_id = 0xd2f2, .kind = NODE_SWITCH, .port_count = 65},
    {4, SPEED_NDR},
    {.capabilities = 0x5300, .capabilities2 = 0x2, .tick = 7, .service_time = 50 * MICROSECOND}};

static const struct product connectx8 = {
    {.guid = 0x5000e60300100000, .device_id = 0x1023, .kind = NODE_ADAPTER, .port_count = 4},
    {1, SPEED_XDR},
    ADAPTER_AGENT};
static const struct product quantum3 = {
    {.guid = 0xb8e9240300300000, .device_id = 0xd2f4, .kind = NODE_SWITCH, .port_count = 149},
    {1, SPEED_XDR},
    {.capabilities = 0x5300, .capabilities2 = 0x2, .tick = 7, .service_time = 50 * MICROSECOND}};

/* Switches that were added one after another, or at a fixed distance. */
struct row {
    uint32_t first, count, stride;
};

static uint32_t divide_up(uint32_t number, uint32_t by)
{
    return (number + by - 1) / by;
}

void demo_describe(struct demo *demo, uint32_t node, const void *bytes, size_t size)
{
    char *description = demo_node(demo, node)->description;
    memset(description, 0, DESCRIPTION_BYTES);
    memcpy(description, bytes, SMALLER(size, (size_t)DESCRIPTION_BYTES));
    node_set_name(&demo->wiring->nodes.items[node], description, DESCRIPTION_BYTES);
}

static uint32_t add_node(struct demo *demo, const struct product *product, const char *description)
{
    struct node model = product->node;
    model.system_guid = model.guid += 2 * demo->nodes.count;
    model.vendor_id = MELLANOX;
    uint32_t node = topology_add_node(demo->wiring, &model);
    VECTOR_PUSH(&demo->nodes, (struct demo_node){.agent = product->agent});
    demo_describe(demo, node, description, strlen(description));

    while (demo->node_by_lid[++demo->last_lid] != NO_INDEX)
        continue;
    demo->node_by_lid[demo->last_lid] = node;
    for (unsigned i = 0; i < model.port_count; i++) {
        struct port *port = demo_wire(demo, demo_first_port(demo, node) + i);
        port->lid = demo->last_lid;
        port->guid = model.guid;
        port->enabled = product->rate;
        VECTOR_PUSH(&demo->counters, (struct demo_counters){0});
    }
    return node;
}

static uint32_t add_switch(struct demo *demo, enum demo_tier tier, uint32_t column)
{
    static const char *const roles[] = {"", "leaf", "spine", "core"};
    const struct demo_node *last = &demo->nodes.items[demo->nodes.count - 1];
    uint16_t ordinal = last->tier == tier ? (uint16_t)(last->ordinal + 1) : 1;
    char description[DESCRIPTION_BYTES];
    text_format(description, sizeof description, "MF0;%s%02u:%s/U1", roles[tier], ordinal,
                demo->planes > 1 ? "Q3400_RA" : "MQM9700");

    uint32_t node = add_node(demo, demo->planes > 1 ? &quantum3 : &quantum2, description);
    demo_node(demo, node)->tier = (uint8_t)tier;
    demo_node(demo, node)->column = (uint8_t)column;
    demo_node(demo, node)->ordinal = ordinal;
    return node;
}

/* The switch's lowest port from `number` up to `last` that never had a cable, or NO_INDEX. */
static uint32_t free_port(struct demo *demo, uint32_t node, unsigned number, unsigned last)
{
    for (; number <= last; number++) {
        uint32_t port = topology_port_of(demo->wiring, node, number);
        if (!demo_wire(demo, port)->cabled)
            return port;
    }
    return NO_INDEX;
}

static void plug_into_leaf(struct demo *demo, uint32_t adapter, uint32_t leaf)
{
    demo_join(demo, demo_first_port(demo, adapter),
              free_port(demo, demo->adapters + leaf, 1, DEMO_UPLINKS));
}

static void add_adapters(struct demo *demo)
{
    char name[DESCRIPTION_BYTES];
    for (uint32_t i = 0; i < demo->hosts * demo->rails; i++) {
        text_format(name, sizeof name, "gpu-%04u mlx5_%u", i / demo->rails + 1, i % demo->rails);
        add_node(demo, demo->planes > 1 ? &connectx8 : &connectx7, name);
    }
    for (uint32_t i = 1; demo->nodes.count < demo->adapters; i++)
        add_node(demo, demo->planes > 1 ? &connectx8 : &connectx6,
                 text_format(name, sizeof name, "store-%02u mlx5_0", i));
}

static void add_leaves(struct demo *demo)
{
    uint32_t groups = 1 + (demo->hosts - 1) / GROUP_HOSTS;
    uint32_t compute = demo->hosts * demo->rails;
    uint32_t group_leaves = 2; /* a few hosts put several rails on one leaf */
    while (group_leaves < demo->rails && compute > group_leaves * GROUP_HOSTS)
        group_leaves *= 2;
    demo->leaves = LARGER(groups * group_leaves, 2);
    for (uint32_t i = 0; i < demo->leaves; i++)
        add_switch(demo, TIER_LEAF, 0);
    for (uint32_t i = 0; i < compute; i++) {
        uint32_t group = i / demo->rails * groups / demo->hosts;
        plug_into_leaf(demo, i, group * group_leaves + i % group_leaves);
    }
    for (uint32_t i = compute; i < demo->adapters; i++)
        plug_into_leaf(demo, i, demo->leaves - 1 - (i - compute) % demo->leaves);
}

/* Adds `count` switches, and gives each of them `cables` to each switch of the row. */
static void add_above(struct demo *demo, struct row row, uint32_t count, uint32_t cables)
{
    enum demo_tier tier = demo_node(demo, row.first)->tier + 1U;
    for (uint32_t column = 0; column < count; column++) {
        uint32_t port = demo_first_port(demo, add_switch(demo, tier, column));
        for (uint32_t i = 0; i < row.count * cables; i++) {
            uint32_t below = demo_first_port(demo, row.first + i / cables * row.stride);
            demo_join(demo, port + i, below + DEMO_UPLINKS + column * cables + i % cables);
        }
    }
}

/* As few switches as can be, but two at least, so that each of the row has its uplinks. */
static void add_top(struct demo *demo, struct row row, uint32_t uplinks)
{
    uint32_t cables = 1;
    while (2 * cables * row.count <= DEMO_CABLE_PORTS && 4 * cables <= uplinks)
        cables *= 2;
    add_above(demo, row, LARGER(2, divide_up(uplinks, cables)), cables);
}

static void add_three_tiers(struct demo *demo)
{
    uint32_t pods = divide_up(demo->leaves, POD_LEAVES);
    uint32_t first_spine = demo->adapters + demo->leaves;
    for (uint32_t pod = 0; pod < pods; pod++) {
        uint32_t start = pod * demo->leaves / pods, end = (pod + 1) * demo->leaves / pods;
        add_above(demo, (struct row){demo->adapters + start, end - start, 1}, DEMO_UPLINKS, 1);
    }
    for (uint32_t column = 0; column < DEMO_UPLINKS; column++)
        add_top(demo, (struct row){first_spine + column, pods, DEMO_UPLINKS}, DEMO_UPLINKS);
}

/* Gives each of the switches so far a chip for one more plane, cabled as the first. */
static void add_plane(struct demo *demo, uint32_t switches, uint32_t plane)
{
    const uint32_t first = demo->adapters, distance = plane * switches;
    for (uint32_t node = first; node < first + switches; node++) {
        struct demo_node chip = *demo_node(demo, node);
        chip.plane = (uint8_t)plane;
        chip.description[strlen(chip.description) - 1] = (char)('1' + plane);
        const uint32_t added = add_node(demo, &quantum3, chip.description);
        *demo_node(demo, added) = chip;
        demo->wiring->nodes.items[added].system_guid = node_at(demo->wiring, node)->system_guid;
        for (uint32_t other = 0; other < plane; other++) {
            const uint32_t port = topology_port_of(demo->wiring, added, DEMO_INNER_PORT + other);
            demo_join(
                demo, port,
                topology_port_of(demo->wiring, node + other * switches, DEMO_INNER_PORT + plane));
            demo_train(demo, port, (struct link_rate){1, SPEED_HDR});
        }
    }
    for (uint32_t node = first; node < first + switches; node++) {
        for (uint32_t i = 0; i < DEMO_CABLE_PORTS; i++) {
            const uint32_t peer = demo_wire(demo, demo_first_port(demo, node) + i)->peer;
            const struct port *far = peer == NO_INDEX ? NULL : demo_wire(demo, peer);
            if (far && far->node < node)
                demo_join(demo, demo_first_port(demo, node + distance) + i,
                          far->node < first
                              ? peer + plane
                              : topology_port_of(demo->wiring, far->node + distance, far->number));
        }
    }
}

/* The largest fabrics have no addresses left for these. */
static void add_aggregation_nodes(struct demo *demo)
{
    uint32_t end = (uint32_t)demo->nodes.count;
    if (end + (end - demo->adapters) + SPARE_LIDS >= DEMO_LID_LIMIT)
        return;
    for (uint32_t i = demo->adapters; i < end; i++) {
        uint32_t node = add_node(demo, &aggregation_node, "Mellanox Technologies Aggregation Node");
        demo->wiring->nodes.items[node].system_guid = node_at(demo->wiring, i)->system_guid;
        demo_join(demo, demo_first_port(demo, node),
                  topology_port_of(demo->wiring, i, node_at(demo->wiring, i)->port_count));
    }
}

void demo_build(struct demo *demo, uint32_t adapters)
{
    demo->adapters = adapters;
    demo->rails = adapters >= 2 * DEMO_RAILS ? DEMO_RAILS : 1;
    demo->hosts = (adapters - adapters / ADAPTERS_PER_STORE) / demo->rails;
    demo->node_by_lid = allocate(UINT16_MAX + 1, sizeof *demo->node_by_lid);
    memset(demo->node_by_lid, 0xff, (UINT16_MAX + 1) * sizeof *demo->node_by_lid);
    demo->wiring = topology_create();
    demo->wiring->origin = DEMO_ORIGIN;
    text_format(demo->wiring->origin_name, sizeof demo->wiring->origin_name, "mlx5_0/1");

    add_adapters(demo);
    add_leaves(demo);
    if (demo->leaves <= DEMO_CABLE_PORTS)
        add_top(demo, (struct row){adapters, demo->leaves, 1}, divide_up(adapters, demo->leaves));
    else
        add_three_tiers(demo);
    const uint32_t switches = (uint32_t)demo->nodes.count - adapters;
    for (uint32_t plane = 1; plane < demo->planes; plane++)
        add_plane(demo, switches, plane);
    add_aggregation_nodes(demo);
}

uint32_t demo_attach_adapter(struct demo *demo, const char *description)
{
    for (uint32_t i = 0; i < demo->leaves && demo->last_lid + 1 < DEMO_LID_LIMIT; i++) {
        if (free_port(demo, demo->adapters + i, 1, DEMO_UPLINKS) == NO_INDEX)
            continue;
        uint32_t node = add_node(demo, &connectx7, description);
        plug_into_leaf(demo, node, i);
        demo->added_adapters++;
        return node;
    }
    return NO_INDEX;
}
