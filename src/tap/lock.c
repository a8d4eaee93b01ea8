#include "lock.h"

#include "clock.h"
#include "segment.h"

/* Turns are counted, rather than time, so that a program that was stopped does not seem stuck. */
enum { TURN_NANOSECONDS = 50, MOST_TURNS = 100000000 };

_Thread_local char thread_mark;

static void spin_one_turn(void)
{
    for (const uint64_t start = fast_time(); fast_time() - start < TURN_NANOSECONDS;) {
#ifdef __x86_64__
        __builtin_ia32_pause();
#endif
    }
}

bool lock_wait_and_take(struct lock *lock)
{
    for (unsigned turn = 0; turn < MOST_TURNS; turn++) {
        const uintptr_t holder = atomic_load_explicit(&lock->holder, memory_order_relaxed);
        if (holder == this_thread())
            return false;
        if (!holder && lock_try(lock))
            return true;
        spin_one_turn();
    }
    /* The holder may be gone, as after a fork. No figures are better than a program that hangs. */
    segment_note(TAP_STUCK_THREAD);
    atomic_store(&lock->holder, this_thread());
    return false;
}
