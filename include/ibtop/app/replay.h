/* The session's side of time travel: a recording in place of the fabric, or the live view's past.
 */
#pragma once

#include "ibtop/app/options.h"
#include "ibtop/app/session.h"
#include "ibtop/record/recorder.h"

struct diagnosis_rules;

extern const struct option_group replay_options;

/* Whether --replay, or an option that needs it, was given. */
bool replay_is_wanted(void);

struct travel *travel_open_replay(const struct session_plan *plan,
                                  const struct diagnosis_rules *rules, struct error *error);
/* `present` is the live scene, whose samples the memory gets. */
struct travel *travel_open_live(const struct scene *present, struct recorder *memory,
                                int live_descriptor, const struct diagnosis_rules *rules,
                                struct error *error);
/* NULL is allowed. */
void travel_close(struct travel *travel);

/* Readable while travel_advance, or the live descriptor, may have news. */
int travel_descriptor(const struct travel *travel);
/* Gets what the live side has just done, and returns what that means for the scene. */
enum session_news travel_advance(struct travel *travel, enum session_news live,
                                 struct error *error);
const struct scene *travel_scene(const struct travel *travel);
/* Whether a replay is of the demo. */
bool travel_shows_demo(const struct travel *travel);
/* A scene from the past borrows from the live model: call this whenever that has changed. */
void travel_mend_scene(struct travel *travel);
/* Zeroes the display, in the past as well. */
void travel_zero(struct travel *travel);

/* What a verdict on a recording must know. */
struct replay_status {
    bool follows;
    nanoseconds opened_at_wall; /* of the last sample that the recording had when it was opened */
    char skipped[512];          /* the first damage or gap that was met, as a sentence; or "" */
};

/* NULL unless it is a replay without a screen. */
const struct replay_status *session_replay_status(const struct session *session);

/* NULL in a live session without a screen. */
struct travel *session_travel(const struct session *session);
