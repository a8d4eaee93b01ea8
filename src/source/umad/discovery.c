#include "discovery.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "discovery_child.h"
#include "ibtop/base/lines.h"
#include "ibtop/base/process.h"
#include "ibtop/base/text.h"

enum { CANCEL_CHECK_MS = 20, MESSAGE_SIZE = 200 };

#define CANCEL_GRACE (300 * MILLISECOND)
#define EXIT_GRACE (5 * SECOND)
#define CACHE_SIZE_LIMIT (512 * MEBIBYTE)

struct child {
    pid_t pid;
    int socket, messages; /* its standard input and output; its standard error, or -1 at the end */
    struct discovery_progress *progress;
    char last_message[MESSAGE_SIZE];
    bool broke_off;
    int signal; /* that ended it, or 0 */
};

/* Returns 0 or an errno value. A new image, since a copy of a program with threads may not
 * allocate. */
static int spawn(struct child *child, int socket, int messages)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, socket, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, messages, STDERR_FILENO);
    const int failure = process_start(
        &child->pid, (const char *const[]){"/proc/self/exe", DISCOVERY_ARGUMENT, NULL}, NULL,
        &actions);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static bool start(struct child *child, const struct discovery_request *request, struct error *error)
{
    int sockets[] = {-1, -1}, pipe_ends[] = {-1, -1};
    const bool ready = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) == 0 &&
                       pipe2(pipe_ends, O_CLOEXEC) == 0 &&
                       send(sockets[0], request, sizeof *request, 0) == sizeof *request;
    const int failure = ready ? spawn(child, sockets[1], pipe_ends[1]) : errno;
    close(sockets[1]);
    close(pipe_ends[1]);
    child->socket = sockets[0];
    child->messages = pipe_ends[0];
    if (!failure)
        return true;
    close(child->socket);
    close(child->messages);
    return FAIL(error, "cannot start /proc/self/exe to discover the fabric: %s", strerror(failure));
}

/* Only the last line can say why it gave up. What was lost on the way shows in the topology. */
static void take_messages(struct child *child)
{
    char bytes[1 << 16];
    const ssize_t length = read(child->messages, bytes, sizeof bytes - 1);
    if (length <= 0) {
        close(child->messages);
        child->messages = -1;
        return;
    }
    bytes[length] = '\0';
    const char *lines = text_trim(bytes), *last = strrchr(lines, '\n');
    last = last ? last + 1 : lines;
    if (*last)
        text_clean(child->last_message, MESSAGE_SIZE, last, strlen(last));
}

/* False if the child ends first, or is cancelled. */
static bool receive(struct child *child, void *into, size_t size)
{
    for (size_t done = 0; done < size;) {
        struct pollfd both[] = {{child->socket, POLLIN}, {child->messages, POLLIN}};
        poll(both, COUNT_OF(both), CANCEL_CHECK_MS);
        if (atomic_load(&child->progress->cancelled))
            return false;
        if (both[1].revents) {
            take_messages(child);
        } else if (both[0].revents) {
            const ssize_t length = read(child->socket, (char *)into + done, size - done);
            if (length <= 0)
                return false;
            done += (size_t)length;
        }
    }
    return true;
}

static struct topology *receive_topology(struct child *child)
{
    struct discovery_report report = {0};
    while (!report.nodes) {
        if (!receive(child, &report, sizeof report))
            return NULL;
        atomic_fetch_add(&child->progress->packets, report.packets);
    }
    struct topology *topology = topology_create();
    struct node *nodes = allocate(report.nodes, sizeof *nodes);
    const bool has_nodes = receive(child, nodes, report.nodes * sizeof *nodes);
    for (uint32_t i = 0; has_nodes && i < report.nodes; i++)
        topology_add_node(topology, &nodes[i]);
    free(nodes);
    if (!has_nodes || topology->ports.count != report.ports ||
        !receive(child, topology->ports.items, report.ports * sizeof(struct port))) {
        topology_release(topology);
        return NULL;
    }
    topology->origin = report.origin;
    topology_finish(topology);
    return topology;
}

/* Once nobody listens it closes its port and ends, unless it waits for a silent node. */
static void finish(struct child *child)
{
    close(child->socket);
    const nanoseconds deadline =
        clock_monotonic() + (atomic_load(&child->progress->cancelled) ? CANCEL_GRACE : EXIT_GRACE);
    while (child->messages >= 0 && clock_monotonic() < deadline)
        if (poll(&(struct pollfd){child->messages, POLLIN}, 1, CANCEL_CHECK_MS) > 0)
            take_messages(child);
    if (child->messages >= 0)
        kill(child->pid, SIGKILL);
    int status = 0;
    while (waitpid(child->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    child->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    child->broke_off = child->signal || WEXITSTATUS(status) > EXIT_FAILURE;
    close(child->messages);
}

static struct topology *collect(struct child *child)
{
    struct topology *topology = receive_topology(child);
    finish(child);
    return topology;
}

static void explain_failure(const struct child *child, const struct adapter_port *from,
                            struct error *error)
{
    if (child->broke_off) {
        error_set(error, false, "discovery from %s/%d broke off: %s", from->device, from->number,
                  child->signal ? strsignal(child->signal) : child->last_message);
        return;
    }
    error_set(
        error, false, "no node answers discovery from %s/%d: %s", from->device, from->number,
        from->manages_subnet
            ? "if the subnet has an M_Key, give it with --m_key-file"
            : "this port may not send subnet management packets, so use the physical function");
    if (*child->last_message)
        text_append(error->text, sizeof error->text, " (libibnetdisc: %s)", child->last_message);
}

struct topology *discovery_run(const struct umad_settings *settings,
                               const struct adapter_choice *choice,
                               struct discovery_progress *progress, struct error *error)
{
    const struct discovery_request request = {
        .parent = getpid(),
        .from = choice->subnet,
        .timeout_ms = (unsigned)(settings->timeout / MILLISECOND),
        .max_rate = settings->max_rate,
        .m_key = progress->m_key,
        .skip_vendor_info = settings->skip_vendor_info,
        .gently = progress->gently,
    };
    struct child child = {.progress = progress};
    if (!start(&child, &request, error))
        return NULL;
    struct topology *topology = collect(&child);
    if (topology && topology->nodes.count > 1) {
        text_format(topology->origin_name, sizeof topology->origin_name, "%s/%d",
                    choice->general.device, choice->general.number);
        return topology;
    }
    topology_release(topology);
    explain_failure(&child, &choice->subnet, error);
    return NULL;
}

struct topology *topology_load_cache(const char *path, struct error *error)
{
    /* The child has another standard input, so /dev/stdin would be something else there. */
    struct discovery_request request = {.parent = getpid()};
    struct stat status;
    if (stat(path, &status) != 0 || (S_ISREG(status.st_mode) && (!realpath(path, request.cache) ||
                                                                 euidaccess(path, R_OK) != 0))) {
        error_set(error, false, "cannot open %s: %s", path, strerror(errno));
        return NULL;
    }
    struct child child = {.progress = &(struct discovery_progress){0}};
    const bool plausible = S_ISREG(status.st_mode) && (size_t)status.st_size <= CACHE_SIZE_LIMIT;
    if (plausible && !start(&child, &request, error))
        return NULL;
    struct topology *topology = plausible ? collect(&child) : NULL;
    if (!topology)
        error_set(error, false,
                  "%s is not a topology cache of at most 512 MiB: write one with 'ibnetdiscover "
                  "--cache FILE'",
                  path);
    return topology;
}
