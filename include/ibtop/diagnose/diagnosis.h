/* What is wrong, where, and who suffers. It depends only on the rules and the models so far. */
#pragma once

#include "ibtop/diagnose/finding.h"
#include "ibtop/diagnose/hosts.h"

struct archive;
struct diagnosis_rules;

/* A port in a congestion tree. */
struct branch {
    uint32_t port;
    uint32_t
        depth; /* 0 for the root; a port waits on the nearest one before it that is shallower */
};

typedef VECTOR(struct branch) branch_list;

struct diagnosis {
    /* Open, and neither silenced nor acknowledged; worst first. Valid until the next change. */
    VECTOR(const struct finding *) findings;
    uint32_t counts[SEVERITIES];
    uint32_t hidden;    /* open, but silenced or acknowledged */
    uint32_t alarms;    /* warnings and critical ones that opened in the last interval */
    uint32_t suspected; /* findings that await more evidence */
    struct cluster cluster;

    const struct diagnosis_rules *rules;
    struct detection *detection; /* the detectors' memory */
};

/* The rules must outlive it. NULL stands for the defaults. */
struct diagnosis *diagnosis_create(const struct diagnosis_rules *rules);
/*
 * Call it after each model_apply, the baseline included. While it breathes, the diagnosis may be
 * read but not changed, and has the findings of the interval before.
 */
void diagnosis_update(struct diagnosis *diagnosis, const struct model *model);
/* In its place, for a model of only this host's own ports, whose far ends are unknown. */
void diagnosis_update_local(struct diagnosis *diagnosis, const struct model *model);
/* Saves or loads its memory. Load into one whose only update was with this same model. */
void diagnosis_archive(struct diagnosis *diagnosis, const struct model *model,
                       struct archive *archive);
/* NULL is allowed. */
void diagnosis_free(struct diagnosis *diagnosis);

/* NULL unless it is listed. */
const struct finding *diagnosis_finding(const struct diagnosis *diagnosis, uint32_t id);
/* The worst listed finding about this port's cable, or NULL. */
const struct finding *diagnosis_of_port(const struct diagnosis *diagnosis, uint32_t port);
/* The worst listed finding about the node or one of its cables, or NULL. */
const struct finding *diagnosis_of_node(const struct diagnosis *diagnosis, uint32_t node);
/* The listed finding whose congestion tree holds this port, or NULL. */
const struct finding *diagnosis_cause_of_wait(const struct diagnosis *diagnosis, uint32_t port);

/* Replaces the list with the finding's congestion tree, depth first. Other kinds have none. */
void diagnosis_tree(const struct diagnosis *diagnosis, const struct finding *finding,
                    branch_list *tree);
/* Replaces the list with the jobs that the finding touches, as indices into cluster.jobs. */
void diagnosis_jobs_touched(const struct diagnosis *diagnosis, const struct finding *finding,
                            index_list *jobs);

/* Hides a finding until it ends or grows worse. A flap is forgotten until the link drops again. */
void diagnosis_acknowledge(struct diagnosis *diagnosis, uint32_t id);
