/* `ibtop check --local`: two samples of this host's ports, and what they leave in doubt. */
#include "answer.h"
#include "ibtop/app/session.h"
#include "ibtop/app/signals.h"
#include "ibtop/base/text.h"
#include "ibtop/diagnose/rules.h"
#include "ibtop/model/like_ports.h"
#include "ibtop/model/plan.h"
#include "ibtop/source/local_ports.h"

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
static bool plan_ignores_host(const struct topology *expected, const struct model *model)
{
    const struct host_sample *host = model->host->sample;
    const struct topology *plan = plan_bind(expected, model->topology);
    bool has_infiniband = false, is_known = false;
    for (size_t i = 0; i < host->ports.count; i++) {
        is_known |= topology_find_node(plan, host->ports.items[i].node_guid) != NO_INDEX;
        has_infiniband |= host->ports.items[i].layer == LAYER_INFINIBAND;
    }
    topology_release(plan);
    return has_infiniband && !is_known;
}

static enum verdict conclude(const struct diagnosis *diagnosis, enum answer_form form)
{
    const struct model *model = diagnosis->model;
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
    if (!*coverage.doubt && diagnosis->rules->expected &&
        plan_ignores_host(diagnosis->rules->expected, model))
        text_format(coverage.doubt, sizeof coverage.doubt,
                    "the plan has none of this host's adapters, so nothing was compared");
    if (diagnosis->rules->named_plan)
        coverage_doubt(&coverage,
                       "a plan by names is compared only with the fabric, not with --local");
    return answer_print(form, diagnosis, &coverage, NULL);
}

enum verdict check_local_ports(const struct settings *settings, const struct local_scope *scope,
                               enum answer_form form)
{
    struct error error;
    struct session *session =
        session_open(&(struct session_plan){.settings = settings, .own_ports = scope}, &error);
    const bool ran = session && session_run(session, NULL, NULL, &error) &&
                     (!signals_stop_request() || FAIL(&error, "stopped before the end"));
    const enum verdict verdict =
        ran ? conclude(session_scene(session)->diagnosis, form) : answer_unknown(form, &error);
    session_close(session, NULL);
    return verdict;
}
