/* A shell command that reads lines on its standard input. */
#pragma once

#include "ibtop/base/error.h"
#include "ibtop/export/outbox.h"

/* What it prints goes to standard error, or with `silenced` nowhere. */
struct consumer *consumer_start(const char *command, bool silenced, struct error *error);
/* A delivery. It waits for room, starts a failed command again, and gives EPIPE after a success. */
int consumer_deliver(void *context, const struct letter *letter);
/* From any thread: deliveries no longer wait. */
void consumer_stop_waiting(struct consumer *consumer);
/* Ends its input, and past the deadline the command too. Returns the lines that it left unread. */
uint64_t consumer_finish(struct consumer *consumer, nanoseconds deadline);
