#include "own_checkpoints.h"

#include <math.h>
#include <string.h>

enum { MOST_CHECKPOINTS = 64, MOST_BYTES = 64 << 20 };

struct own_checkpoint *own_checkpoint_before(const own_checkpoints *list, uint64_t sequence)
{
    for (size_t i = list->count; i-- > 0;)
        if (list->items[i].moment.sequence <= sequence)
            return &list->items[i];
    return NULL;
}

/* A follower may meet a number again, in a recording that has replaced the first. */
struct archive *own_checkpoint_at(const own_checkpoints *list, struct moment moment)
{
    struct own_checkpoint *found = own_checkpoint_before(list, moment.sequence);
    return found && found->moment.sequence == moment.sequence && found->moment.wall == moment.wall
               ? &found->archive
               : NULL;
}

static bool is_over_budget(const own_checkpoints *list)
{
    size_t bytes = 0;
    for (size_t i = 0; i < list->count; i++)
        bytes += list->items[i].bytes;
    return list->count > MOST_CHECKPOINTS || (list->count > 1 && bytes > MOST_BYTES);
}

/* The one that saves the least playing, for its distance from here. */
static void drop_one(own_checkpoints *list, uint64_t here)
{
    size_t least = 0;
    double least_worth = INFINITY;
    for (size_t i = 0; i < list->count; i++) {
        const double place = (double)list->items[i].moment.sequence;
        const double before = i ? (double)list->items[i - 1].moment.sequence : -1;
        const double worth = (place - before) / fabs(place - (double)here);
        if (worth < least_worth) {
            least = i;
            least_worth = worth;
        }
    }
    archive_free(&list->items[least].archive);
    memmove(&list->items[least], &list->items[least + 1],
            (--list->count - least) * sizeof *list->items);
}

void own_checkpoints_add(own_checkpoints *list, struct moment moment, const struct model *model,
                         const struct diagnosis *diagnosis)
{
    if (own_checkpoint_at(list, moment))
        return;
    struct own_checkpoint made = {moment};
    checkpoint_save(model, diagnosis, &made.archive);
    made.archive.loading = true;
    for (size_t i = 0; i < made.archive.columns.count; i++)
        made.bytes += made.archive.columns.items[i].bytes.capacity;
    VECTOR_RESERVE(list, 1);
    size_t place = list->count++;
    for (; place && list->items[place - 1].moment.sequence > moment.sequence; place--)
        list->items[place] = list->items[place - 1];
    list->items[place] = made;
    while (is_over_budget(list))
        drop_one(list, moment.sequence);
}

void own_checkpoints_free(own_checkpoints *list)
{
    for (size_t i = 0; i < list->count; i++)
        archive_free(&list->items[i].archive);
    free(list->items);
}
