/* A sample's sequence number is its tick: its time, in periods since 1970. */
#include "ibtop/record/folder.h"

#include <string.h>
#include <sys/stat.h>

#include "folder_gaps.h"
#include "ibtop/base/text.h"

/* How far a follower stays behind its own clock, so that the hosts have time to write. */
#define FOLLOWING_LAG (2 * SECOND)
/* A job's ranks do not all start at once. */
#define START_TIME (10 * SECOND)
#define SHORTEST_PERIOD (10 * MILLISECOND)

struct folder {
    struct reader reader;
    struct folder_files files;
    struct host_merger merger;
    struct provenance provenance; /* its delay is the period */
    const struct topology *no_fabric;
    uint64_t tick;             /* of the last sample; after a seek, of the next */
    bool continues;            /* there has been a sample since the last seek */
    uint64_t listed, measured; /* the ticks at which a follower last looked */
    nanoseconds grew_at;       /* when a file last gave its first sample */
    char missing[HOST_PROBLEM_SIZE];
};

static struct folder *folder_of(struct reader *reader)
{
    return (struct folder *)reader;
}

/* The first that holds a reading of this time. */
static uint64_t tick_of(const struct folder *folder, nanoseconds wall)
{
    return wall > 0 ? (uint64_t)((wall - 1) / folder->provenance.delay) + 1 : 0;
}

static nanoseconds wall_of(const struct folder *folder, uint64_t tick)
{
    return (nanoseconds)tick * folder->provenance.delay;
}

static uint64_t last_due_tick(const struct folder *folder)
{
    return folder->files.follows ? tick_of(folder, clock_wall() - FOLLOWING_LAG) - 1 : UINT64_MAX;
}

/* Once in each period, a follower lists the folder and tries the files that had no more. */
static void look_for_more(struct folder *folder)
{
    if (!folder->files.follows || folder->listed == last_due_tick(folder))
        return;
    folder->listed = last_due_tick(folder);
    folder_files_list(&folder->files, &(struct error){0});
    for (size_t i = 0; i < folder->files.all.count; i++)
        if (folder->files.all.items[i].reader && folder->files.all.items[i].next_wall == NEVER)
            folder->files.all.items[i].next_wall = 0;
}

static bool have_ended(const struct host_sample *host)
{
    for (size_t i = 0; i < host->ranks.count; i++)
        if (host->ranks.items[i].state < RANK_EXITED)
            return false;
    return host->ranks.count;
}

/* Frees the sample. */
static void contribute(struct folder *folder, struct folder_file *file, struct sample *sample,
                       bool is_passed_over)
{
    const struct host_sample *host = sample->host;
    const char *base = strrchr(file->path, '/') + 1;
    char name[SHORT_HOST_NAME_SIZE];
    text_clean(name, sizeof name, base, strcspn(base, "."));
    if (folder->continues || !is_passed_over)
        host_merger_add(&folder->merger,
                        &(struct contribution){host, (uint32_t)(file - folder->files.all.items),
                                               name, host->is_merged ? 0 : file->shift,
                                               file->listed_at, is_passed_over});
    if (!is_passed_over) {
        folder->grew_at = file->read_wall ? folder->grew_at : LARGER(folder->grew_at, sample->wall);
        file->listed_at = *host->qp_problem || host->is_merged ? 0 : host->at + file->shift;
        file->read_wall = sample->wall;
        file->has_ended = have_ended(host);
    }
    sample_free(sample);
}

/* NULL if the file has no more up to the tick. */
static struct sample *read_sample(struct folder *folder, struct folder_file *file, bool *is_first)
{
    struct arrival arrival = {0};
    struct error error;
    const enum read_result result = file_reader_next_until(
        file->reader, wall_of(folder, folder->tick), &file->next_wall, &arrival, &error);
    const char *notice = reader_take_notice(file->reader);
    if (notice)
        folder_files_notify(&folder->files, "%s", notice);
    *is_first = !arrival.continues;
    if (result == READ_END || (result == READ_SAMPLE && arrival.sample->host))
        return arrival.sample;
    sample_free(arrival.sample);
    folder_files_give_up(&folder->files, file,
                         result == READ_FAILED ? error.text : "it holds no host's queue pairs");
    return NULL;
}

