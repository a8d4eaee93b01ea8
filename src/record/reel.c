#include "reel.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ibtop/base/breather.h"

#define CHOICES "add --append to continue the recording, or --overwrite to replace it"

static bool fail_to(const char *action, const char *path, struct error *error)
{
    return FAIL(error, "cannot %s %s: %s", action, path ? path : "memory", strerror(errno));
}

/* Past a limit on the size of files, a write then fails as on a full disk. */
static void survive_size_limit(void)
{
    signal(SIGXFSZ, SIG_IGN);
}

static bool lock(const struct reel *reel, struct error *error)
{
    return flock(reel->part.file, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK ||
           FAIL(error, "another ibtop is recording to %s", reel->plan.path);
}

static bool create(struct reel *reel)
{
    reel->part.file = open(reel->plan.path, O_RDWR | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    reel->size = 0;
    return reel->created = reel->part.file >= 0;
}

static bool open_existing(struct reel *reel, struct error *error)
{
    const struct recorder_plan *plan = &reel->plan;
    struct stat status;
    const bool is_stream =
        stat(plan->path, &status) == 0 && (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode));
    if (is_stream && (plan->rotate_size || plan->rotate_time))
        return FAIL_USAGE(error, "%s is not a file, so it cannot be rotated", plan->path);
    if (!is_stream && !plan->overwrite && !plan->append)
        return FAIL(error, "%s exists: " CHOICES, plan->path);
    reel->part.file = open(plan->path, (is_stream ? O_WRONLY : O_RDWR | O_APPEND) | O_CLOEXEC);
    if (reel->part.file < 0)
        return fail_to("write to", plan->path, error);
    reel->size = file_size(reel->part.file);
    reel->replacing &= !is_stream;
    return is_stream || lock(reel, error);
}

/* The newest file may be missing or empty, after a crash in the middle of a rotation. */
static bool find_last(const struct reel *reel, const part_list *rotated, struct frame *last,
                      struct error *error)
{
    const char *path = reel->plan.path;
    if (!reel->plan.append)
        return reel->plan.overwrite || !rotated->count ||
               FAIL(error, "%s exists: " CHOICES, rotated->items[0].path);
    if (!path_first_frame(path, last)) {
        if (reel->size && !frame_starts_file(reel->part.file))
            return FAIL(error, "%s is not a recording, so it cannot be continued", path);
        *last = (struct frame){0};
        if (!rotated->count)
            return true;
        path = rotated->items[rotated->count - 1].path;
        *last = rotated->items[rotated->count - 1].first;
    }
    const int file = part_open(path);
    part_bisect(file, BY_SEQUENCE, UINT64_MAX, last);
    close(file);
    return last->header.version == FORMAT_VERSION ||
           FAIL(error, "%s is in version %u of the format: record to a new file", path,
                last->header.version);
}

bool reel_open(struct reel *reel, const struct recorder_plan *plan, struct frame *last,
               struct error *error)
{
    *reel = (struct reel){.plan = *plan, .replacing = plan->overwrite};
    survive_size_limit();
    const bool opened = create(reel)      ? lock(reel, error)
                        : errno == EEXIST ? open_existing(reel, error)
                                          : fail_to("create", plan->path, error);
    if (!opened)
        return false;
    part_list rotated = {0};
    parts_list_rotated(plan->path, &rotated);
    const bool found = find_last(reel, &rotated, last, error);
    parts_free(&rotated);
    return found;
}

bool reel_open_memory(struct reel *reel, size_t budget, struct error *error)
{
    *reel = (struct reel){.budget = budget};
    survive_size_limit();
    reel->part.file = memfd_create("ibtop", MFD_CLOEXEC);
    return reel->part.file >= 0 || fail_to("record to", NULL, error);
}

static bool delete_rotated(const char *path, size_t keep, struct error *error)
{
    part_list parts = {0};
    parts_list_rotated(path, &parts);
    bool deleted = true;
    for (size_t i = 0; deleted && i + keep < parts.count; i++)
        deleted = unlink(parts.items[i].path) == 0 || errno == ENOENT ||
                  fail_to("delete", parts.items[i].path, error);
    parts_free(&parts);
    return deleted;
}

static bool replace_old_recording(struct reel *reel, struct error *error)
{
    reel->replacing = false;
    reel->size = 0;
    return delete_rotated(reel->plan.path, 0, error) &&
           (ftruncate(reel->part.file, 0) == 0 || fail_to("replace", reel->plan.path, error));
}

/* Gives back whole runs of frames from one key frame to the next. */
static void make_room(struct reel *reel, size_t size, bool key)
{
    if (key)
        VECTOR_PUSH(&reel->keys, reel->size);
    while (reel->keys.count > 1 && (size_t)(reel->size - reel->part.start) + size > reel->budget) {
        memmove(reel->keys.items, reel->keys.items + 1, --reel->keys.count * sizeof(off_t));
        reel->part.start = reel->keys.items[0];
        fallocate(reel->part.file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, reel->part.start);
    }
}

bool reel_append(struct reel *reel, const byte_list *frame, bool key, struct error *error)
{
    if (reel->replacing && !replace_old_recording(reel, error))
        return false;
    if (reel->budget)
        make_room(reel, frame->count, key);
    for (size_t done = 0; done < frame->count;) {
        breathe();
        const size_t slice = SMALLER(frame->count - done, BYTES_IN_A_BREATH);
        const ssize_t written = write(reel->part.file, frame->items + done, slice);
        if (written < 0 && errno != EINTR) {
            fail_to("write to", reel->plan.path, error);
            /* If this fails too, readers skip the torn frame. */
            (void)!ftruncate(reel->part.file, reel->size);
            return false;
        }
        done += (size_t)LARGER(written, 0);
    }
    reel->size += (off_t)frame->count;
    reel->created = false;
    return true;
}

/* A name that something else has taken is passed over. */
static char *next_rotated_path(const char *path)
{
    part_list parts = {0};
    parts_list_rotated(path, &parts);
    uint64_t number = parts.count ? parts.items[parts.count - 1].number : 0;
    parts_free(&parts);
    char *name = NULL;
    struct stat status;
    do {
        free(name);
        name = part_path(path, ++number);
    } while (lstat(name, &status) == 0);
    return name;
}

static bool close_file(struct reel *reel, struct error *error)
{
    const int file = reel->part.file;
    reel->part.file = -1;
    return file < 0 || close(file) == 0 || fail_to("write to", reel->plan.path, error);
}

bool reel_rotate(struct reel *reel, struct error *error)
{
    const char *path = reel->plan.path;
    char *rotated = next_rotated_path(path);
    const bool moved =
        rename(path, rotated) == 0 || errno == ENOENT || fail_to("rotate", path, error);
    free(rotated);
    return moved && close_file(reel, error) &&
           (!reel->plan.keep || delete_rotated(path, reel->plan.keep, error)) &&
           (create(reel) || fail_to("create", path, error)) && lock(reel, error);
}

bool reel_close(struct reel *reel, struct error *error)
{
    if (reel->created)
        unlink(reel->plan.path);
    free(reel->keys.items);
    return close_file(reel, error);
}
