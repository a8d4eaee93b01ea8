#include "ibtop/ui/fit.h"

#include "ibtop/base/memory.h"

int fit_claims(struct claim *claims, size_t count, int room)
{
    int last = 1;
    for (size_t i = 0; i < count; i++)
        last = LARGER(last, claims[i].priority);
    for (int priority = 1; priority <= last; priority++)
        for (struct claim *claim = claims; claim < claims + count; claim++) {
            if (claim->priority != priority)
                continue;
            if (priority > 1 && claim->width > room)
                claim->width = 0;
            room -= claim->width;
        }
    return room;
}
