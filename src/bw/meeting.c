#include "meeting.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "ibtop/base/memory.h"

enum { BACKLOG = 8, POLL_MS = 100 };

static int open_socket(const struct sockaddr_storage *address)
{
    const int opened = socket(address->ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    setsockopt(opened, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    setsockopt(opened, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return opened;
}

static int unless_failed(int socket, bool worked)
{
    const int cause = errno;
    if (worked)
        return socket;
    close(socket);
    errno = cause;
    return -1;
}

int meeting_listen(const struct sockaddr_storage *address)
{
    const int socket = open_socket(address);
    return unless_failed(socket,
                         bind(socket, (const struct sockaddr *)address, sizeof *address) == 0 &&
                             listen(socket, BACKLOG) == 0);
}

int meeting_call(const struct sockaddr_storage *from, const struct sockaddr_storage *to)
{
    const int socket = open_socket(to);
    return unless_failed(
        socket, (!from || bind(socket, (const struct sockaddr *)from, sizeof *from) == 0) &&
                    (connect(socket, (const struct sockaddr *)to, sizeof *to) == 0 ||
                     errno == EINPROGRESS));
}

static bool await(int socket, short event, const struct bw_side *side, nanoseconds deadline,
                  struct error *error)
{
    while (clock_monotonic() < deadline) {
        struct pollfd watched[] = {{socket, event, 0}, {side->stop, POLLIN, 0}};
        poll(watched, COUNT_OF(watched), POLL_MS);
        if (watched[1].revents)
            return FAIL(error, "stopped while connecting");
        if (watched[0].revents)
            return true;
    }
    return FAIL(error, "no answer in %g s", to_seconds(side->timeout));
}

bool meeting_await_answer(int socket, const struct bw_side *side, struct error *error)
{
    int cause = 0;
    if (!await(socket, POLLOUT, side, clock_monotonic() + side->timeout, error))
        return false;
    getsockopt(socket, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
    if (cause == ECONNREFUSED)
        return FAIL(error,
                    "nothing listens on TCP port %u: start 'ibtop bw --device DEVICE' there first",
                    side->port);
    return !cause || FAIL(error, "cannot connect: %s", strerror(cause));
}

bool meeting_receive(int socket, void *bytes, size_t size, const struct bw_side *side,
                     struct error *error)
{
    const nanoseconds deadline = clock_monotonic() + side->timeout;
    for (size_t done = 0; done < size;) {
        if (!await(socket, POLLIN, side, deadline, error))
            return false;
        const ssize_t length = recv(socket, (char *)bytes + done, size - done, 0);
        if (length == 0 || (length < 0 && errno != EAGAIN))
            return FAIL(error, "it gave up while connecting; its own message says why");
        done += (size_t)LARGER(length, 0);
    }
    return true;
}

void meeting_send(int socket, const void *bytes, size_t size)
{
    send(socket, bytes, size, MSG_NOSIGNAL);
}
