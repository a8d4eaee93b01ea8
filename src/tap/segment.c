/* No descriptor stays open, so the program may close or count its own as it likes. */
#include "segment.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "clock.h"
#include "registry.h"

enum { QUEUES_IN_STEP = 64 };

static struct {
    bool known;
    char prefix[PATH_MAX - 64]; /* of this run's files, with the folder */
    uint32_t work_events;
} settings;

static struct {
    struct tap_header *header;
    char path[PATH_MAX];
    pid_t pid;
    bool failed;
    uint32_t queues, pairs;
    struct tap_pair *chunk;
} segment;

/* Early, because the program may change its environment. */
__attribute__((constructor)) static void read_settings(void)
{
    if (settings.known)
        return;
    const int program_errno = errno;
    const char *folder = secure_getenv(TAP_FOLDER_VARIABLE);
    const char *run = secure_getenv(TAP_RUN_VARIABLE);
    const char *trace = secure_getenv(TAP_TRACE_VARIABLE);
    snprintf(settings.prefix, sizeof settings.prefix, "%s/" TAP_FILE_PREFIX "%.*s",
             folder && *folder ? folder : TAP_DEFAULT_FOLDER, TAP_RUN_LENGTH, run ? run : "alone");
    const unsigned long wanted = trace ? strtoul(trace, NULL, 10) : 0;
    settings.work_events = wanted ? TAP_LEAST_WORK_EVENTS : 0;
    while (settings.work_events < wanted && settings.work_events < TAP_MOST_WORK_EVENTS)
        settings.work_events *= 2;
    settings.known = true;
    errno = program_errno;
}

void step_aside(const char *reason, const char *detail)
{
    static bool said;
    if (!said)
        dprintf(STDERR_FILENO, "ibtop: the tap steps aside in process %d: %s: %s\n", getpid(),
                reason, detail);
    said = true;
}

void segment_note(enum tap_trouble trouble)
{
    if (segment.header && segment.header->trouble < trouble)
        segment.header->trouble = trouble;
}

/*
 * Touching a page that a full file system cannot supply would kill the program, and so would
 * passing its limit on file size. A quarter of the space is left for the program's own use.
 */
static bool reserve(int file, size_t offset, size_t size)
{
    struct rlimit limit;
    struct statvfs space;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || fstatvfs(file, &space) != 0)
        return false;
    if (offset + size > limit.rlim_cur)
        errno = EFBIG;
    else if (space.f_blocks && space.f_bavail < size / space.f_frsize + space.f_blocks / 4)
        errno = ENOSPC;
    else
        errno = posix_fallocate(file, (off_t)offset, (off_t)size);
    return errno == 0;
}

static void *map(int file, size_t offset, size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, (off_t)offset);
    return memory == MAP_FAILED ? NULL : memory;
}

