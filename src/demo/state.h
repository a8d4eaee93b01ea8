/* What the parts of the demo share. Nodes and ports are indices into `wiring`. */
#pragma once

#include <pthread.h>

#include "ibtop/demo/demo.h"

enum {
    DEMO_RAILS = 8,
    DEMO_LID_LIMIT = 0xc000,
    DEMO_LONGEST_PATH = 6,
    DEMO_CABLE_PORTS = 64, /* of a switch: the lower half faces down, unless it is at the top */
    DEMO_UPLINKS = DEMO_CABLE_PORTS / 2,
    DEMO_PLANES = 4,
    DEMO_INNER_PORT = 145, /* of an XDR chip: the first of those to each chip of its box */
    DEMO_MOST_XDR_ADAPTERS = 16000,
    DEMO_PACKET_WORDS = 1030,     /* 4,096 bytes and their headers */
    DEMO_PAST_SECONDS = 5 * 3600, /* for which the jobs have run before the start */
    DEMO_DECLINE_SECONDS = 80,
    DEMO_ORIGIN = 0, /* a node, and also its port */
};

enum demo_lane { LANE_COMPUTE, LANE_STORAGE, DEMO_LANES };
enum demo_tier { TIER_ADAPTER, TIER_LEAF, TIER_SPINE, TIER_CORE };

struct demo_node {
    struct demo_agent agent;
    char description[DESCRIPTION_BYTES];
    uint8_t *distances; /* to this switch from each one, once a table has needed them */
    nanoseconds busy_until;
    uint64_t requests;
    unsigned drops, busy_answers, in_flight;
    float drain_gbps; /* the most that a slow host takes in; 0 for no limit */
    uint16_t ordinal; /* of a switch, in its tier */
    uint8_t tier;     /* enum demo_tier */
    uint8_t plane;    /* of an XDR chip, from 0 */
    uint8_t column;   /* switches of one tier and column are the same, or share those above */
    uint8_t sm_state, sm_priority; /* enum sm_state; SM_UNKNOWN where no manager runs */
    bool is_twin;                  /* it gives the GUID of the node before it */
    bool silent, absent, reachable;
    bool overheats, has_old_firmware;
    bool spoken_for; /* a planted fault is here, or near */
};

/* A port whose module, or what it receives, is not healthy. 0 stands for the usual. */
struct demo_optics {
    uint32_t port;
    unsigned lane; /* the one that suffers */
    double raw_ber, loss_db;
    double tenfold_seconds; /* in which its rate grows, for DEMO_DECLINE_SECONDS */
    double celsius;
    unsigned replacements;
    uint8_t down_reason;
    bool damages; /* its symbol errors are those of PortCounters */
};

/* A total that grows steadily from some moment on. */
struct demo_meter {
    double total, per_second;
};

/* What was done to one counter, beyond what the traffic does. */
struct demo_adjustment {
    enum counter counter;
    uint64_t added;
    struct demo_meter meter;
    nanoseconds since;
    struct demo_mark {
        uint64_t truth, held;
    } marks[2]; /* when it was last set: in its narrow attribute, and in PortCountersExtended */
};

struct demo_counters {
    struct demo_meter sent[DEMO_LANES], waited[DEMO_LANES], received; /* since `settled_at` */
    VECTOR(struct demo_adjustment) adjustments;
};

/* The ports that a flow leaves by. */
struct demo_path {
    uint32_t hops[DEMO_LONGEST_PATH];
    uint32_t length; /* 0 when there is no way */
};

struct demo_flow {
    uint32_t from, to; /* adapters' nodes */
    uint32_t job;      /* whose rhythm it follows; NO_INDEX for a steady one */
    uint32_t via;      /* an uplink of the last leaf that it must come down by, or NO_INDEX */
    float peak_gbps, wanted_gbps, gbps;
    uint8_t lane, plane;
    struct demo_path home, path; /* it leaves the first only while that is broken */
};

struct demo_workload {
    uint32_t first_host, host_count;
    float peak_gbps; /* from each adapter */
    float period;    /* seconds */
    float activity;  /* just now, as a share of the peak */
};

