/* Joins a source of samples to the model and the diagnosis. Every monitoring command uses one. */
#pragma once

#include "ibtop/source/fabric.h"
#include "ibtop/table/table.h"

struct session_plan {
    struct interest interest;
    bool reads_fabric;
    bool needs_fabric;     /* fail without it, instead of going on with a fabric_problem */
    bool reads_host;       /* local ports and queue pairs */
    bool ignores_jobs;     /* so squeue is not asked */
    bool interactive;      /* keeps history, and may start from the last run's topology */
    bool prints_intervals; /* so --follow starts at the start of the recording, not its end */
    bool needs_recorder;   /* --follow fails when the recording does not grow */
    uint64_t samples;      /* the baseline included; 0 for no end */
    /* Optional. Called often while a sample is absorbed. It may only look at the session. */
    void (*attend)(void *context, bool scene_has_changed);
    void *context;
};

enum session_news {
    NEWS_NONE,
    NEWS_SAMPLE, /* the scene has moved on by one sample */
    NEWS_ENDED,
    NEWS_FAILED,
};

struct session_activity {
    bool discovering; /* for the first time, or in the background */
    unsigned discovery_packets;
    bool demo;
    bool late;               /* the last sweep did not fit the interval */
    uint64_t events_dropped; /* by --event-log, --syslog and --on-event */
};

/* Reads the site's files, and starts collecting as the settings say. It does not wait. */
struct session *session_open(const struct session_plan *plan, struct error *error);
/*
 * Fails if the recording's last bytes may be lost. A caller that has a failure of its own to
 * report, or records nothing, gives NULL for `error`: then the cause is printed.
 */
bool session_close(struct session *session, struct error *error);
const struct scene *session_scene(const struct session *session);

/* Readable while session_advance may have news. */
int session_descriptor(const struct session *session);
/* Never blocks. */
enum session_news session_advance(struct session *session, struct error *error);
struct session_activity session_activity(const struct session *session);

enum next_step { GO_ON, FINISH, GIVE_UP /* with the error set */ };

/* Gets the scene after each sample, the baseline included. */
typedef enum next_step scene_handler(void *context, const struct scene *scene, struct error *error);
/* The loop of a command without a screen: until the samples, the handler or a signal end it. */
bool session_run(struct session *session, scene_handler *handle, void *context,
                 struct error *error);

void session_set_interest(struct session *session, struct interest interest);
void session_set_delay(struct session *session, nanoseconds delay);
void session_zero(struct session *session);
void session_recheck(struct session *session);
/* Hides a finding. Fails unless the scene is the live one. */
bool session_acknowledge(struct session *session, uint32_t finding, struct error *error);
/* Sweeps and clears at once. Fails when it is forbidden, or one is under way. */
bool session_clear(struct session *session, const struct clear_order *order, struct error *error);
/* Hands over the results of session_clear, once, when they are there. */
bool session_take_clear_results(struct session *session, clear_results *results);
/* Takes a queue pair's id, and gives it a counter set of its own until the session closes. */
bool session_bind_counter_set(struct session *session, uint32_t queue_pair, struct error *error);
