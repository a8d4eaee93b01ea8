#include "ibtop/model/measure.h"

struct change counter_change(uint64_t before, uint64_t now, uint64_t limit)
{
    if (now < before)
        return (struct change){STATUS_RESET, now};
    return (struct change){now == limit ? STATUS_FULL : STATUS_OK, now - before};
}

enum status worse_status(enum status left, enum status right)
{
    if (left == STATUS_UNSUPPORTED || right == STATUS_UNSUPPORTED)
        return left < right ? left : right;
    return left > right ? left : right;
}

const char *status_name(enum status status)
{
    static const char *const names[] = {"ok",    "first", "wrapped",    "full",
                                        "reset", "stale", "unsupported"};
    return names[status];
}
