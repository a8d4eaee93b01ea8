#include "ibtop/app/output.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "ibtop/app/signals.h"
#include "ibtop/base/memory.h"

/* After a signal, a reader that takes nothing for this long does not get the rest. */
enum { PATIENCE_MS = 1000 };

/* The signals are blocked, so a plain write to a full pipe would never see them. */
static bool await_room(void)
{
    struct pollfd watched[] = {{STDOUT_FILENO, POLLOUT}, {signals_open(false), POLLIN}};
    poll(watched, COUNT_OF(watched), -1);
    if (watched[0].revents || poll(watched, 1, PATIENCE_MS) != 0)
        return true;
    errno = EINTR;
    return false;
}

static ssize_t write_all(void *cookie, const char *bytes, size_t size)
{
    int *failure = cookie;
    size_t done = 0;
    while (done < size && !*failure) {
        const ssize_t written =
            await_room() ? write(STDOUT_FILENO, bytes + done, SMALLER(size - done, PIPE_BUF)) : -1;
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EAGAIN)
            *failure = errno;
    }
    return (ssize_t)done;
}

static void do_nothing(int number)
{
    (void)number;
}

void output_survive_failures(void)
{
    /* Handled rather than ignored, since programs that ibtop starts would inherit that. */
    const struct sigaction action = {.sa_handler = do_nothing, .sa_flags = SA_RESTART};
    sigaction(SIGPIPE, &action, NULL);
    sigaction(SIGXFSZ, &action, NULL);
}

bool output_flush(struct error *error)
{
    const int failure = fflush(stdout) != 0 || ferror(stdout) ? errno : 0;
    clearerr(stdout);
    return !failure || failure == EPIPE ||
           FAIL(error, "cannot write the output: %s", strerror(failure));
}

FILE *output_open(int *failure)
{
    output_survive_failures();
    *failure = 0;
    return fopencookie(failure, "w", (cookie_io_functions_t){.write = write_all});
}
