/* Recent rates of every port, for graphs. Values keep three digits. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { HISTORY_LENGTH = 120 };

enum series { SERIES_TX_GBPS, SERIES_RX_GBPS, SERIES_WAIT_RATE, SERIES_ERROR_RATE, SERIES_COUNT };

/* All zeros is an empty one. */
struct history {
    struct history_frame {
        uint16_t (*points)[SERIES_COUNT];
        size_t count;
    } frames[HISTORY_LENGTH];
    size_t intervals; /* ever begun */
    size_t pending;   /* subjects at the end that still show the interval before; else 0 */
};

/* Starts an interval with room for this many subjects. Each must then be stored. */
void history_begin(struct history *history, size_t subjects);
void history_store(struct history *history, size_t subject, const double values[SERIES_COUNT]);
/* Age 0 is the last interval. NAN for what is unknown or too old. */
double history_value(const struct history *history, size_t subject, enum series series, size_t age);
void history_free(struct history *history);
