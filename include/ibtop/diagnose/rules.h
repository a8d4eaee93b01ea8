/* What a site has decided: limits, silenced findings, thresholds and the intended cabling. */
#pragma once

#include "ibtop/diagnose/finding.h"
#include "ibtop/model/counters.h"
#include "ibtop/model/measure.h"

enum { MOST_FLAPS = 16 };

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
    char *pattern;
};

struct diagnosis_rules {
    struct limits limits;
    VECTOR(struct silence) silences;
    struct count thresholds[XMIT_WAIT + 1]; /* for the error counters and wait */
    unsigned rails;                         /* that this host must have active */
    const struct topology *expected;        /* held, or NULL */
};

extern const struct diagnosis_rules default_rules;

/* These take a line of the configuration's [limits] and [silence] sections. */
bool rules_set_limit(struct diagnosis_rules *rules, const char *name, const char *value,
                     struct error *error);
bool rules_add_silence(struct diagnosis_rules *rules, const char *kind, const char *patterns,
                       struct error *error);
bool rules_silence(const struct diagnosis_rules *rules, const struct topology *topology,
                   const struct finding *finding);
/* Of the rules and of the detectors' source: the same fingerprint means the same findings. */
uint64_t rules_fingerprint(const struct diagnosis_rules *rules);
/* Leaves the defaults. */
void rules_free(struct diagnosis_rules *rules);
