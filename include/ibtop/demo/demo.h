/*
 * A simulated subnet beneath the transport interface. Nodes are named by their GUID, and ports by
 * that and their number. Any thread may call any function.
 */
#pragma once

#include "ibtop/model/counters.h"
#include "ibtop/source/transport.h"

enum { DEMO_FEWEST_ADAPTERS = 2, DEMO_DEFAULT_ADAPTERS = 400, DEMO_MOST_ADAPTERS = 44000 };

struct demo_settings {
    /* NULL or "" for "mixed". In "quiet" every counter is 0 until a test moves it. */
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
/* The key that the subnet manager has on file for that node of the intended cabling, or 0. */
uint64_t demo_known_m_key(const struct demo *demo, uint32_t node);
/* The jobs whose flows make the traffic. Release it. */
struct job_list *demo_jobs(const struct demo *demo);
/* The ports and queue pairs of the host that the origin is in, just now. Release it. */
struct host_sample *demo_read_host(struct demo *demo);

static inline struct demo_port demo_port_at(const struct topology *topology, uint32_t port)
{
    return (struct demo_port){node_of_port(topology, port)->guid, port_at(topology, port)->number};
}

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
    nanoseconds latency;      /* added to each answer, without holding up the next */
    uint64_t m_key;           /* unless 0, subnet management Gets without it get no answer */

    /* Unless `queue_pair` is 0, performance requests to anywhere else are redirected to here. */
    struct mad_address redirect; /* a LID of 0 means the node's own; another must be unused */
};

/* What was sent through the transport, answered or not. */

struct demo_statistics {
    uint64_t gets[ATTRIBUTE_COUNT];
    uint64_t class_port_infos, samples_controls;
    uint64_t sets; /* of any class */
    uint64_t smps, vendor_gets;
    uint64_t discoveries;
    unsigned peak_in_flight, peak_to_one_node;
    uint8_t service_level; /* of the last performance request */
};

/* Scenarios. */

/* The "threshold" scenario is over a site's limit of this many PortRcvSwitchRelayErrors. */
enum { DEMO_RELAY_LIMIT = 100 };

struct demo_fault {
    const char *kind;      /* a kind of finding: "bad-cable" */
    struct demo_port port; /* an end of the cable; the number is 0 for a whole node */
};

/* The faults that the scenario planted. Returns how many. */
size_t demo_faults(const struct demo *demo, const struct demo_fault **faults);
/* Whether its faults show only in link quality. */
bool demo_is_about_quality(const struct demo *demo);
/* NULL past the last. */
const char *demo_scenario_name(size_t index);
