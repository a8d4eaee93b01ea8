/* What hosts and jobs share: figures that are sums over rails, and the findings behind them. */
#pragma once

#include "ibtop/diagnose/diagnosis.h"
#include "ibtop/table/port_figures.h"

void cell_usage(struct cell *cell, const struct usage *usage, enum port_figure figure);
bool usage_is_nonzero(const struct usage *usage);

/* The worst listed finding about one of the host's rails, or NULL. */
const struct finding *host_finding(const struct scene *scene, const struct host *host);

/* For these, a finding may be NULL. */
const struct finding *worse_finding(const struct finding *left, const struct finding *right);
/* By the worst finding, then by errors, wait and traffic. */
double usage_badness(const struct usage *usage, const struct finding *finding);
enum health usage_health(const struct usage *usage, const struct finding *finding);
void cell_reason(struct cell *cell, const struct finding *finding);

/* clang-format off */
#define USAGE_COLUMNS(fill) \
    {"tx_bytes", "TX BYTES", "bytes sent in the interval", fill, FIGURE_TX_BYTES, UNIT_BYTES, true, 0, 9}, \
    {"rx_bytes", "RX BYTES", "bytes received in the interval", fill, FIGURE_RX_BYTES, UNIT_BYTES, true, 0, 9}, \
    {"tx_gbps", "TX Gb/s", "gigabits a second sent", fill, FIGURE_TX_GBPS, UNIT_GBPS, true, 1, 8}, \
    {"rx_gbps", "RX Gb/s", "gigabits a second received", fill, FIGURE_RX_GBPS, UNIT_GBPS, true, 1, 8}, \
    {"xmit_wait", "TICKS", "ticks of wait in the interval, at both ends of the rails", fill, \
     FIGURE_WAIT, UNIT_COUNT, true, 6, 6}, \
    {"wait_share", "WAIT", "the share of time that the worst of those ends waited, where its tick is known", fill, \
     FIGURE_WAIT_SHARE, UNIT_SHARE, true, 1, 4}, \
    {"errors", "ERRORS", "errors in the interval, at both ends of the rails", fill, FIGURE_ERRORS, \
     UNIT_COUNT, true, 1, 6}, \
    STATUS_COLUMN(fill, FIGURE_STATUS, 7)
/* clang-format on */
