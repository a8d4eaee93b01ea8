/* Signals arrive through a descriptor, so that the poll loop serves them like anything else. */
#pragma once

#include <stdbool.h>

/*
 * Blocks SIGINT, SIGTERM and SIGHUP, and with `terminal` also SIGWINCH, SIGTSTP, SIGCONT and
 * SIGQUIT. Call it before any thread starts. Later calls return the same descriptor.
 */
int signals_open(bool terminal);
/* The next pending signal, or 0. */
int signals_take(void);
/* The last SIGINT, SIGTERM, SIGHUP or SIGQUIT that signals_take gave, or 0. */
int signals_stop_request(void);
