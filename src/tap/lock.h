/*
 * The lock of one queue. Most queues are only ever used by one thread, and one atomic instruction
 * costs nearly all that a post may. So the first thread to come owns the lock and takes it with
 * plain stores. When a second comes, it becomes an ordinary spin lock for good.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* All zeros is a free one. */
struct lock {
    atomic_uintptr_t owner;
    atomic_uintptr_t holder; /* once it is shared */
    atomic_bool owner_inside;
};

extern _Thread_local char thread_mark
    __attribute__((tls_model("initial-exec"), visibility("hidden")));

void lock_take_slowly(struct lock *lock);
/* Returns once no other thread is in a section that it entered before the call. */
void lock_await(struct lock *lock);

static inline uintptr_t this_thread(void)
{
    return (uintptr_t)&thread_mark;
}

static inline bool lock_take_as_owner(struct lock *lock)
{
    if (UNLIKELY(atomic_load_explicit(&lock->owner, memory_order_relaxed) != this_thread()))
        return false;
    atomic_store_explicit(&lock->owner_inside, true, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    if (LIKELY(atomic_load_explicit(&lock->owner, memory_order_relaxed) == this_thread()))
        return true;
    atomic_store_explicit(&lock->owner_inside, false, memory_order_release);
    return false;
}

static inline void lock_take(struct lock *lock)
{
    if (UNLIKELY(!lock_take_as_owner(lock)))
        lock_take_slowly(lock);
}

static inline void lock_release_as_owner(struct lock *lock)
{
    atomic_store_explicit(&lock->owner_inside, false, memory_order_release);
}

static inline void lock_release_as_holder(struct lock *lock)
{
    atomic_store_explicit(&lock->holder, 0, memory_order_release);
}

static inline bool lock_is_held_here(const struct lock *lock)
{
    return atomic_load_explicit(&lock->holder, memory_order_relaxed) == this_thread();
}

static inline void lock_release(struct lock *lock)
{
    if (UNLIKELY(lock_is_held_here(lock)))
        lock_release_as_holder(lock);
    else
        lock_release_as_owner(lock);
}
