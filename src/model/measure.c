#include "ibtop/model/measure.h"

const char *status_name(enum status status)
{
    static const char *const names[] = {"ok",    "first", "wrapped", "full",
                                        "reset", "paced", "stale",   "unsupported"};
    return names[status];
}
