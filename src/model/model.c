#include "ibtop/model/model.h"

#include <math.h>
#include <string.h>

#include "event_detection.h"
#include "ibtop/model/managers.h"
#include "port_counters.h"
#include "stats.h"

struct model *model_create(bool keeps_history)
{
    struct model *model = allocate(1, sizeof *model);
    model->topology = topology_create();
    model->order = order_of(model->topology, NULL);
    model->counters = port_counters_create(0, &(struct port_counters){0});
    model->keeps_history = keeps_history;
    model->host = host_model_create(keeps_history);
    model->totals.traffic_gbps = NAN;
    return model;
}

static void extend_history(struct model *model, const struct model *last)
{
    const struct fabric_totals *totals = &model->totals;
    const double unless_unread = totals->ports_read ? 0 : NAN;
    history_extend(&model->fabric_history, &last->fabric_history, 1);
    history_store(&model->fabric_history, 0,
                  (const double[]){totals->traffic_gbps, NAN, totals->ports_waiting + unless_unread,
                                   totals->ports_with_errors + unless_unread});
    history_extend(&model->history, &last->history, model->topology->ports.count);
    for (size_t port = 0; port < model->topology->ports.count; port++) {
        const struct port_stats *stats = &model->stats[port];
        history_store(
            &model->history, port,
            (const double[]){stats->tx_gbps, stats->rx_gbps, stats->wait_rate, stats->error_rate});
    }
}

/* Readings come scattered over the fabric. Port by port, its state is fetched from memory once. */
static void measure_ports(struct model *model, const struct model *last,
                          const struct sample *sample)
{
    const size_t ports = sample->topology->ports.count;
    model->facts = duplicate(sample->facts, ports, sizeof *model->facts);
    model->stats = allocate(ports, sizeof *model->stats);
    model->signs = allocate(ports, sizeof *model->signs);
    model->counters = port_counters_create(model->samples, last->counters);
    uint32_t *chain = sample_chain_readings(sample);
    struct running_totals running = {{.traffic_gbps = NAN}};
    /* A plane's figures need its far end's counters. */
    const bool in_two_passes = sample->topology->planes.count;
    for (uint32_t port = 0; in_two_passes && port < ports; port++)
        port_counters_advance(model->counters, last->counters, sample, chain);
    for (uint32_t port = 0; port < ports; port++) {
        if (!in_two_passes)
            port_counters_advance(model->counters, last->counters, sample, chain);
        stats_update(model, port);
        stats_add(&running, model, port);
    }
    model->totals = stats_finish(&running, model);
    free(chain);
}

static struct model *model_next(const struct model *last, const struct sample *sample)
{
    struct model *model = allocate(1, sizeof *model);
    model->samples = last->samples + 1;
    model->interval = last->samples ? sample->at - last->at : 0;
    model->wall = sample->wall;
    model->at = sample->at;
    model->sweep_time = sample->sweep_time;
    model->mads = sample->mads;
    model->is_replayed = sample->is_replayed;
    memcpy(model->fabric_problem, sample->fabric_problem, sizeof model->fabric_problem);
    model->keeps_history = last->keeps_history;
    model->topology = topology_hold(sample->topology);
    model->order = order_of(model->topology, last->order);
    measure_ports(model, last, sample);
    if (model->keeps_history && last->samples)
        extend_history(model, last);
    for (enum fact_kind kind = 0; kind < FACT_KINDS; kind++)
        fact_table_assign(&model->tables[kind], sample->tables[kind]);
    detect_events(model, last);
    log_manager_changes(model, last);
    model->routes = routes_hold(sample->routes);
    job_list_assign(&model->jobs, sample->jobs);
    model->host = sample->host ? host_model_next(last->host, sample->host, model->topology)
                               : host_model_hold(last->host);
    return model;
}

void model_advance(struct model **model, const struct sample *sample)
{
    const struct model *last = *model;
    *model = model_next(last, sample);
    model_release(last);
}

const struct model *model_hold(const struct model *model)
{
    holders_add(&model->holders);
    return model;
}

static void free_model(struct model *model)
{
    topology_release(model->topology);
    order_release(model->order);
    port_counters_free(model->counters);
    routes_release(model->routes);
    job_list_release(model->jobs);
    host_model_release(model->host);
    for (enum fact_kind kind = 0; kind < FACT_KINDS; kind++)
        fact_table_assign(&model->tables[kind], NULL);
    event_log_free(&model->events);
    history_free(&model->history);
    history_free(&model->fabric_history);
    free(model->facts);
    free(model->stats);
    free(model->signs);
    free(model->node_gone);
    free(model);
}

void model_release(const struct model *model)
{
    if (model && holders_remove(&model->holders))
        free_model(without_const(model));
}
