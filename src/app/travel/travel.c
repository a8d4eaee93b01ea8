/* Time travel on a screen: the moves that keys ask for, and playing at the recorded pace. */
#include <malloc.h>

#include "ibtop/base/text.h"
#include "travel_parts.h"

#define LONGEST_WAIT (10 * SECOND) /* for the next sample, so that a gap is not sat out */
#define PLAY_SLICE (50 * MILLISECOND)

struct travel *travel_open_live(const struct scene *present, struct recorder *memory,
                                int live_descriptor, const struct diagnosis_rules *rules,
                                struct error *error)
{
    struct travel *travel =
        travel_create(&(struct player_plan){rules, .interactive = true}, live_descriptor, error);
    if (travel) {
        travel->present = present;
        travel->memory = memory;
        travel->has_begun = true;
        travel->index = reader_open_memory(memory);
    }
    return travel;
}

const struct scene *travel_scene(const struct travel *travel)
{
    return travel->player ? &travel->player->scene : travel->present;
}

void travel_mend_scene(struct travel *travel)
{
    if (!travel->present || !travel->player)
        return;
    const struct model *live = travel->present->model;
    struct model *past = travel->player->model;
    history_borrow(&past->history, &live->history, live->samples - past->samples);
    history_borrow(&past->fabric_history, &live->fabric_history, live->samples - past->samples);
}

bool travel_shows_demo(const struct travel *travel)
{
    return reader_provenance(travel->player->reader)->demo;
}

void travel_zero(struct travel *travel)
{
    if (!travel->player)
        return;
    model_release(travel->player->scene.zero);
    travel->player->scene.zero = model_hold(travel->player->model);
}

void travel_notify(struct travel *travel, const char *text)
{
    text_format(travel->state.notice, sizeof travel->state.notice, "%s", text);
}

void travel_measure_extent(struct travel *travel)
{
    struct reader *reader = travel_reader(travel);
    if (reader_extent(reader, &travel->first, &travel->last) && travel->last.wall > travel->until)
        reader_find_time(reader, travel->until, &travel->last);
}

void travel_return_to_live(struct travel *travel)
{
    travel->goal.known = travel->state.searching = false;
    if (!travel->player)
        return;
    travel->state.leaps += travel->player->leaps + 1;
    player_free(travel->player);
    travel->player = NULL;
    travel->has_moved = true;
    malloc_trim(0);
}

/* A baseline has nothing to show, so the interval after it follows at once. */
static enum play_result play_interval(struct travel *travel, struct error *error)
{
    enum play_result played = PLAYED_BASELINE;
    while (played == PLAYED_BASELINE) {
        const enum read_result next = travel_peek(travel, error);
        if (next != READ_SAMPLE)
            return next == READ_END ? PLAYED_NOTHING : PLAY_FAILED;
        played = player_play(travel->player, error);
        travel->has_moved = true;
    }
    return played;
}

static bool search(struct travel *travel, struct error *error)
{
    enum play_result played = PLAYED_INTERVAL;
    for (const nanoseconds deadline = clock_monotonic() + PLAY_SLICE;
         travel->state.searching && clock_monotonic() < deadline;) {
        played = play_interval(travel, error);
        travel->state.searching = played == PLAYED_INTERVAL && !travel->player->diagnosis->alarms;
    }
    if (played == PLAYED_NOTHING)
        travel_notify(travel, "no later finding");
    travel->has_moved = true;
    travel_wake_in(travel, travel->state.searching ? 0 : -1);
    return played != PLAY_FAILED;
}

static void reach_end(struct travel *travel)
{
    if (travel->present) {
        travel_return_to_live(travel);
    } else if (travel->state.following && !travel->player->next.sample) {
        travel->at_the_end = true;
        travel_wake_in(travel, FOLLOW_PERIOD);
    } else {
        travel->state.paused = travel->has_moved = true;
        travel_notify(travel, "the end of the recording");
    }
}

static nanoseconds wait_for_next(const struct travel *travel)
{
    const struct player *player = travel->player;
    const nanoseconds span = player->next.moment.wall - player->moment.wall;
    return travel->at_the_end || !player->placed
               ? 0
               : SMALLER(LARGER(span, 0) / travel->state.speed, LONGEST_WAIT);
}

static bool play(struct travel *travel, struct error *error)
{
    const nanoseconds start = clock_monotonic();
    for (nanoseconds now = start; travel->player; now = clock_monotonic()) {
        const enum read_result next = travel_peek(travel, error);
        if (next == READ_END)
            reach_end(travel);
        if (next != READ_SAMPLE)
            return next == READ_END;
        const nanoseconds due = travel->due + wait_for_next(travel);
        if (due > now || now - start > PLAY_SLICE) {
            travel_wake_in(travel, LARGER(due - now, 0));
            break;
        }
        travel->due = LARGER(due, now - PLAY_SLICE);
        if (play_interval(travel, error) == PLAY_FAILED)
            return false;
    }
    return true;
}

static bool pursue(struct travel *travel, struct error *error)
{
    if (!travel->player) {
        /* Until the live scene moves on, it is the one that is wanted. */
        if (travel->goal.value >= travel->last.sequence && !travel->state.searching)
            return true;
        struct reader *reader = reader_open_memory(travel->memory);
        reader_offer_topology(reader, travel->present->model->topology);
        travel->player = player_create(reader, &travel->plan);
    }
    if (!travel_pursue_goal(travel, error))
        return false;
    const bool is_baseline = !travel->goal.known && !travel->player->continued;
    if (is_baseline && play_interval(travel, error) == PLAY_FAILED)
        return false;
    travel->due = clock_monotonic();
    travel->has_moved = true;
    travel_wake_in(travel, 0);
    return true;
}

static bool work(struct travel *travel, struct error *error)
{
    if (!travel->has_begun) {
        travel_wake_in(travel, FOLLOW_PERIOD);
        if (!replay_begin(travel, error))
            return false;
        travel->at_the_end = travel->starts_at_end || !travel->has_begun;
        if (!travel->has_begun)
            travel_notify(travel, "waiting for the recording to begin");
    }
    if (!travel->has_begun)
        return true;
    if (travel->goal.known)
        return pursue(travel, error);
    if (travel->state.searching)
        return search(travel, error);
    return travel->state.paused || play(travel, error);
}

enum session_news travel_advance(struct travel *travel, enum session_news live, struct error *error)
{
    if (!travel->plan.interactive)
        return replay_advance(travel, error);
    if (live == NEWS_ENDED || live == NEWS_FAILED)
        return live;
    travel_wake_in(travel, -1);
    travel_measure_extent(travel);
    const bool worked = work(travel, error);
    travel_mend_scene(travel);
    if (!worked)
        return NEWS_FAILED;
    const char *notice = travel->player ? reader_take_notice(travel->player->reader) : NULL;
    if (notice)
        travel_notify(travel, notice);
    /* A paused follower still shows how far the recording reaches. */
    if (travel->state.following && travel->state.paused && !travel->goal.known &&
        !travel->state.searching)
        travel_wake_in(travel, SECOND);
    const bool has_moved = travel->has_moved || (!travel->player && live == NEWS_SAMPLE);
    travel->has_moved = false;
    return has_moved ? NEWS_SAMPLE : NEWS_NONE;
}
