/*
 * planted_job FOLDER RANKS PAIRS SAMPLES FAULT [START [GUID:LID]...]: records a job in a ring.
 *
 * Host H is "nH", and its clock is H % 3 * 200 ms behind. It has two ranks, or eight in a large
 * job, each on its own adapter. All ranks use the same numbers: an even queue pair sends to the odd
 * one after it in the next rank. Each second, rank R sends 10 + R % 7 messages of 4 KiB on each.
 * The fault begins after sample 5, at rank 2.
 */
#include <stdio.h>
#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/record/recorder.h"

enum { BYTES = 4096, FIRST_QPN = 100, ONSET = 5, CULPRIT = 2 };

static struct {
    uint32_t ranks, pairs, samples;
    const char *fault;
    char **adapters;
    uint32_t adapter_count;
} job;

static bool is(const char *fault)
{
    return strcmp(job.fault, fault) == 0;
}

static uint32_t host_of(uint32_t rank)
{
    return rank / (job.ranks > 16 ? 8 : 2);
}

static nanoseconds time_of(uint32_t rank, uint32_t second)
{
    return (1000 + 77 * (nanoseconds)host_of(rank) + second) * SECOND;
}

static uint16_t lid_of(uint32_t rank)
{
    return rank < job.adapter_count ? (uint32_t)atoi(strchr(job.adapters[rank], ':') + 1)
                                    : rank + 1;
}

static bool hangs(uint32_t second)
{
    return second > ONSET && !is("none") && !is("no-addresses");
}

static void add_wait(struct exact_figures *exact, uint32_t rank, uint32_t second, bool sends)
{
    const bool is_at_fault = rank == CULPRIT && !is("path") && !is("port-down");
    exact->polled_at = time_of(rank, is_at_fault ? ONSET : second);
    if (!sends || is_at_fault || is("quiet"))
        return;
    exact->outstanding = exact->awaited = 1;
    exact->blocked_since = time_of(rank, ONSET);
    if (second > ONSET + 3 && (is("path") ? rank == CULPRIT : is("exit") && rank == CULPRIT - 1))
        exact->failures[12] = 1, exact->first_failure = 12;
}

static void add_pair(struct host_sample *host, uint32_t rank, uint32_t number, uint32_t second)
{
    const bool sends = number % 2 == 0;
    const uint32_t peer = (rank + (sends ? 1 : job.ranks - 1)) % job.ranks;
    const uint32_t worked = hangs(second) ? ONSET : second;
    const uint64_t messages = worked * (10 + (sends ? rank : peer) % 7);
    struct queue_pair pair = {host->at,
                              "",
                              1,
                              FIRST_QPN + number,
                              QP_RC,
                              QP_RTS,
                              500 + rank % 8,
                              "ring",
                              .send_psn = known_count(sends ? messages : 0),
                              .receive_psn = known_count(sends ? 0 : messages),
                              .remote_qpn = known_count(FIRST_QPN + (number ^ 1)),
                              .rank = 1};
    memcpy(pair.device, host->ports.items[0].device, sizeof pair.device);
    struct exact_figures *exact = host_sample_add_exact(host, host_sample_add_qp(host, &pair));
    *exact = (struct exact_figures){SOURCE_TAP,
                                    (uint64_t)rank << 32 | number,
                                    .polls = known_count(second),
                                    .mtu = BYTES,
                                    .peer_lid = is("no-addresses") ? 0 : lid_of(peer),
                                    .worked_at = time_of(rank, worked),
                                    .polled_at = host->at};
    if (hangs(second))
        add_wait(exact, rank, second, sends);
    /* As with NCCL, each has two opcodes, and the events of its setup. */
    struct opcode_figures figures = {sends ? OPCODE_SEND : OPCODE_RECV, messages, messages,
                                     messages, messages * BYTES};
    figures.sizes[histogram_bucket(BYTES)] = figures.latencies[14] = messages;
    figures.request = figures.transfer =
        (struct timing){messages, messages * 9000, 8000, 16000, worked * SECOND, 9000, 15000};
    host_sample_add_opcode(host, &exact->opcodes, &figures);
    host_sample_add_opcode(host, &exact->opcodes, &(struct opcode_figures){OPCODE_RDMA_WRITE});
    for (unsigned state = QP_INIT; state <= QP_RTS; state++)
        host_sample_add_event(
            host, &exact->events,
            &(struct qp_event){time_of(rank, 0), .kind = QP_EVENT_STATE, .status = state});
}

