/* The TCP connection over which two sides meet, where the rail itself has no address. */
#pragma once

#include <sys/socket.h>

#include "ibtop/bw/bw.h"

/* These give a socket that does not block, or -1 with errno set. `from` may be NULL. */
int meeting_listen(const struct sockaddr_storage *address);
int meeting_call(const struct sockaddr_storage *from, const struct sockaddr_storage *to);

/* Each takes at most the side's timeout. */
bool meeting_await_answer(int socket, const struct bw_side *side, struct error *error);
bool meeting_receive(int socket, void *bytes, size_t size, const struct bw_side *side,
                     struct error *error);
/* What the two tell each other fits a socket's buffer. A failure shows in the next receive. */
void meeting_send(int socket, const void *bytes, size_t size);
