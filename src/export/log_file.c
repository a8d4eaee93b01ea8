#include "log_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ibtop/base/files.h"
#include "ibtop/base/memory.h"

struct log_file {
    const char *path;
    int descriptor;
    bool is_torn; /* its last line has no end, as after a crash */
};

static bool ends_within_a_line(const char *path)
{
    struct stat facts;
    if (stat(path, &facts) != 0 || !S_ISREG(facts.st_mode) || !facts.st_size)
        return false;
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    char last;
    const bool torn = pread(descriptor, &last, 1, facts.st_size - 1) == 1 && last != '\n';
    close(descriptor);
    return torn;
}

/* Returns 0 or an errno value. A named pipe without a reader is refused, not waited for. */
static int reopen(struct log_file *file)
{
    const int descriptor =
        open(file->path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
    if (descriptor < 0)
        return errno;
    fcntl(descriptor, F_SETFL, O_APPEND);
    if (file->descriptor >= 0)
        close(file->descriptor);
    file->descriptor = descriptor;
    file->is_torn = ends_within_a_line(file->path);
    return 0;
}

struct log_file *log_file_open(const char *path, struct error *error)
{
    struct log_file file = {path, -1};
    const int failure = reopen(&file);
    if (!failure)
        return duplicate(&file, 1, sizeof file);
    error_set(error, false, "cannot open the event log '%s': %s", path,
              failure == ENXIO ? "nothing reads from it" : strerror(failure));
    return NULL;
}

/* A file that was only moved serves until there is a new one. One that was deleted does not. */
static int follow_rotation(struct log_file *file)
{
    struct stat opened;
    if (fstat(file->descriptor, &opened) != 0 || !S_ISREG(opened.st_mode) ||
        file_is_open_as(file->path, file->descriptor))
        return 0;
    const int failure = reopen(file);
    return opened.st_nlink ? 0 : failure;
}

/* Unless another writer has added to it since. */
static bool take_back(int descriptor, size_t bytes)
{
    struct stat facts;
    const off_t end = lseek(descriptor, 0, SEEK_CUR);
    return fstat(descriptor, &facts) == 0 && facts.st_size == end &&
           ftruncate(descriptor, end - (off_t)bytes) == 0;
}

int log_file_deliver(void *context, const struct message *message)
{
    struct log_file *file = context;
    int failure = follow_rotation(file);
    if (failure || (file->is_torn && write(file->descriptor, "\n", 1) < 0))
        return failure ? failure : errno;
    /* A short write has no cause: the next one gives it. */
    size_t done = 0;
    while (!failure && done < message->length) {
        const ssize_t written =
            write(file->descriptor, message->text + done, message->length - done);
        failure = written < 0 ? errno : 0;
        done += written < 0 ? 0 : (size_t)written;
    }
    file->is_torn = failure && done && !take_back(file->descriptor, done);
    return failure;
}

void log_file_close(struct log_file *file)
{
    if (file)
        close(file->descriptor);
    free(file);
}
