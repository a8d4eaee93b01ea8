#include "usage_cells.h"

#include <math.h>

#include "ibtop/model/planes.h"
#include "ibtop/table/diagnosis_views.h"

void cell_usage(struct cell *cell, const struct usage *usage, enum port_figure figure)
{
    if (figure == FIGURE_TX_BYTES || figure == FIGURE_RX_BYTES)
        cell_count(cell, figure == FIGURE_TX_BYTES ? usage->tx_bytes : usage->rx_bytes);
    else if (figure == FIGURE_TX_GBPS || figure == FIGURE_RX_GBPS)
        cell_real(cell, figure == FIGURE_TX_GBPS ? usage->tx_gbps : usage->rx_gbps);
    else if (figure == FIGURE_ERRORS || figure == FIGURE_WAIT)
        cell_count(cell, figure == FIGURE_ERRORS ? usage->errors : usage->wait);
    else if (figure == FIGURE_WAIT_SHARE)
        cell_real(cell, waiting_share(usage->waiting));
    else
        cell_text(cell, status_name(usage->status));
    if (cell->kind == CELL_EMPTY)
        cell->status = usage->status;
    else if (figure == FIGURE_WAIT_SHARE) /* an end whose share is unknown may be the worst */
        cell->at_least = usage->waiting.unread || usage->waiting.blind_rate > 0;
}

double usage_badness(const struct usage *usage, const struct finding *finding)
{
    const double rank = 10 * (double)finding_health(finding);
    if (usage->errors.value)
        return rank + 4 + graded((double)usage->errors.value);
    if (usage->waiting.share >= 0.01 || usage->waiting.blind_rate >= MARKED_WAIT_RATE)
        return rank + 2 + fmax(usage->waiting.share, 0);
    return rank + graded(usage->tx_gbps + usage->rx_gbps);
}

bool usage_is_nonzero(const struct usage *usage)
{
    return usage->errors.value || usage->wait.value;
}

enum health usage_health(const struct usage *usage, const struct finding *finding)
{
    return !finding && usage->status == STATUS_STALE ? HEALTH_UNKNOWN : finding_health(finding);
}

const struct finding *worse_finding(const struct finding *left, const struct finding *right)
{
    return !left || (right && right->severity > left->severity) ? right : left;
}

const struct finding *host_finding(const struct scene *scene, const struct host *host)
{
    const struct finding *worst = NULL;
    for (size_t i = 0; i < host->rails.count; i++)
        worst = worse_finding(
            worst, diagnosis_of_node(scene->diagnosis,
                                     port_at(scene->model->topology, host->rails.items[i])->node));
    for (size_t i = 0; i < host->rails.count; i++)
        FOR_EACH_PLANE (port, scene->model->topology, host->rails.items[i])
            worst = worse_finding(worst, diagnosis_cause_of_wait(scene->diagnosis, port));
    return worst;
}

void cell_reason(struct cell *cell, const struct finding *finding)
{
    if (finding)
        cell_format(cell, "%s at %s", finding->type->name, finding->end.label);
}
