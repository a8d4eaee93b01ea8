/* Feeds a recording to a model and a diagnosis of its own, from any point in it. */
#pragma once

#include "ibtop/app/options.h"
#include "ibtop/diagnose/diagnosis.h"
#include "ibtop/record/reader.h"
#include "ibtop/table/table.h"

struct player_plan {
    const struct diagnosis_rules *rules; /* NULL for the defaults */
    word_list nodes;                     /* --node */
    /* Keeps history for graphs, and prefers a quick jump to an exact one. */
    bool interactive;
};

struct player {
    struct player_plan plan;
    struct reader *reader;
    struct model *model;
    struct diagnosis *diagnosis;
    struct scene scene;
    struct moment moment; /* of the scene */
    bool placed;          /* the reader goes on from the scene */
    bool continued;       /* the scene is an interval, not a baseline */
    bool exact;           /* it knows all that the recorder knew */
    uint64_t leaps;       /* new models so far */
    struct arrival next;  /* read ahead; its sample may be NULL */
};

enum play_result {
    PLAYED_INTERVAL,
    PLAYED_BASELINE, /* the sample does not follow the one before, so there are no rates yet */
    PLAYED_NOTHING,  /* the end, for now */
    PLAY_FAILED,
};

/* Takes over the reader. */
struct player *player_create(struct reader *reader, const struct player_plan *plan);
/* NULL is allowed. */
void player_free(struct player *player);

/* Fills `next`. */
enum read_result player_peek(struct player *player, struct error *error);
enum play_result player_play(struct player *player, struct error *error);
/* Goes to a point at or before this sample, from which playing on reaches it soonest. */
bool player_approach(struct player *player, uint64_t sequence, struct error *error);

static inline bool player_has_reached(const struct player *player, uint64_t sequence)
{
    return player->placed && player->moment.sequence >= sequence;
}
