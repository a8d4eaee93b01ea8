/* Finding the peer, and agreeing on a test with it. */
#include <errno.h>
#include <limits.h>
#include <netdb.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "ibtop/base/memory.h"
#include "ibtop/base/text.h"
#include "link.h"
#include "meeting.h"

enum {
    BACKLOG = 8,
    NO_SUCH_SERVICE = 8,
    CONSUMER_REJECT = 28, /* the program's, or else that of the kernel's connection manager */
};

enum { WOKEN_BY_EVENT = 1, WOKEN_BY_STOP = 2, WOKEN_BY_CALLER = 4 };

/* A connection manager's event, kept past its acknowledgement. */
struct link_event {
    enum rdma_cm_event_type type;
    int status;
    struct rdma_cm_id *id;
    uint8_t data[GREETING_SIZE];
    size_t data_size;
};

struct bw_listener {
    struct bw_side side;
    struct rdma_event_channel *channel;
    struct rdma_cm_id *id;
    struct rail rail;
    int tcp_listener; /* or -1 */
};

static int to_milliseconds(nanoseconds span)
{
    return span < 0 ? -1 : (int)SMALLER(span / MILLISECOND, INT_MAX);
}

/* Returns the WOKEN bits, or 0 when the time is up. A negative time has no end. */
static int wait_for(int events, int stop, int tcp_listener, nanoseconds longest)
{
    struct pollfd watched[] = {{events, POLLIN, 0}, {stop, POLLIN, 0}, {tcp_listener, POLLIN, 0}};
    while (poll(watched, COUNT_OF(watched), to_milliseconds(longest)) < 0 && errno == EINTR)
        continue;
    return (watched[0].revents ? WOKEN_BY_EVENT : 0) | (watched[1].revents ? WOKEN_BY_STOP : 0) |
           (watched[2].revents ? WOKEN_BY_CALLER : 0);
}

static bool link_take_event(struct rdma_event_channel *channel, struct link_event *event,
                            struct error *error)
{
    struct rdma_cm_event *given;
    if (rdma_get_cm_event(channel, &given) != 0)
        return FAIL(error, "the connection manager failed: %s", strerror(errno));
    *event = (struct link_event){.type = given->event, .status = given->status, .id = given->id};
    if (given->param.conn.private_data) {
        event->data_size = SMALLER(given->param.conn.private_data_len, sizeof event->data);
        memcpy(event->data, given->param.conn.private_data, event->data_size);
    }
    rdma_ack_cm_event(given);
    return true;
}

/* Answers a connection request with no: that of `id`, or else the one on the socket. */
static void refuse(struct rdma_cm_id *id, int socket, enum refusal refusal,
                   const struct bw_side *side)
{
    uint8_t bytes[GREETING_SIZE];
    greeting_encode(bytes, &(struct greeting){.refusal = refusal,
                                              .plan = {.size = side->size_limit,
                                                       .duration = side->duration_limit}});
    if (id)
        rdma_reject(id, bytes, sizeof bytes);
    else
        meeting_send(socket, bytes, sizeof bytes);
}

static void refuse_as_busy(const struct link_event *request)
{
    refuse(request->id, -1, REFUSAL_BUSY, &(struct bw_side){0});
    rdma_destroy_id(request->id);
}

static int accept_caller(int tcp_listener, struct sockaddr_storage *caller)
{
    return accept4(tcp_listener, (struct sockaddr *)caller, &(socklen_t){sizeof *caller},
                   SOCK_NONBLOCK | SOCK_CLOEXEC);
}

