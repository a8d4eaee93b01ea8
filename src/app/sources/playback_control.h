/* What passes between playback's thread and the screen's: moves one way, the status the other. */
#pragma once

#include <pthread.h>

#include "ibtop/app/playback.h"

#define FOR_EVER INT64_MAX

struct playback_control {
    bool has_live_view;
    int news;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    VECTOR(struct move) moves;
    struct playback_status status;
    atomic_bool interrupted;
};

void control_open(struct playback_control *control, const struct playback_plan *plan,
                  const struct playback_status *status);
void control_close(struct playback_control *control);
void control_interrupt(struct playback_control *control);
bool control_take_move(struct playback_control *control, struct move *move);
/* Until every move has been taken, the status stays what playback_move made it. */
void control_share(struct playback_control *control, const struct playback_status *status);
/* A move or an interruption ends the wait. */
void control_wait(struct playback_control *control, nanoseconds span);
