/* Adds what the taps on this host have counted to a sample. */
#pragma once

#include "ibtop/model/host_sample.h"

struct tap_reader *tap_reader_create(void);
/* Call it once the sample has the kernel's queue pairs. */
void tap_reader_fill(struct tap_reader *reader, struct host_sample *sample);
/* NULL is allowed. */
void tap_reader_free(struct tap_reader *reader);
