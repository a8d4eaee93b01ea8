#include "registry.h"

#include <errno.h>
#include <pthread.h>

struct registry_slot registry[(1 << REGISTRY_BITS) + REGISTRY_REACH];

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int program_errno, program_cancel_state;

void registry_lock(void)
{
    const int saved = errno;
    pthread_mutex_lock(&mutex);
    program_errno = saved;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &program_cancel_state);
}

void registry_unlock(void)
{
    const int saved = program_errno, cancel_state = program_cancel_state;
    pthread_mutex_unlock(&mutex);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved;
}

static struct registry_slot *slot_with(uint64_t key, uint64_t wanted)
{
    struct registry_slot *slot = registry_home(key);
    for (int i = 0; i < REGISTRY_REACH; i++, slot++)
        if (slot->key == wanted)
            return slot;
    return NULL;
}

bool registry_put(uint64_t key, void *value)
{
    struct registry_slot *slot = slot_with(key, key);
    if (!slot)
        slot = slot_with(key, 0);
    if (!slot)
        return false;
    slot->value = value;
    slot->key = key;
    return true;
}

void registry_remove(uint64_t key, const void *value)
{
    struct registry_slot *slot = slot_with(key, key);
    if (slot && slot->value == value)
        slot->key = 0;
}
