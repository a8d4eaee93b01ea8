/* Finds the tap's state for one of the program's objects. Finding takes no lock. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { REGISTRY_BITS = 18, REGISTRY_REACH = 64 };

/* It fills the low bits of a key, which are clear in an object's address. */
enum key_kind { KEY_CONTEXT = 1, KEY_PAIR, KEY_QUEUE, KEY_MEMBER };

struct registry_slot {
    _Atomic uint64_t key;
    void *_Atomic value;
};

extern struct registry_slot registry[(1 << REGISTRY_BITS) + REGISTRY_REACH]
    __attribute__((visibility("hidden")));

/* All changes to the registry and to the segment are made between these. They keep errno. */
void registry_lock(void);
void registry_unlock(void);

/* Replaces what the key had. False if there is no room. */
bool registry_put(uint64_t key, void *value);
/* Does nothing if the key has passed to another value. */
void registry_remove(uint64_t key, const void *value);

static inline uint64_t object_key(enum key_kind kind, const void *object)
{
    return (uintptr_t)object | kind;
}

/* A completion names its queue pair by number, which is unique only within a device. */
static inline uint64_t member_key(uint32_t queue_serial, uint32_t qpn)
{
    return (uint64_t)queue_serial << 35 | (uint64_t)qpn << 3 | KEY_MEMBER;
}

static inline struct registry_slot *registry_home(uint64_t key)
{
    return &registry[key * 0x9e3779b97f4a7c15U >> (64 - REGISTRY_BITS)];
}

static inline void *registry_find(uint64_t key)
{
    struct registry_slot *slot = registry_home(key);
    for (int i = 0; i < REGISTRY_REACH; i++, slot++) {
        if (__builtin_expect(atomic_load_explicit(&slot->key, memory_order_acquire) == key, 1)) {
            void *value = atomic_load_explicit(&slot->value, memory_order_acquire);
            return atomic_load_explicit(&slot->key, memory_order_relaxed) == key ? value : NULL;
        }
    }
    return NULL;
}
