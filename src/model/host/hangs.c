/*
 * Which rank of a hung job stopped first. It goes by who waits for whom, since in a hang all ranks
 * fall idle within one interval, and their hosts' clocks differ.
 */
#include "ibtop/model/ranks.h"
#include "parts.h"

/* What the ranks of one job add up to. Each index may be NO_INDEX. */
struct job_survey {
    uint64_t key;
    uint32_t ranks, living, stopped, waiting, absent;
    uint32_t first_stopped, first_blocked, first_absent;
    nanoseconds worked_at, read_at;
};

const char *hang_text(const struct host_model *host, const struct hang *hang)
{
    static const char *const texts[] = {
        [HANG_STOPPED] = "its process is stopped",
        [HANG_NOT_POLLING] = "its program has stopped polling",
        [HANG_NO_RECEIVES] = "its program posts no receives",
        [HANG_PEER_GONE] = "it has closed the connection",
        [HANG_PORT_DOWN] = "its link is down",
        [HANG_PATH] = "its packets do not reach its peer",
        [HANG_UNTOLD] = "its sends do not complete",
        [HANG_IDLE] = "its program has stopped polling",
    };
    const enum rank_state state = host->ranks[hang->rank].rank->state;
    if (hang->cause != HANG_PEER_GONE || state < RANK_EXITED)
        return texts[hang->cause];
    return state == RANK_SILENT ? "its host has fallen silent" : "its program has ended";
}

static nanoseconds last_sign(const struct rank_stats *rank)
{
    const nanoseconds last = LARGER(rank->worked_at, rank->polled_at);
    return last ? last : rank->seen_at;
}

static nanoseconds blocked_since(const struct host_model *host, uint32_t rank)
{
    return host->queue_pairs.items[host->ranks[rank].blocked].exact->blocked_since;
}

static void keep_earlier(const struct host_model *host, uint32_t *first, uint32_t rank)
{
    if (*first == NO_INDEX || last_sign(&host->ranks[rank]) < last_sign(&host->ranks[*first]))
        *first = rank;
}

static void survey_rank(const struct host_model *host, struct job_survey *job, uint32_t index)
{
    const struct rank_stats *rank = &host->ranks[index];
    job->ranks++;
    job->living += rank->rank->state < RANK_EXITED;
    job->waiting += rank->activity == ACTIVITY_WAITING;
    job->stopped += rank->activity == ACTIVITY_STOPPED;
    job->worked_at = LARGER(job->worked_at, rank->worked_at);
    job->read_at = LARGER(job->read_at, rank->rank->at);
    if (rank->activity == ACTIVITY_STOPPED && rank->rank->at - last_sign(rank) >= HANG_TIME)
        keep_earlier(host, &job->first_stopped, index);
    if (rank->activity >= ACTIVITY_IDLE) {
        job->absent++;
        keep_earlier(host, &job->first_absent, index);
    }
    if (rank->blocked != NO_INDEX && rank->activity != ACTIVITY_EXITED &&
        (job->first_blocked == NO_INDEX ||
         blocked_since(host, index) < blocked_since(host, job->first_blocked)))
        job->first_blocked = index;
}

static const struct local_stats *port_of(const struct host_model *host, const struct qp_stats *pair)
{
    static const struct local_stats unknown;
    return pair && pair->local_port != NO_INDEX ? &host->ports.items[pair->local_port] : &unknown;
}

/* A rank that ended later was there when the wait began, and was killed with its job. */
static bool was_gone(const struct host_model *host, const struct qp_stats *pair,
                     const struct rank_stats *peer)
{
    const struct qp_stats *far = qp_peer_of(host, pair);
    if (peer->rank->state >= RANK_EXITED)
        return peer->blocked == NO_INDEX && peer->rank->at < pair->exact->blocked_since + HANG_TIME;
    return !far || ((far->condition == QP_FAILED || far->pair->state == QP_ERROR) &&
                    !(far->exact && far->exact->blocked_since));
}