enum link_news link_wait(struct bw_link *link, int stop, nanoseconds longest, struct error *error)
{
    const int woken =
        wait_for(link->id ? link->channel->fd : link->socket, stop, link->tcp_listener, longest);
    const int caller = woken & WOKEN_BY_CALLER
                           ? accept_caller(link->tcp_listener, &(struct sockaddr_storage){0})
                           : -1;
    if (caller >= 0) {
        refuse(NULL, caller, REFUSAL_BUSY, &link->side);
        close(caller);
    }
    if (woken & WOKEN_BY_STOP || !(woken & WOKEN_BY_EVENT))
        return woken & WOKEN_BY_STOP ? NEWS_STOP : NEWS_NONE;
    struct link_event event = {.type = RDMA_CM_EVENT_DISCONNECTED}; /* a socket has no other news */
    if (link->id && !link_take_event(link->channel, &event, error))
        return NEWS_FAILED;
    if (event.type == RDMA_CM_EVENT_CONNECT_REQUEST)
        refuse_as_busy(&event);
    if (event.type != RDMA_CM_EVENT_DEVICE_REMOVAL)
        return event.type == RDMA_CM_EVENT_DISCONNECTED ? NEWS_CLOSED : NEWS_NONE;
    error_set(error, false, "%s was removed", link->path.device);
    return NEWS_FAILED;
}

static bool explain_refusal(const struct greeting *answer, struct error *error)
{
    if (answer->refusal == REFUSAL_SIZE)
        return FAIL(error, "it refuses messages of more than %u bytes: raise --max-size there",
                    answer->plan.size);
    if (answer->refusal == REFUSAL_DURATION)
        return FAIL(error, "it refuses tests of more than %g s: raise --max-duration there",
                    to_seconds(answer->plan.duration));
    if (answer->refusal == REFUSAL_BUSY)
        return FAIL(error, "it is busy with another test");
    if (answer->refusal == REFUSAL_PROTOCOL)
        return FAIL(error,
                    "it does not understand this test: --qps and --sl need this ibtop there");
    return FAIL(error, "it cannot run this test; its own message says why");
}

static bool explain_rejection(const struct bw_link *link, const struct link_event *event,
                              struct error *error)
{
    struct greeting answer;
    if (link->is_server)
        return FAIL(error, "it gave up while connecting");
    if (event->status == NO_SUCH_SERVICE || event->status < 0) /* iWARP gives an errno value */
        return FAIL(error,
                    "nothing listens on port %u: start 'ibtop bw' there first, with --device at "
                    "both ends or neither",
                    link->side.port);
    if (event->status != CONSUMER_REJECT)
        return FAIL(error,
                    "its kernel rejected the path, with reason %d: compare the two ports' MTU, "
                    "partition and GIDs, or use --device at both ends",
                    event->status);
    if (memcmp(event->data, (uint8_t[GREETING_SIZE]){0}, GREETING_SIZE) == 0)
        return FAIL(error,
                    "its kernel rejected the request, with reason 28. Most likely it came to "
                    "another adapter than the one with that address, as when rails share an IP "
                    "subnet: set the sysctl arp_ignore=2 there, or use --device at both ends");
    return greeting_decode(event->data, event->data_size, &answer, error) &&
           explain_refusal(&answer, error);
}

static bool explain_event(const struct bw_link *link, const struct link_event *event,
                          struct error *error)
{
    switch (event->type) {
    case RDMA_CM_EVENT_REJECTED:
        return explain_rejection(link, event, error);
    case RDMA_CM_EVENT_ADDR_ERROR:
        return FAIL(error,
                    "no RDMA device reaches it (%s): give the address of its IPoIB or RoCE "
                    "interface, or use --device at both ends",
                    strerror(-event->status));
    case RDMA_CM_EVENT_ROUTE_ERROR:
        return FAIL(error, "the subnet manager gave no path to it (%s)", strerror(-event->status));
    case RDMA_CM_EVENT_UNREACHABLE:
        return FAIL(error, "it does not answer");
    default:
        return FAIL(error, "connecting failed with %s, status %d", rdma_event_str(event->type),
                    event->status);
    }
}

/* Waits for the end of one step of connecting. */
static bool await_event(struct bw_link *link, enum rdma_cm_event_type wanted,
                        struct link_event *event, struct error *error)
{
    /* The kernel's own timeout comes first, because it can tell more. */
    const nanoseconds deadline = clock_monotonic() + link->side.timeout + SECOND;
    for (;;) {
        const nanoseconds left = deadline - clock_monotonic();
        const int woken = wait_for(link->channel->fd, link->side.stop, -1, LARGER(left, 0));
        if (woken & WOKEN_BY_STOP)
            return FAIL(error, "stopped while connecting");
        if (!woken)
            return FAIL(error, "no answer in %g s", to_seconds(link->side.timeout));
        if (!link_take_event(link->channel, event, error))
            return false;
        if (event->type != RDMA_CM_EVENT_CONNECT_REQUEST)
            return event->type == wanted || explain_event(link, event, error);
        refuse_as_busy(event);
    }
}

