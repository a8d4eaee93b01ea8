#include "playback_control.h"

#include <string.h>
#include <sys/eventfd.h>

void control_open(struct playback_control *control, const struct playback_plan *plan,
                  const struct playback_status *status)
{
    control->has_live_view = !plan->path;
    control->news = plan->news;
    control->status = *status;
    pthread_mutex_init(&control->lock, NULL);
    clock_init_condition(&control->changed);
}

void control_close(struct playback_control *control)
{
    free(control->moves.items);
}

void control_interrupt(struct playback_control *control)
{
    pthread_mutex_lock(&control->lock);
    atomic_store(&control->interrupted, true);
    pthread_cond_signal(&control->changed);
    pthread_mutex_unlock(&control->lock);
}

bool control_take_move(struct playback_control *control, struct move *move)
{
    pthread_mutex_lock(&control->lock);
    const bool takes = control->moves.count;
    if (takes) {
        *move = control->moves.items[0];
        memmove(control->moves.items, control->moves.items + 1,
                --control->moves.count * sizeof *move);
    }
    pthread_mutex_unlock(&control->lock);
    return takes;
}

static bool looks_the_same(const struct playback_status *left, const struct playback_status *right)
{
    return left->showing == right->showing && left->busy == right->busy &&
           left->paused == right->paused && left->speed == right->speed &&
           left->last.sequence == right->last.sequence && strcmp(left->notice, right->notice) == 0;
}

void control_share(struct playback_control *control, const struct playback_status *status)
{
    pthread_mutex_lock(&control->lock);
    if (!control->moves.count) {
        if (!looks_the_same(&control->status, status))
            eventfd_write(control->news, 1);
        control->status = *status;
    }
    pthread_mutex_unlock(&control->lock);
}

void control_wait(struct playback_control *control, nanoseconds span)
{
    pthread_mutex_lock(&control->lock);
    if (!control->moves.count && !atomic_load(&control->interrupted)) {
        const struct timespec until = to_timespec(clock_monotonic() + SMALLER(span, 3600 * SECOND));
        pthread_cond_timedwait(&control->changed, &control->lock, &until);
    }
    pthread_mutex_unlock(&control->lock);
}

struct playback_status playback_move(struct playback_control *control, const struct move *move)
{
    pthread_mutex_lock(&control->lock);
    VECTOR_PUSH(&control->moves, *move);
    struct playback_status *shared = &control->status;
    shared->busy = true;
    if (move->kind != MOVE_FASTER && move->kind != MOVE_SLOWER) {
        shared->showing =
            move->kind == MOVE_PRESENT && control->has_live_view ? SHOW_LIVE : SHOW_SAME;
        shared->paused = move->kind != MOVE_PLAY && move->kind != MOVE_PRESENT;
        shared->searching = move->kind == MOVE_SEARCH;
        *shared->notice = '\0';
    }
    const struct playback_status status = *shared;
    pthread_cond_signal(&control->changed);
    pthread_mutex_unlock(&control->lock);
    return status;
}

struct playback_status playback_status(struct playback_control *control)
{
    pthread_mutex_lock(&control->lock);
    const struct playback_status status = control->status;
    pthread_mutex_unlock(&control->lock);
    return status;
}
