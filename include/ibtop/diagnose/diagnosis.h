/* What is wrong, where, and who suffers. It depends only on the rules and the models so far. */
#pragma once

#include "ibtop/diagnose/finding.h"
#include "ibtop/diagnose/hosts.h"
#include "ibtop/model/bound_plan.h"

struct archive;
struct diagnosis_rules;

/* A port in a congestion tree. */
struct branch {
    uint32_t port;
    uint32_t
        depth; /* 0 for the root; a port waits on the nearest one before it that is shallower */
};

typedef VECTOR(struct branch) branch_list;

/* A host's port sends, and a switch's carries, if a route leads from it over waiting ports to the
 * root. */
enum tree_role { TREE_UNKNOWN, TREE_SENDS, TREE_CARRIES, TREE_SUFFERS };

/* Listed findings of one kind and severity that have one cause, and so the same advice. */
struct finding_group {
    uint32_t id;    /* the same from one interval to the next, and never that of a finding */
    uint32_t first; /* the worst, as a place in `findings`; the others come later, with gaps */
    uint32_t count;
    char text[NAME_SIZE + BRIEF_SIZE + 32]; /* "6 links of leaf3: the link is down" */
};

/* Each model gives a new one, which is not changed once it is shared. */
struct diagnosis {
    VECTOR(const struct finding *) findings; /* open and not hidden; worst first */
    uint32_t counts[SEVERITIES];
    uint32_t hidden;    /* open, but silenced or acknowledged */
    uint32_t alarms;    /* warnings and critical ones that opened in the last interval */
    uint32_t suspected; /* findings that await more evidence */
    VECTOR(const struct finding *) hidden_findings;
    VECTOR(struct finding_group) groups; /* in the order of their first findings */
    suspicion_list suspicions;
    struct event_log events; /* of findings that open and close */
    struct cluster cluster;
    const struct diagnosis_rules *rules;
    const struct model *model;     /* held */
    const struct bound_plan *plan; /* --expect; held, or NULL */

    /* The rest is for src/diagnose. These give places in `findings`, or NO_INDEX. */
    uint32_t *worst_of_port, *worst_of_node, *worst_of_job;
    struct index_map by_id, by_root;
    uint32_t *group_of; /* by place in `findings`: a place in `groups`, or NO_INDEX */
    VECTOR(struct finding) all;
    index_list idle_rules;
    struct port_notes *ports;
    struct node_notes *nodes;
    struct holders holders;
    const struct diagnosis *whole; /* held, by one from diagnosis_without, which borrows from it */
    struct detection *detection;   /* the detectors' memory, which passes on to the next */
};

/* It hides a finding until that ends or grows worse. */
struct acknowledgement {
    uint32_t id, setbacks;
    nanoseconds since;
};

typedef VECTOR(struct acknowledgement) acknowledgement_list;

/* The one before the first model. The rules must outlive it. NULL stands for the defaults. */
struct diagnosis *diagnosis_create(const struct diagnosis_rules *rules);
/* Releases the diagnosis, and puts that of the next model in its place. Skip no model. */
void diagnosis_advance(struct diagnosis **place, const struct model *model);
/* Saves or loads its memory. Load into one whose only model was this same one. */
void diagnosis_archive(struct diagnosis *diagnosis, const struct model *model,
                       struct archive *archive);
/* The same with these hidden too. Release it. */
const struct diagnosis *diagnosis_without(const struct diagnosis *whole,
                                          const acknowledgement_list *acknowledged);
const struct diagnosis *diagnosis_hold(const struct diagnosis *diagnosis);
/* NULL is allowed. */
void diagnosis_release(const struct diagnosis *diagnosis);

/* Whether this rule of [silence], from 0, matches no node and hides nothing. */
bool diagnosis_rule_is_idle(const struct diagnosis *diagnosis, uint32_t rule);
/* NULL unless it is listed. */
const struct finding *diagnosis_finding(const struct diagnosis *diagnosis, uint32_t id);
/* The worst listed finding about this port's cable, or NULL. */
const struct finding *diagnosis_of_port(const struct diagnosis *diagnosis, uint32_t port);
/* The same, on any of the cable's planes. */
const struct finding *diagnosis_of_cable(const struct diagnosis *diagnosis, uint32_t port);
/* The worst listed finding about the node or one of its cables, or NULL. */
const struct finding *diagnosis_of_node(const struct diagnosis *diagnosis, uint32_t node);
/* The worst listed warning or critical finding that may touch this one of cluster.jobs, or NULL. */
const struct finding *diagnosis_of_job(const struct diagnosis *diagnosis, uint32_t job);
/* The group of a listed finding, or the one with this id; or NULL. */
const struct finding_group *diagnosis_group_of(const struct diagnosis *diagnosis,
                                               const struct finding *finding);
const struct finding_group *diagnosis_group(const struct diagnosis *diagnosis, uint32_t id);
/* The listed finding whose congestion tree holds this port, or NULL. */
const struct finding *diagnosis_cause_of_wait(const struct diagnosis *diagnosis, uint32_t port);

/* Replaces the list with the finding's congestion tree, depth first. Other kinds have none. */
void diagnosis_tree(const struct diagnosis *diagnosis, const struct finding *finding,
                    branch_list *tree);
/* For a port in a tree. */
uint32_t diagnosis_tree_root(const struct diagnosis *diagnosis, uint32_t port);
enum tree_role diagnosis_tree_role(const struct diagnosis *diagnosis, uint32_t port);
/* Replaces the list with the jobs that the finding surely touches, as indices into cluster.jobs. */
void diagnosis_jobs_touched(const struct diagnosis *diagnosis, const struct finding *finding,
                            index_list *jobs);
void diagnosis_jobs_touched_by_any(const struct diagnosis *diagnosis,
                                   const struct finding *const *findings, size_t count,
                                   index_list *jobs);
void diagnosis_jobs_of_group(const struct diagnosis *diagnosis, const struct finding_group *group,
                             index_list *jobs);
/* The others that it may touch: the routes are adaptive or unread, or its link is down. */
void diagnosis_jobs_maybe(const struct diagnosis *diagnosis, const struct finding *const *findings,
                          size_t count, index_list *jobs);
void diagnosis_jobs_maybe_of_group(const struct diagnosis *diagnosis,
                                   const struct finding_group *group, index_list *jobs);

static inline struct acknowledgement acknowledgement_of(const struct finding *finding)
{
    return (struct acknowledgement){finding->id, finding->setbacks, finding->since};
}
