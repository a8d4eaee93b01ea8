/*
 * libibnetdisc asks a switch about all its ports in a row, so its whole window waits on one slow
 * processor. Its calls of umad_send and umad_recv pass through a queue here, which takes far more
 * packets than it lets fly, and spreads them over the nodes. Only discovery's child starts it.
 */
#pragma once

#include <stdbool.h>

#include "ibtop/base/clock.h"

enum { SPREADER_CAPACITY = 1024, SPREADER_WINDOW = 8 };

/*
 * For the rest of the process's life, which ends if the port fails or `on_packet` returns false.
 * `window` is at most SPREADER_WINDOW.
 */
void spreader_start(unsigned window, nanoseconds pause_between, bool (*on_packet)(void));
