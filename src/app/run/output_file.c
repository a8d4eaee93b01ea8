#include "output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ibtop/base/files.h"
#include "ibtop/base/text.h"

/* Enough for a report's header and first row. */
enum { HEAD_SIZE = 4096 };

enum occupant { NOBODY, A_PROGRAM, ANOTHER_RUN };

static bool is_same_file(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

static bool is_fellow_rank(const struct launch *author, const struct launch *launch)
{
    return *author->rank && *launch->rank && strcmp(author->rank, launch->rank) != 0 &&
           strcmp(author->job, launch->job) == 0;
}

/* By what the file holds. Some file systems call every file executable, earlier reports too. */
static enum occupant occupant_of(const struct output_file *file, int descriptor,
                                 const struct launch *launch)
{
    char head[HEAD_SIZE] = "";
    struct stat status;
    struct launch author = {0};
    if (fstat(descriptor, &status) != 0 || pread(descriptor, head, sizeof head - 1, 0) <= 0)
        return NOBODY;
    if (file->read_author(head, &author))
        return is_fellow_rank(&author, launch) ? ANOTHER_RUN : NOBODY;
    return status.st_mode & 0111 || strncmp(head, "#!", 2) == 0 || strncmp(head, "\177ELF", 4) == 0
               ? A_PROGRAM
               : NOBODY;
}

static bool holds_program(const struct output_file *file, const struct launch *launch)
{
    const int descriptor = open(file->path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    const enum occupant occupant = occupant_of(file, descriptor, launch);
    close(descriptor);
    return occupant == A_PROGRAM;
}

static const char *folder_of(char folder[PATH_MAX], const char *path)
{
    snprintf(folder, PATH_MAX, "%s", path);
    return dirname(folder);
}

static bool may_create(const char *path)
{
    char folder[PATH_MAX];
    return errno == ENOENT && *path && path[strlen(path) - 1] != '/' &&
           eaccess(folder_of(folder, path), W_OK | X_OK) == 0;
}

/* The program's own output is written through its descriptor, so neither overwrites the other. */
static FILE *open_shared(const char *path)
{
    for (int standard = STDOUT_FILENO; standard <= STDERR_FILENO; standard++)
        if (file_is_open_as(path, standard))
            return fdopen(fcntl(standard, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "w");
    return fopen(path, "we");
}

bool output_file_check(struct output_file *file, const struct launch *launch, struct error *error)
{
    if (!file->pattern)
        return true;
    const char *path = file_pattern_expand(file->path, file->pattern, launch);
    struct stat status;
    bool is_writable;
    if (stat(path, &status) != 0) {
        is_writable = may_create(path);
    } else if (!S_ISREG(status.st_mode) || file_is_open_as(path, STDOUT_FILENO) ||
               file_is_open_as(path, STDERR_FILENO)) {
        file->stream = open_shared(path);
        is_writable = file->stream;
    } else if (holds_program(file, launch)) {
        return FAIL(error,
                    "%s is a program, and --%s would overwrite it: write --%s FILE -- PROGRAM",
                    path, file->option, file->option);
    } else {
        is_writable = eaccess(path, R_OK | W_OK) == 0;
    }
    return is_writable || FAIL(error, "cannot write %s: %s", path, strerror(errno));
}

bool output_files_coincide(const struct output_file *one, const struct output_file *other)
{
    char folder[PATH_MAX];
    struct stat first, second;
    if (!one->pattern || !other->pattern || one->stream)
        return false;
    if (stat(one->path, &first) == 0 && stat(other->path, &second) == 0)
        return is_same_file(&first, &second);
    const char *name = strrchr(one->path, '/'), *other_name = strrchr(other->path, '/');
    return strcmp(name ? name + 1 : one->path, other_name ? other_name + 1 : other->path) == 0 &&
           stat(folder_of(folder, one->path), &first) == 0 &&
           stat(folder_of(folder, other->path), &second) == 0 && is_same_file(&first, &second);
}

/* A file system that has no locks still has what the file holds to go by. */
static bool is_locked_by_another(int descriptor)
{
    return fcntl(descriptor, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0 &&
           (errno == EAGAIN || errno == EACCES);
}

/* Returns -1 with errno, which is EBUSY for a file that is not this run's to replace. */
static int open_emptied(const struct output_file *file, const char *path,
                        const struct launch *launch)
{
    const int descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return -1;
    const bool is_free =
        !is_locked_by_another(descriptor) && occupant_of(file, descriptor, launch) == NOBODY;
    if (is_free && ftruncate(descriptor, 0) == 0)
        return descriptor;
    const int cause = is_free ? errno : EBUSY;
    close(descriptor);
    errno = cause;
    return -1;
}

/* "qps.csv" becomes "qps.MARK.csv". */
static const char *marked_path(char out[PATH_MAX], const char *path, const char *mark)
{
    const char *dot = strrchr(path, '.');
    const char *end =
        dot && dot != path && dot[-1] != '/' && !strchr(dot, '/') ? dot : path + strlen(path);
    return text_format(out, PATH_MAX, "%.*s.%s%s", (int)(end - path), path, mark, end);
}

static int open_first_free(struct output_file *file, const struct launch *launch)
{
    char wanted[PATH_MAX], mark[2 * LAUNCH_TEXT_SIZE];
    file_pattern_expand(wanted, file->pattern, launch);
    int descriptor = open_emptied(file, text_format(file->path, PATH_MAX, "%s", wanted), launch);
    if (descriptor >= 0 || errno != EBUSY)
        return descriptor;
    text_format(mark, sizeof mark, "rank-%s", launch->rank);
    if (*launch->rank)
        descriptor = open_emptied(file, marked_path(file->path, wanted, mark), launch);
    text_format(mark, sizeof mark, "%s-%d", launch->host, launch->pid);
    if (descriptor < 0)
        descriptor = open_emptied(file, marked_path(file->path, wanted, mark), launch);
    if (descriptor >= 0)
        complain("another process writes %s, so this %s goes to %s; put %%r in the name to give "
                 "each rank its own",
                 wanted, file->option, file->path);
    return descriptor;
}

static bool is_still_own(const struct output_file *file, const struct launch *launch)
{
    const int descriptor = fileno(file->stream);
    return file_is_open_as(file->path, descriptor) &&
           occupant_of(file, descriptor, launch) == NOBODY;
}

static bool carry_over(FILE *old, int descriptor)
{
    if (fflush(old) != 0 || ferror(old))
        return false;
    const off_t size = ftello(old);
    for (off_t done = 0; done < size;)
        if (sendfile(descriptor, fileno(old), &done, (size_t)(size - done)) <= 0)
            return false;
    return true;
}

void output_file_take(struct output_file *file, const struct launch *launch)
{
    FILE *old = file->stream;
    if (!file->pattern || (old && (!file->is_own || is_still_own(file, launch))))
        return;
    const int descriptor = open_first_free(file, launch);
    const bool is_whole = descriptor >= 0 && (!old || carry_over(old, descriptor));
    file->stream = is_whole ? fdopen(descriptor, "w") : NULL;
    file->is_own = true;
    if (!file->stream)
        complain("cannot write %s: %s", file->path, strerror(errno));
    if (!file->stream && descriptor >= 0)
        close(descriptor);
    if (old)
        fclose(old);
}

bool output_file_close(struct output_file *file)
{
    if (!file->stream)
        return !file->pattern;
    const bool failed_before = ferror(file->stream);
    errno = EIO;
    const bool is_whole = fclose(file->stream) == 0 && !failed_before;
    file->stream = NULL;
    if (!is_whole)
        complain("cannot write %s: %s", file->path, strerror(errno));
    return is_whole;
}
