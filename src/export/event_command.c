#include "event_command.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ibtop/base/memory.h"
#include "ibtop/base/process.h"

enum { ROOM_CHECK_MS = 100 };
#define EXIT_CHECK (5 * MILLISECOND)
#define TIME_TO_TERMINATE (500 * MILLISECOND)

#define FIRST_REST SECOND
#define LONGEST_REST (60 * SECOND)

struct event_command {
    const char *shell_line;
    bool silenced;
    pid_t pid; /* also its process group */
    int write_end;
    int read_end; /* kept, so that what was never read goes to the next start, or is counted */
    nanoseconds started_at, rest; /* the least time from that start to the next */
    atomic_bool impatient;
};

static int spawn(struct event_command *command)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, command->read_end, STDIN_FILENO);
    if (command->silenced)
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    /* In a group of its own, so that Ctrl-C leaves it time to read the last lines. */
    const int failure =
        process_start(&command->pid, (const char *[]){"/bin/sh", "-c", command->shell_line, NULL},
                      NULL, &actions);
    posix_spawn_file_actions_destroy(&actions);
    command->started_at = clock_monotonic();
    return failure;
}

struct event_command *event_command_start(const char *shell_line, bool silenced,
                                          struct error *error)
{
    int ends[2] = {-1, -1};
    int failure = pipe2(ends, O_CLOEXEC) == 0 ? 0 : errno;
    struct event_command *command = allocate(1, sizeof *command);
    *command = (struct event_command){shell_line, silenced, .write_end = ends[1],
                                      .read_end = ends[0], .rest = FIRST_REST};
    /* Lines wait in the outbox, where an urgent one can still go first, and not in the pipe. */
    fcntl(ends[1], F_SETPIPE_SZ, PIPE_BUF);
    if (!failure && !(failure = spawn(command)))
        return command;
    error_set(error, false, "cannot start /bin/sh for --on-event: %s", strerror(failure));
    close(ends[0]);
    close(ends[1]);
    free(command);
    return NULL;
}

enum state { RUNNING, FINISHED, FAILED };

/* It is not reaped, so its number cannot pass to another process. */
static enum state state_of(const struct event_command *command)
{
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)command->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0)
        return FINISHED;
    return !info.si_pid ? RUNNING : info.si_status ? FAILED : FINISHED;
}

/* One that keeps failing gets longer and longer rests. */
static void restart_when_rested(struct event_command *command)
{
    const nanoseconds since_start = clock_monotonic() - command->started_at;
    const pid_t failed = command->pid;
    if (since_start < command->rest) {
        clock_sleep(ROOM_CHECK_MS * MILLISECOND);
        return;
    }
    command->rest =
        since_start > 2 * LONGEST_REST ? FIRST_REST : SMALLER(2 * command->rest, LONGEST_REST);
    if (!command->silenced)
        complain("the command of --on-event failed, and is started again");
    if (spawn(command) == 0)
        waitpid(failed, NULL, 0);
}

/* A pipe with any room takes PIPE_BUF bytes whole and at once, and a line is shorter. */
int event_command_deliver(void *context, const struct message *message)
{
    struct event_command *command = context;
    for (enum state state; (state = state_of(command)) != FINISHED;) {
        if (state == RUNNING &&
            poll(&(struct pollfd){command->write_end, POLLOUT}, 1, ROOM_CHECK_MS) > 0)
            return write(command->write_end, message->text, message->length) < 0 ? errno : 0;
        if (command->impatient)
            return state == FAILED ? EPIPE : ENOBUFS;
        if (state == FAILED)
            restart_when_rested(command);
    }
    return EPIPE;
}

void event_command_stop_waiting(struct event_command *command)
{
    command->impatient = true;
}

static bool ends_by(const struct event_command *command, nanoseconds deadline)
{
    while (state_of(command) == RUNNING && clock_monotonic() < deadline)
        clock_sleep(EXIT_CHECK);
    return state_of(command) != RUNNING;
}

static uint64_t count_lines(int descriptor)
{
    uint64_t lines = 0;
    char bytes[PIPE_BUF];
    for (ssize_t size; (size = read(descriptor, bytes, sizeof bytes)) > 0;)
        for (ssize_t i = 0; i < size; i++)
            lines += bytes[i] == '\n';
    return lines;
}

uint64_t event_command_finish(struct event_command *command, nanoseconds deadline)
{
    close(command->write_end);
    if (!ends_by(command, deadline)) {
        kill(-command->pid, SIGTERM);
        ends_by(command, clock_monotonic() + TIME_TO_TERMINATE);
        kill(-command->pid, SIGKILL);
    }
    waitpid(command->pid, NULL, WNOHANG);
    const uint64_t unread = count_lines(command->read_end);
    close(command->read_end);
    free(command);
    return unread;
}
