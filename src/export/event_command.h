/* A shell command that reads lines on its standard input. */
#pragma once

#include "ibtop/base/error.h"
#include "ibtop/export/outbox.h"

/* What it prints goes to standard error, or with `silenced` nowhere. */
struct event_command *event_command_start(const char *shell_line, bool silenced,
                                          struct error *error);
/* A delivery. It waits for room, starts a failed command again, and gives EPIPE after a success. */
int event_command_deliver(void *context, const struct message *message);
/* From any thread: deliveries no longer wait. */
void event_command_stop_waiting(struct event_command *command);
/* Ends its input, and past the deadline the command too. Returns the lines that it left unread. */
uint64_t event_command_finish(struct event_command *command, nanoseconds deadline);
