/* Standard output for a command that runs until a signal stops it. */
#pragma once

#include <stdio.h>

/*
 * A stream whose writes fail with EPIPE when the reader has gone, and with EINTR when the reader
 * has stopped reading and a signal asks ibtop to end. `failure` gets the first errno.
 */
FILE *output_open(int *failure);