/* A run's first sample has its tick to itself, so that the shortest run has an interval. */
static bool read_file(struct folder *folder, struct folder_file *file)
{
    struct sample *last = NULL;
    bool is_first;
    for (struct sample *sample; (sample = read_sample(folder, file, &is_first));) {
        is_first |= !last && !file->read_wall;
        if (last)
            contribute(folder, file, last, true);
        last = sample;
        if (!is_first)
            continue;
        file->shift = sample->wall - sample->at;
        file->listed_at = 0;
        if (tick_of(folder, sample->wall) == folder->tick)
            break;
    }
    if (last)
        contribute(folder, file, last, false);
    if (file->reader)
        file_reader_rest(file->reader);
    return last;
}

static void seek_file(const struct folder *folder, struct folder_file *file)
{
    struct moment moment = {0};
    reader_find_time(file->reader, wall_of(folder, folder->tick - 1), &moment);
    file_reader_go_to(file->reader, moment.sequence);
    file->next_wall = file->read_wall = file->listed_at = 0;
}

static nanoseconds next_wall(const struct folder *folder, bool of_unread)
{
    nanoseconds next = NEVER;
    for (size_t i = 0; i < folder->files.all.count; i++)
        if (!of_unread || !folder->files.all.items[i].read_wall)
            next = SMALLER(next, folder->files.all.items[i].next_wall);
    return next;
}

/* Makes the sample of the folder's tick. Returns whether any file had news. */
static bool merge(struct folder *folder)
{
    const nanoseconds wall = wall_of(folder, folder->tick);
    bool has_news = false;
    host_merger_begin(&folder->merger, wall);
    for (size_t i = 0; i < folder->files.all.count; i++) {
        struct folder_file *file = &folder->files.all.items[i];
        if (file->reader && !folder->continues)
            seek_file(folder, file);
        if (file->reader && file->next_wall <= wall)
            has_news |= read_file(folder, file);
    }
    const bool is_starting = next_wall(folder, true) - START_TIME < wall ||
                             (folder->files.follows && clock_wall() - folder->grew_at < START_TIME);
    folder_note_gaps(&folder->files, host_merger_end(&folder->merger),
                     is_starting ? NULL : folder->missing);
    folder->continues = true;
    return has_news;
}

/* Ticks in which no file has a sample are passed over. */
static bool merge_next(struct folder *folder)
{
    look_for_more(folder);
    if (!folder->continues)
        return merge(folder) || (folder->continues = false);
    for (nanoseconds wall; (wall = next_wall(folder, false)) != NEVER;) {
        const uint64_t last = folder->tick, tick = LARGER(last + 1, tick_of(folder, wall));
        if (tick > last_due_tick(folder))
            return false;
        folder->tick = tick;
        if (merge(folder))
            return true;
        folder->tick = last;
    }
    return false;
}

/* A follower's files may have grown. */
static void measure(struct folder *folder)
{
    if (folder->measured == last_due_tick(folder))
        return;
    folder->measured = last_due_tick(folder);
    look_for_more(folder);
    folder_files_measure(&folder->files);
}

static bool find_sequence(struct reader *reader, uint64_t sequence, struct moment *moment)
{
    struct folder *folder = folder_of(reader);
    measure(folder);
    uint64_t first = UINT64_MAX, found = 0;
    sequence = SMALLER(sequence, last_due_tick(folder));
    for (size_t i = 0; i < folder->files.all.count; i++) {
        const struct folder_file *file = &folder->files.all.items[i];
        if (!file->has_samples)
            continue;
        const uint64_t from = tick_of(folder, file->first.wall);
        const uint64_t to = LARGER(tick_of(folder, file->last.wall),
                                   from + (file->last.sequence > file->first.sequence));
        first = SMALLER(first, from);
        found = from <= sequence ? LARGER(found, SMALLER(sequence, to)) : found;
    }
    if (first == UINT64_MAX || first > last_due_tick(folder))
        return false;
    *moment = (struct moment){LARGER(found, first), wall_of(folder, LARGER(found, first))};
    return true;
}

