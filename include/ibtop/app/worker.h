/* The loop, on a thread of its own: take a sample, analyse it, store it, and publish the scene. */
#pragma once

#include "ibtop/diagnose/diagnosis.h"
#include "ibtop/model/source.h"

struct worker_plan {
    struct source *source;
    const struct diagnosis_rules *rules;
    /* It keeps history for graphs, and replaces a scene that was not taken instead of waiting. */
    bool has_screen;
    int news; /* an eventfd, written whenever worker_take may have something */
    /* Optional. On the worker's thread, for each sample, before its scene is published. */
    bool (*store)(void *context, const struct delivery *delivery, struct model *model,
                  struct diagnosis *diagnosis, struct error *error);
    void *context;
    bool is_live; /* a next sample always comes, so a scene's memory can be kept until then */
};

/* A finished scene. */
struct publication {
    const struct diagnosis *diagnosis; /* held, and it holds its model; NULL for none */
    uint64_t sequence;
    uint64_t starts; /* differs from the last one's when indices, ids and totals may */
    bool is_demo;
};

enum news { NEWS_NONE, NEWS_SAMPLE, NEWS_ENDED, NEWS_FAILED };

/* Takes the source over, even when it fails. */
struct worker *worker_start(const struct worker_plan *plan, struct error *error);
/* Never waits. A scene takes the place of the one in `publication`, which it releases. */
enum news worker_take(struct worker *worker, struct publication *publication, struct error *error);
/* The model of the last scene that was published. Release it. */
const struct model *worker_latest(struct worker *worker, uint64_t *sequence);
/* NULL is allowed. */
void worker_stop(struct worker *worker);
