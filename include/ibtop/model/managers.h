/* The subnet managers, and GUIDs that two nodes claim. */
#pragma once

#include "ibtop/model/model.h"

enum { MOST_MANAGERS = 256 };

/* SMInfo's own, plus one. */
enum sm_state { SM_UNKNOWN, SM_INACTIVE, SM_DISCOVERING, SM_STANDBY, SM_MASTER };

enum sm_contact {
    SM_ABSENT,  /* the row stands for no manager */
    SM_AWAITED, /* its last answer was lost, or none has come yet */
    SM_NO_KEY,
    SM_ANSWERS,
    /* From here on it is lost. */
    SM_HUNG,        /* its port answers every request and announces it, but it answers none */
    SM_GONE,        /* its port no longer announces it */
    SM_UNREACHABLE, /* neither it nor its port answers */
};

/*
 * A row of FACTS_MANAGER. They are numbered in the order in which they were found. Row 0 is the
 * manager that the local port names, and is absent while that has a row of its own.
 */
struct manager {
    nanoseconds since;        /* when its state was first read, or it was lost; monotonic */
    nanoseconds took_over_at; /* 0 unless it became master during the run */
    uint32_t port;            /* NO_INDEX in row 0 */
    uint16_t lid;
    uint8_t state;   /* enum sm_state, as it last said */
    uint8_t contact; /* enum sm_contact */
    uint8_t priority;
    bool has_stood_by;
    uint8_t unused[6]; /* rows are compared as bytes */
};

/* A row of FACTS_TWIN, by port: its far end claims to be a port that is also cabled elsewhere. */
struct twin {
    uint64_t guid; /* of the node; 0 for none */
    uint64_t number;
};

enum management {
    MANAGEMENT_UNREAD,
    MANAGEMENT_UNSURE, /* a longer watch will tell */
    MANAGEMENT_SOUND,
    MANAGEMENT_NONE,
    MANAGEMENT_SPLIT,
};

/* The pointers may be NULL. */
struct manager_survey {
    enum management verdict;
    const struct manager *master, *rival, *standby;
    const struct manager *lost; /* the one that went last; a master before any other */
    uint32_t masters, standbys;
    bool had_standby;
};

/* NULL past the last row. */
const struct manager *manager_at(const struct model *model, uint32_t row);
struct manager_survey survey_managers(const struct model *model);
/* "master", "hung"; "" while it is not known. */
const char *manager_state_name(const struct manager *manager);
/* Its switch or port, or else "LID 7". Returns `text`. */
const char *manager_label(char text[PORT_LABEL_SIZE], const struct topology *topology,
                          const struct manager *manager);
/* Adds an event for each that has become master since the last model. */
void log_manager_changes(struct model *model, const struct model *last);

static inline bool manager_is_lost(const struct manager *manager)
{
    return manager->contact >= SM_HUNG;
}
