/* What replay.c, which runs unattended, shares with travel.c, which obeys keys. */
#pragma once

#include "ibtop/app/player.h"
#include "ibtop/app/replay.h"
#include "ibtop/app/travel.h"

/* How often a follower looks for more. It polls, because inotify misses what NFS servers write. */
#define FOLLOW_PERIOD (100 * MILLISECOND)
/* How long one call may work, so that keys and signals are served. */
#define WORK_SLICE (300 * MILLISECOND)

struct travel {
    int poller, timer;
    struct player_plan plan;
    struct player *player;       /* NULL while the live scene shows */
    const struct scene *present; /* NULL in a replay */
    struct recorder *memory;
    struct reader *index;      /* of that memory, for looking things up */
    struct moment first, last; /* that can be reached */

    struct count goal; /* the sample to go to */
    bool approaching;  /* the player has been sent towards it */
    bool has_begun;    /* --from has been looked up */
    bool has_baseline;
    bool starts_at_end;
    nanoseconds from, until; /* --from and --to */
    struct count intervals;  /* that -n still allows */

    struct replay_status status;
    bool needs_recorder;
    nanoseconds idle_since; /* a follower has had no sample since, on the monotonic clock */

    struct travel_state state;
    nanoseconds due; /* when the scene was to appear, on the monotonic clock */
    bool has_moved;  /* since the session last said so */
    bool at_the_end; /* so whatever comes next is shown at once */
};

struct travel *travel_create(const struct player_plan *plan, int live_descriptor,
                             struct error *error);
/* 0 for at once; negative for never. */
void travel_wake_in(const struct travel *travel, nanoseconds span);
void travel_aim_at(struct travel *travel, uint64_t sequence);
/* Works towards the goal for one slice. The goal is unknown once it has been reached. */
bool travel_pursue_goal(struct travel *travel, struct error *error);
/* As player_peek, with the end at --to. */
enum read_result travel_peek(struct travel *travel, struct error *error);

void travel_notify(struct travel *travel, const char *text);
void travel_measure_extent(struct travel *travel);
void travel_return_to_live(struct travel *travel);

static inline struct reader *travel_reader(const struct travel *travel)
{
    return travel->index ? travel->index : travel->player->reader;
}

/* Looks up --from and --to, as soon as the recording has a sample. */
bool replay_begin(struct travel *travel, struct error *error);
enum session_news replay_advance(struct travel *travel, struct error *error);
