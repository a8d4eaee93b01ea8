/* What `ibtop check` prints and returns, in the manner of a monitoring plugin. */
#pragma once

#include "ibtop/diagnose/diagnosis.h"

enum verdict { VERDICT_CLEAN, VERDICT_WARNING, VERDICT_CRITICAL, VERDICT_UNKNOWN };

struct coverage {
    uint32_t ports, ports_read;
    char doubt[256]; /* what could not be told, or "" */
};

enum verdict verdict_print(const struct diagnosis *diagnosis, const struct coverage *coverage);
enum verdict verdict_unknown(const struct error *error);

/* Judges this host's ports, or only those of `device` and `port` unless they are NULL and 0. */
enum verdict check_local_ports(const char *device, uint32_t port);