/* A port's outgoing traffic, in Gb/s, while it is being worked out. */
struct demo_load {
    float line, carried;
    float capacity;              /* less than the line when the far end drains slowly */
    float held_back[DEMO_LANES]; /* by something downstream */
    float pressure[DEMO_LANES];  /* the largest share that one flow loses so */
};

struct demo;
typedef void demo_action(struct demo *demo, uint32_t subject);

struct demo_cue {
    nanoseconds at;
    nanoseconds period; /* 0 for once */
    demo_action *action;
    uint32_t subject;
};

struct demo_request {
    nanoseconds due;
    uint32_t node; /* NO_INDEX when nobody has that LID */
    uint8_t entry; /* the port by which a directed route enters the node, or 0 */
    enum demo_fate { FATE_ANSWERED, FATE_LOST, FATE_BUSY, FATE_REDIRECTED } fate;
    uint8_t *mad;
};

struct demo {
    pthread_mutex_t lock;
    struct transport transport;
    uint64_t seed, random;

    bool virtual_clock;
    _Atomic nanoseconds present;     /* on the virtual clock */
    nanoseconds born, time;          /* the fabric has been brought up to `time` */
    _Atomic nanoseconds answered_at; /* until `now` has told it; else 0 */
    bool started;                    /* cues wait for the first request */
    VECTOR(struct demo_cue) cues;

    /* The rails of each host come first, then the storage adapters, then the leaves. */
    struct topology *wiring, *intended;
    VECTOR(struct demo_node) nodes;
    VECTOR(struct demo_counters) counters;
    uint32_t *node_by_lid;
    uint16_t last_lid;
    uint32_t master; /* the last node that was the master subnet manager */
    uint32_t planes; /* 1, but on XDR */
    uint32_t hosts, rails, adapters, leaves, added_adapters;
    bool rewired;       /* reach, routes and traffic are out of date */
    uint32_t forgotten; /* in "keyed", the node whose key the subnet manager lacks */
    bool hangs;         /* a job on the last hosts */
    bool pauses;        /* the first host has a RoCE port, which is paused */
    bool is_about_quality;
    bool stalls; /* one queue pair of the first host */

    VECTOR(struct demo_workload) jobs;
    VECTOR(struct demo_flow) flows;
    struct index_map pins; /* by switch and destination: the port that flows have taken */
    VECTOR(struct demo_load) loads;
    nanoseconds settled_at, next_step;
    VECTOR(struct demo_fault) faults;
    VECTOR(struct demo_optics) optics;

    VECTOR(struct demo_request) requests; /* in flight: a heap, the soonest first */
    unsigned drops;
    struct demo_statistics statistics;
};

static inline struct port *demo_wire(struct demo *demo, uint32_t port)
{
    return &demo->wiring->ports.items[port];
}

static inline struct demo_node *demo_node(struct demo *demo, uint32_t node)
{
    return &demo->nodes.items[node];
}

static inline uint32_t demo_first_port(const struct demo *demo, uint32_t node)
{
    return node_at(demo->wiring, node)->first_port;
}

/* The node at the other end. */
static inline uint32_t demo_neighbour(const struct demo *demo, uint32_t port)
{
    return port_at(demo->wiring, port_at(demo->wiring, port)->peer)->node;
}

/* timeline.c: whatever touches the demo does so between demo_enter and demo_leave. */
void demo_enter(struct demo *demo);
void demo_leave(struct demo *demo);
void demo_start_cues(struct demo *demo);
/* The cue's time counts from now, or from demo_start_cues if that is still to come. */
void demo_cue(struct demo *demo, struct demo_cue cue);

/* fat_tree.c */
void demo_build(struct demo *demo, uint32_t adapters);
/* NO_INDEX when there is no room. */
uint32_t demo_attach_adapter(struct demo *demo, const char *description);
void demo_describe(struct demo *demo, uint32_t node, const void *bytes, size_t size);