/* Of a name's addresses it takes IPv4 first, because that is where a server listens by default. */
static bool find_address(const char *host, uint16_t port, struct sockaddr_storage *address,
                         struct error *error)
{
    char service[8];
    struct addrinfo *found;
    const int problem = getaddrinfo(host, text_format(service, sizeof service, "%u", port),
                                    &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (problem)
        return FAIL(error, "cannot find the address of '%s': %s", host, gai_strerror(problem));
    const struct addrinfo *best = found;
    while (best->ai_family != AF_INET && best->ai_next)
        best = best->ai_next;
    memcpy(address, best->ai_addr, best->ai_addrlen);
    freeaddrinfo(found);
    return true;
}

static bool open_endpoint(struct rdma_event_channel **channel, struct rdma_cm_id **id,
                          struct error *error)
{
    *channel = rdma_create_event_channel();
    if (*channel && rdma_create_id(*channel, id, NULL, RDMA_PS_TCP) == 0)
        return true;
    return FAIL(error,
                "cannot open the RDMA connection manager (%s): it needs an RDMA device and the "
                "rdma_ucm module",
                strerror(errno));
}

static void describe_path(struct bw_link *link, struct ibv_context *context, uint8_t port,
                          const struct sockaddr *peer)
{
    struct bw_path *path = &link->path;
    link->context = context;
    text_format(path->device, sizeof path->device, "%s",
                ibv_get_device_name(link->context->device));
    path->port = port;
    getnameinfo(peer, sizeof(struct sockaddr_storage), path->peer, sizeof path->peer, NULL, 0,
                NI_NUMERICHOST);
}

static bool start_listening(struct bw_listener *listener, struct error *error)
{
    const char *host = listener->side.address ? listener->side.address : "0.0.0.0";
    struct sockaddr_storage address;
    if (!find_address(host, listener->side.port, &address, error))
        return false;
    if (listener->side.device)
        return (listener->rail = rail_open(&listener->side, error)).context &&
               ((listener->tcp_listener = meeting_listen(&address)) >= 0 ||
                FAIL(error, "cannot listen on %s, TCP port %u: %s", host, listener->side.port,
                     strerror(errno)));
    if (!open_endpoint(&listener->channel, &listener->id, error))
        return false;
    if (rdma_bind_addr(listener->id, (struct sockaddr *)&address) != 0 ||
        rdma_listen(listener->id, BACKLOG) != 0)
        return FAIL(error, "cannot listen on %s, port %u: %s", host, listener->side.port,
                    errno == EADDRNOTAVAIL || errno == ENODEV
                        ? "the port is taken, or no RDMA device has that address"
                        : strerror(errno));
    return true;
}

struct bw_listener *bw_listen(const struct bw_side *side, struct error *error)
{
    struct bw_listener *listener = allocate(1, sizeof *listener);
    *listener = (struct bw_listener){*side, .tcp_listener = -1};
    if (start_listening(listener, error))
        return listener;
    bw_listener_close(listener);
    return NULL;
}

void bw_listener_close(struct bw_listener *listener)
{
    if (listener->id)
        rdma_destroy_id(listener->id);
    if (listener->channel)
        rdma_destroy_event_channel(listener->channel);
    if (listener->rail.context)
        ibv_close_device(listener->rail.context);
    if (listener->tcp_listener >= 0)
        close(listener->tcp_listener);
    free(listener);
}

bool bw_await_client(const struct bw_listener *listener)
{
    const int events = listener->channel ? listener->channel->fd : -1;
    return !(wait_for(events, listener->side.stop, listener->tcp_listener, -1) & WOKEN_BY_STOP);
}

/* A count is timed on a link of 1,600 Gb/s that takes a write every nanosecond. */
static double least_seconds(const struct bw_plan *plan)
{
    const double bytes_a_nanosecond = 200;
    if (!plan->count)
        return to_seconds(plan->duration);
    return (double)plan->count * LARGER(plan->size / bytes_a_nanosecond, 1) / 1e9;
}

static enum refusal judge_request(struct bw_link *link, const uint8_t *greeting, size_t size,
                                  struct error *error)
{
    if (!greeting_decode(greeting, size, &link->theirs, error))
        return REFUSAL_PROTOCOL;
    if (link->theirs.refusal != REFUSAL_NONE) {
        error_set(error, false, "it asks for no test");
        return REFUSAL_PROTOCOL;
    }
    link->ours.plan = link->theirs.plan;
    if (link->ours.plan.size > link->side.size_limit) {
        error_set(error, false, "it asks for messages of %u bytes, and --max-size is %u",
                  link->ours.plan.size, link->side.size_limit);
        return REFUSAL_SIZE;
    }
    if (least_seconds(&link->ours.plan) > to_seconds(link->side.duration_limit)) {
        error_set(error, false, "it asks for a test of %.0f s or more, and --max-duration is %g s",
                  least_seconds(&link->ours.plan), to_seconds(link->side.duration_limit));
        return REFUSAL_DURATION;
    }
    if (link->ours.plan.count)
        link->ours.plan.duration = link->side.duration_limit;
    return link_create_queues(link, error) ? REFUSAL_NONE : REFUSAL_RESOURCES;
}

static bool take_call(struct bw_link *link, struct link_event *request, struct error *error)
{
    struct sockaddr_storage caller;
    link->socket = accept_caller(link->tcp_listener, &caller);
    if (link->socket < 0)
        return FAIL(error, "listening failed: %s", strerror(errno));
    describe_path(link, link->rail.context, link->rail.port, (struct sockaddr *)&caller);
    request->data_size = GREETING_SIZE;
    return meeting_receive(link->socket, request->data, GREETING_SIZE, &link->side, error);
}

static bool take_request(struct bw_link *link, struct link_event *request, struct error *error)
{
    if (!link_take_event(link->channel, request, error))
        return false;
    if (request->type != RDMA_CM_EVENT_CONNECT_REQUEST)
        return FAIL(error, "listening failed with %s", rdma_event_str(request->type));
    link->id = request->id;
    describe_path(link, link->id->verbs, link->id->port_num, rdma_get_peer_addr(link->id));
    return true;
}

struct bw_link *bw_admit(const struct bw_listener *listener, struct error *error)
{
    struct link_event request;
    struct bw_link *link = allocate(1, sizeof *link);
    *link = (struct bw_link){.side = listener->side,
                             .is_server = true,
                             .binding.node = -1,
                             .channel = listener->channel,
                             .rail = listener->rail,
                             .socket = -1,
                             .tcp_listener = listener->tcp_listener};
    if ((link->channel ? take_request : take_call)(link, &request, error)) {
        const enum refusal refusal = judge_request(link, request.data, request.data_size, error);
        if (refusal == REFUSAL_NONE)
            return link;
        refuse(link->id, link->socket, refusal, &link->side);
    }
    if (*link->path.peer)
        error_prefix(error, "refused %s", link->path.peer);
    bw_link_close(link);
    return NULL;
}

static bool find_route(struct bw_link *link, struct sockaddr_storage *from,
                       struct sockaddr_storage *to, struct error *error)
{
    const int timeout = to_milliseconds(link->side.timeout);
    struct link_event event = {.type = RDMA_CM_EVENT_ADDR_ERROR};
    if (rdma_resolve_addr(link->id, (struct sockaddr *)from, (struct sockaddr *)to, timeout) != 0) {
        event.status = -errno;
        return explain_event(link, &event, error);
    }
    if (!await_event(link, RDMA_CM_EVENT_ADDR_RESOLVED, &event, error))
        return false;
    describe_path(link, link->id->verbs, link->id->port_num, rdma_get_peer_addr(link->id));
    if (link->side.tos >= 0 && rdma_set_option(link->id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS,
                                               &(uint8_t){(uint8_t)link->side.tos}, 1) != 0)
        return FAIL(error, "cannot set --tos: %s", strerror(errno));
    if (rdma_resolve_route(link->id, timeout) != 0)
        return FAIL(error, "cannot ask for a path to it: %s", strerror(errno));
    return await_event(link, RDMA_CM_EVENT_ROUTE_RESOLVED, &event, error);
}

static bool call(struct bw_link *link, struct sockaddr_storage *from, struct sockaddr_storage *to,
                 struct error *error)
{
    link->socket = meeting_call(from, to);
    if (link->socket < 0)
        return FAIL(error, "cannot connect: %s", strerror(errno));
    link->rail.end.tos = (uint8_t)LARGER(link->side.tos, 0);
    describe_path(link, link->rail.context, link->rail.port, (struct sockaddr *)to);
    return meeting_await_answer(link->socket, &link->side, error);
}

static bool reach(struct bw_link *link, const char *host, struct error *error)
{
    const char *local = link->side.address;
    const bool by_tcp = link->side.device;
    struct sockaddr_storage from, to;
    if (!find_address(host, link->side.port, &to, error) ||
        (local && !find_address(local, 0, &from, error)) ||
        (!by_tcp && !open_endpoint(&link->channel, &link->id, error)))
        return false;
    if (by_tcp)
        link->rail = rail_open(&link->side, error);
    if (by_tcp && !link->rail.context)
        return false;
    if ((by_tcp ? call : find_route)(link, local ? &from : NULL, &to, error))
        return link_create_queues(link, error);
    error_prefix(error, "%s%s%s", host, local ? " from " : "", local ? local : "");
    return false;
}

struct bw_link *bw_reach(const struct bw_side *side, const char *host, const struct bw_plan *plan,
                         struct error *error)
{
    struct bw_link *link = allocate(1, sizeof *link);
    *link = (struct bw_link){
        .side = *side, .ours.plan = *plan, .binding.node = -1, .socket = -1, .tcp_listener = -1};
    if (reach(link, host, error))
        return link;
    bw_link_close(link);
    return NULL;
}

static bool greet_over_tcp(struct bw_link *link, uint8_t bytes[GREETING_SIZE], struct error *error)
{
    meeting_send(link->socket, bytes, GREETING_SIZE);
    return link->is_server ||
           (meeting_receive(link->socket, bytes, GREETING_SIZE, &link->side, error) &&
            greeting_decode(bytes, GREETING_SIZE, &link->theirs, error) &&
            (link->theirs.refusal == REFUSAL_NONE || explain_refusal(&link->theirs, error)));
}

static bool greet_by_manager(struct bw_link *link, const uint8_t bytes[GREETING_SIZE],
                             struct error *error)
{
    /* With no responder resources, the peer can neither read nor do atomics. */
    struct rdma_conn_param terms = {
        .private_data = bytes, .private_data_len = GREETING_SIZE, .retry_count = MOST_RETRIES};
    if ((link->is_server ? rdma_accept : rdma_connect)(link->id, &terms) != 0)
        return FAIL(error, "cannot connect: %s", strerror(errno));
    struct link_event event;
    return await_event(link, RDMA_CM_EVENT_ESTABLISHED, &event, error) &&
           (link->is_server || greeting_decode(event.data, event.data_size, &link->theirs, error));
}

bool link_establish(struct bw_link *link, struct error *error)
{
    uint8_t bytes[GREETING_SIZE];
    greeting_encode(bytes, &link->ours);
    return (link->id ? greet_by_manager(link, bytes, error) : greet_over_tcp(link, bytes, error)) &&
           link_connect_pairs(link, error);
}

const struct bw_path *bw_link_path(const struct bw_link *link)
{
    return &link->path;
}

void bw_link_close(struct bw_link *link)
{
    link_destroy_queues(link);
    /* This also tells the peer that the connection has ended. */
    if (link->id)
        rdma_destroy_id(link->id);
    if (link->channel && !link->is_server)
        rdma_destroy_event_channel(link->channel);
    if (link->socket >= 0)
        close(link->socket);
    if (link->rail.context && !link->is_server)
        ibv_close_device(link->rail.context);
    free(link);
}
