/* The scene as Prometheus metrics. What is unknown is absent. */
#pragma once

#include "ibtop/base/bytes.h"
#include "ibtop/table/table.h"

/* What only the event loop knows. */
struct collector_health {
    bool late;
    uint64_t events_dropped;
};

struct metrics *metrics_create(bool with_fabric);
/* Call it after every sample, the baseline included: some counters are summed here. */
void metrics_observe(struct metrics *metrics, const struct scene *scene);
/* The scene is the one last observed. The caller frees the items. */
byte_list metrics_render(const struct metrics *metrics, const struct scene *scene,
                         struct collector_health health);
/* NULL is allowed. */
void metrics_free(struct metrics *metrics);