static bool find_time(struct reader *reader, nanoseconds wall, struct moment *moment)
{
    struct moment found;
    if (wall < 0 ||
        !find_sequence(reader, (uint64_t)(wall / folder_of(reader)->provenance.delay), &found) ||
        found.wall > wall)
        return false;
    *moment = found;
    return true;
}

/* Each file is entered at a key frame of its own, so a folder can be entered anywhere. */
static uint64_t tick_before(struct reader *reader, uint64_t sequence)
{
    struct moment moment = {0};
    find_sequence(reader, sequence, &moment);
    return moment.sequence;
}

static void seek(struct reader *reader, uint64_t key)
{
    struct folder *folder = folder_of(reader);
    folder->tick = key;
    folder->continues = false;
    host_merger_forget(&folder->merger);
}

static enum read_result next(struct reader *reader, struct arrival *arrival, struct error *error)
{
    (void)error;
    struct folder *folder = folder_of(reader);
    const bool continues = folder->continues;
    if (!continues)
        folder->tick = tick_before(reader, folder->tick);
    if (!folder->tick || !merge_next(folder))
        return READ_END;
    struct sample *sample = sample_create(folder->no_fabric);
    sample->wall = sample->at = wall_of(folder, folder->tick);
    sample->host = host_sample_hold(folder->merger.last.sample);
    text_format(sample->fabric_problem, sizeof sample->fabric_problem,
                "a folder holds only hosts; --merge shows it beside the fabric");
    *arrival = (struct arrival){sample, {folder->tick, sample->wall}, continues};
    return READ_SAMPLE;
}

const struct host_sample *folder_hosts_now(struct reader *reader)
{
    struct folder *folder = folder_of(reader);
    look_for_more(folder);
    folder->tick = last_due_tick(folder);
    merge(folder);
    return host_sample_hold(folder->merger.last.sample);
}

static const struct provenance *provenance(const struct reader *reader)
{
    return &((const struct folder *)reader)->provenance;
}

static const char *take_notice(struct reader *reader)
{
    return folder_files_take_notice(&folder_of(reader)->files);
}

static void close_folder(struct reader *reader)
{
    struct folder *folder = folder_of(reader);
    folder_files_free(&folder->files);
    host_merger_free(&folder->merger);
    topology_release(folder->no_fabric);
    free(folder);
}

/* That of the first recording. */
static nanoseconds find_period(const struct folder_files *files)
{
    for (size_t i = 0; i < files->all.count; i++) {
        struct reader *reader = files->all.items[i].reader;
        struct arrival arrival;
        if (!reader)
            continue;
        const bool has_sample = reader_next(reader, &arrival, &(struct error){0}) == READ_SAMPLE;
        file_reader_rest(reader);
        if (!has_sample)
            continue;
        sample_free(arrival.sample);
        const nanoseconds delay = reader_provenance(reader)->delay;
        return delay < SHORTEST_PERIOD ? SECOND : delay;
    }
    return SECOND;
}

bool path_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

struct reader *folder_open(const char *path, bool follows, struct error *error)
{
    static const struct reader_kind kind = {close_folder, next,          provenance,  take_notice,
                                            find_time,    find_sequence, tick_before, tick_before,
                                            tick_before,  seek};
    struct folder *folder = allocate(1, sizeof *folder);
    *folder =
        (struct folder){{&kind}, {duplicate_text(path), follows}, .no_fabric = topology_create()};
    for (char *end = strchr(folder->files.path, '\0'); --end > folder->files.path && *end == '/';)
        *end = '\0';
    if (!folder_files_list(&folder->files, error)) {
        close_folder(&folder->reader);
        return NULL;
    }
    folder->provenance.delay = find_period(&folder->files);
    return &folder->reader;
}
