/* Findings with one cause: the same kind, severity and advice, and for some kinds one switch. */
#include <string.h>

#include "detection.h"
#include "ibtop/base/random.h"

/* Faults with no switch in common are as a rule unrelated, until there is a flood of them. */
enum { FEWEST_IN_A_GROUP = 4, FEWEST_IN_A_FLOOD = 10 };

/* A finding may join those on the switch at either of its ends, or those anywhere. */
enum { AT_END, AT_PEER, ANYWHERE, PLACES };

struct causes {
    uint64_t keys[PLACES]; /* 0 for none */
    unsigned chosen;
};

static uint32_t count_of(const struct index_map *counts, uint64_t key)
{
    const uint32_t count = key ? index_map_get(counts, key) : NO_INDEX;
    return count == NO_INDEX ? 0 : count;
}

static void count_up(struct index_map *counts, uint64_t key)
{
    if (key)
        index_map_put(counts, key, count_of(counts, key) + 1);
}

static struct causes causes_of(const struct topology *topology, const struct finding *finding)
{
    const uint64_t remedy =
        scramble(hash_text(finding->advice) + finding->type->rank * 4ULL + finding->severity);
    struct causes causes = {.keys[ANYWHERE] = remedy};
    const bool by_switch = finding->type->groups_by_switch;
    if (by_switch && is_switch(topology, finding->end.node))
        causes.keys[AT_END] = scramble(remedy + finding->end.guid);
    if (by_switch && is_switch(topology, finding->peer.node) &&
        finding->peer.node != finding->end.node)
        causes.keys[AT_PEER] = scramble(remedy + finding->peer.guid);
    return causes;
}

/* Each takes the switch that most share, if enough do. Returns how many took each cause. */
static struct index_map choose_causes(struct causes *all, size_t count)
{
    struct index_map shared = {0}, taken = {0};
    for (size_t i = 0; i < count; i++) {
        count_up(&shared, all[i].keys[AT_END]);
        count_up(&shared, all[i].keys[AT_PEER]);
    }
    for (struct causes *causes = all; causes < all + count; causes++) {
        const uint32_t near = count_of(&shared, causes->keys[AT_END]);
        const uint32_t far = count_of(&shared, causes->keys[AT_PEER]);
        causes->chosen = LARGER(near, far) < FEWEST_IN_A_GROUP ? ANYWHERE
                         : far > near                          ? AT_PEER
                                                               : AT_END;
        count_up(&taken, causes->keys[causes->chosen]);
    }
    index_map_free(&shared);
    return taken;
}

static const char *plural_of_place(const struct topology *topology, const struct finding *finding)
{
    if (finding->type->leads_to == LEADS_TO_RANK)
        return "jobs";
    if (finding->end.number)
        return finding->peer.guid && finding->type->blames_cable ? "links" : "ports";
    return finding->end.node == NO_INDEX || is_switch(topology, finding->end.node) ? "switches"
                                                                                   : "nodes";
}

static void word_group(const struct diagnosis *diagnosis, uint32_t index, unsigned place)
{
    const struct topology *topology = diagnosis->model->topology;
    struct finding_group *group = &diagnosis->groups.items[index];
    const struct finding *first = diagnosis->findings.items[group->first];
    const char *places = plural_of_place(topology, first);
    bool alike = true;
    for (uint32_t i = group->first, left = group->count; left; i++) {
        const struct finding *member = diagnosis->findings.items[i];
        if (diagnosis->group_of[i] != index)
            continue;
        left--;
        alike &= strcmp(member->brief, first->brief) == 0;
        if (strcmp(plural_of_place(topology, member), places) != 0)
            places = "places";
    }
    SAY(group->text, "%u %s", group->count, places);
    if (place != ANYWHERE)
        SAY_MORE(group->text, " of %s",
                 node_at(topology, place == AT_END ? first->end.node : first->peer.node)->label);
    SAY_MORE(group->text, "%s%s", alike ? ": " : "; the first: ", first->brief);
}

void group_findings(struct diagnosis *diagnosis)
{
    const size_t count = diagnosis->findings.count;
    struct causes *all = allocate(count, sizeof *all);
    for (size_t i = 0; i < count; i++)
        all[i] = causes_of(diagnosis->model->topology, diagnosis->findings.items[i]);
    struct index_map taken = choose_causes(all, count), groups = {0};
    diagnosis->group_of = allocate(count, sizeof *diagnosis->group_of);
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t key = all[i].keys[all[i].chosen];
        const uint32_t members = count_of(&taken, key);
        const bool scattered =
            all[i].chosen == ANYWHERE && diagnosis->findings.items[i]->type->groups_by_switch;
        const uint32_t fewest = is_half_of_swap(diagnosis->findings.items[i]) ? 2
                                : scattered                                   ? FEWEST_IN_A_FLOOD
                                                                              : FEWEST_IN_A_GROUP;
        if (members >= fewest && index_map_get(&groups, key) == NO_INDEX) {
            /* No type has rank 0. */
            uint32_t id = (uint32_t)key << RANK_BITS;
            while (diagnosis_group(diagnosis, id))
                id += 1U << RANK_BITS;
            index_map_put(&groups, key, (uint32_t)diagnosis->groups.count);
            VECTOR_PUSH(&diagnosis->groups, (struct finding_group){id, i, members});
        }
        diagnosis->group_of[i] = index_map_get(&groups, key);
    }
    for (uint32_t i = 0; i < diagnosis->groups.count; i++)
        word_group(diagnosis, i, all[diagnosis->groups.items[i].first].chosen);
    index_map_free(&taken);
    index_map_free(&groups);
    free(all);
}

const struct finding_group *diagnosis_group_of(const struct diagnosis *diagnosis,
                                               const struct finding *finding)
{
    const uint32_t index = diagnosis->group_of[index_map_get(&diagnosis->by_id, finding->id)];
    return index == NO_INDEX ? NULL : &diagnosis->groups.items[index];
}

const struct finding_group *diagnosis_group(const struct diagnosis *diagnosis, uint32_t id)
{
    for (size_t i = 0; i < diagnosis->groups.count; i++)
        if (diagnosis->groups.items[i].id == id)
            return &diagnosis->groups.items[i];
    return NULL;
}
