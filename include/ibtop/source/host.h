/* Reads all that there is to know of this host, one sample a call. */
#pragma once

#include "ibtop/base/error.h"
#include "ibtop/source/local_ports.h"

/* Only the kernel trace can make it fail. */
struct host_reader *host_reader_open(struct device_patterns excluded, bool kernel_trace,
                                     struct error *error);
/* NULL is allowed. */
void host_reader_close(struct host_reader *reader);
/* Never NULL: what went wrong is in the sample. Release it. */
const struct host_sample *host_read(struct host_reader *reader);
