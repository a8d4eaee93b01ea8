#include "support/shapes.h"

#include "ibtop/base/random.h"
#include "ibtop/base/text.h"
#include "support/staged_fabric.h"

enum { MOST_SWITCHES = 128, SWITCH_PORTS = 40, NAMINGS = 6 };

static unsigned between(struct shape *shape, unsigned least, unsigned most)
{
    return least + (unsigned)random_below(&shape->random, most - least + 1);
}

static uint32_t add_node(struct shape *shape, enum node_kind kind, const char *name)
{
    struct node node = {.guid = 0x1000 + shape->topology->nodes.count,
                        .device_id = kind == NODE_SWITCH ? QUANTUM : CONNECTX_6,
                        .kind = kind,
                        .port_count = kind == NODE_SWITCH ? SWITCH_PORTS : 1};
    text_format(node.name, sizeof node.name, "%s", name);
    return topology_add_node(shape->topology, &node);
}

static uint32_t free_port(const struct shape *shape, uint32_t node)
{
    FOR_EACH_PORT (port, shape->topology, node)
        if (!port_at(shape->topology, port)->cabled)
            return port;
    abort();
}

static uint32_t plug(struct shape *shape, uint32_t node, uint32_t far)
{
    const uint32_t port = free_port(shape, node);
    topology_connect(shape->topology, port, free_port(shape, far), HDR);
    return port;
}

static void trunk(struct shape *shape, uint32_t node, uint32_t far, unsigned cables)
{
    while (cables--)
        VECTOR_PUSH(&shape->trunks, plug(shape, node, far));
}

/* Switches, which discovery finds in no particular order. */
static const uint32_t *row(struct shape *shape, unsigned count, unsigned tier)
{
    shape->unused.count -= count;
    for (unsigned i = 0; i < count; i++)
        shape->tiers.items[shape->unused.items[shape->unused.count + i]] = tier;
    return shape->unused.items + shape->unused.count;
}

static void join_rows(struct shape *shape, const uint32_t *lower, unsigned lowers,
                      const uint32_t *upper, unsigned uppers, unsigned cables)
{
    for (unsigned i = 0; i < lowers * uppers; i++)
        trunk(shape, lower[i / uppers], upper[i % uppers], cables);
}

/* It has a rail on each of these switches. */
static void add_host(struct shape *shape, const uint32_t *leaves, unsigned rails)
{
    const unsigned host = ++shape->hosts, hash = (unsigned)scramble(host) & 0xffffff;
    for (unsigned rail = 0; rail < rails; rail++) {
        char names[NAMINGS][NAME_SIZE];
        text_format(names[0], NAME_SIZE, "gpu-%04u mlx5_%u", host, rail);
        text_format(names[1], NAME_SIZE, "vm%06x HCA-%u", hash, rail + 1);
        text_format(names[2], NAME_SIZE, "MT4123 ConnectX6   Mellanox Technologies");
        text_format(names[3], NAME_SIZE, "r%un%u%s ibp%us0", host / 8, host % 8,
                    rail % 2 ? ".example.org" : "", rail * 16);
        text_format(names[4], NAME_SIZE, "%c%c%cus mlx5_%u", 'g' + host % 20, 'g' + host / 20 % 20,
                    'g' + host / 400, rail);
        text_format(names[5], NAME_SIZE, "%s", names[host % 5 ? 0 : 2]);
        plug(shape, leaves[rail], add_node(shape, NODE_ADAPTER, names[shape->naming]));
    }
}

/* Some hosts are off, and on up to a third of the switches all are. */
static void populate(struct shape *shape, const uint32_t *leaves, unsigned count, unsigned rails)
{
    unsigned may_be_idle = count / rails / 3;
    for (unsigned first = 0; first < count; first += rails) {
        const bool idle = may_be_idle && !between(shape, 0, 3);
        may_be_idle -= idle;
        for (unsigned hosts = idle ? 0 : between(shape, 5, 8); hosts; hosts--)
            add_host(shape, leaves + first, rails);
    }
}

static void build_two_tiers(struct shape *shape, bool hosts_on_spines, bool side_switch)
{
    const unsigned leaves = between(shape, 4, 12), spines = between(shape, 3, 6);
    const uint32_t *leaf = row(shape, leaves, 1), *spine = row(shape, spines, 2);
    join_rows(shape, leaf, leaves, spine, spines, between(shape, 1, 2));
    populate(shape, leaf, leaves, 1);
    for (unsigned hosts = hosts_on_spines ? between(shape, 1, 6) : 0; hosts; hosts--)
        add_host(shape, spine + between(shape, 0, 1) * between(shape, 0, spines - 1), 1);
    if (!side_switch)
        return;
    const uint32_t *side = row(shape, 1, 1);
    for (unsigned i = between(shape, 1, leaves / 2); i--;)
        plug(shape, *side, leaf[i]);
    for (unsigned hosts = between(shape, 1, 4); hosts; hosts--)
        add_host(shape, side, 1);
}

