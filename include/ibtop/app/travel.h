/*
 * Moving a session through time: in a replay, or back through the live view's last minutes.
 *
 * The calls return at once. session_advance does the work, and gives NEWS_SAMPLE when the scene has
 * moved. Any of these calls may change what session_scene returns, so ask for it afresh. A scene
 * from an earlier time may have fewer nodes and ports, and other findings and queue pairs.
 */
#pragma once

#include "ibtop/base/clock.h"
#include "ibtop/base/error.h"

struct session;

struct travel_state {
    bool replay;
    bool following; /* a replay whose end moves on */
    bool paused;
    bool in_past;            /* there are later samples than the scene's */
    bool searching;          /* for the next finding; any other move stops that */
    bool busy;               /* on the way to where a move asked for */
    unsigned speed;          /* of playing, in times the recorded pace */
    nanoseconds first, last; /* the wall times that can be reached */
    /* Goes up when the scene does not continue the last one, so that indices and ids may differ. */
    uint64_t leaps;
    char notice[256]; /* why the last move fell short, or what was skipped; or "" */
};

struct travel_state session_travel_state(const struct session *session);

/* Collecting goes on during a pause. Playing from the past runs on into the present. */
void session_pause(struct session *session, bool paused);
/* Doubles or halves the speed of playing, between 1 and 1024. */
void session_change_speed(struct session *session, bool faster);

/* These pause. */
void session_step(struct session *session, int intervals);
void session_jump_by(struct session *session, nanoseconds span);
/* Takes "03:00", "2026-01-31 03:00:10", "-10m", "+1h", "start" and "end". */
bool session_jump_to(struct session *session, const char *time, struct error *error);
/* Goes forward until a warning or a critical finding opens. */
void session_next_finding(struct session *session);

/* Back to the live view, or to the end of a recording; and no longer paused. */
void session_go_to_present(struct session *session);
