#include "ibtop/base/random.h"
#include "metrics_parts.h"

static void set_free(struct tally_set *set)
{
    free(set->values.items);
    index_map_free(&set->by_key);
}

static struct count set_get(const struct tally_set *set, uint64_t key)
{
    const uint32_t index = index_map_get(&set->by_key, key);
    return index < set->values.count ? known_count(set->values.items[index]) : (struct count){0};
}

void tallies_next_sample(struct tallies *tallies)
{
    set_free(&tallies->before);
    tallies->before = tallies->now;
    tallies->now = (struct tally_set){0};
}

void tally_keep(struct tallies *tallies, uint64_t key, uint64_t first, uint64_t more)
{
    const struct count earlier = set_get(&tallies->before, key);
    index_map_put(&tallies->now.by_key, key, (uint32_t)tallies->now.values.count);
    VECTOR_PUSH(&tallies->now.values, (earlier.known ? earlier.value : first) + more);
}

struct count tally_of(const struct tallies *tallies, uint64_t key)
{
    return set_get(&tallies->now, key);
}

void tallies_free(struct tallies *tallies)
{
    set_free(&tallies->now);
    set_free(&tallies->before);
}

uint64_t tally_key(uint64_t subject, uint64_t part)
{
    return scramble(scramble(subject) + part + 1);
}
