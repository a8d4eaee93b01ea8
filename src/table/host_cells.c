#include "host_cells.h"

#include <math.h>

#include "ibtop/model/ranks.h"

static void cell_rate(struct cell *cell, double rate, double least)
{
    cell->at_least = isnan(rate) && least > 0;
    cell_real(cell, cell->at_least ? least : rate);
}

void cell_flow(struct cell *cell, const struct flow *tx, const struct flow *rx, int field)
{
    const struct flow *flow = field & FLOW_RECEIVED ? rx : tx;
    switch (field & ~FLOW_RECEIVED) {
    case FLOW_PACKETS:
        cell_count(cell, flow->packets);
        break;
    case FLOW_BYTES:
        cell_count(cell, flow->bytes);
        break;
    case FLOW_PACKET_RATE:
        cell_rate(cell, flow->packet_rate, flow->least_packet_rate);
        break;
    case FLOW_GBPS:
        cell->at_most = isnan(flow->gbps) && !isnan(flow->gbps_max);
        cell_rate(cell, cell->at_most ? flow->gbps_max : flow->gbps, flow->least_gbps);
        break;
    default:
        cell_real(cell, flow->gbps_max);
    }
}

double flow_badness(const struct flow *tx, const struct flow *rx)
{
    return graded(fmax(tx->least_packet_rate, rx->least_packet_rate));
}

bool flow_is_nonzero(const struct flow *tx, const struct flow *rx)
{
    return flow_badness(tx, rx) > 0 || tx->least_gbps > 0 || rx->least_gbps > 0;
}

void cell_where(struct cell *cell, const struct host_sample *sample, uint32_t host,
                const struct rank *rank)
{
    char label[RANK_LABEL_SIZE];
    if (sample->is_merged || sample->hosts.count > 1 || (rank && rank->number.known))
        cell_text(cell, rank_label(label, sample, host, rank));
}

const char *host_problem(const struct model *model)
{
    return model->host->sample->problem;
}

/* A list that is only incomplete can still be shown. */
const char *queue_pair_problem(const struct model *model)
{
    const struct host_sample *sample = model->host->sample;
    if (sample->queue_pairs.count)
        return "";
    return sample->problem[0] ? sample->problem : sample->qp_problem;
}

void cell_priority(struct cell *cell, struct priority_stats stats, enum priority_field field)
{
    if (field == PRIORITY_PAUSED || field == PRIORITY_PAUSING)
        cell_real(cell, field == PRIORITY_PAUSED ? stats.paused : stats.pausing);
    else
        cell_count(cell, field == PRIORITY_MARKS ? stats.marks : stats.discards);
}
