/* Takes the place of http.c in a build with MICROHTTPD=no. There is never a server to work on. */
#include <unistd.h>

#include "ibtop/export/http.h"

struct http_server *http_start(int listener, page_maker *make, void *context, struct error *error)
{
    (void)make;
    (void)context;
    close(listener);
    error_set(error, false,
              "this ibtop was built without libmicrohttpd, so it cannot serve: "
              "'ibtop -b --format prometheus' prints the same metrics");
    return NULL;
}

void http_stop(struct http_server *server)
{
    (void)server;
}

void http_renew(struct http_server *server)
{
    (void)server;
}

int http_descriptor(const struct http_server *server)
{
    (void)server;
    return -1;
}

int http_timeout_ms(const struct http_server *server)
{
    (void)server;
    return -1;
}

void http_serve(struct http_server *server)
{
    (void)server;
}
