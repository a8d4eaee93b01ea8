/*
 * The trial of one device: Gets, one at a time, and a line about each. What it prints is meant for
 * the public, so no text from a device, and no address, may get into it.
 */
#pragma once

#include "ibtop/app/fabric_access.h"
#include "ibtop/source/local_ports.h"
#include "ibtop/source/mad_attributes.h"
#include "ibtop/source/mad_phy.h"
#include "ibtop/source/mad_scheduler.h"

enum agreement { AGREES, DIFFERS, UNSETTLED, AGREEMENTS };

struct trial {
    const struct fabric_access *access;
    const struct transport *transport;
    const struct topology *topology;
    struct mad_scheduler *scheduler;
    unsigned comparisons[AGREEMENTS], tried, answered;

    /* The last answer. */
    enum mad_outcome outcome;
    nanoseconds took;
    uint8_t mad[MAD_BYTES];
};

/* trial.c */

/* Asks the port's agent, and waits. An SMP takes a directed route unless it has a LID. */
bool trial_ask(struct trial *trial, uint32_t port, struct mad_request request);
/* Likewise, and prints what came of it. */
bool trial_try(struct trial *trial, uint32_t port, const char *name, struct mad_request request);
void trial_say(const char *name, const char *format, ...) __attribute__((format(printf, 2, 3)));
void trial_judge(struct trial *trial, const char *what, enum agreement agreement,
                 const char *format, ...) __attribute__((format(printf, 4, 5)));

static inline enum agreement agrees_if(bool condition)
{
    return condition ? AGREES : DIFFERS;
}

/* One file for each. */

void try_subnet(struct trial *trial, uint32_t port);
void try_counters(struct trial *trial, uint32_t port);
void try_physical_layer(struct trial *trial, uint32_t port);
/* Of the node's active ports, the one that has received most; NO_INDEX if it has none. */
uint32_t busiest_port(struct trial *trial, uint32_t node);
/* No fields if the agent does not answer. */
struct capabilities ask_capabilities(struct trial *trial, uint32_t port);
