/*
 * Nodes, ports and cables. A topology is immutable once finished, and shared by reference.
 *
 * Within a run each topology extends the one before it: nothing is removed or moved. The index of
 * a node or a port is therefore its identity, and per-port arrays only ever grow.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "ibtop/base/error.h"
#include "ibtop/base/index_map.h"
#include "ibtop/base/memory.h"
#include "ibtop/model/link.h"

enum { DESCRIPTION_BYTES = 64, NAME_SIZE = 96, PORT_LABEL_SIZE = NAME_SIZE + 8 };

enum { ORIGIN_NAME_SIZE = 72 };

enum { NVIDIA_VENDOR = 0x2c9 };

enum node_kind { NODE_ADAPTER, NODE_SWITCH, NODE_ROUTER, NODE_AGGREGATION };

/* What names an adapter's host. Without a name, it is a host of its own. */
enum host_source { HOST_UNNAMED, HOST_BY_DESCRIPTION, HOST_BY_NAME };

struct node {
    uint64_t guid;
    uint64_t system_guid;
    uint32_t vendor_id;
    uint16_t device_id;
    uint8_t kind;       /* enum node_kind */
    uint8_t port_count; /* port N is at index first_port + N - 1 */
    uint32_t first_port;
    char name[NAME_SIZE];  /* from the name map, else the description; printable */
    char label[NAME_SIZE]; /* for people: short, and unique in the fabric */
    /* Its own, with its host as --host-map spells it; "" where `name` is just that. */
    char description[DESCRIPTION_BYTES + 1];
    uint8_t host_source; /* enum host_source */
    uint8_t entry;       /* the number of the port where its directed route ends; 0 for none */
    uint32_t host;       /* for topology_host_of */
};

struct port {
    uint32_t node;
    uint32_t peer; /* the far end, or the last one while down; NO_INDEX if never known */
    uint16_t lid;  /* of the port's agents, so a switch's own on all its ports; 0 for none */
    uint16_t mtu;  /* bytes; 0 when unknown */
    uint8_t number;
    uint8_t lmc;              /* it holds 2^lmc LIDs, from `lid` on */
    uint8_t plane;            /* from 1; 0 where the fabric has none */
    uint8_t state;            /* enum link_state */
    uint8_t vl_count;         /* data lanes in operation */
    bool cabled;              /* linked now or earlier in the run: only these have rows */
    bool unexplored;          /* of a switch: no discovery has got an answer about it */
    bool lacks_far_key;       /* the far end was not asked who it is, for want of its M_Key */
    bool has_manager;         /* discovery saw it announce a subnet manager */
    struct link_rate rate;    /* the last one while down */
    struct link_rate enabled; /* the best that the port is allowed to train to */
    uint64_t guid;            /* 0 when unknown; a switch has its own on all its ports */
    uint64_t far_guid;        /* of a far end that lacks its key, or has a twin; or 0 */
};

/* Where the cabling comes from. */
enum topology_basis {
    BASIS_DISCOVERY,
    BASIS_CACHE, /* --load-cache, or a guess that holds for --node; until a discovery */
    BASIS_GUESS, /* the last run's, until the first discovery: it proves nothing */
};

/* A chip among those of its box, or a port among the planes of its cable: see planes.h. */
struct plane_member {
    uint32_t lead, next; /* the last has NO_INDEX */
    uint8_t plane;
};

typedef VECTOR(struct plane_member) plane_members;

struct structure;

struct topology {
    struct holders holders;
    VECTOR(struct node) nodes;
    VECTOR(struct port) ports;
    struct index_map by_guid, hosts_by_name;
    plane_members chips, planes; /* for each node, and each port; empty without XDR switches */
    uint32_t origin;             /* the port that ibtop sends from, or NO_INDEX */
    char origin_name[ORIGIN_NAME_SIZE]; /* "mlx5_0/1" */
    uint8_t basis;                      /* enum topology_basis */
    /* Behind topology_structure, and held: its own once asked for, and that of its original. */
    _Atomic(const struct structure *) structure;
    const struct structure *earlier_structure;
};

struct topology *topology_create(void);
struct topology *topology_copy(const struct topology *topology);
const struct topology *topology_hold(const struct topology *topology);
/* NULL is allowed. */
void topology_release(const struct topology *topology);

/* Appends a node and its ports, all down. Ignores `first_port` and `label`. Returns its index. */
uint32_t topology_add_node(struct topology *topology, const struct node *node);
/* Cables two ports to each other, active at this rate. */
void topology_connect(struct topology *topology, uint32_t port, uint32_t peer,
                      struct link_rate rate);
/* Gives every node its label and host, and groups planes. Call it once the names are final. */
void topology_finish(struct topology *topology);
/*
 * Extends `known` to agree with the answers that a discovery got. What it got none about stays as
 * it was, unless `known` is only a guess, or is down if no link leads there any more.
 */
struct topology *topology_merge(const struct topology *known, const struct topology *found);
void topology_forget_down_links(struct topology *topology);
bool ports_equal(const struct port *left, const struct port *right);
/* The same nodes, names and cables, whatever the states, rates and LIDs. */
bool topology_has_same_cabling(const struct topology *left, const struct topology *right);
bool topology_equal(const struct topology *left, const struct topology *right);
/* Whether port_may_hide_link holds for any port. */
bool topology_may_hide_links(const struct topology *topology);

