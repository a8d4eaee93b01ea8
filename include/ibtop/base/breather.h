/*
 * A sample of a large fabric takes longer to absorb than a key should wait. Long loops therefore
 * breathe, wherever the scene is fit to be drawn, and the live view serves its keys meanwhile.
 */
#pragma once

#include <stddef.h>

/* For a loop that copies or writes. */
enum { BYTES_IN_A_BREATH = 1 << 20 };

/* For this thread, until it is set to NULL. */
void breather_set(void (*breath)(void *context), void *context);
void breathe(void);

/* For a loop over ports or readings. */
static inline void breathe_at(size_t step)
{
    if (step % 2048 == 0)
        breathe();
}

/* For a loop whose steps are as costly as going through a switch's ports. */
static inline void breathe_at_group(size_t step)
{
    if (step % 128 == 0)
        breathe();
}
