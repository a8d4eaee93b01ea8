#include "route_record.h"

static void write_block(const struct route_block *block, byte_list *bytes)
{
    bytes_add_sized(bytes, block->distinct.items, block->distinct.count * LIDS_PER_BLOCK);
    bytes_add_number(bytes, block->slots.count);
    uint64_t before = 0;
    for (size_t table = 0; table < block->slots.count; table++) {
        bytes_add_number(bytes, zigzag(block->slots.items[table] - before));
        before = block->slots.items[table];
    }
}

void routes_write(const struct routes *routes, const struct routes *known, struct body *body)
{
    byte_list bytes = {0};
    bytes_add_number(&bytes, (uint64_t)routes->read_at);
    bytes_add_number(&bytes, routes->suspects);
    bytes_add_number(&bytes, routes->tables.count);
    for (size_t i = 0; i < routes->tables.count; i++) {
        bytes_add_number(&bytes, routes->tables.items[i].node);
        bytes_add_number(&bytes, routes->tables.items[i].mode);
    }
    bytes_add_number(&bytes, routes->faults.count);
    for (size_t i = 0; i < routes->faults.count; i++) {
        const struct route_fault *fault = &routes->faults.items[i];
        const uint64_t fields[] = {fault->node, fault->sources, fault->lid, fault->fate,
                                   fault->exit};
        for (size_t j = 0; j < COUNT_OF(fields); j++)
            bytes_add_number(&bytes, fields[j]);
    }
    for (unsigned number = 0; number < ROUTE_BLOCKS; number++) {
        if (routes->blocks[number] && (!known || routes->blocks[number] != known->blocks[number])) {
            bytes_add_number(&bytes, number);
            write_block(routes->blocks[number], &bytes);
        }
    }
    body_add(body, ROUTES_RECORD, FORM_PASSING, &bytes);
    free(bytes.items);
}

/* One that is not below the limit overruns the cursor, and gives 0. */
static uint64_t number_below(struct byte_cursor *cursor, uint64_t limit)
{
    const uint64_t number = cursor_number(cursor);
    cursor->overrun |= number >= limit;
    return number < limit ? number : 0;
}

static struct route_block *read_block(struct byte_cursor *record, size_t tables)
{
    struct route_block *block = allocate(1, sizeof *block);
    const struct byte_cursor distinct = cursor_sized(record);
    block->distinct.count = distinct.left / LIDS_PER_BLOCK;
    block->distinct.items = duplicate(distinct.next, block->distinct.count, LIDS_PER_BLOCK);
    block->slots.count = number_below(record, SMALLER(tables, record->left) + 1);
    block->slots.items = allocate(block->slots.count, sizeof *block->slots.items);
    uint64_t slot = 0;
    for (size_t table = 0; table < block->slots.count; table++) {
        slot += unzigzag(cursor_number(record));
        record->overrun |= slot > SMALLER(block->distinct.count, tables);
        block->slots.items[table] = (uint16_t)slot;
    }
    return block;
}

static void read_faults(struct byte_cursor *record, size_t nodes, route_faults *faults)
{
    faults->count = 0;
    for (uint64_t left = number_below(record, ROUTE_BLOCKS * MOST_FAULTS_IN_BLOCK + 1);
         left && !record->overrun; left--) {
        struct route_fault fault = {.node = (uint32_t)number_below(record, nodes)};
        fault.sources = (uint32_t)number_below(record, UINT32_MAX);
        fault.lid = (uint16_t)number_below(record, UNICAST_LIDS);
        fault.fate = (uint8_t)number_below(record, HOP_LOOP + 1);
        fault.exit = (uint8_t)number_below(record, UINT8_MAX + 1);
        VECTOR_PUSH(faults, fault);
    }
}

struct routes *routes_read(struct byte_cursor record, const struct routes *known, size_t nodes)
{
    struct routes *routes = routes_copy(known);
    routes->read_at = (nanoseconds)number_below(&record, LATEST_TIME);
    routes->suspects = (uint32_t)number_below(&record, UINT32_MAX);
    const uint64_t tables = number_below(&record, MOST_TABLES + 1);
    for (uint32_t i = 0; i < tables && !record.overrun; i++) {
        const uint32_t table = routes_add_table(routes, (uint32_t)number_below(&record, nodes));
        routes->tables.items[table].mode = (uint8_t)number_below(&record, ROUTE_ADAPTIVE + 1);
        record.overrun |= table != i;
    }
    read_faults(&record, nodes, &routes->faults);
    while (record.left && !record.overrun) {
        const unsigned number = (unsigned)number_below(&record, ROUTE_BLOCKS);
        routes_put_block(routes, number, read_block(&record, tables));
    }
    if (!record.overrun)
        return routes;
    routes_release(routes);
    return NULL;
}