static void two_tiers(struct shape *shape)
{
    build_two_tiers(shape, false, false);
}

static void hosts_on_spines(struct shape *shape)
{
    build_two_tiers(shape, true, false);
}

static void side_switch(struct shape *shape)
{
    build_two_tiers(shape, false, true);
}

/* Either each spine leads to the cores of its plane, or to them all. One pod may be off. */
static void three_tiers(struct shape *shape)
{
    const unsigned pods = between(shape, 2, 5), leaves = between(shape, 2, 5);
    const unsigned spines = between(shape, 3, 4), cores = between(shape, 2, 4);
    const unsigned planes = between(shape, 0, 1) ? spines : 1, idle = between(shape, 2, 8);
    const uint32_t *core = row(shape, cores * planes, 3);
    for (unsigned pod = 0; pod < pods; pod++) {
        const uint32_t *leaf = row(shape, leaves, 1), *spine = row(shape, spines, 2);
        join_rows(shape, leaf, leaves, spine, spines, 1);
        for (unsigned i = 0; i < spines; i++)
            join_rows(shape, spine + i, 1, core + i % planes * cores, cores, 1);
        if (pod != idle)
            populate(shape, leaf, leaves, 1);
    }
    if (between(shape, 0, 1))
        add_host(shape, core, 1);
}

/* Each group of hosts has a leaf for each rail, and each rail has spines of its own. */
static void rail_optimised(struct shape *shape)
{
    const unsigned groups = between(shape, 2, 5), rails = 2 * between(shape, 1, 3);
    const unsigned spines = between(shape, 3, 4), cores = between(shape, 2, 3);
    const uint32_t *leaf = row(shape, groups * rails, 1), *core = row(shape, spines * cores, 3);
    for (unsigned rail = 0; rail < rails; rail++) {
        const uint32_t *spine = row(shape, spines, 2);
        for (unsigned group = 0; group < groups; group++)
            join_rows(shape, leaf + group * rails + rail, 1, spine, spines, 2);
        for (unsigned i = 0; i < spines; i++)
            join_rows(shape, spine + i, 1, core + i * cores, cores, 1);
    }
    populate(shape, leaf, groups * rails, rails);
}

/* Returns its line cards. */
static const uint32_t *add_chassis(struct shape *shape, unsigned cards, unsigned spines,
                                   unsigned tier)
{
    const uint32_t *card = row(shape, cards, tier), *spine = row(shape, spines, tier + 1);
    join_rows(shape, card, cards, spine, spines, 2);
    for (unsigned i = 0; i < cards + spines; i++)
        shape->topology->nodes.items[spine[i]].system_guid = 1 + spine[0];
    return card;
}

static void hosts_on_a_director(struct shape *shape)
{
    const unsigned cards = between(shape, 6, 10);
    populate(shape, add_chassis(shape, cards, between(shape, 3, 5), 1), cards, 1);
}

/* Each leaf has cables to a run of line cards in each chassis, and no two to the same run. Some
 * cards are empty. */
static void directors(struct shape *shape)
{
    const unsigned cards = between(shape, 6, 10), spines = between(shape, 3, 5);
    const unsigned leaves = cards * between(shape, 1, 2), run = between(shape, 3, 4);
    const uint32_t *leaf = row(shape, leaves, 1);
    for (unsigned chassis = between(shape, 1, 2); chassis; chassis--) {
        const uint32_t *card = add_chassis(shape, cards + between(shape, 0, 2), spines, 2);
        for (unsigned i = 0; i < leaves * run; i++)
            trunk(shape, leaf[i / run], card[(i / run + i % run) % cards], 1);
    }
    populate(shape, leaf, leaves, 1);
}

static void join_all(struct shape *shape, const uint32_t *nodes, unsigned count, unsigned cables)
{
    for (unsigned i = 1; i < count; i++)
        join_rows(shape, nodes + i, 1, nodes, i, cables);
}

static void mesh(struct shape *shape)
{
    const unsigned count = between(shape, 5, 9);
    const uint32_t *nodes = row(shape, count, 1);
    join_all(shape, nodes, count, between(shape, 1, 2));
    populate(shape, nodes, count, 1);
}

static void hypercube(struct shape *shape)
{
    const unsigned count = 1U << between(shape, 3, 6), cables = between(shape, 1, 2);
    const uint32_t *nodes = row(shape, count, 1);
    for (unsigned i = 0; i < count; i++)
        for (unsigned bit = 1; bit < count; bit *= 2)
            trunk(shape, nodes[i], nodes[i ^ bit], i & bit ? cables : 0);
    populate(shape, nodes, count, 1);
}