/* cables.c */
demo_action demo_unplug, demo_plug, demo_remove_node, demo_restore_node, demo_mute, demo_unmute;
void demo_join(struct demo *demo, uint32_t port, uint32_t peer);
void demo_train(struct demo *demo, uint32_t port, struct link_rate rate);
void demo_restart(struct demo *demo, uint32_t node, nanoseconds downtime);
void demo_move_lid(struct demo *demo, uint32_t node, uint16_t lid);

/* discovery.c */
void demo_find_reachable(struct demo *demo);
struct topology *demo_survey(struct demo *demo, struct discovery_progress *progress);

/* counters.c */
uint64_t demo_count(const struct demo *demo, uint32_t port, enum counter counter);
/* Not yet cut to the field's width. */
uint64_t demo_holding(const struct demo *demo, uint32_t port, enum counter counter, bool extended);
void demo_hold(struct demo *demo, uint32_t port, enum counter counter, bool extended,
               uint64_t value);
void demo_raise(struct demo *demo, uint32_t port, enum counter counter, uint64_t amount);
/* The counter's own steady rise, which the caller may change. */
double *demo_pace(struct demo *demo, uint32_t port, enum counter counter);
demo_action demo_wipe;

/* workload.c, routes.c, traffic.c */
void demo_start_jobs(struct demo *demo);
struct demo_flow *demo_add_flow(struct demo *demo, uint32_t from, uint32_t to, double gbps);
/* Sets what each flow wants to send just now. */
void demo_set_demand(struct demo *demo);
void demo_route(struct demo *demo);
/* Adds the traffic so far to the counters, and works out the rates from now on. */
void demo_move_traffic(struct demo *demo);

/* forwarding.c. A goal is the node that packets are for. */
void demo_pin(struct demo *demo, uint32_t port, uint32_t goal);
/* NO_INDEX if no flow has fixed it. */
uint32_t demo_pinned(const struct demo *demo, uint32_t node, uint32_t goal);
void demo_forget_routes(struct demo *demo);
unsigned demo_exit_towards(struct demo *demo, uint32_t node, uint32_t goal);
void demo_forwarding_block(struct demo *demo, uint32_t node, unsigned number, uint8_t *exits);

/* The files *_agent.c: they turn a request into its answer, and give the status. */
uint32_t demo_attribute_bit(unsigned id);
uint64_t demo_field_value(const struct demo *demo, uint32_t port, enum attribute attribute,
                          enum counter counter);
unsigned demo_answer_performance(struct demo *demo, uint32_t node, uint8_t mad[MAD_BYTES]);
unsigned demo_answer_redirect(struct demo *demo, uint32_t node, uint8_t mad[MAD_BYTES]);
unsigned demo_answer_vendor(struct demo *demo, uint32_t index, uint8_t mad[MAD_BYTES]);
unsigned demo_answer_subnet(struct demo *demo, uint32_t node, uint8_t entry,
                            uint8_t mad[MAD_BYTES]);

/* transport.c */
struct transport demo_make_transport(struct demo *demo);

/* faults.c, changes.c, scenarios.c */
typedef void demo_planter(struct demo *demo, double strength);
demo_planter plant_bad_cable, plant_flapping, plant_degraded, plant_link_down, plant_miscabled,
    plant_missing, plant_rail_missing, plant_uplinks_short, plant_congestion_root,
    plant_slow_receiver, plant_discards, plant_rail_imbalance, plant_unreachable,
    plant_counter_full, plant_old_errors, plant_threshold, plant_changes, plant_hostile_names,
    plant_keys, plant_slow_agent;
/* managers.c */
void demo_start_managers(struct demo *demo);
demo_planter plant_no_manager, plant_failover, plant_two_masters, plant_duplicate_lid,
    plant_duplicate_guid;
/* Lists a fault that was planted. */
void demo_note_node(struct demo *demo, const char *kind, uint32_t node);
demo_planter plant_marginal_link, plant_declining, plant_module_alarm, plant_module_change,
    plant_overheating, plant_firmware;
/* Once the flows have routes. */
void demo_spread_damage(struct demo *demo);
demo_planter plant_on_planes;
bool demo_scenario_has_planes(const char *scenario);
bool demo_stage(struct demo *demo, const char *scenario, struct error *error);
