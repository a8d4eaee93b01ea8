#include "lock.h"

#include <errno.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "clock.h"
#include "segment.h"

enum {
    SHARED = 1, /* as the owner */
    /* Far longer than a processor keeps a store to itself. */
    SETTLING_NANOSECONDS = 20000,
    SPINS = 100000,
    NAP_NANOSECONDS = 100000,
    MOST_NAPS = 50000,
};

_Thread_local char thread_mark;

/*
 * Spins, and naps if the other thread seems to have lost its core. False after some seconds: it may
 * be gone, as after a fork, and wrong figures are better than a program that hangs.
 */
static bool keep_waiting(unsigned *turns)
{
    if (++*turns < SPINS)
        return true;
    if (*turns > SPINS + MOST_NAPS) {
        segment_note(TAP_STUCK_THREAD);
        return false;
    }
    const int program_errno = errno;
    /* Not nanosleep(), where a thread can be cancelled. */
    syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
    errno = program_errno;
    return true;
}

/* The owner has no fence between its store and its load, so wait until its store must show. */
static void disown(struct lock *lock)
{
    atomic_store(&lock->owner, SHARED);
    const uint64_t settled = monotonic_time() + SETTLING_NANOSECONDS;
    while (monotonic_time() < settled)
        continue;
    for (unsigned turns = 0; atomic_load(&lock->owner_inside) && keep_waiting(&turns);)
        continue;
}

void lock_take_slowly(struct lock *lock)
{
    uintptr_t nobody = 0;
    if (!atomic_load_explicit(&lock->owner, memory_order_relaxed) &&
        atomic_compare_exchange_strong(&lock->owner, &nobody, this_thread()) &&
        lock_take_as_owner(lock))
        return;
    for (unsigned turns = 0;;) {
        uintptr_t holder = atomic_load_explicit(&lock->holder, memory_order_relaxed);
        if ((!holder || holder == this_thread() || !keep_waiting(&turns)) &&
            atomic_compare_exchange_strong(&lock->holder, &holder, this_thread()))
            break;
    }
    if (atomic_load_explicit(&lock->owner, memory_order_relaxed) != SHARED)
        disown(lock);
}

void lock_await(struct lock *lock)
{
    atomic_thread_fence(memory_order_seq_cst);
    if (!atomic_load(&lock->owner))
        return;
    lock_take(lock);
    lock_release(lock);
}
