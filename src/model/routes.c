#include "ibtop/model/routes.h"

#include <string.h>

#include "ibtop/base/random.h"

enum { EXITS = UINT8_MAX + 1 };

struct routes *routes_copy(const struct routes *routes)
{
    struct routes *copy = allocate(1, sizeof *copy);
    if (!routes)
        return copy;
    VECTOR_COPY(&copy->tables, &routes->tables);
    VECTOR_COPY(&copy->table_of, &routes->table_of);
    VECTOR_COPY(&copy->faults, &routes->faults);
    for (unsigned number = 0; number < ROUTE_BLOCKS; number++) {
        copy->blocks[number] = routes->blocks[number];
        if (copy->blocks[number])
            holders_add(&copy->blocks[number]->holders);
    }
    copy->suspects = routes->suspects;
    copy->read_at = routes->read_at;
    return copy;
}

const struct routes *routes_hold(const struct routes *routes)
{
    if (routes)
        holders_add(&routes->holders);
    return routes;
}

void routes_release(const struct routes *routes)
{
    if (!routes || !holders_remove(&routes->holders))
        return;
    for (unsigned number = 0; number < ROUTE_BLOCKS; number++)
        route_block_release(routes->blocks[number]);
    free(routes->tables.items);
    free(routes->table_of.items);
    free(routes->faults.items);
    free(routes->destinations);
    free(without_const(routes));
}

uint32_t routes_add_table(struct routes *routes, uint32_t node)
{
    while (routes->table_of.count <= node)
        VECTOR_PUSH(&routes->table_of, NO_INDEX);
    if (routes->table_of.items[node] == NO_INDEX) {
        routes->table_of.items[node] = (uint32_t)routes->tables.count;
        VECTOR_PUSH(&routes->tables, (struct route_table){node});
    }
    return routes->table_of.items[node];
}

void routes_put_block(struct routes *routes, unsigned number, const struct route_block *block)
{
    route_block_release(routes->blocks[number]);
    routes->blocks[number] = block;
}

static uint64_t hash_entries(const struct lft_block *entries)
{
    uint64_t words[LIDS_PER_BLOCK / sizeof(uint64_t)], hash = 0;
    memcpy(words, entries, sizeof words);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        hash = scramble(hash + words[i]);
    return hash;
}

struct route_block *route_block_create(const struct lft_block *const *entries, size_t tables)
{
    struct route_block *block = allocate(1, sizeof *block);
    struct index_map by_hash = {0};
    VECTOR(struct lft_block) distinct = {0};
    block->slots.items = allocate(tables, sizeof *block->slots.items);
    block->slots.count = block->slots.capacity = tables;
    for (size_t table = 0; table < tables; table++) {
        if (!entries[table])
            continue;
        const uint64_t hash = hash_entries(entries[table]);
        uint32_t place = index_map_get(&by_hash, hash);
        if (place >= distinct.count ||
            memcmp(&distinct.items[place], entries[table], sizeof **entries) != 0) {
            place = (uint32_t)distinct.count;
            index_map_put(&by_hash, hash, place);
            VECTOR_PUSH(&distinct, *entries[table]);
        }
        block->slots.items[table] = (uint16_t)(place + 1);
    }
    VECTOR_COPY(&block->distinct, &distinct);
    free(distinct.items);
    index_map_free(&by_hash);
    return block;
}

void route_block_release(const struct route_block *block)
{
    if (!block || !holders_remove(&block->holders))
        return;
    free(block->distinct.items);
    free(block->slots.items);
    free(without_const(block));
}

bool route_blocks_equal(const struct route_block *left, const struct route_block *right)
{
    if (!left || !right || left == right)
        return left == right;
    return left->slots.count == right->slots.count &&
           left->distinct.count == right->distinct.count &&
           !memcmp(left->slots.items, right->slots.items, left->slots.count * sizeof(uint16_t)) &&
           !memcmp(left->distinct.items, right->distinct.items,
                   left->distinct.count * sizeof(struct lft_block));
}

