/* Runs of errors at ports, for the detectors that count them against a limit. */
#pragma once

#include "detection.h"

/* A run of errors. Its level rises with each, and leaks away at the limit's rate. */
struct episode {
    uint32_t port;
    double level;
    uint64_t counts[4]; /* the detector says of what */
    uint64_t packets;
    bool packets_missed;
    bool alarming; /* the level has reached the limit */
    /* By the port's own answers, which keep no step with the ends of the sweeps. */
    nanoseconds watched, length; /* to its last answer, and to the last with errors */
    nanoseconds began_wall, last_at;
    nanoseconds known_until; /* after which errors may have come unseen */
};

struct error_history {
    VECTOR(struct episode) episodes;
    struct index_map by_port;
};

/* What a port's counters say of the time since their last answer. */
struct rise {
    double amount;
    double seconds;     /* 0 without an answer */
    const char *hidden; /* why the amount may fall short, or NULL */
};

/* Adds a counter's rise, at this weight. Returns the rise. It hides errors only if it `matters`. */
uint64_t rise_add(struct rise *rise, const struct measure *measure, double weight, bool matters);

/* NULL if the port has never had one. */
struct episode *error_history_find(const struct error_history *history, uint32_t port);
void error_history_add(struct error_history *history, uint32_t port);
void error_history_archive(struct detection *detection, const char *name, struct archive *archive);
void error_history_free(void *history);

/* Adds to the level. It leaks only while errors can be seen, and the episode ends when it is empty.
 */
void episode_advance(const struct detection *detection, struct episode *episode, struct rise rise,
                     double limit);
/* " in 4 s (412 a second)", or " in 4 s, the last 3 min ago" once they have stopped. */
void episode_append_pace(const struct detection *detection, const struct episode *episode,
                         uint64_t count, char why[WHY_SIZE]);
/* For one that is not alarming. */
void episode_note_suspicion(struct detection *detection, const struct episode *episode,
                            const struct finding_type *type, uint64_t count, const char *noun);
