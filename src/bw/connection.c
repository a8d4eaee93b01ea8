/* Finding the peer, and agreeing on a test with it. */
#include <errno.h>
#include <limits.h>
#include <netdb.h>
#include <poll.h>
#include <string.h>

#include "ibtop/base/memory.h"
#include "ibtop/base/text.h"
#include "link.h"

enum {
    BACKLOG = 8,
    MOST_RETRIES = 7,
    REJECTED_BY_PROGRAM = 28, /* "consumer reject"; the other reasons are the kernel's */
};

struct bw_listener {
    struct bw_side side;
    struct rdma_event_channel *channel;
    struct rdma_cm_id *id;
};

static int to_milliseconds(nanoseconds span)
{
    return span < 0 ? -1 : (int)SMALLER(span / MILLISECOND, INT_MAX);
}

int link_wait(const struct rdma_event_channel *channel, int stop, nanoseconds longest)
{
    struct pollfd watched[] = {{channel->fd, POLLIN, 0}, {stop, POLLIN, 0}};
    while (poll(watched, COUNT_OF(watched), to_milliseconds(longest)) < 0 && errno == EINTR)
        continue;
    return (watched[0].revents ? WOKEN_BY_EVENT : 0) | (watched[1].revents ? WOKEN_BY_STOP : 0);
}