/* The lock belongs to the open file, which the mapping keeps open. */
static struct tap_header *map_header(int file)
{
    const size_t size = tap_pair_offset(settings.work_events, 0);
    if (fcntl(file, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0 ||
        !reserve(file, TAP_EVENTS_OFFSET, size - TAP_EVENTS_OFFSET) ||
        !reserve(file, 0, TAP_QUEUES_OFFSET))
        return NULL;
    return map(file, 0, size);
}

static void fill_header(struct tap_header *header)
{
    /* Not stat, which is a symbol only since glibc 2.33. */
    struct statx pids;
    if (statx(AT_FDCWD, "/proc/self/ns/pid", 0, STATX_INO, &pids) == 0)
        header->pid_namespace = pids.stx_ino;
    header->version = TAP_VERSION;
    header->pid = (uint32_t)segment.pid;
    header->work_events = settings.work_events;
    snprintf(header->command, sizeof header->command, "%s", program_invocation_short_name);
    __atomic_store_n(&header->magic, TAP_MAGIC, __ATOMIC_RELEASE);
}

struct tap_header *segment_open(void)
{
    if (segment.header || segment.failed)
        return segment.header;
    read_settings();
    clock_calibrate();
    segment.pid = getpid();
    snprintf(segment.path, sizeof segment.path, "%s.%d.%" PRIx64, settings.prefix, segment.pid,
             monotonic_time());
    const int file = open(segment.path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    segment.header = file >= 0 ? map_header(file) : NULL;
    segment.failed = !segment.header;
    if (segment.failed)
        step_aside(segment.path, strerror(errno));
    else
        fill_header(segment.header);
    if (file >= 0 && segment.failed)
        unlink(segment.path);
    if (file >= 0)
        close(file);
    return segment.header;
}

struct tap_header *segment_for_tracing(void)
{
    if (!settings.work_events)
        return NULL;
    struct tap_header *header = __atomic_load_n(&segment.header, __ATOMIC_ACQUIRE);
    if (header || segment.failed)
        return header;
    registry_lock();
    header = segment_open();
    registry_unlock();
    return header;
}

/* What a forked child creates goes into a segment of its own. */
static void unlock_in_child(void)
{
    memset(&segment, 0, sizeof segment);
    registry_unlock();
}

__attribute__((constructor)) static void prepare_for_forks(void)
{
    pthread_atfork(registry_lock, registry_unlock, unlock_in_child);
}

/* With `chunk`, it also maps the new part. */
static bool grow(size_t offset, size_t size, struct tap_pair **chunk)
{
    const int file = open(segment.path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (file < 0)
        return false;
    bool grown = reserve(file, offset, size);
    if (grown && chunk) {
        *chunk = map(file, offset, size);
        grown = *chunk;
    }
    close(file);
    return grown;
}

struct tap_queue *segment_add_queue(uint32_t *index)
{
    if (!segment_open())
        return NULL;
    *index = segment.queues;
    const size_t offset = tap_queue_offset(*index);
    if (*index == TAP_MOST_QUEUES ||
        (*index % QUEUES_IN_STEP == 0 &&
         !grow(offset, sizeof(struct tap_queue[QUEUES_IN_STEP]), NULL))) {
        segment_note(TAP_NO_ROOM);
        return NULL;
    }
    __atomic_store_n(&segment.header->queues, ++segment.queues, __ATOMIC_RELEASE);
    return (void *)((char *)segment.header + offset);
}

struct tap_pair *segment_add_pair(const struct tap_pair_summary *summary, uint32_t *index)
{
    if (!segment_open())
        return NULL;
    *index = segment.pairs;
    if (*index == TAP_MOST_PAIRS ||
        (*index % TAP_PAIRS_IN_CHUNK == 0 &&
         !grow(tap_pair_offset(settings.work_events, *index), TAP_CHUNK_SIZE, &segment.chunk))) {
        segment_note(TAP_NO_ROOM);
        return NULL;
    }
    struct tap_pair *pair = &segment.chunk[*index % TAP_PAIRS_IN_CHUNK];
    pair->summary = *summary;
    __atomic_store_n(&segment.header->pairs, ++segment.pairs, __ATOMIC_RELEASE);
    return pair;
}

void segment_put_event(struct tap_header *header, enum tap_ring ring, struct tap_event event)
{
    const uint32_t capacity = ring == TAP_RARE_RING ? TAP_RARE_EVENTS : settings.work_events;
    struct tap_event *slots = (void *)((char *)header + tap_ring_offset(ring));
    if (!event.at)
        event.at = monotonic_time();
    const uint64_t place = __atomic_fetch_add(&header->events_put[ring], 1, __ATOMIC_ACQ_REL);
    struct tap_event *slot = &slots[place & (capacity - 1)];
    *slot = event;
    __atomic_store_n(&slot->stamp, place + 1, __ATOMIC_RELEASE);
}

/* Where no `ibtop run` waits to read the segment, as on the other hosts of a job. */
__attribute__((destructor)) static void remove_if_unwanted(void)
{
    char run[PATH_MAX];
    if (!segment.header || segment.pid != getpid())
        return;
    snprintf(run, sizeof run, "%s" TAP_RUN_SUFFIX, settings.prefix);
    if (access(run, F_OK) != 0)
        unlink(segment.path);
}
