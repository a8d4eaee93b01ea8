/* A hash table from a 64-bit key to an array index. All zeros is an empty one. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define NO_INDEX UINT32_MAX

struct index_map {
    struct index_slot *slots;
    size_t count, capacity;
};

/* NO_INDEX if the key is absent. */
uint32_t index_map_get(const struct index_map *map, uint64_t key);
void index_map_put(struct index_map *map, uint64_t key, uint32_t index);
struct index_map index_map_copy(const struct index_map *map);
/* Leaves the map empty, and fit to be used again. */
void index_map_free(struct index_map *map);

uint64_t hash_text(const char *text);
