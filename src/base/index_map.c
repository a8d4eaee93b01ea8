#include "ibtop/base/index_map.h"

#include "ibtop/base/memory.h"
#include "ibtop/base/random.h"

struct index_slot {
    uint64_t key;
    uint32_t index;
    uint32_t used;
};

/* The key's slot, or the free one where it belongs. */
static struct index_slot *find_slot(const struct index_map *map, uint64_t key)
{
    size_t at = scramble(key) & (map->capacity - 1);
    while (map->slots[at].used && map->slots[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->slots[at];
}

static void grow(struct index_map *map)
{
    const struct index_map old = *map;
    map->capacity = LARGER(old.capacity * 2, 16);
    map->slots = allocate(map->capacity, sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].used)
            *find_slot(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

uint32_t index_map_get(const struct index_map *map, uint64_t key)
{
    if (!map->count)
        return NO_INDEX;
    const struct index_slot *slot = find_slot(map, key);
    return slot->used ? slot->index : NO_INDEX;
}

void index_map_put(struct index_map *map, uint64_t key, uint32_t index)
{
    if (map->count * 2 >= map->capacity)
        grow(map);
    struct index_slot *slot = find_slot(map, key);
    map->count += !slot->used;
    *slot = (struct index_slot){.key = key, .index = index, .used = 1};
}

struct index_map index_map_copy(const struct index_map *map)
{
    return (struct index_map){duplicate(map->slots, map->capacity, sizeof *map->slots), map->count,
                              map->capacity};
}

void index_map_free(struct index_map *map)
{
    free(map->slots);
    *map = (struct index_map){0};
}

uint64_t hash_text(const char *text)
{
    uint64_t hash = 0;
    while (*text)
        hash = scramble(hash + (unsigned char)*text++);
    return hash;
}
