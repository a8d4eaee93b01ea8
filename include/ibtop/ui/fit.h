/* Chooses what to leave out of a line that is too short: columns, keys, parts of the header. */
#pragma once

#include <stddef.h>

struct claim {
    int width;    /* 0 once it is left out */
    int priority; /* 1 always stays; the others get what is left, smallest number first */
};

/* Returns the room that is left over, which is negative if those that stay do not fit. */
int fit_claims(struct claim *claims, size_t count, int room);
