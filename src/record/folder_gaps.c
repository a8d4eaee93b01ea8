#include "folder_gaps.h"

#include <inttypes.h>
#include <string.h>

#include "ibtop/base/random.h"
#include "ibtop/base/text.h"

enum { LATE_SAMPLES = 3, MOST_NAMED = 8, MOST_RANKS = 1 << 20 };

static void note_if_late(struct folder_files *files, struct folder_file *file, nanoseconds wall)
{
    char time[UTC_TEXT_SIZE];
    const bool was_late = file->is_late;
    const nanoseconds delay = file->reader ? reader_provenance(file->reader)->delay : 0;
    const nanoseconds age = wall - file->read_wall;
    file->is_late =
        file->read_wall && !file->has_ended && age > LATE_AFTER && age / LATE_SAMPLES > delay;
    if (file->is_late && !was_late)
        folder_files_notify(files,
                            "%s has no sample since %s: its recorder has stopped, or its "
                            "host's clock is behind",
                            file->path, format_utc(time, file->read_wall));
}

static void name_files(char text[HOST_PROBLEM_SIZE], const struct folder_files *files, bool late)
{
    size_t count = 0;
    for (size_t i = 0; i < files->all.count; i++) {
        const struct folder_file *file = &files->all.items[i];
        if (!(late ? file->is_late : !file->reader) || count++ >= 2)
            continue;
        const char *path = strrchr(file->path, '/') + 1;
        char name[SHORT_HOST_NAME_SIZE];
        text_clean(name, sizeof name, path, strlen(path));
        text_append(text, HOST_PROBLEM_SIZE, "%s%s%s",
                    count > 1 ? ", "
                    : *text   ? "; "
                              : "",
                    count > 1 ? ""
                    : late    ? "late: "
                              : "left out: ",
                    name);
    }
    if (count > 2)
        text_append(text, HOST_PROBLEM_SIZE, " and %zu more", count - 2);
}

static uint64_t key_in_job(const struct rank *rank, uint64_t number)
{
    return scramble(hash_text(rank->job)) + number;
}

static void name_missing_of_job(char text[HOST_PROBLEM_SIZE], const struct rank *rank,
                                const struct index_map *present)
{
    size_t count = 0;
    for (uint64_t number = 0; number < SMALLER(rank->job_size.value, MOST_RANKS); number++) {
        if (index_map_get(present, key_in_job(rank, number)) != NO_INDEX || count++ >= MOST_NAMED)
            continue;
        if (count == 1)
            text_append(text, HOST_PROBLEM_SIZE, "%sjob %s%shas no recording of rank",
                        *text ? "; " : "", rank->job, *rank->job ? " " : "");
        text_append(text, HOST_PROBLEM_SIZE, "%s %" PRIu64, count > 1 ? "," : "", number);
    }
    if (count > MOST_NAMED)
        text_append(text, HOST_PROBLEM_SIZE, " and %zu more", count - MOST_NAMED);
}

static void name_missing(char text[HOST_PROBLEM_SIZE], const struct host_sample *sample)
{
    struct index_map present = {0}, jobs = {0};
    const struct rank *ranks = sample->ranks.items;
    for (size_t i = 0; i < sample->ranks.count; i++)
        if (ranks[i].number.known)
            index_map_put(&present, key_in_job(&ranks[i], ranks[i].number.value), 0);
    for (size_t i = 0; i < sample->ranks.count && strlen(text) < HOST_PROBLEM_SIZE / 2; i++) {
        if (!ranks[i].job_size.known || index_map_get(&jobs, key_in_job(&ranks[i], 0)) != NO_INDEX)
            continue;
        index_map_put(&jobs, key_in_job(&ranks[i], 0), 0);
        name_missing_of_job(text, &ranks[i], &present);
    }
    index_map_free(&present);
    index_map_free(&jobs);
}

void folder_note_gaps(struct folder_files *files, const struct merged *merged,
                      char missing[HOST_PROBLEM_SIZE])
{
    struct host_sample *sample = merged->sample;
    for (size_t i = 0; i < files->all.count; i++)
        note_if_late(files, &files->all.items[i], sample->at);
    for (size_t i = 0; i < sample->ranks.count; i++)
        if (files->all.items[merged->rank_files.items[i]].is_late &&
            sample->ranks.items[i].state < RANK_EXITED)
            sample->ranks.items[i].state = RANK_SILENT;
    if (missing) {
        name_missing(sample->folder_problem, sample);
        if (*sample->folder_problem && strcmp(missing, sample->folder_problem) != 0)
            folder_files_notify(files, "%s", sample->folder_problem);
        memcpy(missing, sample->folder_problem, HOST_PROBLEM_SIZE);
    }
    name_files(sample->folder_problem, files, true);
    name_files(sample->folder_problem, files, false);
}
