/* Adapters grouped into hosts, and hosts into jobs, with their figures in the last interval. */
#pragma once

#include "ibtop/diagnose/finding.h"
#include "ibtop/model/jobs.h"
#include "ibtop/model/waiting.h"

/* Sums over rails. One is unknown, or NAN, when any rail that is up leaves it unknown. */
struct usage {
    uint32_t rails;     /* that are up */
    enum status status; /* the worst at either end of them */
    struct count tx_bytes, rx_bytes;
    struct count errors; /* at both ends of the rails' cables */
    bool errors_hidden;  /* they would be 0, but a counter is full */
    struct count wait;   /* ticks, likewise */
    double tx_gbps, rx_gbps;
    struct waiting waiting; /* at either end */
};

struct host {
    char name[NAME_SIZE];
    uint32_t id;      /* its first adapter's node: the same from one interval to the next */
    index_list rails; /* cabled adapter ports, each a cable_lead, by their labels */
    index_list jobs;  /* more than one: the host is shared */
    struct usage usage;
};

struct job_figures {
    const struct job *job;
    uint32_t id;         /* the same from one interval to the next */
    uint64_t host_count; /* in its host list */
    index_list hosts;    /* those of them that are on the fabric */
    uint32_t shared_hosts;
    struct usage usage; /* of whole hosts, so a shared one counts for each of its jobs */
};

struct cluster {
    VECTOR(struct host) hosts;
    VECTOR(struct job_figures) jobs;
    uint32_t *host_of_node; /* NO_INDEX for what is not an adapter */
    char problem[256];      /* that no job has a host on the fabric, or "" */

    /* What the above were built from; held. */
    const struct topology *topology;
    const struct job_list *job_list;
    struct index_map jobs_by_id;
    struct holders *copies; /* which share all but the arrays of hosts and of jobs */
};

/* Its hosts and jobs have no figures yet. All zeros is an empty cluster. */
struct cluster cluster_of(const struct model *model);
/* One with figures of its own, for a topology with the same cabling. */
struct cluster cluster_copy(const struct cluster *cluster, const struct topology *topology);
void cluster_free(struct cluster *cluster);

/* These give NULL for what is not there. */
const struct host *cluster_host(const struct cluster *cluster, uint32_t node);
/* By the first word, in either letter case, and with or without a domain. */
const struct host *cluster_host_named(const struct cluster *cluster, const char *name);
const struct job_figures *cluster_job(const struct cluster *cluster, uint32_t id);
