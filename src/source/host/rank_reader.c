#include "rank_reader.h"

#include <string.h>

#include "ibtop/base/text.h"
#include "processes.h"

static bool says_something(const struct launch *launch)
{
    return *launch->job || *launch->rank;
}

static struct rank rank_of(const struct launch *launch, nanoseconds at)
{
    struct rank rank = {.at = at, .job_size = launch->ranks};
    memcpy(rank.job, launch->job, sizeof rank.job);
    rank.number.known = parse_unsigned(launch->rank, &rank.number.value);
    return rank;
}

/* Returns its place, from 1. */
static uint32_t add_rank(struct host_sample *sample, const struct rank *rank)
{
    uint32_t index = 0;
    while (index < sample->ranks.count && rank_key(&sample->ranks.items[index]) != rank_key(rank))
        index++;
    if (index == sample->ranks.count)
        VECTOR_PUSH(&sample->ranks, *rank);
    return index + 1;
}

/* A process is asked once. By its last sample it may be gone. */
static struct launch launch_for(const struct rank_reader *last, const struct queue_pair *pair)
{
    for (size_t i = 0; i < last->processes.count; i++)
        if (last->processes.items[i].pid == (pid_t)pair->pid)
            return last->processes.items[i];
    struct launch launch = launch_of_process(pair->pid, pair->exact.count);
    if (last->own && !says_something(&launch))
        launch = *last->own;
    launch.pid = (pid_t)pair->pid;
    return launch;
}

/* Several processes in one task were started by mpirun or torchrun, which number them anew. */
static bool shares_task(const struct rank_reader *reader, const struct launch *launch)
{
    for (size_t i = 0; launch->is_task && i < reader->processes.count; i++) {
        const struct launch *other = &reader->processes.items[i];
        if (other != launch && !strcmp(other->job, launch->job) &&
            !strcmp(other->rank, launch->rank))
            return true;
    }
    return false;
}

/* Returns its rank's place from 1, or 0. */
static uint32_t place_process(const struct rank_reader *reader, const struct launch *launch,
                              struct host_sample *sample)
{
    if (!says_something(launch) && !reader->own)
        return 0;
    struct rank rank = rank_of(launch, sample->at);
    if (shares_task(reader, launch))
        rank.number = (struct count){0};
    const uint32_t place = add_rank(sample, &rank);
    if (process_is_stopped((uint32_t)launch->pid))
        sample->ranks.items[place - 1].state = RANK_STOPPED;
    return place;
}

/* A rank that has yet to connect may be the very one that the others wait for. */
static void keep_ranks_of_run(struct rank_reader *reader, struct host_sample *sample)
{
    for (size_t i = 0; i < reader->seen.count; i++) {
        reader->seen.items[i].at = sample->at;
        reader->seen.items[i].state = RANK_ALIVE;
        add_rank(sample, &reader->seen.items[i]);
    }
    free(reader->seen.items);
    VECTOR_COPY(&reader->seen, &sample->ranks);
    if (!sample->ranks.count)
        VECTOR_PUSH(&sample->ranks, rank_of(reader->own, sample->at));
}

void rank_reader_fill(struct rank_reader *reader, struct host_sample *sample)
{
    const struct rank_reader last = *reader;
    struct index_map by_pid = {0};
    memset(&reader->processes, 0, sizeof reader->processes);
    for (size_t i = 0; i < sample->queue_pairs.count; i++) {
        const struct queue_pair *pair = &sample->queue_pairs.items[i];
        if (!pair->pid || index_map_get(&by_pid, pair->pid) != NO_INDEX)
            continue;
        index_map_put(&by_pid, pair->pid, 0);
        VECTOR_PUSH(&reader->processes, launch_for(&last, pair));
    }
    for (size_t i = 0; i < reader->processes.count; i++) {
        const struct launch *launch = &reader->processes.items[i];
        index_map_put(&by_pid, (uint32_t)launch->pid, place_process(reader, launch, sample));
    }
    for (size_t i = 0; i < sample->queue_pairs.count; i++) {
        struct queue_pair *pair = &sample->queue_pairs.items[i];
        pair->rank = pair->pid ? index_map_get(&by_pid, pair->pid) : 0;
    }
    if (reader->own)
        keep_ranks_of_run(reader, sample);
    index_map_free(&by_pid);
    free(last.processes.items);
}

void rank_reader_free(struct rank_reader *reader)
{
    free(reader->processes.items);
    free(reader->seen.items);
}
