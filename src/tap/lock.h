/* The lock of one queue. It spins, as the providers' own locks of a queue do. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* All zeros is a free one. */
struct lock {
    atomic_uintptr_t holder;
};

extern _Thread_local char thread_mark
    __attribute__((tls_model("initial-exec"), visibility("hidden")));

/* False if the lock was never free: this thread held it already, or its holder seems stuck. */
bool lock_wait_and_take(struct lock *lock);

static inline uintptr_t this_thread(void)
{
    return (uintptr_t)&thread_mark;
}

static inline bool lock_try(struct lock *lock)
{
    uintptr_t nobody = 0;
    return LIKELY(atomic_compare_exchange_strong_explicit(
        &lock->holder, &nobody, this_thread(), memory_order_acquire, memory_order_relaxed));
}

static inline void lock_take(struct lock *lock)
{
    if (!lock_try(lock))
        lock_wait_and_take(lock);
}

/* Any thread may: a goroutine can end a batch on another than it began it. */
static inline void lock_release(struct lock *lock)
{
    atomic_store_explicit(&lock->holder, 0, memory_order_release);
}
