/* A fabric of any shape whose counters the test writes, with its diagnosis. Sweeps take 1 s. */
#pragma once

#include "ibtop/diagnose/diagnosis.h"
#include "ibtop/diagnose/rules.h"

enum { QUANTUM = 0xd2f0, CONNECTX_5 = 0x1017, CONNECTX_6 = 0x101b };

#define HDR ((struct link_rate){4, SPEED_HDR})

struct staged_port {
    uint64_t held[COUNTER_COUNT];
    uint64_t pace[COUNTER_COUNT]; /* added at each sweep */
    uint32_t optional;            /* attributes that are read too */
    uint32_t ignored;             /* attributes that get no answer */
    nanoseconds lead;             /* of its answers over the end of the sweep */
    bool silent, unwatched;
};

struct staged_fabric {
    struct topology *topology; /* each sweep takes a copy if it has changed */
    VECTOR(struct staged_port) ports;
    struct diagnosis_rules rules;
    struct job_list *jobs; /* or NULL */
    const char *problem;   /* or NULL */
    struct model *model;
    struct diagnosis *diagnosis;
    nanoseconds diagnosis_time; /* of the processor, for the last sweep */
    char text[4096];
};

/* Takes the topology over. */
struct staged_fabric *stage_topology(struct topology *topology);
/*
 * Quantum switches "spine1"… and "leaf1"…, and hosts "gpu1"… with the adapters "gpu1 mlx5_0"….
 * Port N of a leaf leads to its Nth adapter, and port 20 + N to spine N, which has it on the port
 * of the leaf's number. Each leaf has `hosts` hosts, with all their rails.
 */
struct staged_fabric *stage_tree(unsigned spines, unsigned leaves, unsigned hosts, unsigned rails);
void stage_sweep(struct staged_fabric *stage, unsigned sweeps);
void stage_free(struct staged_fabric *stage);

/* Ports are named by their labels: "leaf1/3", "gpu1 mlx5_0". An unknown one ends the program. */
uint32_t stage_index(struct staged_fabric *stage, const char *port);
struct staged_port *stage_port(struct staged_fabric *stage, const char *port);
/* The port sends this much from now on, and waits this share of its time. */
void stage_traffic(struct staged_fabric *stage, const char *port, double gbps, double wait_share);
void stage_silence_node(struct staged_fabric *stage, uint32_t node, bool silent);
/* Both ends. Pulling raises LinkDownedCounter. */
void stage_pull(struct staged_fabric *stage, const char *port);
void stage_train(struct staged_fabric *stage, const char *port, struct link_rate rate);

/* "warning degraded leaf1/3; note old-errors leaf2/1", worst first. */
const char *stage_findings(struct staged_fabric *stage);
