#include "ibtop/diagnose/finding.h"

#include <strings.h>

const char *finding_kind_name(enum finding_kind kind)
{
    static const char *const names[FINDING_KINDS] = {
        [FINDING_UNREACHABLE] = "unreachable",
        [FINDING_FLAPPING] = "flapping",
        [FINDING_LINK_DOWN] = "link-down",
        [FINDING_BAD_CABLE] = "bad-cable",
        [FINDING_MISCABLED] = "miscabled",
        [FINDING_MISSING] = "missing",
        [FINDING_SLOW_RECEIVER] = "slow-receiver",
        [FINDING_CONGESTION_ROOT] = "congestion-root",
        [FINDING_DEGRADED] = "degraded",
        [FINDING_DISCARDS] = "discards",
        [FINDING_RAIL_IMBALANCE] = "rail-imbalance",
        [FINDING_UPLINKS_SHORT] = "uplinks-short",
        [FINDING_THRESHOLD] = "threshold",
        [FINDING_COUNTER_FULL] = "counter-full",
        [FINDING_OLD_ERRORS] = "old-errors",
    };
    return names[kind];
}

enum finding_kind finding_kind_named(const char *name)
{
    enum finding_kind kind = 0;
    while (kind < FINDING_KINDS && strcasecmp(name, finding_kind_name(kind)) != 0)
        kind++;
    return kind;
}

const char *severity_name(enum severity severity)
{
    static const char *const names[SEVERITIES] = {"note", "warning", "critical"};
    return names[severity];
}