/* These give NO_INDEX for what is not there. */
uint32_t topology_find_node(const struct topology *topology, uint64_t guid);
uint32_t topology_port_of(const struct topology *topology, uint32_t node, unsigned number);
/* The port of `to` with the same GUID and number as this one of `from`, which may be NO_INDEX. */
uint32_t same_port_in(const struct topology *to, const struct topology *from, uint32_t port);
uint32_t topology_find_lid(const struct topology *topology, uint16_t lid);
/* A name, a label, a 0x GUID or a LID, as --node takes them. It must mean just one node. */
uint32_t topology_resolve(const struct topology *topology, const char *text, struct error *error);
/* For each name appends that node, all chips of its box, or every adapter of that host. */
bool topology_select(const struct topology *topology, const char *const *names, size_t count,
                     index_list *nodes, struct error *error);
/* All ports of the same, or for a name such as "leaf12/17" or "leaf12/9/1" that cable's end. */
bool topology_select_ports(const struct topology *topology, const char *const *names, size_t count,
                           index_list *ports, struct error *error);
/* It gave no description, so it goes by its GUID. */
bool node_is_nameless(const struct node *node);

/* Takes bytes that anyone may have chosen, and that need no terminator. */
void node_set_name(struct node *node, const char *bytes, size_t length);
/* The same for NodeDescription, which may show that an adapter is an aggregation node. */
void node_take_description(struct node *node, const char *bytes, size_t length);
const char *node_kind_name(enum node_kind kind);
/* "leaf12/17", or "gpu-0142 mlx5_3" for an adapter's only port. Returns `text`. */
const char *port_label(char text[PORT_LABEL_SIZE], const struct topology *topology, uint32_t port);

/* hosts.c. A host is known by the index of its first adapter. */

void topology_group_hosts(struct topology *topology);
/* NO_INDEX for what is not an adapter. */
uint32_t topology_host_of(const struct topology *topology, uint32_t node);
/* In either letter case, and whatever the domain. NO_INDEX if there is none. */
uint32_t topology_find_host(const struct topology *topology, const char *name);
/* Appends the adapters of the hosts that have this name, with or without their domain. */
void topology_list_host(const struct topology *topology, const char *name, index_list *nodes);
/* As this adapter spells it, or "". Returns `host`. */
const char *node_host_name(char host[NAME_SIZE], const struct node *node);
/* What the adapter's host calls it, such as "mlx5_0"; or "". */
const char *node_device_name(const struct node *node);
/* Equal for hosts whose names differ only in their numbers. 0 for a host without a name. */
uint64_t node_host_series(const struct node *node);
size_t length_without_domain(const char *host);
/* Equal for names that differ only in letter case. */
uint64_t name_key(const char *name);

static inline const char *node_description(const struct node *node)
{
    return *node->description ? node->description : node->name;
}

static inline const struct port *port_at(const struct topology *topology, uint32_t port)
{
    return &topology->ports.items[port];
}

static inline const struct node *node_at(const struct topology *topology, uint32_t node)
{
    return &topology->nodes.items[node];
}

static inline const struct node *node_of_port(const struct topology *topology, uint32_t port)
{
    return node_at(topology, port_at(topology, port)->node);
}

/* NO_INDEX is allowed. */
static inline bool is_switch(const struct topology *topology, uint32_t node)
{
    return node != NO_INDEX && node_at(topology, node)->kind == NODE_SWITCH;
}

static inline bool is_switch_port(const struct topology *topology, uint32_t port)
{
    return node_of_port(topology, port)->kind == NODE_SWITCH;
}

static inline bool port_is_up(const struct port *port)
{
    return port->state > LINK_DOWN;
}

static inline bool port_holds_lid(const struct port *port, unsigned lid)
{
    return port->lid && lid >= port->lid && lid - port->lid < 1U << port->lmc;
}

/* Nobody knows whether the port has a link, or where that leads. It is not known to be missing. */
static inline bool port_may_hide_link(const struct port *port)
{
    return port_is_up(port) ? port->peer == NO_INDEX : port->unexplored && !port->cabled;
}

/* The port's peer, unless that has since been cabled to another port: then NO_INDEX. */
static inline uint32_t mutual_peer(const struct topology *topology, uint32_t port)
{
    const uint32_t peer = port_at(topology, port)->peer;
    return peer != NO_INDEX && port_at(topology, peer)->peer == port ? peer : NO_INDEX;
}

/* Whether its cable joins two switches, up or not. */
static inline bool is_trunk_port(const struct topology *topology, uint32_t port)
{
    const uint32_t peer = mutual_peer(topology, port);
    return peer != NO_INDEX && is_switch_port(topology, port) && is_switch_port(topology, peer);
}

#define FOR_EACH_PORT(port, topology, node)                                                  \
    for (uint32_t port = node_at(topology, node)->first_port;                                \
         (port) < node_at(topology, node)->first_port + node_at(topology, node)->port_count; \
         (port)++)
