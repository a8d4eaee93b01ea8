#include "ibtop/table/fabric_views.h"

const struct view *const views[] = {
    &summary_view,
    &ports_view,
    &links_view,
    &errors_view,
    &vl_view,
    &counters_view,
    &nodes_view,
    &events_view,
    /* The end. This comment also keeps one view to a line. */
    NULL,
};
