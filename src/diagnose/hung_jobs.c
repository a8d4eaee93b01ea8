/* A job that hangs: one finding, at the rank that stopped first. */
#include <inttypes.h>

#include "detection.h"
#include "ibtop/model/path.h"
#include "ibtop/model/ranks.h"

static const struct finding_type stalled_finding = {
    .name = "qp-stalled",
    .rank = 95,
    .severity = SEVERITY_WARNING,
    .leads_to = LEADS_TO_RANK,
    .spares_traffic = true,
};

static const struct wording {
    const char *cause, *advice;
} wordings[] = {
    [HANG_STOPPED] = {"the program", "Find who stopped the process, a debugger or a signal, and "
                                     "continue it with kill -CONT."},
    [HANG_NOT_POLLING] = {"the program", "Take that rank's stack with gdb or py-spy: it is busy or "
                                         "stuck outside communication."},
    [HANG_NO_RECEIVES] = {"the program", "Take that rank's stack with gdb or py-spy, and see what "
                                         "it expects instead."},
    [HANG_PEER_GONE] = {"the peer", "Read that rank's log, and its host's dmesg. The others' "
                                    "timeouts follow from it."},
    [HANG_PORT_DOWN] = {"a link", "Reseat or replace the cable, then start the job again."},
    [HANG_PATH] = {"a link on the path",
                   "Look at the path between the two hosts with 'ibtop path'."},
    [HANG_UNTOLD] = {"not known yet", "Record every rank with 'ibtop run --record'. If the peer is "
                                      "well, look at the path with 'ibtop path'."},
    [HANG_IDLE] = {"the program, or a link on the path",
                   "Look at the path with 'ibtop path'. If it is whole, take that rank's stack "
                   "with gdb or py-spy."},
};

static uint32_t subject_of(const struct hang *hang)
{
    return (uint32_t)(hang->job % (1 << SUBJECT_BITS));
}

uint32_t diagnosis_first_rank(const struct diagnosis *diagnosis, const struct finding *finding)
{
    const struct host_model *host = diagnosis->model->host;
    for (size_t i = 0; i < host->hang_count; i++)
        if (finding->id == finding_id(&stalled_finding, subject_of(&host->hangs[i])))
            return host->ranks[host->hangs[i].rank].id;
    return 0;
}

static bool is_broken(const struct detection *detection, uint32_t port)
{
    return port != NO_INDEX && !port_is_up(port_at(detection->topology, port));
}

/* What the fabric shows of a connection's path. */
struct path_verdict {
    uint32_t link; /* the port that is to blame, or NO_INDEX */
    bool is_sound; /* every hop is known, and none has a fault */
};

/*
 * Where adaptive routing chooses, packets need not have gone by a hop, so only sure ones count.
 * A cable with errors is blamed only once packets are known to be lost.
 */
static void judge_way(const struct detection *detection, uint32_t from, uint32_t to,
                      bool loses_packets, struct path_verdict *verdict)
{
    const struct topology *topology = detection->topology;
    hop_list hops = {0};
    path_walk(detection->model->routes, topology,
              (struct path_end){from, port_at(topology, from)->lid},
              (struct path_end){to, port_at(topology, to)->lid}, &hops);
    for (size_t i = 0; i < hops.count && verdict->link == NO_INDEX; i++) {
        const struct hop *hop = &hops.items[i];
        const bool has_rival = (i && hop[-1].number == hop->number) ||
                               (i + 1 < hops.count && hop[1].number == hop->number);
        const bool is_blamed = detection->ports[hop->port].blamed;
        verdict->is_sound &= hop->fate <= HOP_ARRIVES && !is_blamed;
        if (!has_rival && hop_has_exit(hop->fate) &&
            (hop->fate >= HOP_NO_ROUTE || (is_blamed && loses_packets)))
            verdict->link = hop->port;
    }
    free(hops.items);
}

/* Where an end's own port was not read, it is the one that the other end sends to. */
static uint32_t port_of_end(const struct detection *detection, const struct qp_stats *end,
                            const struct qp_stats *other)
{
    if (!end || end->local_port != NO_INDEX)
        return end ? qp_fabric_port(detection->model->host, end) : NO_INDEX;
    return other && other->exact && other->exact->peer_lid
               ? topology_find_lid(detection->topology, other->exact->peer_lid)
               : NO_INDEX;
}

