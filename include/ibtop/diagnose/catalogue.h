/* The kinds of finding, and the detectors that report them. */
#pragma once

/* clang-format off */

/*
 * In the order in which findings of one severity are listed. Those up to FINDING_DISCARDS put the
 * blame on their cable, which then explains a light rail.
 */
#define EACH_FINDING_KIND(X) \
    X(FINDING_UNREACHABLE, "unreachable") \
    X(FINDING_FLAPPING, "flapping") \
    X(FINDING_LINK_DOWN, "link-down") \
    X(FINDING_BAD_CABLE, "bad-cable") \
    X(FINDING_MISCABLED, "miscabled") \
    X(FINDING_MISSING, "missing") \
    X(FINDING_SLOW_RECEIVER, "slow-receiver") \
    X(FINDING_CONGESTION_ROOT, "congestion-root") \
    X(FINDING_DEGRADED, "degraded") \
    X(FINDING_DISCARDS, "discards") \
    X(FINDING_RAIL_IMBALANCE, "rail-imbalance") \
    X(FINDING_UPLINKS_SHORT, "uplinks-short") \
    X(FINDING_THRESHOLD, "threshold") \
    X(FINDING_COUNTER_FULL, "counter-full") \
    X(FINDING_OLD_ERRORS, "old-errors")

/* In the order in which they run: a later one may rely on what an earlier one has noted. */
#define EACH_FABRIC_DETECTOR(X) \
    X(detect_lost_switches) \
    X(detect_link_drops) \
    X(detect_silent_nodes) \
    X(detect_bad_cables) \
    X(detect_discards) \
    X(detect_degraded_links) \
    X(detect_miscabling) \
    X(detect_short_uplinks) \
    X(detect_congestion) \
    X(detect_rail_imbalance) \
    X(detect_held_errors)

/* clang-format on */
