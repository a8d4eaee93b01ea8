/* Sends each interval's events to a file, to syslog and to a command. None can hold ibtop up. */
#pragma once

#include "ibtop/table/table.h"

struct event_destinations {
    const char *log_path; /* or NULL */
    const char *command;  /* or NULL */
    bool syslog;
    bool wait_events; /* they get xmit-wait too */
    bool has_screen;  /* nothing may be printed before event_sinks_close */
};

struct event_sinks *event_sinks_open(const struct event_destinations *destinations,
                                     struct error *error);
/* Call it once after each sample. */
void event_sinks_publish(struct event_sinks *sinks, const struct scene *scene);
/* So far, summed over the destinations. */
uint64_t event_sinks_dropped(const struct event_sinks *sinks);
/* Gives the destinations time to finish, then reports what was dropped. NULL is allowed. */
void event_sinks_close(struct event_sinks *sinks);
