/* Recent rates of every port, for graphs. Values keep three digits. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { HISTORY_LENGTH = 120 };

enum series { SERIES_TX_GBPS, SERIES_RX_GBPS, SERIES_WAIT_RATE, SERIES_ERROR_RATE, SERIES_COUNT };

/* All zeros is an empty one. A frame is shared with the histories of other moments. */
struct history {
    struct history_frame *frames[HISTORY_LENGTH]; /* latest first, and then NULL */
};

/* Makes an empty history one interval longer than `last`. Each subject must then be stored. */
void history_extend(struct history *history, const struct history *last, size_t subjects);
/* Replaces the history with `later` as of so many intervals ago, if that reaches further back. */
void history_borrow(struct history *history, const struct history *later, size_t age);
void history_store(struct history *history, size_t subject, const double values[SERIES_COUNT]);
/* Age 0 is the last interval. NAN for what is unknown or too old. */
double history_value(const struct history *history, size_t subject, enum series series, size_t age);
void history_free(struct history *history);
