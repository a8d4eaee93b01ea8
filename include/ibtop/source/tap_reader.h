/* Adds what the taps on this host have counted to a sample. */
#pragma once

#include "ibtop/model/host_sample.h"

struct tap_reader *tap_reader_create(void);
/* For the processes of one `ibtop run`. It adds their queue pairs to a sample that has none. */
struct tap_reader *tap_reader_create_for_run(const char *run);
/* Call it once the sample has the kernel's queue pairs. */
void tap_reader_fill(struct tap_reader *reader, struct host_sample *sample);
/* NULL is allowed. */
void tap_reader_free(struct tap_reader *reader);
