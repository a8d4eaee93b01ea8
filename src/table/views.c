#include "ibtop/table/diagnosis_views.h"
#include "ibtop/table/fabric_views.h"
#include "ibtop/table/host_views.h"
#include "ibtop/table/route_views.h"
#include "ibtop/table/tiers.h"

const struct view *const views[] = {
    &summary_view,
    &ports_view,
    &links_view,
    &errors_view,
    &vl_view,
    &counters_view,
    &quality_view,
    &nodes_view,
    &tiers_view,
    &events_view,
    &findings_view,
    &silenced_view,
    &hosts_view,
    &jobs_view,
    &routes_view,
    &managers_view,
    &tree_view,
    &ranks_view,
    &qps_view,
    &qps_by_process_view,
    &qps_by_peer_view,
    &qp_counters_view,
    &local_view,
    &local_counters_view,
    &priorities_view,
    /* The end. This comment also keeps one view to a line. */
    NULL,
};
