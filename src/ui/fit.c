#include "ibtop/ui/fit.h"

static struct claim *least_needed(struct claim *claims, size_t count)
{
    struct claim *least = NULL;
    for (struct claim *claim = claims; claim < claims + count; claim++)
        if (claim->width && claim->priority > 1 && (!least || claim->priority >= least->priority))
            least = claim;
    return least;
}

int fit_claims(struct claim *claims, size_t count, int room)
{
    for (size_t i = 0; i < count; i++)
        room -= claims[i].width;
    for (struct claim *claim; room < 0 && (claim = least_needed(claims, count));) {
        room += claim->width;
        claim->width = 0;
    }
    return room;
}
