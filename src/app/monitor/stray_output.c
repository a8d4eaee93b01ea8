#include "ibtop/app/stray_output.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "ibtop/base/memory.h"
#include "ibtop/base/text.h"

enum { MOST_LINES = 20, LINE_SIZE = 512 };

static int source = -1;
static int originals[] = {[STDOUT_FILENO] = -1, [STDERR_FILENO] = -1};
static char held[MOST_LINES][LINE_SIZE]; /* the last is overwritten when there are more */
static size_t line_count;
static char partial[LINE_SIZE];
static size_t partial_length;

int stray_output_divert(void)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return -1;
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
        if (isatty(stream) && (originals[stream] = fcntl(stream, F_DUPFD_CLOEXEC, 3)) >= 0)
            dup2(ends[1], stream);
    close(ends[1]);
    return source = ends[0];
}

static const char *hold_partial(void)
{
    char *line = held[SMALLER(line_count, MOST_LINES - 1)];
    text_clean(line, LINE_SIZE, partial, partial_length);
    line_count++;
    partial_length = 0;
    return line;
}

const char *stray_output_take(void)
{
    const char *last = "";
    static char bytes[1 << 16];
    const ssize_t count = read(source, bytes, sizeof bytes);
    for (ssize_t i = 0; i < count; i++) {
        if (bytes[i] == '\n' && partial_length)
            last = hold_partial();
        else if (bytes[i] != '\n' && partial_length < sizeof partial)
            partial[partial_length++] = bytes[i];
    }
    return last;
}

void stray_output_release(void)
{
    if (source < 0)
        return;
    fflush(stdout);
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
        if (originals[stream] >= 0) {
            dup2(originals[stream], stream);
            close(originals[stream]);
        }
    stray_output_take();
    if (partial_length)
        hold_partial();
    close(source);
    source = -1;
    for (size_t i = 0; i < SMALLER(line_count, MOST_LINES); i++) {
        if (i == MOST_LINES - 1 && line_count > MOST_LINES)
            complain("%zu more messages are left out", line_count - MOST_LINES);
        fprintf(stderr, "%s\n", held[i]);
    }
}
