/* The metrics server. It has no thread: the caller's poll loop drives it, and it never blocks. */
#pragma once

#include "ibtop/base/bytes.h"
#include "ibtop/base/error.h"

/* Returns the text of /metrics, which the server frees. */
typedef byte_list page_maker(void *context);

/* Takes over the listening socket. */
struct http_server *http_start(int listener, page_maker *make, void *context, struct error *error);
void http_stop(struct http_server *server);

/* There is a new page to be had. It is made on demand. Before the first, the status is 503. */
void http_renew(struct http_server *server);

/* Call http_serve when the descriptor is readable, or the timeout (-1 for none) has passed. */
int http_descriptor(const struct http_server *server);
int http_timeout_ms(const struct http_server *server);
void http_serve(struct http_server *server);
