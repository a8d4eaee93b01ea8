/* `ibtop check --local`: two samples of this host's ports, and what they leave in doubt. */
#include <math.h>

#include "ibtop/app/configuration.h"
#include "ibtop/app/site.h"
#include "ibtop/base/text.h"
#include "ibtop/model/like_ports.h"
#include "ibtop/source/local_source.h"
#include "verdict.h"

#define WATCH (300 * MILLISECOND)

/* Only InfiniBand has counters of link errors here, and Omni-Path none of symbol errors. */
static const char *unread_part(const struct model *model, uint32_t port,
                               const struct local_port *local)
{
    if (!local || !local->state)
        return "state";
    if (local->layer != LAYER_INFINIBAND || local->state == LINK_DOWN)
        return NULL;
    const bool saw_symbols = local->psn_bits == HFI1_PSN_BITS ||
                             model_measure(model, port, SYMBOL_ERRORS).at_least.known;
    if (!saw_symbols || !model_measure(model, port, RCV_ERRORS).at_least.known)
        return "error counters";
    return local->mbps ? NULL : "rate";
}

/* A plan holds only InfiniBand, so it may well leave out a host that has none. */
static bool plan_ignores_host(const struct topology *plan, const struct host_sample *host)
{
    bool has_infiniband = false;
    for (size_t i = 0; plan && i < host->ports.count; i++) {
        if (topology_find_node(plan, host->ports.items[i].node_guid) != NO_INDEX)
            return false;
        has_infiniband |= host->ports.items[i].layer == LAYER_INFINIBAND;
    }
    return has_infiniband;
}

static enum verdict conclude(const struct model *model, const struct diagnosis *diagnosis)
{
    const struct topology *topology = model->topology;
    const struct host_sample *host = model->host->sample;
    struct coverage coverage = {0};
    text_format(coverage.doubt, sizeof coverage.doubt, "%s", host->problem);
    for (uint32_t port = 0; port < topology->ports.count; port++) {
        if (!model_shows(model, port))
            continue;
        const char *device = node_of_port(topology, port)->name;
        const unsigned number = port_at(topology, port)->number;
        const char *unread = unread_part(model, port, local_port_named(host, device, number));
        coverage.ports++;
        coverage.ports_read += !unread;
        if (unread && !*coverage.doubt)
            text_format(coverage.doubt, sizeof coverage.doubt, "cannot read the %s of %s port %u",
                        unread, device, number);
    }
    if (!*coverage.doubt && plan_ignores_host(diagnosis->rules->expected, host))
        text_format(coverage.doubt, sizeof coverage.doubt,
                    "the plan has none of this host's adapters, so nothing was compared");
    return verdict_print(diagnosis, &coverage);
}

/* The limits are for a whole window, of which this sees a moment. */
static void scale_limits(struct limits *limits)
{
    const double share = to_seconds(WATCH) / limits->window;
    limits->cable_errors = ceil(limits->cable_errors * share);
    limits->discards = ceil(limits->discards * share);
}

enum verdict check_local_ports(const struct local_scope *scope)
{
    struct error error;
    if (!site_load_rules(NULL, &error))
        return verdict_unknown(&error);
    scale_limits(&site_rules.limits);

    struct local_source *source = local_source_open(scope, site_rules.expected);
    struct model *model = model_create(false);
    struct diagnosis *diagnosis = diagnosis_create(&site_rules);
    const nanoseconds start = clock_monotonic();
    for (int look = 0; look < 2; look++) {
        clock_sleep(start + look * WATCH - clock_monotonic());
        struct sample *sample = local_source_next(source);
        model_advance(&model, sample);
        diagnosis_advance(&diagnosis, model);
        sample_free(sample);
    }
    const enum verdict verdict = conclude(model, diagnosis);
    diagnosis_release(diagnosis);
    model_release(model);
    local_source_close(source);
    return verdict;
}