static struct host_sample *read_rank(uint32_t rank, uint32_t second)
{
    char name[32];
    struct host_sample *host = host_sample_create();
    const bool is_struck = rank == CULPRIT && hangs(second);
    host->at = time_of(rank, second);
    host_sample_add_host(host, text_format(name, sizeof name, "n%u", host_of(rank)));
    VECTOR_PUSH(&host->ranks,
                (struct rank){host->at, 0, "42", known_count(rank), known_count(job.ranks),
                              is_struck && is("exit") ? RANK_FAILED : RANK_ALIVE});
    struct local_port port = {
        host->at,
        "",
        1,
        LAYER_INFINIBAND,
        is_struck && is("port-down") ? LINK_DOWN : LINK_ACTIVE,
        .mbps = 1000,
        .mtu = BYTES,
        .lid = lid_of(rank),
        .node_guid = rank < job.adapter_count ? strtoull(job.adapters[rank], NULL, 16) : rank + 1};
    text_format(port.device, sizeof port.device, "mlx5_%u", rank % 8);
    for (uint32_t i = 0; i < 48; i++) {
        struct named_counter counter = {"", known_count(second), true};
        text_format(counter.name, sizeof counter.name, "counter_%u", i);
        host_sample_add_counter(host, &port.counters, &counter);
    }
    /* Packets that reach a rank without receives are refused. */
    const struct named_counter refusals = {
        "out_of_buffer", known_count(is_struck && is("stuck") ? second : 0), true};
    host_sample_add_counter(host, &port.counters, &refusals);
    VECTOR_PUSH(&host->ports, port);
    for (uint32_t number = 0; number < job.pairs; number++)
        add_pair(host, rank, number, second);
    return host;
}

static bool record_rank(const char *folder, uint32_t rank, nanoseconds start, struct error *error)
{
    char path[4096];
    text_format(path, sizeof path, "%s/n%u-%u.ibtop", folder, host_of(rank), rank);
    struct recorder *recorder = recorder_open(&(struct recorder_plan){path},
                                              &(struct provenance){PROGRAM_NAME, SECOND}, error);
    const struct topology *no_fabric = topology_create();
    const uint32_t samples = rank != CULPRIT ? job.samples
                             : is("exit")    ? ONSET + 2
                             : is("silence") ? ONSET + 1
                                             : job.samples;
    bool written = recorder;
    for (uint32_t second = 0; written && second < samples; second++) {
        struct sample *sample = sample_create(no_fabric);
        sample->host = read_rank(rank, second);
        sample->at = sample->host->at;
        sample->wall = start + second * SECOND + (500 - host_of(rank) % 3 * 200) * MILLISECOND;
        written = recorder_write(recorder, sample, NULL, error);
        sample_free(sample);
    }
    topology_release(no_fabric);
    return recorder_close(recorder, error) && written;
}

int main(int count, char **words)
{
    struct error error = {
        "usage: planted_job FOLDER RANKS PAIRS SAMPLES FAULT [START [GUID:LID]...]"};
    bool written = count >= 6;
    if (written)
        job = (__typeof__(job)){atoi(words[2]),
                                atoi(words[3]),
                                atoi(words[4]),
                                words[5],
                                words + SMALLER(count, 7),
                                LARGER(count - 7, 0)};
    /* 2026-01-01T00:00:00Z */
    const nanoseconds start = (count > 6 ? atoll(words[6]) : 1767225600) * SECOND;
    for (uint32_t rank = 0; written && rank < job.ranks; rank++)
        written = record_rank(words[1], rank, start, &error);
    if (!written)
        fprintf(stderr, "%s\n", error.text);
    return !written;
}
