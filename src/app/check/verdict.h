/* What `ibtop check` prints and returns, in the manner of a monitoring plugin. */
#pragma once

#include "ibtop/diagnose/diagnosis.h"
#include "ibtop/source/local_ports.h"

enum verdict { VERDICT_CLEAN, VERDICT_WARNING, VERDICT_CRITICAL, VERDICT_UNKNOWN };

struct coverage {
    uint32_t ports, ports_read;
    char doubt[256]; /* what could not be told, or "" */
};

enum verdict verdict_print(const struct diagnosis *diagnosis, const struct coverage *coverage);
enum verdict verdict_unknown(const struct error *error);

enum verdict check_local_ports(const struct local_scope *scope);
