#include "ibtop/model/model.h"

#include <math.h>
#include <string.h>

#include "happenings.h"
#include "ibtop/base/breather.h"
#include "ledger.h"
#include "stats.h"

struct model *model_create(bool keeps_history)
{
    struct model *model = allocate(1, sizeof *model);
    model->topology = topology_create();
    model->keeps_history = keeps_history;
    model->host = host_model_create(keeps_history);
    model->totals.traffic_gbps = NAN;
    return model;
}

static void grow_to(struct model *model, const struct topology *topology)
{
    const size_t ports = model->topology->ports.count;
    const size_t more = topology->ports.count;
    model->facts = reallocate(model->facts, ports, more, sizeof *model->facts);
    model->stats = reallocate(model->stats, ports, more, sizeof *model->stats);
    model->signs = reallocate(model->signs, ports, more, sizeof *model->signs);
    model->ledgers = reallocate(model->ledgers, ports, more, sizeof *model->ledgers);
    model->node_gone = reallocate(model->node_gone, model->topology->nodes.count,
                                  topology->nodes.count, sizeof *model->node_gone);
    model->topology = topology_hold(topology);
}

static bool makes_history(const struct model *model)
{
    return model->keeps_history && model->samples > 1;
}

static void remember_totals(struct model *model)
{
    const struct fabric_totals *totals = &model->totals;
    const double unless_unread = totals->ports_read ? 0 : NAN;
    history_begin(&model->fabric_history, 1);
    history_store(&model->fabric_history, 0,
                  (const double[]){totals->traffic_gbps, NAN, totals->ports_waiting + unless_unread,
                                   totals->ports_with_errors + unless_unread});
}

static void remember_port(struct model *model, uint32_t port)
{
    const struct port_stats *stats = &model->stats[port];
    history_store(
        &model->history, port,
        (const double[]){stats->tx_gbps, stats->rx_gbps, stats->wait_rate, stats->error_rate});
    model->history.pending--;
}

static void prefetch_ahead(const struct model *model, const struct sample *sample,
                           const uint32_t *links, uint32_t port)
{
    const uint32_t near = port + PORTS_AHEAD, far = near + PORTS_AHEAD;
    if (far >= sample->topology->ports.count)
        return;
    __builtin_prefetch(&model->ledgers[far]);
    if (links[far])
        __builtin_prefetch(&sample->readings.items[links[far] - 1]);
    prefetch(&model->stats[near], sizeof(struct port_stats));
    if (!links[near])
        return;
    const uint64_t *values = reading_values(sample, &sample->readings.items[links[near] - 1]);
    if (values)
        prefetch(values, MOST_FIELDS * sizeof(uint64_t));
    ledger_prefetch(&model->ledgers[near]);
}

/* Readings come scattered over the fabric. Port by port, each ledger is fetched from memory once.
 */
static void enter_ports(struct model *model, const struct sample *sample)
{
    const size_t ports = sample->topology->ports.count;
    const struct reading *readings = sample->readings.items;
    uint32_t *links = sample_chain_readings(sample);
    struct running_totals running = {{.traffic_gbps = NAN}};
    model->ports_pending = (uint32_t)ports;
    for (uint32_t port = 0; port < ports; port++) {
        breathe_at(port);
        prefetch_ahead(model, sample, links, port);
        model->ports_pending--;
        for (uint32_t i = links[port]; i; i = links[ports + i - 1])
            ledger_enter(&model->ledgers[port], &readings[i - 1],
                         reading_values(sample, &readings[i - 1]), model->samples);
        stats_update(model, port);
        stats_add(&running, model, port);
        if (makes_history(model))
            remember_port(model, port);
    }
    model->totals = running.totals;
    free(links);
}

static void enter_fabric(struct model *model, const struct sample *sample)
{
    const struct topology *before = model->topology;
    grow_to(model, sample->topology);
    memcpy(model->facts, sample->facts, sample->topology->ports.count * sizeof *model->facts);
    if (makes_history(model)) {
        history_begin(&model->history, sample->topology->ports.count);
        model->history.pending = sample->topology->ports.count;
    }
    enter_ports(model, sample);
    if (makes_history(model))
        remember_totals(model);
    happenings_log(model, before);
    topology_release(before);
}

void model_apply(struct model *model, const struct sample *sample)
{
    model->interval = model->samples++ ? sample->at - model->at : 0;
    model->wall = sample->wall;
    model->at = sample->at;
    model->sweep_time = sample->sweep_time;
    model->mads = sample->mads;
    memcpy(model->fabric_problem, sample->fabric_problem, sizeof model->fabric_problem);
    enter_fabric(model, sample);
    job_list_assign(&model->jobs, sample->jobs);
    if (sample->host)
        host_model_apply(model->host, sample->host, model->topology);
}

void model_zero(struct model *model)
{
    host_model_zero(model->host);
    for (size_t port = 0; port < model->topology->ports.count; port++) {
        ledger_zero(&model->ledgers[port]);
        model->stats[port].errors_since_zero.value = 0;
    }
}

void model_free(struct model *model)
{
    if (!model)
        return;
    for (size_t port = 0; port < model->topology->ports.count; port++)
        ledger_free(&model->ledgers[port]);
    topology_release(model->topology);
    job_list_release(model->jobs);
    host_model_free(model->host);
    event_log_free(&model->events);
    history_free(&model->history);
    history_free(&model->fabric_history);
    free(model->facts);
    free(model->stats);
    free(model->signs);
    free(model->ledgers);
    free(model->node_gone);
    free(model);
}

/* While a sample is being entered, the ports that it has not reached are as the last one left them.
 */
static uint64_t latest_sample(const struct model *model, uint32_t port)
{
    return model->samples - (port >= model->topology->ports.count - model->ports_pending);
}

struct measure model_measure(const struct model *model, uint32_t port, enum counter counter)
{
    return ledger_measure(&model->ledgers[port], counter, model->facts[port].unsupported,
                          latest_sample(model, port));
}

bool model_has_read(const struct model *model, uint32_t port, enum attribute attribute)
{
    return ledger_has_read(&model->ledgers[port], attribute, latest_sample(model, port));
}
