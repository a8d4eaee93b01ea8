#include "route_tables.h"

#include <infiniband/mad.h>
#include <string.h>

/* A sweep waits for each lost request, so what keeps losing them is left alone. */
enum { ROUNDS = 2, MOST_MODE_LOSSES = 3, MODE_LOSSES_IN_ALL = 8 };
enum { MOST_HELD_BYTES = 96 << 20 };

struct table_state {
    struct lft_block fresh;
    uint16_t top; /* the switch drops packets for higher LIDs, whatever its table holds */
    uint8_t losses, mode_losses;
    bool has_top, has_fresh, wants_mode;
};

struct routes *tables_edit(struct route_tables *tables)
{
    if (tables->is_shared || !tables->routes) {
        const struct routes *shared = tables->routes;
        tables->routes = routes_copy(shared);
        tables->is_shared = false;
        routes_release(shared);
    }
    return tables->routes;
}

void tables_adopt(struct route_tables *tables)
{
    const struct topology *topology = tables->sweep->topology;
    for (uint32_t node = 0; node < topology->nodes.count; node++) {
        if (!is_switch(topology, node) || !node_at(topology, node)->port_count ||
            routes_table_of(tables->routes, node) != NO_INDEX ||
            tables->states.count == MOST_TABLES)
            continue;
        routes_add_table(tables_edit(tables), node);
        VECTOR_PUSH(&tables->states, (struct table_state){.wants_mode = true});
    }
}

static struct table_state *state_of(struct route_tables *tables, uint32_t node)
{
    return &tables->states.items[routes_table_of(tables->routes, node)];
}

void tables_forget_switches(struct route_tables *tables, const index_list *nodes)
{
    const struct sweep *sweep = tables->sweep;
    for (size_t i = 0; i < nodes->count; i++) {
        struct table_state *state = state_of(tables, nodes->items[i]);
        const uint32_t port = node_at(sweep->topology, nodes->items[i])->first_port;
        state->has_top = false;
        state->wants_mode = true;
        if (!agent_is_quiet(agent_of(sweep->agents, port)))
            state->losses = SMALLER(state->losses, ROUNDS - 1);
    }
}

static void ask(struct route_tables *tables, uint32_t node, struct mad_request request)
{
    const struct sweep *sweep = tables->sweep;
    struct directed_route route;
    if (state_of(tables, node)->losses >= ROUNDS ||
        !detours_route_to(&sweep->agents->detours, node_at(sweep->topology, node)->first_port,
                          &route))
        return;
    request.route = &route;
    request.port_guid = port_at(sweep->topology, node_at(sweep->topology, node)->first_port)->guid;
    request.node = node;
    request.port = NO_INDEX;
    request.context = tables;
    tables->requests += mad_ask(sweep->scheduler, &request);
}

static bool is_good(struct table_state *state, const struct mad_answer *answer)
{
    state->losses = answer->outcome == MAD_GOOD ? 0 : (uint8_t)(state->losses + 1);
    return answer->outcome == MAD_GOOD;
}

static bool may_tell_mode(void *context, const struct mad_request *request)
{
    struct route_tables *tables = context;
    const unsigned losses = state_of(tables, request->node)->mode_losses;
    return tables->modes_are_told ? losses < MOST_MODE_LOSSES
                                  : !losses && tables->modes_lost < MODE_LOSSES_IN_ALL;
}

static void take_mode(void *context, const struct mad_request *request,
                      const struct mad_answer *answer)
{
    struct route_tables *tables = context;
    struct table_state *state = state_of(tables, request->node);
    if (!mad_was_answered(answer)) {
        state->mode_losses++;
        tables->modes_lost++;
        return;
    }
    enum route_mode mode = ROUTE_UNKNOWN;
    if (answer->outcome == MAD_GOOD)
        mode = adaptive_routing_is_on(answer->mad) ? ROUTE_ADAPTIVE : ROUTE_STATIC;
    state->mode_losses = 0;
    tables->modes_are_told = true;
    const uint32_t table = routes_table_of(tables->routes, request->node);
    if (mode != routes_mode(tables->routes, request->node))
        tables_edit(tables)->tables.items[table].mode = (uint8_t)mode;
}

