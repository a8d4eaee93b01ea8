/* Standard output, and what happens when it cannot be written. */
#pragma once

#include <stdio.h>

#include "ibtop/base/error.h"

/* From now on a closed pipe or a file size limit fails the write, instead of ending ibtop. */
void output_survive_failures(void);
/* Flushes stdout. A reader that has seen enough, as head has, is no failure. */
bool output_flush(struct error *error);

/*
 * A stream whose writes fail with EPIPE when the reader has gone, and with EINTR when the reader
 * has stopped reading and a signal asks ibtop to end. `failure` gets the first errno.
 */
FILE *output_open(int *failure);
