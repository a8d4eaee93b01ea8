#include "ibtop/export/listener.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "ibtop/base/text.h"

static bool resolve(const char *address, struct addrinfo **found, struct error *error)
{
    char host[NI_MAXHOST] = "127.0.0.1", service[8];
    const char *colon = strrchr(address, ':');
    const bool is_bracketed = colon && *address == '[' && colon[-1] == ']';
    uint64_t port;
    if (!parse_unsigned(colon ? colon + 1 : address, &port) || port > UINT16_MAX ||
        (!is_bracketed && colon != strchr(address, ':')))
        return FAIL_USAGE(error,
                          "--listen needs ADDRESS:PORT, such as 127.0.0.1:9315, [::1]:9315 or "
                          ":9315, not '%s'",
                          address);
    if (colon)
        text_format(host, sizeof host, "%.*s", (int)(colon - address) - 2 * is_bracketed,
                    address + is_bracketed);
    const struct addrinfo hints = {.ai_flags = AI_PASSIVE | AI_NUMERICSERV,
                                   .ai_socktype = SOCK_STREAM};
    text_format(service, sizeof service, "%u", (unsigned)port);
    const int failure = getaddrinfo(*host ? host : NULL, service, &hints, found);
    return !failure || FAIL(error, "cannot listen on %s: %s", address, gai_strerror(failure));
}

static int listen_at(const struct addrinfo *place)
{
    const int descriptor = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (descriptor < 0)
        return -1;
    setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(descriptor, place->ai_addr, place->ai_addrlen) == 0 &&
        listen(descriptor, SOMAXCONN) == 0)
        return descriptor;
    const int cause = errno;
    close(descriptor);
    errno = cause;
    return -1;
}

static void name_socket(int descriptor, char text[ADDRESS_TEXT_SIZE])
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    char host[NI_MAXHOST] = "", service[NI_MAXSERV] = "";
    getsockname(descriptor, (struct sockaddr *)&address, &size);
    getnameinfo((struct sockaddr *)&address, size, host, sizeof host, service, sizeof service,
                NI_NUMERICHOST | NI_NUMERICSERV);
    text_format(text, ADDRESS_TEXT_SIZE, address.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host,
                service);
}

int listener_open(const char *address, char bound[ADDRESS_TEXT_SIZE], struct error *error)
{
    struct addrinfo *found;
    if (!resolve(address, &found, error))
        return -1;
    /* A name may have an address of a family that this host lacks. Any other failure counts. */
    int descriptor = listen_at(found);
    for (const struct addrinfo *place = found->ai_next;
         place && descriptor < 0 && (errno == EAFNOSUPPORT || errno == EADDRNOTAVAIL);
         place = place->ai_next)
        descriptor = listen_at(place);
    if (descriptor >= 0)
        name_socket(descriptor, bound);
    else
        error_set(error, false, "cannot listen on %s: %s; choose another with --listen", address,
                  strerror(errno));
    freeaddrinfo(found);
    return descriptor;
}