static struct path_verdict judge_path(const struct detection *detection, const struct hang *hang)
{
    const struct host_model *host = detection->model->host;
    struct path_verdict verdict = {NO_INDEX};
    if (hang->cause < HANG_PORT_DOWN)
        return verdict;
    const struct qp_stats *pair = &host->queue_pairs.items[hang->queue_pair];
    const struct qp_stats *far = qp_peer_of(host, pair);
    const uint32_t from = port_of_end(detection, pair, far);
    const uint32_t to =
        pair->peer_port == NO_INDEX ? port_of_end(detection, far, pair) : pair->peer_port;
    if (is_broken(detection, from) || is_broken(detection, to))
        return (struct path_verdict){is_broken(detection, from) ? from : to};
    if (from == NO_INDEX || to == NO_INDEX || hang->cause == HANG_PORT_DOWN)
        return verdict;
    verdict.is_sound = true;
    judge_way(detection, from, to, hang->cause == HANG_PATH, &verdict);
    judge_way(detection, to, from, hang->cause == HANG_PATH, &verdict);
    return verdict;
}

static enum hang_cause cause_of(const struct detection *detection, const struct hang *hang,
                                struct path_verdict path)
{
    if (path.link != NO_INDEX)
        return is_broken(detection, path.link) ? HANG_PORT_DOWN : HANG_PATH;
    return hang->cause == HANG_IDLE && path.is_sound ? HANG_NOT_POLLING : hang->cause;
}

static void place_at_rank(struct finding *finding, const struct host_sample *sample,
                          const struct rank *rank)
{
    char label[RANK_LABEL_SIZE];
    finding->end = finding->peer = (struct finding_end){.node = NO_INDEX, .port = NO_INDEX};
    SAY(finding->end.name, "%s", host_sample_name(sample, rank->host));
    SAY(finding->end.label, "%s", rank_label(label, sample, rank->host, rank));
}

/* The rank that stopped first holds one end of the connection, and only that rank is named. */
static void say_connection(struct finding *finding, const struct host_model *host,
                           const struct hang *hang)
{
    const struct qp_stats *pair = &host->queue_pairs.items[hang->queue_pair];
    const bool is_own = pair->pair->rank == hang->rank + 1;
    const struct qp_stats *own = is_own ? pair : qp_peer_of(host, pair);
    if (own)
        SAY_MORE(finding->why, " (QP %u on %s/%u%s%s)", own->pair->qpn, own->pair->device,
                 own->pair->port, is_own && *pair->peer_place ? ", to " : "",
                 is_own ? pair->peer_place : "");
}

static void report_hang(struct detection *detection, const struct hang *hang)
{
    const struct model *model = detection->model;
    const struct host_model *host = model->host;
    const struct rank *rank = host->ranks[hang->rank].rank;
    const struct path_verdict path = judge_path(detection, hang);
    const uint32_t link = path.link;
    const struct wording *wording = &wordings[cause_of(detection, hang, path)];
    struct finding *finding = report(detection, &stalled_finding, subject_of(hang));
    char span[SPAN_SIZE];
    place_at_rank(finding, host->sample, rank);
    if (finding->sightings == 1)
        finding->since = host_sample_wall(host->sample, model->wall - model->at, hang->since);
    finding->weight = hang->waiting;
    SAY(finding->brief, "%s", hang_text(host, hang));
    SAY(finding->why, "%s%s%s stopped first, %s ago: %s", finding->end.label,
        *rank->job ? " of job " : "", rank->job,
        span_text(span, LARGER(host->sample->at - hang->since, 0)), finding->brief);
    if (hang->queue_pair != NO_INDEX)
        say_connection(finding, host, hang);
    if (hang->waiting)
        SAY_MORE(finding->why, "; %" PRIu32 " other rank%s waiting", hang->waiting,
                 hang->waiting == 1 ? " is" : "s are");
    SAY_MORE(finding->why, "; the cause is %s", wording->cause);
    if (link != NO_INDEX) {
        describe_end(detection, &finding->peer, detection->topology,
                     port_at(detection->topology, link)->node, link);
        SAY_MORE(finding->why, ": %s %s", finding->peer.label,
                 is_broken(detection, link) ? "is down" : "is faulty");
    }
    SAY(finding->advice, "%s", wording->advice);
}

static void detect_hangs(struct detection *detection)
{
    for (size_t i = 0; i < detection->model->host->hang_count; i++)
        report_hang(detection, &detection->model->host->hangs[i]);
}

const struct detector hung_job_detector = {
    .detect = detect_hangs,
    .runs = ON_FABRIC | WHILE_BLIND | ON_GUESS,
    .reports = FINDING_TYPES(&stalled_finding),
};