static void take_switch_info(void *context, const struct mad_request *request,
                             const struct mad_answer *answer)
{
    struct route_tables *tables = context;
    const struct sweep *sweep = tables->sweep;
    struct table_state *state = state_of(tables, request->node);
    if (!is_good(state, answer))
        return;
    state->top = (uint16_t)mad_get_field(mad_data(answer->mad), 0, IB_SW_LINEAR_FDB_TOP_F);
    state->has_top = true;
    /* Another vendor may mean something else by the attribute's number. */
    if (state->wants_mode && !sweep->settings->skip_vendor_info &&
        node_at(sweep->topology, request->node)->vendor_id == NVIDIA_VENDOR)
        ask(tables, request->node,
            (struct mad_request){&mad_adaptive_routing_info, .take = take_mode,
                                 .is_wanted = may_tell_mode});
    state->wants_mode = false;
}

/* With the cabling from a cache, the directed route may end at another switch. */
static void take_identity(void *context, const struct mad_request *request,
                          const struct mad_answer *answer)
{
    struct route_tables *tables = context;
    if (is_good(state_of(tables, request->node), answer) &&
        node_info_is_from(answer->mad, node_at(tables->sweep->topology, request->node), 0))
        ask(tables, request->node,
            (struct mad_request){&mad_switch_info, .take = take_switch_info});
}

static void take_block(void *context, const struct mad_request *request,
                       const struct mad_answer *answer)
{
    struct table_state *state = state_of(context, request->node);
    if (!is_good(state, answer))
        return;
    const unsigned below_top = state->top + 1U - request->modifier * LIDS_PER_BLOCK;
    memcpy(state->fresh.exits, mad_data(answer->mad), SMALLER(below_top, LIDS_PER_BLOCK));
    state->has_fresh = true;
}

static void ask_round(struct route_tables *tables, unsigned number, const index_list *nodes)
{
    const struct mad_request first =
        tables->sweep->topology->basis == BASIS_DISCOVERY
            ? (struct mad_request){&mad_switch_info, .take = take_switch_info}
            : (struct mad_request){&mad_node_info, .take = take_identity};
    for (size_t i = 0; i < nodes->count; i++)
        if (!state_of(tables, nodes->items[i])->has_top)
            ask(tables, nodes->items[i], first);
    mad_run(tables->sweep->scheduler);
    for (size_t i = 0; i < nodes->count; i++) {
        struct table_state *state = state_of(tables, nodes->items[i]);
        if (state->has_top && state->top < number * LIDS_PER_BLOCK)
            state->has_fresh = true;
        else if (state->has_top && !state->has_fresh)
            ask(tables, nodes->items[i],
                (struct mad_request){&mad_forwarding_block, .modifier = number,
                                     .take = take_block});
    }
    mad_run(tables->sweep->scheduler);
}

static size_t bytes_of(const struct route_block *block)
{
    return block ? block->distinct.count * sizeof *block->distinct.items : 0;
}

static void put_block(struct route_tables *tables, unsigned number, const struct route_block *block)
{
    const struct route_block *before = tables->routes->blocks[number];
    if (route_blocks_equal(block, before)) {
        route_block_release(block);
        return;
    }
    tables->changes += bytes_of(before) > 0;
    tables->held_bytes += bytes_of(block) - bytes_of(before);
    routes_put_block(tables_edit(tables), number, block);
}

void tables_read(struct route_tables *tables, unsigned number, const index_list *nodes)
{
    for (size_t i = 0; i < nodes->count; i++) {
        struct table_state *state = state_of(tables, nodes->items[i]);
        memset(&state->fresh, NO_ROUTE, sizeof state->fresh);
        state->has_fresh = false;
        /* The subnet manager raises the top when it gives out a higher LID. */
        state->has_top &= state->top >= (number + 1) * LIDS_PER_BLOCK - 1;
    }
    for (unsigned round = 0; round < ROUNDS; round++)
        ask_round(tables, number, nodes);
    const struct routes *routes = tables->routes;
    const struct lft_block **entries =
        (const struct lft_block **)allocate(routes->tables.count, sizeof(const struct lft_block *));
    for (size_t table = 0; table < routes->tables.count; table++)
        entries[table] = routes_entries(routes, routes->tables.items[table].node, number);
    for (size_t i = 0; i < nodes->count; i++) {
        const struct table_state *state = state_of(tables, nodes->items[i]);
        entries[routes_table_of(routes, nodes->items[i])] = state->has_fresh ? &state->fresh : NULL;
    }
    put_block(tables, number, route_block_create(entries, routes->tables.count));
    free((void *)entries);
}

void tables_trim(struct route_tables *tables, unsigned number)
{
    if (tables->held_bytes <= MOST_HELD_BYTES)
        return;
    tables->held_bytes -= bytes_of(tables->routes->blocks[number]);
    routes_put_block(tables_edit(tables), number, route_block_create(NULL, 0));
}

void tables_free(struct route_tables *tables)
{
    routes_release(tables->routes);
    free(tables->states.items);
}
