/* What a site has decided: limits, silenced findings, thresholds and the intended cabling. */
#pragma once

#include "ibtop/diagnose/finding.h"
#include "ibtop/model/counters.h"
#include "ibtop/model/model.h"
#include "ibtop/model/named_plan.h"

enum { MOST_FLAPS = 16, SILENCE_LINE_SIZE = 32 + PORT_LABEL_SIZE };

/* docs/findings.md explains each. Times are in seconds. */
struct limits {
    double window;
    double cable_errors, discards, old_errors;
    double flaps, flap_hold;
    double wait_share, wait_ticks, full_share, slow_share;
    double pause_share;
    double rail_share, rail_gbps;
    double symbol_ber, symbol_errors, raw_ber, healthy_ber, fec_share, lane_ratio, worse_ratio;
    double confirm, linger;
};

struct silence {
    const struct finding_type *type; /* NULL for all */
    char *pattern, *reason;
    nanoseconds until; /* wall time; 0 for no end */
};

struct diagnosis_rules {
    struct limits limits;
    VECTOR(struct silence) silences;
    struct count thresholds[XMIT_WAIT + 1]; /* for the error counters and wait */
    unsigned rails;                         /* that this host must have active */
    const struct topology *expected;        /* held, or NULL */
    struct named_plan *named_plan;          /* or NULL */
};

extern const struct diagnosis_rules default_rules;

/* These take a line of the configuration's [limits] and [silence] sections. */
bool rules_set_limit(struct diagnosis_rules *rules, const char *name, const char *value,
                     struct error *error);
bool rules_add_silence(struct diagnosis_rules *rules, const char *kind, const char *patterns,
                       struct error *error);
/* The rule that names the finding now, counted from 1; or 0. */
uint32_t rules_silence(const struct diagnosis_rules *rules, const struct model *model,
                       const struct finding *finding);
/* Likewise, a rule that names this very port for a fault of its cable. */
uint32_t rules_write_off(const struct diagnosis_rules *rules, const struct model *model,
                         uint32_t port);
/* Likewise, one that would hide this cable had it gone down in this run, and not before. */
uint32_t rules_excuse_absence(const struct diagnosis_rules *rules, const struct model *model,
                              const struct finding_end *end, const struct finding_end *peer);
/* Whether its pattern fits any node or port. */
bool silence_fits(const struct silence *silence, const struct topology *topology);
/* The line of [silence] that would hide this finding. Returns `line`. */
const char *silence_line(char line[SILENCE_LINE_SIZE], const struct topology *topology,
                         const struct finding *finding);

static inline bool silence_holds(const struct silence *silence, nanoseconds wall)
{
    return !silence->until || wall < silence->until;
}

/* Of the rules and of the detectors' source: the same fingerprint means the same findings. */
uint64_t rules_fingerprint(const struct diagnosis_rules *rules);
/* Leaves the defaults. */
void rules_free(struct diagnosis_rules *rules);
