#include "ibtop/export/http.h"

#include <limits.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <zlib.h>

#if MHD_VERSION >= 0x00097002
typedef enum MHD_Result mhd_result;
#else
typedef int mhd_result;
#endif

enum encoding { PLAIN, GZIP, ENCODINGS };

/*
 * Clients that dawdle must not use up the connections, nor keep many old pages in memory. Past
 * these limits the one that has been at it longest is cut off, and the newcomer is served.
 */
enum { MOST_CLIENTS = 256, MOST_PAGES = 4 };
enum { IDLE_SECONDS = 60, REQUEST_BYTES = 16 * 1024 };

struct client {
    TAILQ_ENTRY(client) link;
    int socket;
    uint64_t edition; /* of the page that it is being sent, or 0 */
    bool is_cut_off;
};

struct http_server {
    struct MHD_Daemon *daemon;
    page_maker *make;
    void *context;
    bool is_ready;
    struct MHD_Response *pages[ENCODINGS]; /* NULL until the latest is asked for */
    uint64_t page_editions[ENCODINGS];
    uint64_t edition;             /* pages made so far */
    TAILQ_HEAD(, client) clients; /* oldest first */
    size_t client_count;          /* without those cut off */
};

static void cut_off(struct http_server *server, struct client *client)
{
    if (client->is_cut_off)
        return;
    /* The library then finds the connection broken, and closes it. */
    shutdown(client->socket, SHUT_RDWR);
    client->is_cut_off = true;
    server->client_count--;
}

/* One that is being sent a page goes only if all others are too. */
static void make_room(struct http_server *server, const struct client *newcomer)
{
    struct client *client, *chosen = NULL;
    TAILQ_FOREACH(client, &server->clients, link)
    if (!client->is_cut_off && client != newcomer &&
        (!chosen || (chosen->edition && !client->edition)))
        chosen = client;
    if (chosen)
        cut_off(server, chosen);
}

static void note_connection(void *context, struct MHD_Connection *connection, void **own,
                            enum MHD_ConnectionNotificationCode code)
{
    struct http_server *server = context;
    struct client *client = *own;
    if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
        server->client_count -= !client->is_cut_off;
        TAILQ_REMOVE(&server->clients, client, link);
        free(client);
        return;
    }
    *own = client = allocate(1, sizeof *client);
    client->socket =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    TAILQ_INSERT_TAIL(&server->clients, client, link);
    if (++server->client_count > MOST_CLIENTS)
        make_room(server, client);
}

static struct client *client_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static void note_answered(void *context, struct MHD_Connection *connection, void **request,
                          enum MHD_RequestTerminationCode code)
{
    (void)context, (void)request, (void)code;
    client_of(connection)->edition = 0;
}

/* Accept-Encoding is a list such as "br, gzip;q=0.5", in which a weight of 0 refuses. */
static enum encoding wanted_encoding(struct MHD_Connection *connection)
{
    const char *next =
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_ACCEPT_ENCODING);
    for (; next; next = strchr(next, ',')) {
        next += strspn(next, ", \t");
        if (strcspn(next, ",; \t") != strlen("gzip") ||
            strncasecmp(next, "gzip", strlen("gzip")) != 0)
            continue;
        next += strcspn(next, ",=");
        return *next == '=' && strtod(next + 1, NULL) == 0 ? PLAIN : GZIP;
    }
    return PLAIN;
}

