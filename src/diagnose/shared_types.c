/* The kinds of finding that several files report or look up. Any other is in its detector's. */
#include "detection.h"

const struct finding_type unreachable_finding = {
    .name = "unreachable",
    .rank = 10,
    .severity = SEVERITY_CRITICAL,
    .opens = OPENS_ON_REPEAT, /* one lost answer is no outage */
    .lingers = true,
    .blames_cable = true,
    .covers_cables = true,
};

const struct finding_type link_down_finding = {
    .name = "link-down",
    .rank = 30,
    .severity = SEVERITY_CRITICAL,
    .blames_cable = true,
};

const struct finding_type bad_cable_finding = {
    .name = "bad-cable",
    .rank = 40,
    .severity = SEVERITY_WARNING,
    .blames_cable = true,
};

const struct finding_type missing_finding = {
    .name = "missing",
    .rank = 60,
    .severity = SEVERITY_WARNING,
    .blames_cable = true,
};

const struct finding_type congestion_root_finding = {
    .name = "congestion-root",
    .rank = 80,
    .severity = SEVERITY_WARNING,
    .opens = OPENS_WHEN_CONFIRMED,
    .lingers = true,
    .blames_cable = true,
    .leads_to = LEADS_TO_TREE,
};

const struct finding_type degraded_finding = {
    .name = "degraded",
    .rank = 90,
    .severity = SEVERITY_WARNING,
    .blames_cable = true,
};
