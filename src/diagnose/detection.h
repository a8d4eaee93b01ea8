/* What the detectors share: the model, their memory, and the open findings. */
#pragma once

#include "ibtop/base/text.h"
#include "ibtop/diagnose/diagnosis.h"
#include "ibtop/diagnose/rules.h"
#include "ibtop/model/planes.h"
#include "ibtop/model/structure.h"

/* A finding's id is its subject, most often a port, and the rank of its type. */
enum { RANK_BITS = 8, SUBJECT_BITS = 32 - RANK_BITS };

/* What the current interval says of a port. */
struct port_notes {
    uint32_t root;   /* of its congestion tree */
    uint32_t parent; /* the port that it waits on */
    uint32_t first_child, next_sibling;
    uint8_t role;  /* enum tree_role */
    bool settling; /* its link has just changed, which causes errors of its own */
    bool dropped_lately, flaps;
    bool blamed;   /* a detector has found a fault in its cable */
    bool gathered; /* with others that lead to unknown ends, in the finding of the first */
};

struct node_notes {
    bool restarts;        /* so often that its links flap */
    bool cut_off;         /* it is gone, and links that are down are the reason */
    uint32_t outage_head; /* while it is gone, the node whose finding covers it */
    uint32_t gathered_in; /* the id of a finding about its host and perhaps others, or NO_INDEX */
};

/* What a detector keeps from one interval to the next. It starts as zeros. */
struct detector_state {
    void *state; /* of its `state_size` */
    void *ports; /* one of its `port_state_size` for each port */
};

struct detection {
    const struct model *model;
    const struct topology *topology;
    const struct bound_plan *bound; /* --expect; held, or NULL */
    const struct topology *plan;    /* its topology */
    const struct diagnosis_rules *rules;
    const struct limits *limits;
    const struct cluster *cluster;

    /* Of this interval. Its diagnosis keeps them. */
    struct port_notes *ports;
    struct node_notes *nodes;
    suspicion_list suspicions;

    /* A link between switches has just dropped, so requests to sound nodes may be lost on it.
     * drops.c sets it, and earlier detectors see that of the interval before. */
    bool is_rerouting;

    VECTOR(struct finding) findings; /* open, or awaiting confirmation */
    struct index_map by_id;
    /* In order, both ends of each cable that may have errors, is down, or has an unknown end. */
    index_list suspects;
    index_list idle_rules;
    struct detector_state *states; /* one for each of `detectors` */
    struct detector_state *own;    /* that of the one that is called */

    uint64_t topologies; /* how many there have been */
    uint64_t cablings;   /* likewise */
    bool relabelled;     /* the topology is not that of the interval before */
    bool recabled;       /* and it differs in more than states, rates and LIDs */
};

/* What is being judged. */
enum {
    ON_FABRIC = 1,
    ON_HOST = 2,     /* its own ports */
    WHILE_BLIND = 4, /* a fabric that cannot be read */
    ON_GUESS = 8,    /* a fabric with the last run's cabling, so only its counters are evidence */
};

struct detector {
    void (*detect)(struct detection *detection);
    unsigned runs;                             /* ON_FABRIC and so on */
    const struct finding_type *const *reports; /* made by FINDING_TYPES */

    /* Optional. */
    size_t state_size, port_state_size;
    void (*archive)(struct detection *detection, struct archive *archive);
    void (*free_state)(void *state); /* frees what it points to */
};

#define FINDING_TYPES(...) ((const struct finding_type *const[]){__VA_ARGS__, NULL})

/* detectors.c */
extern const struct detector *const detectors[];
extern const size_t detector_count;

/* shared_types.c */
extern const struct finding_type unreachable_finding, flapping_finding, link_down_finding,
    bad_cable_finding, missing_finding, degraded_finding, overheating_finding, firmware_finding,
    rail_missing_finding;

