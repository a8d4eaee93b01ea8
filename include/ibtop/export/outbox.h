/* A bounded queue of lines with a thread that delivers them, so that the sender never waits. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "ibtop/base/clock.h"

/* When the receiver lags, the earlier of these go first, and the later are dropped first. */
enum precedence { PRECEDENCE_HIGH, PRECEDENCE_MIDDLE, PRECEDENCE_LOW, PRECEDENCES };

struct message {
    const char *text;
    size_t length;
    int priority; /* as syslog has them */
    enum precedence precedence;
};

/* Runs on the outbox's thread, and may block. Returns 0, or the errno that lost the line. */
typedef int delivery(void *context, const struct message *message);

struct outbox_losses {
    uint64_t count;
    int cause; /* the first errno; ENOBUFS when the receiver was too slow */
};

/* Lines keep their order until one has waited for `lag`. NULL, with errno, without a thread. */
struct outbox *outbox_open(delivery *deliver, void *context, size_t byte_limit, nanoseconds lag);
/* Copies the text. */
void outbox_post(struct outbox *outbox, struct message message);
struct outbox_losses outbox_losses(struct outbox *outbox);
/* How many lines of the highest precedence are queued. */
size_t outbox_urgent(struct outbox *outbox);
/* Waits until all is delivered, but not past this moment on the monotonic clock. */
void outbox_flush(struct outbox *outbox, nanoseconds deadline);
/*
 * What is still queued is lost. Returns false if a delivery is stuck: its thread is then left to
 * the end of the program, and the context must be too.
 */
bool outbox_close(struct outbox *outbox, struct outbox_losses *losses);
