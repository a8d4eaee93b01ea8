/* The kinds of finding that several files report or look up. Any other is in its detector's. */
#include "detection.h"

const struct finding_type unreachable_finding = {
    .name = "unreachable",
    .groups_by_switch = true,
    .rank = 10,
    .severity = SEVERITY_CRITICAL,
    .opens = OPENS_ON_REPEAT, /* one lost answer is no outage */
    .lingers = true,
    .blames_cable = true,
    .covers_cables = true,
    .blames_host = true,
};

const struct finding_type flapping_finding = {
    .name = "flapping",
    .has_ticket = true,
    .rank = 20,
    .severity = SEVERITY_CRITICAL,
    .blames_cable = true,
    .covers_cables = true,
    .groups_by_switch = true,
    .blames_host = true,
};

const struct finding_type link_down_finding = {
    .name = "link-down",
    .has_ticket = true,
    .groups_by_switch = true,
    .rank = 30,
    .severity = SEVERITY_CRITICAL,
    .blames_cable = true,
    .blames_host = true,
};

const struct finding_type bad_cable_finding = {
    .name = "bad-cable",
    .has_ticket = true,
    .groups_by_switch = true,
    .rank = 40,
    .severity = SEVERITY_WARNING,
    .blames_cable = true,
    .blames_host = true,
};

const struct finding_type missing_finding = {
    .name = "missing",
    .rank = 60,
    .severity = SEVERITY_WARNING,
    .blames_cable = true,
    .blames_host = true,
};

const struct finding_type degraded_finding = {
    .name = "degraded",
    .has_ticket = true,
    .rank = 90,
    .severity = SEVERITY_WARNING,
    .blames_cable = true,
    .blames_host = true,
};

const struct finding_type overheating_finding = {
    .name = "overheating",
    .rank = 42,
    .severity = SEVERITY_WARNING,
    .blames_host = true,
};

const struct finding_type firmware_finding = {
    .name = "firmware",
    .rank = 145,
    .severity = SEVERITY_NOTE,
};

const struct finding_type rail_missing_finding = {
    .name = "rail-missing",
    .rank = 115,
    .severity = SEVERITY_WARNING,
    .leads_to = LEADS_TO_HOST,
    .blames_host = true,
};
