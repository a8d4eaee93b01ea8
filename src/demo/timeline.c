/* The demo's clock. Nothing runs by itself: whoever looks first brings the fabric up to date. */
#include "state.h"

enum { ADAPTERS_PER_STEP_SECOND = 8000 };

static void follow_wiring(struct demo *demo)
{
    if (!demo->rewired)
        return;
    demo->rewired = false;
    demo_find_reachable(demo);
    demo_route(demo);
    demo_move_traffic(demo);
}

static struct demo_cue *cue_due_by(struct demo *demo, nanoseconds moment)
{
    struct demo_cue *soonest = NULL;
    for (size_t i = 0; demo->started && i < demo->cues.count; i++) {
        struct demo_cue *cue = &demo->cues.items[i];
        if (cue->at <= moment && (!soonest || cue->at < soonest->at))
            soonest = cue;
    }
    return soonest;
}

static void play_cues(struct demo *demo, nanoseconds until)
{
    for (struct demo_cue *next; (next = cue_due_by(demo, until));) {
        struct demo_cue cue = *next;
        if (cue.period)
            next->at += cue.period;
        else
            *next = demo->cues.items[--demo->cues.count];
        demo->time = LARGER(demo->time, cue.at);
        cue.action(demo, cue.subject);
        follow_wiring(demo);
    }
}

/* Demand changes in steps, which are longer where working one out costs more. */
static void step_traffic(struct demo *demo, nanoseconds until)
{
    if (until < demo->next_step)
        return;
    nanoseconds step = (1 + demo->adapters / ADAPTERS_PER_STEP_SECOND) * SECOND;
    nanoseconds start = until - (until - demo->next_step) % step;
    demo->time = LARGER(demo->time, start);
    demo->next_step = start + step;
    demo_move_traffic(demo);
}

void demo_enter(struct demo *demo)
{
    pthread_mutex_lock(&demo->lock);
    nanoseconds now = demo->virtual_clock ? demo->present : clock_monotonic();
    play_cues(demo, now);
    step_traffic(demo, now);
    demo->time = now;
}

void demo_leave(struct demo *demo)
{
    follow_wiring(demo);
    pthread_mutex_unlock(&demo->lock);
}

void demo_start_cues(struct demo *demo)
{
    if (demo->started)
        return;
    demo->started = true;
    for (size_t i = 0; i < demo->cues.count; i++)
        demo->cues.items[i].at += demo->time;
}

void demo_cue(struct demo *demo, struct demo_cue cue)
{
    if (demo->started)
        cue.at += demo->time;
    VECTOR_PUSH(&demo->cues, cue);
}