bool routes_are_whole(const struct routes *routes, uint32_t node)
{
    bool whole = routes_table_of(routes, node) != NO_INDEX && routes->read_at;
    for (unsigned number = 0; whole && number < ROUTE_BLOCKS; number++)
        whole = !routes->blocks[number] || routes_entries(routes, node, number);
    return whole;
}

bool routes_were_judged(const struct routes *routes, uint32_t node)
{
    bool judged = routes_table_of(routes, node) != NO_INDEX && routes->read_at;
    for (unsigned number = 0; judged && number < ROUTE_BLOCKS; number++)
        judged = !routes->blocks[number] || !routes->blocks[number]->slots.count ||
                 routes_entries(routes, node, number);
    return judged;
}

/* For each table, the LIDs of each exit. */
static uint16_t *count_destinations(const struct routes *routes)
{
    uint16_t *counts = allocate(routes->tables.count * EXITS, sizeof *counts);
    for (size_t table = 0; table < routes->tables.count; table++) {
        for (unsigned number = 0; number < ROUTE_BLOCKS; number++) {
            const struct lft_block *entries =
                routes_entries(routes, routes->tables.items[table].node, number);
            for (unsigned i = !number; entries && i < LIDS_PER_BLOCK; i++)
                counts[table * EXITS + entries->exits[i]]++;
        }
    }
    return counts;
}

uint32_t routes_destinations(const struct routes *routes, const struct port *port)
{
    struct routes *own = without_const(routes);
    if (!own->destinations) {
        uint16_t *none = NULL, *counts = count_destinations(routes);
        if (!atomic_compare_exchange_strong(&own->destinations, &none, counts))
            free(counts);
    }
    return own->destinations[(size_t)routes_table_of(routes, port->node) * EXITS + port->number];
}

struct route_step step_out(const struct topology *topology, uint32_t port, unsigned lid)
{
    const struct port *near = port_at(topology, port);
    const uint32_t peer = mutual_peer(topology, port);
    struct route_step step = {HOP_UNEXPLORED, near->number, port, NO_INDEX};
    if (near->state != LINK_ACTIVE && !near->unexplored)
        step.fate = HOP_DEAD_PORT;
    if (near->state != LINK_ACTIVE || peer == NO_INDEX)
        return step;
    const struct port *far = port_at(topology, peer);
    step.next = far->node;
    if (port_holds_lid(far, lid))
        step.fate = HOP_ARRIVES;
    else
        step.fate = is_switch(topology, far->node) ? HOP_FORWARDED : HOP_WRONG_END;
    return step;
}

struct route_step routes_step(const struct routes *routes, const struct topology *topology,
                              uint32_t node, unsigned lid)
{
    const struct lft_block *entries = routes_entries(routes, node, lid / LIDS_PER_BLOCK);
    if (!entries)
        return (struct route_step){HOP_UNREAD, NO_ROUTE, NO_INDEX, NO_INDEX};
    const uint8_t exit = entries->exits[lid % LIDS_PER_BLOCK];
    const uint32_t port = exit == NO_ROUTE ? NO_INDEX : topology_port_of(topology, node, exit);
    return port == NO_INDEX ? (struct route_step){HOP_NO_ROUTE, exit, NO_INDEX, NO_INDEX}
                            : step_out(topology, port, lid);
}

bool routes_lead_through(const struct routes *routes, const struct topology *topology,
                         struct route_step step, unsigned lid, uint32_t node)
{
    for (unsigned hops = 0; hops < UINT8_MAX && step.fate == HOP_FORWARDED; hops++) {
        if (step.next == node)
            return true;
        step = routes_step(routes, topology, step.next, lid);
    }
    return false;
}

const char *route_mode_name(enum route_mode mode)
{
    static const char *const names[] = {"unknown", "static", "adaptive"};
    return names[mode];
}