/* Replaces the text, unless zlib fails. The fastest level leaves only a fifteenth. */
static bool compress_text(byte_list *text)
{
    enum { WITH_GZIP_HEADER = 16, MEMORY_LEVEL = 8 };
    z_stream stream = {.next_in = text->items, .avail_in = (uInt)text->count};
    if (text->count > INT_MAX ||
        deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + WITH_GZIP_HEADER, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return false;
    stream.avail_out = (uInt)deflateBound(&stream, text->count);
    uint8_t *packed = stream.next_out = allocate(stream.avail_out, 1);
    deflate(&stream, Z_FINISH); /* It cannot fail with so much room. */
    deflateEnd(&stream);
    free(text->items);
    *text = (byte_list){.items = packed, .count = stream.total_out};
    return true;
}

static void make_page(struct http_server *server, enum encoding encoding)
{
    struct client *client;
    server->page_editions[encoding] = ++server->edition;
    TAILQ_FOREACH(client, &server->clients, link)
    if (client->edition && client->edition + MOST_PAGES <= server->edition)
        cut_off(server, client);
    byte_list text = server->make(server->context);
    const bool is_compressed = encoding == GZIP && compress_text(&text);
    struct MHD_Response *page =
        MHD_create_response_from_buffer(text.count, text.items, MHD_RESPMEM_MUST_FREE);
    if (!page)
        return;
    MHD_add_response_header(page, MHD_HTTP_HEADER_CONTENT_TYPE,
                            "text/plain; version=0.0.4; charset=utf-8");
    MHD_add_response_header(page, MHD_HTTP_HEADER_VARY, MHD_HTTP_HEADER_ACCEPT_ENCODING);
    if (is_compressed)
        MHD_add_response_header(page, MHD_HTTP_HEADER_CONTENT_ENCODING, "gzip");
    server->pages[encoding] = page;
}

static mhd_result say(struct MHD_Connection *connection, unsigned status, const char *words)
{
    struct MHD_Response *response = MHD_create_response_from_buffer(
        strlen(words), duplicate_text(words), MHD_RESPMEM_MUST_FREE);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain");
    MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    const mhd_result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

/* It answers as soon as the headers are in, so a request's body is never read. */
static mhd_result answer(void *context, struct MHD_Connection *connection, const char *path,
                         const char *method, const char *version, const char *body,
                         size_t *body_size, /* NOLINT(readability-non-const-parameter) */
                         void **request)
{
    (void)version, (void)body, (void)body_size, (void)request;
    struct http_server *server = context;
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return say(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "ibtop takes only GET and HEAD.\n");
    if (strcmp(path, "/metrics") != 0)
        return say(connection, strcmp(path, "/") == 0 ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND,
                   "ibtop's metrics are at /metrics.\n");
    if (!server->is_ready)
        return say(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "The first sweep is under way.\n");
    const enum encoding encoding = wanted_encoding(connection);
    if (!server->pages[encoding])
        make_page(server, encoding);
    client_of(connection)->edition = server->page_editions[encoding];
    struct MHD_Response *page = server->pages[encoding];
    return page ? MHD_queue_response(connection, MHD_HTTP_OK, page) : MHD_NO;
}

struct http_server *http_start(int listener, page_maker *make, void *context, struct error *error)
{
    struct http_server *server = allocate(1, sizeof *server);
    *server = (struct http_server){.make = make, .context = context};
    TAILQ_INIT(&server->clients);
    /* clang-format off */
    server->daemon = MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, answer, server,
        MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_CONNECTION_LIMIT, 2U * MOST_CLIENTS,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)REQUEST_BYTES,
        MHD_OPTION_NOTIFY_CONNECTION, note_connection, server,
        MHD_OPTION_NOTIFY_COMPLETED, note_answered, server,
        MHD_OPTION_END);
    /* clang-format on */
    if (server->daemon)
        return server;
    error_set(error, false, "libmicrohttpd could not start the server");
    free(server);
    return NULL;
}

void http_renew(struct http_server *server)
{
    for (size_t i = 0; i < ENCODINGS; i++) {
        if (server->pages[i])
            MHD_destroy_response(server->pages[i]);
        server->pages[i] = NULL;
    }
    server->is_ready = true;
}

void http_stop(struct http_server *server)
{
    MHD_stop_daemon(server->daemon);
    http_renew(server);
    free(server);
}

int http_descriptor(const struct http_server *server)
{
    return MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

int http_timeout_ms(const struct http_server *server)
{
    MHD_UNSIGNED_LONG_LONG timeout;
    if (MHD_get_timeout(server->daemon, &timeout) != MHD_YES)
        return -1;
    return (int)SMALLER(timeout, INT_MAX);
}

void http_serve(struct http_server *server)
{
    MHD_run(server->daemon);
}
