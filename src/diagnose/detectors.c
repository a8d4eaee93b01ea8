/* The list of detectors, and through them of the kinds of finding. */
#include <assert.h>
#include <strings.h>

#include "detection.h"

/* clang-format off */

/* In the order in which they run: a later one may rely on what an earlier one has noted. */
#define EACH_DETECTOR(X) \
    X(blindness_detector) \
    X(local_port_detector) \
    X(adapter_detector) \
    X(pause_detector) \
    X(lost_switch_detector) \
    X(link_drop_detector) \
    X(unread_counter_detector) \
    X(silent_node_detector) \
    X(no_manager_detector) \
    X(duplicate_detector) \
    X(bad_route_detector) \
    X(bad_cable_detector) \
    X(cable_evidence_detector) \
    X(margin_detector) \
    X(device_detector) \
    X(discard_detector) \
    X(degraded_link_detector) \
    X(lost_plane_detector) \
    X(cabling_detector) \
    X(uplink_detector) \
    X(missing_rail_detector) \
    X(congestion_detector) \
    X(rail_balance_detector) \
    X(hung_job_detector) \
    X(held_error_detector)

/* clang-format on */

#define AS_DECLARATION(name) extern const struct detector name;
#define AS_ITEM(name) &(name),

EACH_DETECTOR(AS_DECLARATION)
const struct detector *const detectors[] = {EACH_DETECTOR(AS_ITEM)};
const size_t detector_count = COUNT_OF(detectors);

const struct finding_type *finding_type_after(const struct finding_type *type)
{
    const struct finding_type *next = NULL;
    for (size_t i = 0; i < detector_count; i++) {
        for (const struct finding_type *const *other = detectors[i]->reports; *other; other++) {
            assert(!type || *other == type || (*other)->rank != type->rank);
            if ((!type || (*other)->rank > type->rank) && (!next || (*other)->rank < next->rank))
                next = *other;
        }
    }
    return next;
}

const struct finding_type *finding_type_named(const char *name)
{
    const struct finding_type *type = finding_type_after(NULL);
    while (type && strcasecmp(name, type->name) != 0)
        type = finding_type_after(type);
    return type;
}
