/* Finds, opens and removes the taps' files. */
#include "ibtop/source/tap_segments.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "ibtop/base/text.h"

/* A file is empty from when it is made until it is locked. */
enum { SECONDS_TO_LOCK = 600, PREFIX_LENGTH = sizeof TAP_FILE_PREFIX - 1 };

const char *tap_folder(void)
{
    const char *folder = getenv(TAP_FOLDER_VARIABLE);
    return folder && *folder ? folder : TAP_DEFAULT_FOLDER;
}

static const char *run_path(char path[PATH_MAX], const char *run)
{
    return text_format(path, PATH_MAX, "%s/" TAP_FILE_PREFIX "%.*s" TAP_RUN_SUFFIX, tap_folder(),
                       (int)strcspn(run, "."), run);
}

static const char *file_path(char path[PATH_MAX], const char *name)
{
    return text_format(path, PATH_MAX, "%s/%s", tap_folder(), name);
}

/* A second name would let a user pass off someone else's file as a segment. */
static bool is_private_file(const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_nlink == 1 && !(status->st_mode & 077);
}

/* Looks first, since merely opening a FIFO or a device has effects. */
static int open_private_file(const char *path, struct stat *status)
{
    if (lstat(path, status) != 0 || !is_private_file(status))
        return -1;
    const int file = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (file < 0 || (fstat(file, status) == 0 && is_private_file(status)))
        return file;
    close(file);
    return -1;
}

static bool is_locked(int file)
{
    struct flock lock = {.l_type = F_RDLCK};
    return fcntl(file, F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}

/* A user may not be able to look at the file of a run that root began. */
static bool run_goes_on(const char *name)
{
    char path[PATH_MAX];
    struct stat status;
    errno = 0;
    const int file = open_private_file(run_path(path, name + PREFIX_LENGTH), &status);
    if (file < 0)
        return errno == EACCES;
    const bool locked = is_locked(file);
    close(file);
    return locked;
}

static bool is_abandoned(int file, const char *name, const struct stat *status)
{
    return (status->st_size || time(NULL) - status->st_ctime > SECONDS_TO_LOCK) &&
           !is_locked(file) && !run_goes_on(name);
}

static bool is_open(const struct tap_segments *segments, const char *name)
{
    for (size_t i = 0; i < segments->open.count; i++)
        if (strcmp(segments->open.items[i].name, name) == 0)
            return true;
    return false;
}

static bool is_wanted(const struct tap_segments *segments, const char *name)
{
    if (strstr(name, TAP_RUN_SUFFIX))
        return false;
    return !segments->run || strncmp(name + PREFIX_LENGTH, segments->run, TAP_RUN_LENGTH) == 0;
}

static bool keep(struct tap_segments *segments, struct tap_segment *segment)
{
    const bool readable = tap_segment_read_header(segment);
    /* Anyone can see a run's name, and could add to its report. */
    const bool is_foreign = segments->run && segment->owner != geteuid();
    if (readable && !is_foreign && segments->open.count < MOST_TAP_SEGMENTS) {
        VECTOR_PUSH(&segments->open, *segment);
        return true;
    }
    /* Without the magic number it is still being set up. */
    segments->unreadable += segment->header.magic != 0;
    return false;
}

static void consider(struct tap_segments *segments, const char *name)
{
    char path[PATH_MAX];
    struct stat status;
    struct tap_segment segment = {0};
    if (strncmp(name, TAP_FILE_PREFIX, PREFIX_LENGTH) != 0 || strlen(name) >= sizeof segment.name ||
        is_open(segments, name))
        return;
    segment.file = open_private_file(file_path(path, name), &status);
    if (segment.file < 0)
        return;
    segment.owner = status.st_uid;
    segment.opened_at = clock_monotonic();
    memcpy(segment.name, name, strlen(name) + 1);
    if (is_abandoned(segment.file, name, &status))
        unlink(path);
    else if (is_wanted(segments, name) && keep(segments, &segment))
        return;
    close(segment.file);
}

void tap_segments_scan(struct tap_segments *segments)
{
    segments->unreadable = 0;
    DIR *folder = opendir(tap_folder());
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        consider(segments, entry->d_name);
    if (folder)
        closedir(folder);
    for (size_t i = 0; i < segments->open.count; i++) {
        struct tap_segment *segment = &segments->open.items[i];
        /* In this order, so that the header of one that has ended is its last. */
        segment->has_ended = !is_locked(segment->file);
        segments->unreadable += !tap_segment_read_header(segment);
    }
}

static void close_segment(const struct tap_segments *segments, struct tap_segment *segment)
{
    if (segment->notes)
        segments->free_notes(segment->notes);
    close(segment->file);
}

/* One that is closed while it has a name would be found again. */
static bool is_removed(const struct tap_segments *segments, const struct tap_segment *segment)
{
    char path[PATH_MAX];
    struct stat status;
    if (segments->run ? !segments->leaves_files : !run_goes_on(segment->name))
        unlink(file_path(path, segment->name));
    return fstat(segment->file, &status) != 0 || status.st_nlink == 0;
}

void tap_segments_drop_ended(struct tap_segments *segments)
{
    size_t kept = 0;
    for (size_t i = 0; i < segments->open.count; i++) {
        struct tap_segment *segment = &segments->open.items[i];
        if (segment->has_ended && is_removed(segments, segment))
            close_segment(segments, segment);
        else
            segments->open.items[kept++] = *segment;
    }
    segments->open.count = kept;
}

void tap_segments_free(struct tap_segments *segments)
{
    for (size_t i = 0; i < segments->open.count; i++)
        close_segment(segments, &segments->open.items[i]);
    free(segments->open.items);
    *segments = (struct tap_segments){0};
}

int tap_run_begin(char run[TAP_RUN_LENGTH + 1], struct error *error)
{
    char path[PATH_MAX];
    uint64_t number;
    if (getrandom(&number, sizeof number, 0) != sizeof number) {
        error_set(error, false, "cannot name the run: %s", strerror(errno));
        return -1;
    }
    text_format(run, TAP_RUN_LENGTH + 1, "%016" PRIx64, number);
    const int file = open(run_path(path, run), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file >= 0 && fcntl(file, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0 &&
        ftruncate(file, 1) == 0)
        return file;
    error_set(error, false, "cannot keep the tap's figures in %s: %s; set %s to another folder",
              tap_folder(), strerror(errno), TAP_FOLDER_VARIABLE);
    if (file >= 0)
        tap_run_end(run, file);
    return -1;
}

void tap_run_end(const char *run, int descriptor)
{
    char path[PATH_MAX];
    unlink(run_path(path, run));
    close(descriptor);
}
