/* What the keys of time travel ask for. travel_advance then does it. */
#include <string.h>

#include "ibtop/app/time_spec.h"
#include "travel_parts.h"

enum { TOP_SPEED = 1024 };

/* Where the scene is, or is on its way to. */
static uint64_t position(const struct travel *travel)
{
    return travel->goal.known ? travel->goal.value
           : travel->player   ? travel->player->moment.sequence
                              : travel->last.sequence;
}

struct travel_state session_travel_state(const struct session *session)
{
    const struct travel *travel = session_travel(session);
    if (!travel)
        return (struct travel_state){.speed = 1};
    struct travel_state state = travel->state;
    state.first = travel->first.wall;
    state.last = travel->last.wall;
    /* A pause in the present needs no work until the next live sample comes. */
    const bool waits = !travel->player && travel->goal.value >= travel->last.sequence;
    state.busy = state.searching || (travel->goal.known && !waits);
    if (travel->player) {
        state.leaps += travel->player->leaps;
        state.in_past = travel->player->moment.sequence < travel->last.sequence;
    }
    return state;
}

static struct travel *begin_move(struct session *session, bool paused)
{
    struct travel *travel = session_travel(session);
    travel->state.paused = paused;
    travel->state.searching = travel->at_the_end = false;
    travel->state.notice[0] = '\0';
    travel->due = clock_monotonic();
    travel_measure_extent(travel);
    travel_wake_in(travel, 0);
    return travel;
}

/* The first sample is a baseline, with nothing to show. */
static void go_to(struct travel *travel, int64_t sequence)
{
    const int64_t last = (int64_t)travel->last.sequence;
    const int64_t first = SMALLER((int64_t)travel->first.sequence + 1, last);
    if (sequence < first)
        travel_notify(travel, travel->present ? "nothing earlier is in memory: see --rewind"
                                              : "the start of the recording");
    if (sequence > last)
        travel_notify(travel, travel->present ? "nothing later yet" : "the end of the recording");
    if (travel->last.wall)
        travel_aim_at(travel, (uint64_t)SMALLER(LARGER(sequence, first), last));
}

void session_pause(struct session *session, bool paused)
{
    struct travel *travel = begin_move(session, paused);
    if (paused && !travel->player)
        go_to(travel, (int64_t)LARGER(position(travel), travel->first.sequence + 1));
    else if (!paused && travel->present && position(travel) >= travel->last.sequence)
        travel_return_to_live(travel);
    travel->state.notice[0] = '\0';
}

void session_change_speed(struct session *session, bool faster)
{
    struct travel *travel = session_travel(session);
    const unsigned speed = travel->state.speed;
    travel->state.speed = faster ? SMALLER(speed * 2, TOP_SPEED) : LARGER(speed / 2, 1);
    travel_wake_in(travel, 0);
}

void session_step(struct session *session, int intervals)
{
    struct travel *travel = begin_move(session, true);
    const int64_t wanted = (int64_t)position(travel) + intervals;
    const bool back = intervals < 0 && wanted > (int64_t)travel->first.sequence;
    go_to(travel,
          back ? (int64_t)reader_interval_before(travel_reader(travel), (uint64_t)wanted) : wanted);
}

static void go_to_time(struct travel *travel, nanoseconds wall)
{
    struct moment moment;
    if (wall > travel->last.wall)
        go_to(travel, (int64_t)travel->last.sequence + 1);
    else if (reader_find_time(travel_reader(travel), wall, &moment))
        go_to(travel, (int64_t)LARGER(moment.sequence, travel->first.sequence + 1));
    else
        go_to(travel, -1);
}

void session_jump_by(struct session *session, nanoseconds span)
{
    struct travel *travel = begin_move(session, true);
    const uint64_t before = position(travel);
    struct moment here;
    if (!reader_find_sequence(travel_reader(travel), before, &here))
        return;
    /* Sweeps end a little early or late, which must not cost a whole interval. */
    go_to_time(travel, here.wall + span + llabs(span) / 120);
    /* A gap, or an interval longer than the span, must not hold the jump back. */
    if (span > 0 && position(travel) == before)
        go_to(travel, (int64_t)before + 1);
}

bool session_jump_to(struct session *session, const char *time, struct error *error)
{
    struct travel *travel = session_travel(session);
    const struct time_frame frame = {travel->first.wall, travel->last.wall,
                                     travel_scene(travel)->model->wall};
    nanoseconds wall;
    if (!time_spec_parse(time, &frame, &wall, error))
        return false;
    /* Times are shown cut to the second or the millisecond, and each should find its interval. */
    const nanoseconds unit = strchr(time, '.') ? MILLISECOND : SECOND;
    if (wall % unit == 0 && wall <= frame.last)
        wall = SMALLER(wall + unit - 1, frame.last);
    go_to_time(begin_move(session, true), wall);
    return true;
}

void session_next_finding(struct session *session)
{
    struct travel *travel = begin_move(session, true);
    if (!travel->player)
        go_to(travel, (int64_t)position(travel));
    travel->state.searching = travel->player || travel->goal.known;
}

void session_go_to_present(struct session *session)
{
    struct travel *travel = begin_move(session, false);
    travel->state.speed = 1;
    travel->at_the_end = !travel->present;
    if (travel->present)
        travel_return_to_live(travel);
    else
        go_to(travel, (int64_t)travel->last.sequence);
}