bool link_take_event(struct rdma_event_channel *channel, struct link_event *event,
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

/* Answers a connection request with no. */
static void link_refuse(struct rdma_cm_id *id, enum refusal refusal, const struct bw_side *side)
{
    uint8_t bytes[GREETING_SIZE];
    greeting_encode(bytes, &(struct greeting){.refusal = refusal,
                                              .plan = {.size = side->size_limit,
                                                       .duration = side->duration_limit}});
    rdma_reject(id, bytes, sizeof bytes);
}

void link_refuse_as_busy(const struct link_event *request)
{
    link_refuse(request->id, REFUSAL_BUSY, &(struct bw_side){0});
    rdma_destroy_id(request->id);
}

static bool explain_rejection(const struct bw_link *link, const struct link_event *event,
                              struct error *error)
{
    struct greeting answer;
    if (link->is_server)
        return FAIL(error, "it gave up while connecting");
    if (event->status != REJECTED_BY_PROGRAM)
        return FAIL(error, "nothing listens on port %u: start 'ibtop bw' there first",
                    link->side.port);
    if (!greeting_decode(event->data, event->data_size, &answer, error))
        return false;
    if (answer.refusal == REFUSAL_SIZE)
        return FAIL(error, "it refuses messages of more than %u bytes: raise --max-size there",
                    answer.plan.size);
    if (answer.refusal == REFUSAL_DURATION)
        return FAIL(error, "it refuses tests of more than %g s: raise --max-duration there",
                    to_seconds(answer.plan.duration));
    if (answer.refusal == REFUSAL_BUSY)
        return FAIL(error, "it is busy with another test");
    return FAIL(error, "it cannot run this test; its own message says why");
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
                    "interface",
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
        const int woken = link_wait(link->channel, link->side.stop, LARGER(left, 0));
        if (woken & WOKEN_BY_STOP)
            return FAIL(error, "stopped while connecting");
        if (!woken)
            return FAIL(error, "no answer in %g s", to_seconds(link->side.timeout));
        if (!link_take_event(link->channel, event, error))
            return false;
        if (event->type != RDMA_CM_EVENT_CONNECT_REQUEST)
            return event->type == wanted || explain_event(link, event, error);
        link_refuse_as_busy(event);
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

static void describe_path(struct bw_link *link)
{
    struct bw_path *path = &link->path;
    text_format(path->device, sizeof path->device, "%s",
                ibv_get_device_name(link->id->verbs->device));
    path->port = link->id->port_num;
    getnameinfo(rdma_get_peer_addr(link->id), sizeof(struct sockaddr_storage), path->peer,
                sizeof path->peer, NULL, 0, NI_NUMERICHOST);
}

static bool start_listening(struct bw_listener *listener, struct error *error)
{
    const char *host = listener->side.address ? listener->side.address : "0.0.0.0";
    struct sockaddr_storage address;
    if (!find_address(host, listener->side.port, &address, error) ||
        !open_endpoint(&listener->channel, &listener->id, error))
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
    listener->side = *side;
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
    free(listener);
}

bool bw_await_client(const struct bw_listener *listener)
{
    return !(link_wait(listener->channel, listener->side.stop, -1) & WOKEN_BY_STOP);
}

/* A count is timed on a link of 1,600 Gb/s that takes a write every nanosecond. */
static double least_seconds(const struct bw_plan *plan)
{
    const double bytes_a_nanosecond = 200;
    if (!plan->count)
        return to_seconds(plan->duration);
    return (double)plan->count * LARGER(plan->size / bytes_a_nanosecond, 1) / 1e9;
}

static enum refusal judge_request(struct bw_link *link, const struct link_event *request,
                                  struct error *error)
{
    if (!greeting_decode(request->data, request->data_size, &link->theirs, error))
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

struct bw_link *bw_admit(const struct bw_listener *listener, struct error *error)
{
    struct link_event request;
    if (!link_take_event(listener->channel, &request, error))
        return NULL;
    if (request.type != RDMA_CM_EVENT_CONNECT_REQUEST) {
        error_set(error, false, "listening failed with %s", rdma_event_str(request.type));
        return NULL;
    }
    struct bw_link *link = allocate(1, sizeof *link);
    *link = (struct bw_link){
        .side = listener->side, .is_server = true, .channel = listener->channel, .id = request.id};
    describe_path(link);
    const enum refusal refusal = judge_request(link, &request, error);
    if (refusal == REFUSAL_NONE)
        return link;
    link_refuse(link->id, refusal, &link->side);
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
    describe_path(link);
    if (rdma_resolve_route(link->id, timeout) != 0)
        return FAIL(error, "cannot ask for a path to it: %s", strerror(errno));
    return await_event(link, RDMA_CM_EVENT_ROUTE_RESOLVED, &event, error);
}

static bool reach(struct bw_link *link, const char *host, struct error *error)
{
    const char *local = link->side.address;
    struct sockaddr_storage from, to;
    if (!find_address(host, link->side.port, &to, error) ||
        (local && !find_address(local, 0, &from, error)) ||
        !open_endpoint(&link->channel, &link->id, error))
        return false;
    if (find_route(link, local ? &from : NULL, &to, error))
        return link_create_queues(link, error);
    error_prefix(error, "%s%s%s", host, local ? " from " : "", local ? local : "");
    return false;
}

struct bw_link *bw_reach(const struct bw_side *side, const char *host, const struct bw_plan *plan,
                         struct error *error)
{
    struct bw_link *link = allocate(1, sizeof *link);
    *link = (struct bw_link){.side = *side, .ours.plan = *plan};
    if (reach(link, host, error))
        return link;
    bw_link_close(link);
    return NULL;
}

bool link_establish(struct bw_link *link, struct error *error)
{
    uint8_t bytes[GREETING_SIZE];
    greeting_encode(bytes, &link->ours);
    /* With no responder resources, the peer can neither read nor do atomics. */
    struct rdma_conn_param terms = {
        .private_data = bytes, .private_data_len = sizeof bytes, .retry_count = MOST_RETRIES};
    if ((link->is_server ? rdma_accept : rdma_connect)(link->id, &terms) != 0)
        return FAIL(error, "cannot connect: %s", strerror(errno));
    struct link_event event;
    return await_event(link, RDMA_CM_EVENT_ESTABLISHED, &event, error) &&
           (link->is_server || greeting_decode(event.data, event.data_size, &link->theirs, error));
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
    free(link);
}
