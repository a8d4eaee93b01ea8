/*
 * A simulated subnet beneath the transport interface, and the controls that tests work it with.
 * Nodes are named by their GUID, and ports by that and their number. A control that names one
 * which does not exist ends the program. Any thread may call any function.
 */
#pragma once

#include "ibtop/model/counters.h"
#include "ibtop/source/transport.h"

enum { DEMO_FEWEST_ADAPTERS = 2, DEMO_DEFAULT_ADAPTERS = 400, DEMO_MOST_ADAPTERS = 44000 };

struct demo_settings {
    /* NULL or "" for "mixed". In "quiet" every counter is 0 until a control moves it. */
    const char *scenario;
    uint32_t adapters; /* 0 for the default; aggregation nodes come on top */
    uint64_t seed;
    bool virtual_clock; /* time passes only in `receive` and `skip_to` */
};

struct demo_port {
    uint64_t guid;
    uint8_t number;
};

struct demo *demo_create(const struct demo_settings *settings, struct error *error);
/* NULL is allowed. The transport's `close` does the same, so call only one of them. */
void demo_free(struct demo *demo);
const struct transport *demo_transport(struct demo *demo);
/* The cabling as it was built, before any fault. The first adapter is the origin. Release it. */
struct topology *demo_intended_topology(struct demo *demo);
/* The jobs whose flows make the traffic. Release it. */
struct job_list *demo_jobs(const struct demo *demo);
/* The ports and queue pairs of the host that the origin is in, just now. Release it. */
struct host_sample *demo_read_host(struct demo *demo);

static inline struct demo_port demo_port_at(const struct topology *topology, uint32_t port)
{
    return (struct demo_port){node_of_port(topology, port)->guid, port_at(topology, port)->number};
}

/* Counters. One that is in two attributes counts in both, and is cleared in each separately. */

void demo_add(struct demo *demo, struct demo_port port, enum counter counter, uint64_t amount);
/* Makes it count steadily from now on, on top of what the traffic causes. */
void demo_set_rate(struct demo *demo, struct demo_port port, enum counter counter,
                   double per_second);
/* Makes every attribute hold this value, or its limit if that is less. The truth stays. */
void demo_set(struct demo *demo, struct demo_port port, enum counter counter, uint64_t value);
/* All that was ever counted, whatever was cleared or filled. */
uint64_t demo_truth(struct demo *demo, struct demo_port port, enum counter counter);
/* What a Get of this attribute would answer now. */
uint64_t demo_held(struct demo *demo, struct demo_port port, enum attribute attribute,
                   enum counter counter);
/* Clears every counter of the port, as another tool would. */
void demo_clear(struct demo *demo, struct demo_port port);

/* Agents. */

/* Sets of attributes are made of BIT(enum attribute), and of these. */
enum {
    DEMO_CLASS_PORT_INFO = 1 << ATTRIBUTE_COUNT,
    DEMO_SAMPLES_CONTROL = 2 << ATTRIBUTE_COUNT,
    DEMO_SUBNET_ATTRIBUTES = 4 << ATTRIBUTE_COUNT, /* NodeInfo, PortInfo and the extended one */
    DEMO_EVERY_ATTRIBUTE = (8 << ATTRIBUTE_COUNT) - 1,
};

/* ClassPortInfo's masks. They also decide what the agent fills in. */
enum {
    DEMO_HAS_EXTENDED = 1 << 9,
    DEMO_HAS_EXTENDED_DATA_ONLY = 1 << 10, /* no unicast and multicast counts */
    DEMO_HAS_WAIT = 1 << 12,
    DEMO_HAS_QP1_DROPPED = 1 << 15,
    DEMO_HAS_EXTENDED_ERRORS = 1 << 1, /* in the second mask */
};

/* Switches start with masks 0x5300 and 0x2, adapters with 0x5a00 and 0. */
struct demo_agent {
    uint16_t capabilities;
    uint32_t capabilities2;
    uint32_t unsupported; /* attributes that get that status, and are not in the option mask */
    uint32_t unanswered;  /* attributes that get no answer */
    bool echoes_counters; /* answers the unsupported ones with PortCounters' bytes, as mlx5 does */
    uint8_t tick;
    nanoseconds service_time; /* for one request; it serves one at a time */
    uint64_t m_key;           /* unless 0, subnet management Gets without it get no answer */

    /* Unless `queue_pair` is 0, performance requests to anywhere else are redirected to here. */
    struct mad_address redirect; /* a LID of 0 means the node's own; another must be unused */
};

struct demo_agent demo_agent(struct demo *demo, uint64_t guid);
void demo_set_agent(struct demo *demo, uint64_t guid, struct demo_agent agent);
/* Its links stay up and it still forwards, but it answers nothing, discovery included. */
void demo_silence(struct demo *demo, uint64_t guid, bool silent);
/* Loses the next requests to this node, or with a GUID of 0 to any. */
void demo_drop(struct demo *demo, uint64_t guid, unsigned count);
/* Answers "busy" to the next performance requests. */
void demo_busy(struct demo *demo, uint64_t guid, unsigned count);

/* Cables and nodes. */

/* Raises LinkDownedCounter at both ends. */
void demo_pull(struct demo *demo, struct demo_port port);
/* Puts the port's last cable back. */
void demo_replug(struct demo *demo, struct demo_port port);
/* Cables two ports to each other, after pulling what they held. */
void demo_connect(struct demo *demo, struct demo_port port, struct demo_port peer);
/* The link drops, which raises LinkDownedCounter, and is back at once at this rate. */
void demo_retrain(struct demo *demo, struct demo_port port, struct link_rate rate);
/* Its links drop for this long. Its counters restart from 0. */
void demo_reboot(struct demo *demo, uint64_t guid, nanoseconds downtime);
/* Cables a new adapter to a free switch port. Returns its GUID, or 0 when there is no room. */
uint64_t demo_add_adapter(struct demo *demo, const char *description);
/* Pulls all its cables, or puts them back. */
void demo_set_present(struct demo *demo, uint64_t guid, bool present);
/* If another node has that LID, the two swap. */
void demo_set_lid(struct demo *demo, uint64_t guid, uint16_t lid);
/* Up to 64 raw bytes; the rest is zeros. */
void demo_set_description(struct demo *demo, uint64_t guid, const void *bytes, size_t size);
/* Pulls or replugs the origin's cable. While it is down the transport is not ready. */
void demo_set_local_port(struct demo *demo, bool up);

/* What was sent through the transport, answered or not. */

struct demo_statistics {
    uint64_t gets[ATTRIBUTE_COUNT];
    uint64_t class_port_infos, samples_controls;
    uint64_t sets; /* of any class */
    uint64_t smps;
    uint64_t discoveries;
    unsigned peak_in_flight, peak_to_one_node;
    uint8_t service_level; /* of the last performance request */
};

struct demo_statistics demo_statistics(struct demo *demo);
void demo_reset_statistics(struct demo *demo);
/* Requests of any kind that were addressed to this node. */
uint64_t demo_requests_to(struct demo *demo, uint64_t guid);

/* Scenarios. */

/* The "threshold" scenario is over a site's limit of this many PortRcvSwitchRelayErrors. */
enum { DEMO_RELAY_LIMIT = 100 };

struct demo_fault {
    const char *kind;      /* a kind of finding: "bad-cable" */
    struct demo_port port; /* an end of the cable; the number is 0 for a whole node */
};

/* The faults that the scenario planted. Returns how many. */
size_t demo_faults(const struct demo *demo, const struct demo_fault **faults);
/* NULL past the last. */
const char *demo_scenario_name(size_t index);
