/* One problem, in plain words. */
#pragma once

#include "ibtop/base/clock.h"
#include "ibtop/diagnose/catalogue.h"
#include "ibtop/model/topology.h"

#define AS_ENUMERATOR(kind, name) kind,
enum finding_kind { EACH_FINDING_KIND(AS_ENUMERATOR) FINDING_KINDS };
#undef AS_ENUMERATOR

enum severity { SEVERITY_NOTE, SEVERITY_WARNING, SEVERITY_CRITICAL, SEVERITIES };

enum { WHY_SIZE = 320, BRIEF_SIZE = 80, ADVICE_SIZE = 160 };

/* One end of a finding's cable. It may be absent from the fabric, when --expect names it. */
struct finding_end {
    uint32_t node;  /* in the model's topology, or NO_INDEX */
    uint32_t port;  /* likewise; NO_INDEX also for a whole node */
    uint64_t guid;  /* 0 when there is no such end */
    uint8_t number; /* of the port; 0 for a whole node */
    char name[NAME_SIZE];
    char label[PORT_LABEL_SIZE]; /* "leaf12/17", or a whole node's label */
};

struct finding {
    uint32_t id; /* the same for as long as the problem lasts, and if it comes back */
    enum finding_kind kind;
    enum severity severity;
    nanoseconds since;      /* wall time of the first evidence */
    struct finding_end end; /* holds the evidence */
    struct finding_end peer;
    char why[WHY_SIZE];       /* the evidence */
    char brief[BRIEF_SIZE];   /* the same in a few words, for the WHY column */
    char advice[ADVICE_SIZE]; /* what to do next */
    double weight;            /* ranks findings of one kind */
    bool acknowledged, silenced;
    bool watched; /* not left out by --node */

    /* For hysteresis. */
    uint32_t sightings; /* intervals with evidence */
    uint32_t absences;  /* intervals since the last of them */
    bool open;
};

/* "bad-cable" */
const char *finding_kind_name(enum finding_kind kind);
/* In either letter case; FINDING_KINDS for an unknown name. */
enum finding_kind finding_kind_named(const char *name);
const char *severity_name(enum severity severity);