/* Judges a rank's blocked queue pair. Returns the rank that it merely waits for, or NO_INDEX. */
static uint32_t judge_wait(const struct host_model *host, uint32_t rank, struct hang *hang)
{
    const struct qp_stats *pair = &host->queue_pairs.items[host->ranks[rank].blocked];
    const struct rank_stats *peer = host_rank(host, pair->peer_rank);
    const struct local_stats *near = port_of(host, pair),
                             *far = port_of(host, qp_peer_of(host, pair));
    const uint8_t failure = pair->exact->first_failure;
    const bool is_refused = failure == COMPLETION_NOT_READY ||
                            near->symptoms[SYMPTOM_NOT_READY].delta.value ||
                            far->symptoms[SYMPTOM_NOT_READY].delta.value;
    hang->queue_pair = host->ranks[rank].blocked;
    hang->rank = rank;
    hang->cause = near->port.state == LINK_DOWN ? HANG_PORT_DOWN : HANG_UNTOLD;
    if (!peer || hang->cause == HANG_PORT_DOWN)
        return NO_INDEX;
    const uint32_t other = (uint32_t)(peer - host->ranks);
    if (far->port.state == LINK_DOWN)
        hang->cause = HANG_PORT_DOWN;
    else if (was_gone(host, pair, peer))
        hang->cause = HANG_PEER_GONE;
    else if (failure == COMPLETION_NO_ANSWER)
        hang->cause = HANG_PATH;
    else if (peer->blocked != NO_INDEX)
        return other;
    else if (peer->activity == ACTIVITY_IDLE)
        hang->cause = is_refused ? HANG_NOT_POLLING : HANG_IDLE;
    else if (is_refused)
        hang->cause = HANG_NO_RECEIVES;
    hang->rank = hang->cause == HANG_PATH || hang->cause == HANG_UNTOLD ? rank : other;
    return NO_INDEX;
}

/* Where the waits go round in a circle, the one that began first stands for all. */
static void follow_waits(const struct host_model *host, const struct job_survey *job,
                         struct hang *hang)
{
    uint32_t rank = job->first_blocked;
    for (uint32_t steps = 0; rank != NO_INDEX && steps <= job->ranks; steps++)
        rank = judge_wait(host, rank, hang);
    if (rank != NO_INDEX)
        judge_wait(host, job->first_blocked, hang);
    hang->since = blocked_since(host, job->first_blocked);
}

/* The adapter completes writes by itself, so ranks that wait for a write have no send under way. */
static bool waits_for_few(const struct host_model *host, const struct job_survey *job)
{
    const struct rank *rank = job->absent ? host->ranks[job->first_absent].rank : NULL;
    return rank && job->absent <= job->waiting && job->worked_at &&
           job->read_at - job->worked_at >= QUIET_HANG_TIME &&
           (rank->job_size.known ? job->ranks >= rank->job_size.value : host->sample->is_merged);
}

/* A job whose ranks are all stopped is suspended. */
static bool find_hang(const struct host_model *host, const struct job_survey *job,
                      struct hang *hang)
{
    *hang = (struct hang){job->key, HANG_STOPPED, job->first_stopped, NO_INDEX};
    if (job->first_stopped != NO_INDEX && job->stopped < job->living) {
        hang->since = last_sign(&host->ranks[hang->rank]);
    } else if (job->first_blocked != NO_INDEX) {
        follow_waits(host, job, hang);
    } else if (waits_for_few(host, job)) {
        hang->rank = job->first_absent;
        hang->cause =
            host->ranks[hang->rank].rank->state >= RANK_EXITED ? HANG_PEER_GONE : HANG_NOT_POLLING;
        hang->since = job->worked_at;
    } else {
        return false;
    }
    const struct rank_stats *first = &host->ranks[hang->rank];
    hang->waiting = job->waiting - (first->activity == ACTIVITY_WAITING && job->waiting);
    return true;
}

void hangs_find(struct host_model *host)
{
    const size_t count = host->sample->ranks.count;
    struct job_survey *jobs = allocate(count, sizeof *jobs);
    struct index_map by_key = {0};
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t key = hash_text(host->ranks[i].rank->job);
        if (index_map_get(&by_key, key) == NO_INDEX) {
            jobs[by_key.count] =
                (struct job_survey){key, .first_stopped = NO_INDEX, .first_blocked = NO_INDEX,
                                    .first_absent = NO_INDEX};
            index_map_put(&by_key, key, (uint32_t)by_key.count);
        }
        survey_rank(host, &jobs[index_map_get(&by_key, key)], i);
    }
    host->hangs = allocate(by_key.count, sizeof *host->hangs);
    for (size_t i = 0, job_count = by_key.count; i < job_count; i++) {
        const bool hangs = find_hang(host, &jobs[i], &host->hangs[host->hang_count]);
        index_map_put(&by_key, jobs[i].key, hangs ? host->hang_count++ : NO_INDEX);
    }
    for (size_t i = 0; i < count; i++)
        host->ranks[i].hang = index_map_get(&by_key, hash_text(host->ranks[i].rank->job));
    index_map_free(&by_key);
    free(jobs);
}
