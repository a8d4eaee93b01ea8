/* Reads the queue pairs of one `ibtop run`, and the ports that they use. */
#pragma once

#include "ibtop/source/launch.h"

/* Both must outlive it. */
struct run_reader *run_reader_open(const char *run, const struct launch *launch);
void run_reader_close(struct run_reader *reader);
/* The first has no queue pair, so that all which the program does is in some interval. */
struct host_sample *run_read(struct run_reader *reader);
