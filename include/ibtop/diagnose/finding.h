/* One problem, in plain words. */
#pragma once

#include "ibtop/base/clock.h"
#include "ibtop/model/panel.h"

enum severity { SEVERITY_NOTE, SEVERITY_WARNING, SEVERITY_CRITICAL, SEVERITIES };

/* How much evidence opens a finding. */
enum opening {
    OPENS_AT_ONCE,
    OPENS_ON_REPEAT,      /* in its second interval */
    OPENS_WHEN_CONFIRMED, /* after the limit `confirm`, for what comes and goes with the traffic */
};

/* The page that explains a finding. */
enum finding_page { LEADS_TO_PLACE, LEADS_TO_TREE, LEADS_TO_HOST, LEADS_TO_RANK };

/* A kind of finding, with all of its policy. */
struct finding_type {
    const char *name;       /* "bad-cable" */
    uint8_t rank;           /* unique, from 1; of one severity, the lower is listed first */
    enum severity severity; /* unless its detector weighs the case otherwise */
    enum opening opens;
    bool lingers;      /* it outlasts its evidence by the limit `linger` */
    bool blames_cable; /* which then explains a light rail */
    bool
        follows_cable; /* a fault of its cable may cause it, so silencing that fault hides it too */
    bool has_ticket;   /* a technician mends it at the cable */
    bool blames_host;  /* if one is at either end, which should then be drained */
    bool spares_traffic; /* the fabric holds nothing up by it */
    bool only_narrows;   /* it leaves a switch less capacity, which slows only what then waits */
    bool covers_cables;  /* placed on a whole switch, it is the reason on each of its cables */
    bool
        groups_by_switch; /* a few are no group for having one remedy, unless they share a switch */
    bool is_subnet_wide; /* it concerns every node, and is no fault of the one where it is placed */
    enum finding_page leads_to;
};

enum { WHY_SIZE = 320, BRIEF_SIZE = 80, ADVICE_SIZE = 160 };

/* One end of a finding's cable. It may be absent from the fabric, when --expect names it. */
struct finding_end {
    uint32_t node;  /* in the model's topology, or NO_INDEX */
    uint32_t port;  /* likewise; NO_INDEX also for a whole node */
    uint64_t guid;  /* 0 when there is no such end */
    uint8_t number; /* of the port; 0 for a whole node */
    char name[NAME_SIZE];
    char label[PORT_LABEL_SIZE]; /* "leaf12/17", or a whole node's label */
    char panel[PANEL_SIZE];
};

struct finding {
    uint32_t id; /* the same for as long as the problem lasts, and if it comes back */
    const struct finding_type *type;
    enum severity severity;
    nanoseconds since;      /* wall time of the first evidence */
    struct finding_end end; /* holds the evidence */
    struct finding_end peer;
    char why[WHY_SIZE];       /* the evidence */
    char brief[BRIEF_SIZE];   /* the same in a few words, for the WHY column */
    char advice[ADVICE_SIZE]; /* what to do next */
    double weight;            /* ranks findings of one kind */
    uint32_t setbacks;        /* times that it has grown worse, which ends an acknowledgement */
    uint8_t planes;           /* that it is on, for its text to name; see planes.h */
    /* Rules of [silence], from 1: one that names it, and one that names its cause. */
    uint32_t named_by, covered_by;
    bool silenced;
    bool watched; /* not left out by --node */

    /* For hysteresis. */
    uint32_t sightings; /* intervals with evidence */
    uint32_t absences;  /* intervals since the last of them */
    bool open;
};

/* Evidence of a kind of finding that is below its limit. */
struct suspicion {
    const struct finding_type *type;
    uint32_t port;
    uint64_t count;
    const char *noun; /* of what it counts: "error" */
    bool goes_on;     /* so a longer watch may turn it into a finding */
};

typedef VECTOR(struct suspicion) suspicion_list;

static inline uint32_t finding_rule(const struct finding *finding)
{
    return finding->named_by ? finding->named_by : finding->covered_by;
}

/* Its name on the front panel where that is not just its number; else "". */
const char *finding_end_panel(const struct finding_end *end);

/* In the order of rank: the first after NULL, and NULL after the last. */
const struct finding_type *finding_type_after(const struct finding_type *type);
/* In either letter case; NULL for an unknown name. */
const struct finding_type *finding_type_named(const char *name);
const char *severity_name(enum severity severity);

struct diagnosis;
/* The id of the rank that stopped first, if the finding is of a hung job; else 0. */
uint32_t diagnosis_first_rank(const struct diagnosis *diagnosis, const struct finding *finding);
