#include "ibtop/base/random.h"
#include "metrics_parts.h"

static void set_free(struct count_set *set)
{
    free(set->values.items);
    index_map_free(&set->by_key);
}

static struct count set_get(const struct count_set *set, uint64_t key)
{
    const uint32_t index = index_map_get(&set->by_key, key);
    return index < set->values.count ? known_count(set->values.items[index]) : (struct count){0};
}

void carried_counts_next_sample(struct carried_counts *carried)
{
    set_free(&carried->before);
    carried->before = carried->now;
    carried->now = (struct count_set){0};
}

void carried_count_keep(struct carried_counts *carried, uint64_t key, uint64_t first, uint64_t more)
{
    const struct count earlier = set_get(&carried->before, key);
    index_map_put(&carried->now.by_key, key, (uint32_t)carried->now.values.count);
    VECTOR_PUSH(&carried->now.values, (earlier.known ? earlier.value : first) + more);
}

struct count carried_count_of(const struct carried_counts *carried, uint64_t key)
{
    return set_get(&carried->now, key);
}

void carried_counts_free(struct carried_counts *carried)
{
    set_free(&carried->now);
    set_free(&carried->before);
}

uint64_t carried_count_key(uint64_t subject, uint64_t part)
{
    return scramble(scramble(subject) + part + 1);
}
