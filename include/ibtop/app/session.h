/* Runs the loop on the source that the options choose, and holds the scene for a command. */
#pragma once

#include "ibtop/app/playback.h"
#include "ibtop/app/settings.h"
#include "ibtop/app/worker.h"
#include "ibtop/model/clear.h"
#include "ibtop/table/table.h"

struct local_scope;

struct session_plan {
    struct interest interest;
    const struct settings *settings; /* they must outlive the session */
    const char *recording_path;      /* in place of --record, or NULL */
    bool reads_fabric;
    bool needs_fabric;     /* fail without it, instead of going on with a fabric_problem */
    bool reads_host;       /* local ports and queue pairs */
    bool ignores_jobs;     /* so squeue is not asked */
    bool ignores_cache;    /* discover, even with --load-cache */
    bool only_clears;      /* after its first sample it sweeps only for session_clear */
    bool interactive;      /* keeps history, and may start from the last run's topology */
    bool prints_intervals; /* so --follow starts at the start of the recording, not its end */
    bool needs_recorder;   /* --follow fails when the recording does not grow */
    uint64_t samples;      /* the baseline included; 0 for no end */
    enum route_need route_need;
    const char *path_from, *path_to;     /* read only the way between these; or NULL */
    const struct local_scope *own_ports; /* these in place of all the above; or NULL */
};

struct session_activity {
    bool discovering; /* for the first time, or in the background */
    unsigned discovery_packets;
    bool demo, replay, readonly;
    nanoseconds delay;
    bool in_past;            /* there are later samples than the scene's */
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
/* Only the calls below change it. One from an earlier time may have fewer nodes and ports. */
const struct scene *session_scene(const struct session *session);

/* Readable while session_advance may have news. */
int session_descriptor(const struct session *session);
/* Never blocks. NEWS_SAMPLE says that the scene has changed. */
enum news session_advance(struct session *session, struct error *error);
struct session_activity session_activity(const struct session *session);
/* NULL unless it is a replay, or has a screen. */
const struct playback_status *session_playback(const struct session *session);

enum next_step { GO_ON, FINISH, GIVE_UP /* with the error set */ };

/* Gets the scene after each sample, the baseline included. */
typedef enum next_step scene_handler(void *context, const struct scene *scene, struct error *error);
/* For a command without a screen: until the samples, the handler (if any) or a signal end it. */
bool session_run(struct session *session, scene_handler *handle, void *context,
                 struct error *error);

/* These three are the screen's own, and wait for no sweep. Collecting goes on during a pause. */
bool session_move(struct session *session, struct move move, struct error *error);
void session_zero(struct session *session);
void session_acknowledge(struct session *session, uint32_t finding);

void session_set_interest(struct session *session, struct interest interest);
void session_set_delay(struct session *session, nanoseconds delay);
void session_recheck(struct session *session);
/* Sweeps and clears at once. Fails when it is forbidden, or one is under way. */
bool session_clear(struct session *session, const struct clear_order *order, struct error *error);
/* Hands over the results of session_clear, once, when they are there. */
bool session_take_clear_results(struct session *session, clear_results *results);
/* Takes a queue pair's id, and gives it a counter set of its own until the session closes. */
bool session_bind_counter_set(struct session *session, uint32_t queue_pair, struct error *error);
