#include "frame_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "ibtop/base/files.h"
#include "parts.h"

#define CHOICES "add --append to continue the recording, or --overwrite to replace it"
#define ACCESS_LIST "system.posix_acl_access"
#define TO_APPEND (O_RDWR | O_APPEND | O_CLOEXEC)

static bool fail_to(const char *action, const char *path, struct error *error)
{
    return FAIL(error, "cannot %s %s: %s", action, path, strerror(errno));
}

static bool lock(const struct frame_writer *writer, struct error *error)
{
    return flock(writer->file, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK ||
           FAIL(error, "another ibtop is recording to %s", writer->plan.path);
}

static void copy_permissions(int from, int to)
{
    struct stat status, made;
    if (fstat(from, &status) != 0)
        return;
    /* A service may be forbidden these calls, and yet have the right group. */
    if (fchown(to, status.st_uid, status.st_gid) != 0)
        (void)!fchown(to, (uid_t)-1, status.st_gid);
    const bool same_group = fstat(to, &made) == 0 && made.st_gid == status.st_gid;
    char *list = allocate(XATTR_SIZE_MAX, 1);
    const ssize_t size = fgetxattr(from, ACCESS_LIST, list, XATTR_SIZE_MAX);
    if (size > 0 && same_group)
        fsetxattr(to, ACCESS_LIST, list, (size_t)size, 0);
    else
        fremovexattr(to, ACCESS_LIST);
    free(list);
    /* Another group gets only what everyone had. */
    const mode_t group = same_group ? status.st_mode & S_IRWXG : (status.st_mode & S_IRWXO) << 3;
    fchmod(to, (status.st_mode & (S_IRWXU | S_IRWXO)) | group);
}

/* With the permissions of `like`, unless that is negative. */
static bool create(struct frame_writer *writer, int like)
{
    writer->file = open(writer->path, TO_APPEND | O_CREAT | O_EXCL, like < 0 ? 0666 : 0600);
    writer->size = 0;
    writer->created = writer->file >= 0;
    if (writer->created && like >= 0)
        copy_permissions(like, writer->file);
    return writer->created;
}

/* Goes on in a new file, once the present one has lost its name. */
static bool start_anew(struct frame_writer *writer, struct error *error)
{
    const int old = writer->file;
    bool started = create(writer, old);
    /* logrotate leaves an empty one. */
    if (!started && errno == EEXIST) {
        writer->file = open(writer->path, TO_APPEND | O_NOFOLLOW);
        started = writer->file >= 0 && !file_size(writer->file);
        errno = EEXIST;
    }
    started = started ? lock(writer, error) : fail_to("create", writer->path, error);
    return (close(old) == 0 || fail_to("write to", writer->path, error)) && started;
}

static bool open_stream(struct frame_writer *writer, struct error *error)
{
    const struct recorder_plan *plan = &writer->plan;
    if (plan->rotate_size || plan->rotate_time)
        return FAIL_USAGE(error, "%s is not a file, so it cannot be rotated", plan->path);
    writer->file = open(plan->path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    return writer->file >= 0 || fail_to("write to", plan->path, error);
}

/* The newest file may be missing or empty, after a crash in the middle of a rotation. */
static bool open_newest(struct frame_writer *writer, const struct part *latest, struct error *error)
{
    const struct recorder_plan *plan = &writer->plan;
    const int like = latest ? part_open(latest->path) : -1;
    const int failure = create(writer, like) ? 0 : errno;
    if (like >= 0)
        close(like);
    errno = failure;
    if (failure && failure != EEXIST)
        return fail_to("create", plan->path, error);
    if (!plan->overwrite && !plan->append && (failure || latest))
        return FAIL(error, "%s exists: " CHOICES, failure ? plan->path : latest->path);
    if (failure)
        writer->file = open(writer->path, TO_APPEND);
    if (writer->file < 0)
        return fail_to("write to", plan->path, error);
    writer->size = file_size(writer->file);
    return lock(writer, error);
}

static bool find_last(struct frame_writer *writer, const struct part *latest, struct error *error)
{
    if (latest && !latest->number)
        writer->first_in_file = latest->first.header;
    else if (!frame_starts_file(writer->file))
        return FAIL(error, "%s is not a recording, so it cannot be continued", writer->plan.path);
    if (!latest)
        return true;
    writer->last = part_last_frame(latest).header;
    return writer->last.version == FORMAT_VERSION ||
           FAIL(error, "%s is in version %u of the format: record to a new file", latest->path,
                writer->last.version);
}

static bool open_file(struct frame_writer *writer, struct error *error)
{
    part_list parts = {0};
    parts_list(writer->path, &parts);
    const struct part *latest = parts.count ? &parts.items[parts.count - 1] : NULL;
    const bool opened = open_newest(writer, latest, error) &&
                        (!writer->plan.append || find_last(writer, latest, error));
    parts_free(&parts);
    return opened;
}

struct frame_writer *frame_writer_open(const struct recorder_plan *plan, struct error *error)
{
    struct stat status;
    struct frame_writer *writer = allocate(1, sizeof *writer);
    *writer = (struct frame_writer){*plan, follow_links(plan->path), .file = -1};
    writer->is_stream =
        stat(plan->path, &status) == 0 && (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode));
    if ((writer->is_stream ? open_stream : open_file)(writer, error))
        return writer;
    frame_writer_close(writer, &(struct error){0});
    return NULL;
}

static bool delete_rotated(const char *path, size_t keep, struct error *error)
{
    part_list parts = {0};
    parts_list(path, &parts);
    const size_t rotated = parts.count - (parts.count && !parts.items[parts.count - 1].number);
    bool deleted = true;
    for (size_t i = 0; deleted && i + keep < rotated; i++)
        deleted = !part_is_from_rotation(&parts, i) || unlink(parts.items[i].path) == 0 ||
                  errno == ENOENT || fail_to("delete", parts.items[i].path, error);
    parts_free(&parts);
    return deleted;
}

/* A hard link is someone's copy, which keeps what it holds. */
static bool replace(struct frame_writer *writer, struct error *error)
{
    if (!delete_rotated(writer->path, 0, error))
        return false;
    struct stat status;
    const bool is_shared = fstat(writer->file, &status) == 0 && status.st_nlink > 1;
    if ((is_shared ? unlink(writer->path) : ftruncate(writer->file, 0)) != 0)
        return fail_to("replace", writer->path, error);
    writer->size = 0;
    return !is_shared || start_anew(writer, error);
}

bool frame_writer_close_to_others(struct frame_writer *writer)
{
    struct stat status;
    return !writer->is_stream && fstat(writer->file, &status) == 0 && status.st_mode & S_IROTH &&
           fchmod(writer->file, status.st_mode & (S_IRWXU | S_IRWXG)) == 0;
}

bool frame_writer_has_file(const struct frame_writer *writer, const char *path)
{
    struct stat opened;
    return file_is_open_as(path, writer->file) && fstat(writer->file, &opened) == 0 &&
           !S_ISCHR(opened.st_mode);
}

/* Its client keeps what is written from other hosts for up to half a minute. */
static bool is_on_nfs(int file)
{
    struct statfs system;
    return fstatfs(file, &system) == 0 && system.f_type == NFS_SUPER_MAGIC;
}

bool frame_writer_prepare(struct frame_writer *writer, bool *needs_key, struct error *error)
{
    if (writer->is_stream)
        return true;
    if (!frame_writer_has_file(writer, writer->path)) {
        if (!start_anew(writer, error))
            return false;
        complain("%s was moved or removed: the recording goes on in a new file", writer->path);
        *needs_key = true;
    } else if (file_size(writer->file) != writer->size) {
        complain("%s was changed by another program: the recording goes on", writer->path);
        writer->size = file_size(writer->file);
        *needs_key = true;
    }
    if (writer->begun)
        return true;
    writer->begun = true;
    writer->is_on_nfs = is_on_nfs(writer->file);
    /* Pruning comes before the first write, since the old files may be what fills the disk. */
    return writer->plan.overwrite
               ? replace(writer, error)
               : !writer->plan.keep || delete_rotated(writer->path, writer->plan.keep, error);
}

static bool flush(const struct frame_writer *writer, struct error *error)
{
    return writer->is_stream || fdatasync(writer->file) == 0 || errno == EINVAL ||
           fail_to("write to", writer->plan.path, error);
}

bool frame_writer_append(struct frame_writer *writer, const byte_list *frame, struct error *error)
{
    const bool is_first = !writer->size;
    if (!frame_append(writer->file, &writer->size, frame))
        return fail_to("write to", writer->plan.path, error);
    writer->created = false;
    /* A loss of power can leave zeros, which --append would not know for a recording. */
    return !(is_first || writer->is_on_nfs) || flush(writer, error);
}

bool frame_writer_rotate(struct frame_writer *writer, struct frame_header last, struct error *error)
{
    char *rotated = parts_next_path(writer->path);
    byte_list seal = {0};
    part_pack_seal(last, rotated, &seal);
    /* A full disk must not stop the rotation that frees it: see part_is_from_rotation. */
    frame_append(writer->file, &writer->size, &seal);
    free(seal.items);
    const bool moved = flush(writer, error) && (rename(writer->path, rotated) == 0 ||
                                                fail_to("rotate", writer->path, error));
    free(rotated);
    return moved &&
           (!writer->plan.keep || delete_rotated(writer->path, writer->plan.keep, error)) &&
           start_anew(writer, error);
}

static bool close_file(const struct frame_writer *writer, struct error *error)
{
    struct stat status;
    bool stored = true;
    const bool is_in_place = frame_writer_has_file(writer, writer->path);
    if (writer->created && is_in_place)
        unlink(writer->path);
    else if (writer->begun && !is_in_place && fstat(writer->file, &status) == 0 && !status.st_nlink)
        stored = FAIL(error, "%s was removed, and its samples with it", writer->path);
    else if (writer->begun)
        stored = flush(writer, error);
    return (close(writer->file) == 0 || fail_to("write to", writer->plan.path, error)) && stored;
}

bool frame_writer_close(struct frame_writer *writer, struct error *error)
{
    if (!writer)
        return true;
    const bool closed = writer->file < 0 || close_file(writer, error);
    free(writer->path);
    free(writer);
    return closed;
}
