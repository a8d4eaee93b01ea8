/* What a check has seen of a fabric or a recording, and how long it goes on watching. */
#pragma once

#include "ibtop/diagnose/incidents.h"
#include "notes.h"

/* What was measured of a port in some interval. */
enum { SAW_ERRORS = 1, SAW_WAIT = 2 };

struct watch {
    struct session *session;
    bool has_fixed_length, judges_routes;
    VECTOR(uint8_t) seen; /* for each port, since the last break */
    struct past past;
    /* With --job, only the scenes that have the job count, and only its links. */
    struct incidents causes;
    struct job_links links;
    uint64_t intervals;
    nanoseconds span, first_wall;
    nanoseconds last_at, last_wall; /* of the last scene */
    /* The same two without what a followed recording held at the start. */
    uint64_t new_intervals;
    nanoseconds new_span;
};

/* With --job, only the job's links are watched. */
bool watch_has_port(const struct watch *watch, uint32_t port);
/* It is watched, read and up. */
bool watch_judges_port(const struct watch *watch, const struct model *model, uint32_t port);
/* Returns whether the scene counts. */
bool watch_add_scene(struct watch *watch, const struct scene *scene);
/* For session_run, with the watch as its context. It adds the scene. */
enum next_step watch_next_step(void *context, const struct scene *scene, struct error *error);