#define FOR_EACH_SUSPECT(port, detection)                           \
    for (uint32_t port##_step = 0, port;                            \
         port##_step < (detection)->suspects.count &&               \
         ((port) = (detection)->suspects.items[port##_step], true); \
         port##_step++)

/* open_findings.c */

static inline uint32_t finding_id(const struct finding_type *type, uint32_t subject)
{
    return subject << RANK_BITS | type->rank;
}

static inline uint32_t finding_subject(const struct finding *finding)
{
    return finding->id >> RANK_BITS;
}

/* NULL if there is none. These pointers are valid until the next report. */
struct finding *open_findings_find(const struct detection *detection,
                                   const struct finding_type *type, uint32_t subject);
/* Notes evidence in this interval. The caller then places the finding, and words it. */
struct finding *report(struct detection *detection, const struct finding_type *type,
                       uint32_t subject);
/* Reports and places a finding whose subject is the port that holds the evidence. */
struct finding *report_port(struct detection *detection, const struct finding_type *type,
                            uint32_t port);
/* The same two, for a case that is milder or worse than its type's. A severity never falls. */
struct finding *report_as(struct detection *detection, const struct finding_type *type,
                          uint32_t subject, enum severity severity);
struct finding *report_port_as(struct detection *detection, const struct finding_type *type,
                               uint32_t port, enum severity severity);
/* Keeps a finding as it is, if there is one: for when its evidence cannot be read. */
void uphold(struct detection *detection, const struct finding_type *type, uint32_t subject);
#define RETRACTED UINT32_MAX /* as `absences` */
/* Ends a finding without letting it linger, if there is one. */
void retract(struct detection *detection, const struct finding_type *type, uint32_t subject);

/* The same as uphold, and its evidence then says that it is as last seen, and why. */
void uphold_because(struct detection *detection, const struct finding_type *type, uint32_t subject,
                    const char *reason);

/* Sets the finding's ends to a port and its peer. */
void place_at_port(const struct detection *detection, struct finding *finding, uint32_t port);
void place_at_node(const struct detection *detection, struct finding *finding, uint32_t node);
/* Describes a port, or with NO_INDEX the node, of any topology. Indices are into the model's. */
void describe_end(const struct detection *detection, struct finding_end *end,
                  const struct topology *topology, uint32_t node, uint32_t port);

/* Lists evidence that has not reached its limit, unless the port is left out or silenced. */
void note_suspicion(struct detection *detection, struct suspicion suspicion);

void open_findings_begin(struct detection *detection);
/* Opens and closes findings. Returns how many warnings and critical ones opened. */
uint32_t open_findings_settle(struct detection *detection);
void open_findings_index(struct detection *detection);

/* Errors go on while they pause for less than this, or than twice their usual gap. */
#define SHORT_PAUSE (10 * SECOND)

#define SAY(field, ...) text_format(field, sizeof(field), __VA_ARGS__)
#define SAY_MORE(field, ...) text_append(field, sizeof(field), __VA_ARGS__)

/* survey.c */

/* Resets the notes, and lists the suspects. */
void survey_fabric(struct detection *detection);
/* The far end, unless it has since been plugged into something else; or NO_INDEX. */
uint32_t far_end(const struct topology *topology, uint32_t port);
/* The far end's node, or NO_INDEX. */
uint32_t far_node(const struct topology *topology, uint32_t port);
bool is_gone(const struct detection *detection, uint32_t node);
/* The end that stands for the cable: a switch's before an adapter's, else the first. */
uint32_t cable_of(const struct topology *topology, uint32_t port);

/* Whether the cable went down so recently that silence beyond it is no news. */
static inline bool dropped_lately(const struct detection *detection, uint32_t port)
{
    return detection->ports[port].dropped_lately;
}

/* down.c: for a cable that is down, and does not flap. */
void judge_down(struct detection *detection, uint32_t cable);
/* degraded.c: the reason, such as "it was 4x HDR before", names the proper rate in its middle. */
void report_below(struct detection *detection, uint32_t cable, struct link_rate proper,
                  const char *before, const char *after);
/* unknown_ends.c: links that are up, and lead to a node that discovery did not find. */
void report_unknown_ends(struct detection *detection);
/* Whether the finding stands for every port that is `gathered`. */
bool gathers_unknown_ends(const struct port_notes *ports, const struct finding *finding);
extern const struct finding_type bad_route_finding, uplinks_short_finding;
/* crossing.c. Gives the mark to each job whose hosts' packets surely leave by this switch port. */
void mark_crossing_jobs(const struct diagnosis *diagnosis, uint32_t port, uint32_t *marks,
                        uint32_t mark);
/* Whether all the tables are read, and give one way between any two ports. */
bool routes_are_exact(const struct model *model);

struct exit_set {
    bool is_known;
    bool has[UINT8_MAX + 1]; /* by port number */
};

/* Appends the LIDs that a switch sends out by this port. */
void list_lids_out_of(const struct model *model, uint32_t port, index_list *lids);
/*
 * Whether packets for one of the root's LIDs go from the sender by the exit, which is in a tree,
 * and stay in that tree up to its root.
 */
bool reaches_root(const struct detection *detection, uint32_t sender, uint32_t exit,
                  const index_list *lids);
/* The ports by which a switch port's packets leave the next switch. */
struct exit_set exits_after(const struct model *model, uint32_t sender);

/* expected.c: the rate that --expect gives this cable; no lanes if it gives none. */
struct link_rate expected_rate(const struct detection *detection, uint32_t port);
/* Whether one other finding has the same advice, which is to be followed only once. */
bool is_half_of_swap(const struct finding *finding);
/* congestion_tree.c: replaces the list with the tree at this root, depth first. */
void list_tree(const struct port_notes *notes, uint32_t root, branch_list *tree);
/* folded_planes.c: works on `all`. */
void fold_planes(struct diagnosis *diagnosis);
/* silenced_findings.c: after the detectors, and before findings open and close. */
void silence_findings(struct detection *detection);
/* listed_findings.c: copies the detection's findings, ranks them, and marks their places. */
void listed_findings_renew(struct diagnosis *diagnosis);
void listed_findings_free(struct diagnosis *diagnosis);
/* finding_events.c: these fill in `events`, from the findings that are listed. */
void finding_events_log(struct diagnosis *diagnosis, const struct diagnosis *last);
void finding_events_archive(struct diagnosis *diagnosis, struct archive *archive);
/* groups.c and victims.c: these fill in `groups` and `group_of`, and `worst_of_job`. */
void group_findings(struct diagnosis *diagnosis);
void mark_jobs(struct diagnosis *diagnosis);