/* A grid has edges, whose switches have fewer cables. Its trunks are not listed. */
static void build_lattice(struct shape *shape, bool wraps)
{
    const unsigned sizes[] = {between(shape, 3, 6), between(shape, 3, 5),
                              between(shape, 0, 1) ? between(shape, 3, 4) : 1};
    const unsigned count = sizes[0] * sizes[1] * sizes[2];
    const uint32_t *nodes = row(shape, count, 1);
    for (unsigned axis = 0, step = 1; axis < 3 && sizes[axis] > 1; step *= sizes[axis++]) {
        const unsigned cables = between(shape, 1, 2);
        const bool is_ring = wraps || !between(shape, 0, 2);
        for (unsigned i = 0; i < count; i++) {
            if (i / step % sizes[axis] + 1 < sizes[axis])
                trunk(shape, nodes[i], nodes[i + step], cables);
            else if (is_ring)
                trunk(shape, nodes[i], nodes[i - step * (sizes[axis] - 1)], cables);
        }
    }
    shape->trunks.count *= wraps;
    populate(shape, nodes, count, 1);
}

static void torus(struct shape *shape)
{
    build_lattice(shape, true);
}

static void grid(struct shape *shape)
{
    build_lattice(shape, false);
}

/* One cable joins each two groups. With fewer groups than fit, some switches have fewer cables. */
static void build_dragonfly(struct shape *shape, bool is_full)
{
    const unsigned size = between(shape, 3, 5), most = size * between(shape, 1, 2) + 1;
    const unsigned groups = is_full ? most : between(shape, 3, most);
    const uint32_t *nodes = row(shape, groups * size, 1);
    for (unsigned group = 0; group < groups; group++) {
        join_all(shape, nodes + group * size, size, 1);
        for (unsigned other = 0; other < group; other++)
            trunk(shape, nodes[group * size + other % size],
                  nodes[other * size + (group - 1) % size], 1);
    }
    shape->trunks.count *= is_full;
    populate(shape, nodes, groups * size, 1);
}

static void dragonfly(struct shape *shape)
{
    build_dragonfly(shape, true);
}

static void partial_dragonfly(struct shape *shape)
{
    build_dragonfly(shape, false);
}

static void dragonfly_plus(struct shape *shape)
{
    const unsigned groups = between(shape, 3, 6), leaves = between(shape, 3, 5);
    const unsigned spines = between(shape, 3, 4), cables = between(shape, 1, 2);
    const uint32_t *spine = row(shape, groups * spines, 2);
    for (unsigned group = 0; group < groups; group++) {
        const uint32_t *leaf = row(shape, leaves, 1);
        join_rows(shape, leaf, leaves, spine + group * spines, spines, 1);
        for (unsigned other = 0; other < group; other++)
            for (unsigned i = 0; i < spines; i++)
                trunk(shape, spine[other * spines + i], spine[group * spines + i], cables);
        populate(shape, leaf, leaves, 1);
    }
}

const struct shape_kind shape_kinds[] = {
    {"two tiers", two_tiers},
    {"hosts on spines", hosts_on_spines},
    {"side switch", side_switch},
    {"three tiers", three_tiers},
    {"rail-optimised", rail_optimised},
    {"directors", directors},
    {"hosts on a director", hosts_on_a_director},
    {"mesh", mesh},
    {"hypercube", hypercube},
    {"torus", torus},
    {"grid", grid},
    {"dragonfly", dragonfly},
    {"partial dragonfly", partial_dragonfly},
    {"Dragonfly+", dragonfly_plus},
    {NULL},
};

struct shape shape_build(const struct shape_kind *kind, uint64_t seed)
{
    struct shape shape = {topology_create(), scramble(seed), seed % NAMINGS};
    for (uint32_t node = 0; node < MOST_SWITCHES; node++) {
        char name[NAME_SIZE];
        add_node(&shape, NODE_SWITCH,
                 seed % 2 ? "Quantum Mellanox Technologies"
                          : text_format(name, sizeof name, "MF0;sw%u:MQM8700/U1", node));
        const unsigned place = between(&shape, 0, node);
        VECTOR_PUSH(&shape.tiers, 0);
        VECTOR_PUSH(&shape.unused, node);
        shape.unused.items[node] = shape.unused.items[place];
        shape.unused.items[place] = node;
    }
    kind->build(&shape);
    topology_finish(shape.topology);
    return shape;
}

void shape_free(struct shape *shape)
{
    free(shape->unused.items);
    free(shape->trunks.items);
    free(shape->tiers.items);
}
