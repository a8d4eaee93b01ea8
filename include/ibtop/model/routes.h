/* The switches' forwarding tables, as last read. Immutable once shared, and shared by reference. */
#pragma once

#include "ibtop/base/clock.h"
#include "ibtop/model/topology.h"

enum { LIDS_PER_BLOCK = 64, UNICAST_LIDS = 0xc000, ROUTE_BLOCKS = UNICAST_LIDS / LIDS_PER_BLOCK };
enum { NO_ROUTE = 255, MOST_TABLES = UNICAST_LIDS, MOST_FAULTS_IN_BLOCK = 1024 };

/* What a switch says of adaptive routing. Recordings hold these numbers. */
enum route_mode { ROUTE_UNKNOWN, ROUTE_STATIC, ROUTE_ADAPTIVE };

/* What becomes of a packet at one switch. Recordings hold these numbers. */
enum hop_fate {
    HOP_FORWARDED, /* to another switch */
    HOP_ARRIVES,
    HOP_UNREAD,     /* the switch's table is not known */
    HOP_UNEXPLORED, /* nor is the far end of its port */
    /* From here on, the route is broken. */
    HOP_NO_ROUTE,
    HOP_DEAD_PORT,
    HOP_WRONG_END,
    HOP_LOOP,
};

struct lft_block {
    uint8_t exits[LIDS_PER_BLOCK];
};

/* The same 64 LIDs in every switch's table. Switches that agree on them share one copy. */
struct route_block {
    struct holders holders;
    VECTOR(struct lft_block) distinct;
    VECTOR(uint16_t) slots; /* for each table: a place in `distinct`, from 1; 0 if it is unread */
};

struct route_table {
    uint32_t node;
    uint8_t mode; /* enum route_mode */
};

/* Packets from hosts to this LID get no further than this switch. */
struct route_fault {
    uint32_t node;
    uint32_t sources; /* hosts' ports whose packets end there */
    uint16_t lid;
    uint8_t fate; /* enum hop_fate */
    uint8_t exit; /* what the table holds */
};

typedef VECTOR(struct route_fault) route_faults;

struct routes {
    struct holders holders;
    VECTOR(struct route_table) tables;
    index_list table_of;                            /* by node, as far as it goes; or NO_INDEX */
    const struct route_block *blocks[ROUTE_BLOCKS]; /* held, or NULL */
    route_faults faults;                            /* those that a second reading has confirmed */
    uint32_t suspects;                              /* faults that await it */
    nanoseconds read_at; /* when the last whole pass began, on the monotonic clock; else 0 */
    _Atomic(uint16_t *) destinations; /* behind routes_destinations */
};

/* What the subnet manager may take to route around a change. */
static inline nanoseconds rerouting_time(const struct topology *topology)
{
    return 10 * SECOND + 2 * MILLISECOND * (nanoseconds)topology->nodes.count;
}

/* NULL gives an empty one. */
struct routes *routes_copy(const struct routes *routes);
/* NULL is allowed in these two. */
const struct routes *routes_hold(const struct routes *routes);
void routes_release(const struct routes *routes);
/* Gives the switch a table, unless it has one. Returns its place. */
uint32_t routes_add_table(struct routes *routes, uint32_t node);
/* Takes the block over. It may be NULL. */
void routes_put_block(struct routes *routes, unsigned number, const struct route_block *block);

/* From each table's entries, which are NULL where it is unread. */
struct route_block *route_block_create(const struct lft_block *const *entries, size_t tables);
/* NULL is allowed in these two. */
void route_block_release(const struct route_block *block);
bool route_blocks_equal(const struct route_block *left, const struct route_block *right);

/* All below take NULL for routes that were never read. */

static inline uint32_t routes_table_of(const struct routes *routes, uint32_t node)
{
    return routes && node < routes->table_of.count ? routes->table_of.items[node] : NO_INDEX;
}

static inline enum route_mode routes_mode(const struct routes *routes, uint32_t node)
{
    const uint32_t table = routes_table_of(routes, node);
    return table == NO_INDEX ? ROUTE_UNKNOWN : (enum route_mode)routes->tables.items[table].mode;
}

/* The switch's entries for one block of LIDs, or NULL if they are unread. */
static inline const struct lft_block *routes_entries(const struct routes *routes, uint32_t node,
                                                     unsigned number)
{
    const uint32_t table = routes_table_of(routes, node);
    const struct route_block *block =
        table == NO_INDEX || number >= ROUTE_BLOCKS ? NULL : routes->blocks[number];
    return block && table < block->slots.count && block->slots.items[table]
               ? &block->distinct.items[block->slots.items[table] - 1]
               : NULL;
}

/* Whether the table of the port's switch is known to send this LID out by it. */
static inline bool routes_send(const struct routes *routes, const struct port *port, unsigned lid)
{
    const struct lft_block *entries = routes_entries(routes, port->node, lid / LIDS_PER_BLOCK);
    return entries && entries->exits[lid % LIDS_PER_BLOCK] == port->number;
}

/* Whether a pass has read all of the switch's table. */
bool routes_are_whole(const struct routes *routes, uint32_t node);
/* The same, although some blocks may not have been kept. */
bool routes_were_judged(const struct routes *routes, uint32_t node);
/* How many LIDs a switch sends out by this port. Its table must be whole. */
uint32_t routes_destinations(const struct routes *routes, const struct port *port);

struct route_step {
    enum hop_fate fate; /* never HOP_LOOP */
    uint8_t exit;       /* what the table holds */
    uint32_t port;      /* that port, or NO_INDEX if the switch has none such */
    uint32_t next;      /* the node beyond it, or NO_INDEX */
};

/* What a switch's table does with a packet for this LID. */
struct route_step routes_step(const struct routes *routes, const struct topology *topology,
                              uint32_t node, unsigned lid);
/* What happens to a packet for this LID that leaves by this port. */
struct route_step step_out(const struct topology *topology, uint32_t port, unsigned lid);
/* Whether a packet for this LID comes to that switch, after this step. */
bool routes_lead_through(const struct routes *routes, const struct topology *topology,
                         struct route_step step, unsigned lid, uint32_t node);
const char *route_mode_name(enum route_mode mode);

/* route_faults.c. Appends what walks between hosts meet, for the destinations in one block. */
void routes_find_faults(const struct routes *routes, const struct topology *topology,
                        unsigned number, route_faults *faults);
