/* What every travel has, with or without a screen: a timer, and a goal to play towards. */
#include "travel_parts.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

static bool watch(const struct travel *travel, int descriptor)
{
    return epoll_ctl(travel->poller, EPOLL_CTL_ADD, descriptor,
                     &(struct epoll_event){.events = EPOLLIN}) == 0;
}

struct travel *travel_create(const struct player_plan *plan, int live_descriptor,
                             struct error *error)
{
    struct travel *travel = allocate(1, sizeof *travel);
    *travel = (struct travel){.poller = epoll_create1(EPOLL_CLOEXEC),
                              .timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
                              .plan = *plan,
                              .until = INT64_MAX,
                              .state.speed = 1};
    if (watch(travel, travel->timer) && (live_descriptor < 0 || watch(travel, live_descriptor)))
        return travel;
    error_set(error, false, "cannot make a timer: %s", strerror(errno));
    travel_close(travel);
    return NULL;
}

void travel_close(struct travel *travel)
{
    if (!travel)
        return;
    player_free(travel->player);
    reader_close(travel->index);
    close(travel->timer);
    close(travel->poller);
    free(travel);
}

int travel_descriptor(const struct travel *travel)
{
    return travel->poller;
}

void travel_wake_in(const struct travel *travel, nanoseconds span)
{
    span = span < 0 ? 0 : LARGER(span, 1);
    const struct itimerspec setting = {.it_value = to_timespec(span)};
    timerfd_settime(travel->timer, 0, &setting, NULL);
}

void travel_aim_at(struct travel *travel, uint64_t sequence)
{
    travel->goal = known_count(sequence);
    travel->approaching = false;
    travel_wake_in(travel, 0);
}

enum read_result travel_peek(struct travel *travel, struct error *error)
{
    const enum read_result result = player_peek(travel->player, error);
    return result == READ_SAMPLE && travel->player->next.moment.wall > travel->until ? READ_END
                                                                                     : result;
}

bool travel_pursue_goal(struct travel *travel, struct error *error)
{
    struct player *player = travel->player;
    if (!travel->approaching && !player_approach(player, travel->goal.value, error))
        return false;
    travel->approaching = true;
    const nanoseconds deadline = clock_monotonic() + WORK_SLICE;
    while (!player_has_reached(player, travel->goal.value)) {
        const enum read_result next = travel_peek(travel, error);
        if (next == READ_END)
            break;
        if (next == READ_FAILED || player_play(player, error) == PLAY_FAILED)
            return false;
        if (clock_monotonic() > deadline)
            return true;
    }
    travel->goal.known = false;
    return true;
}
