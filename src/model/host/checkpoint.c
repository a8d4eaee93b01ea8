/* What the host's model remembers from before its last sample. */
#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/model/ranks.h"
#include "parts.h"

enum { MOST_PORTS = 1 << 16, MOST_SYMPTOMS = 32, UNNAMED_SYMPTOMS = 7 };

struct running_sum {
    struct count since_start;
    uint8_t status;
    struct refresh refresh;
};

/* Each port, then each queue pair, has a row for each symptom and each of its counters. */
struct sums {
    VECTOR(struct running_sum) rows;
    size_t symptom_count;
    enum symptom symptoms[MOST_SYMPTOMS]; /* SYMPTOM_COUNT for one that is not known */
};

/* A port that is gone keeps its row, and its place among the others. */
static void reorder_ports(struct host_model *host, const struct local_port *known, size_t count,
                          struct archive *archive)
{
    size_t placed = 0;
    for (; placed < count; placed++) {
        size_t found = placed;
        while (found < host->ports.count &&
               (host->ports.items[found].port.number != known[placed].number ||
                host->ports.items[found].port.host != known[placed].host ||
                strcmp(host->ports.items[found].port.device, known[placed].device) != 0))
            found++;
        if (found == host->ports.count)
            VECTOR_PUSH(&host->ports, (struct local_stats){.port = known[placed]});
        const struct local_stats stats = host->ports.items[found];
        host->ports.items[found] = host->ports.items[placed];
        host->ports.items[placed] = stats;
    }
    archive_require(archive, placed == host->ports.count);
}

static void archive_ports(struct host_model *host, struct archive *archive)
{
    const size_t count = archive_table(archive, "local", host->ports.count, MOST_PORTS);
    struct local_port *ports = allocate(count, sizeof *ports);
    for (size_t i = 0; !archive->loading && i < count; i++)
        ports[i] = host->ports.items[i].port;
    ARCHIVE_NUMBER(archive, "host", ports, host);
    ARCHIVE_TEXT(archive, "device", ports, device);
    ARCHIVE_NUMBER(archive, "port", ports, number);
    ARCHIVE_UP_TO(archive, "layer", ports, layer, LAYER_ETHERNET);
    ARCHIVE_NUMBER(archive, "lanes", ports, rate.lanes);
    ARCHIVE_UP_TO(archive, "speed", ports, rate.speed, SPEED_COUNT - 1);
    ARCHIVE_NUMBER(archive, "mbps", ports, mbps);
    ARCHIVE_NUMBER(archive, "mtu", ports, mtu);
    ARCHIVE_NUMBER(archive, "lid", ports, lid);
    ARCHIVE_NUMBER(archive, "node_guid", ports, node_guid);
    if (archive->loading)
        reorder_ports(host, ports, count, archive);
    free(ports);
    ARCHIVE_NUMBER(archive, "span.seconds", host->ports.items, span.seconds);
    ARCHIVE_COUNT(archive, "span.tx_packets", host->ports.items, span.tx_packets);
    ARCHIVE_COUNT(archive, "span.rx_packets", host->ports.items, span.rx_packets);
    ARCHIVE_COUNT(archive, "span.tx_bytes", host->ports.items, span.tx_bytes);
    ARCHIVE_COUNT(archive, "span.rx_bytes", host->ports.items, span.rx_bytes);
    ARCHIVE_FLAG(archive, "span.is_inexact", host->ports.items, span.is_inexact);
}

static void archive_queue_pairs(struct host_model *host, struct archive *archive)
{
    struct qp_stats *pairs = host->queue_pairs.items;
    archive_fixed_table(archive, "qp", host->queue_pairs.count);
    ARCHIVE_UP_TO(archive, "id", pairs, id, host->last_id);
    ARCHIVE_UP_TO(archive, "first_sample", pairs, first_sample, host->samples);
    ARCHIVE_COUNT(archive, "sent", pairs, tx_packets_since_start);
    ARCHIVE_COUNT(archive, "received", pairs, rx_packets_since_start);
    ARCHIVE_COUNT(archive, "send_mark", pairs, send_mark);
    ARCHIVE_TIME(archive, "progress_at", pairs, progress_at);
    if (!archive->loading)
        return;
    index_map_free(&host->qp_by_id);
    for (uint32_t i = 0; i < host->queue_pairs.count; i++) {
        archive_require(archive, pairs[i].id && !host_queue_pair(host, pairs[i].id));
        index_map_put(&host->qp_by_id, pairs[i].id, i);
    }
}

/* Schema 1 names no symptoms: it has the first seven of these. */
static const char *const symptom_names[] = {
    [SYMPTOM_ERRORS] = "errors",
    [SYMPTOM_WAIT] = "wait",
    [SYMPTOM_RETRANSMISSIONS] = "retransmissions",
    [SYMPTOM_TIMEOUTS] = "timeouts",
    [SYMPTOM_OUT_OF_SEQUENCE] = "out_of_sequence",
    [SYMPTOM_NOT_READY] = "not_ready",
    [SYMPTOM_CONGESTION] = "congestion",
};
_Static_assert(COUNT_OF(symptom_names) == SYMPTOM_COUNT, "each symptom is stored by its name");

static void archive_symptoms(struct sums *sums, struct archive *archive)
{
    struct {
        char name[32];
    } stored[MOST_SYMPTOMS];
    for (size_t i = 0; i < SYMPTOM_COUNT; i++)
        text_format(stored[i].name, sizeof stored[i].name, "%s", symptom_names[i]);
    const size_t named = archive_table(archive, "symptom", SYMPTOM_COUNT, MOST_SYMPTOMS);
    ARCHIVE_TEXT(archive, "name", stored, name);
    sums->symptom_count = named ? named : UNNAMED_SYMPTOMS;
    for (size_t i = 0; i < sums->symptom_count; i++)
        while (sums->symptoms[i] < SYMPTOM_COUNT &&
               strcmp(symptom_names[sums->symptoms[i]], stored[i].name) != 0)
            sums->symptoms[i]++;
}

/* Copies to the list, or with `next` from it. */
static void exchange_sums(struct sums *sums, size_t *next, struct symptom_stats *symptoms,
                          counter_stats_list *named)
{
    for (size_t i = 0; i < sums->symptom_count + named->count; i++) {
        struct counter_stats *counter =
            i < sums->symptom_count ? NULL : &named->items[i - sums->symptom_count];
        struct count unknown = {0};
        struct count *since_start = counter ? &counter->since_start
                                    : sums->symptoms[i] < SYMPTOM_COUNT
                                        ? &symptoms[sums->symptoms[i]].since_start
                                        : &unknown;
        if (!next) {
            VECTOR_PUSH(&sums->rows,
                        counter ? (struct running_sum){*since_start, (uint8_t)counter->status,
                                                       counter->refresh}
                                : (struct running_sum){*since_start});
            continue;
        }
        const struct running_sum *sum = &sums->rows.items[(*next)++];
        *since_start = sum->since_start;
        if (counter) {
            counter->status = sum->status;
            counter->refresh = sum->refresh;
        }
    }
}

static void exchange_all_sums(struct host_model *host, struct sums *sums, size_t *next)
{
    for (size_t i = 0; i < host->ports.count; i++)
        exchange_sums(sums, next, host->ports.items[i].symptoms, &host->ports.items[i].counters);
    for (size_t i = 0; i < host->queue_pairs.count; i++)
        exchange_sums(sums, next, (struct symptom_stats[SYMPTOM_COUNT]){0},
                      &host->queue_pairs.items[i].counters);
}

static void archive_sums(struct host_model *host, struct archive *archive)
{
    struct sums sums = {0};
    archive_symptoms(&sums, archive);
    exchange_all_sums(host, &sums, NULL);
    archive_fixed_table(archive, "sum", sums.rows.count);
    ARCHIVE_COUNT(archive, "since_zero", sums.rows.items, since_start);
    ARCHIVE_UP_TO(archive, "status", sums.rows.items, status, STATUS_UNSUPPORTED);
    ARCHIVE_NUMBER(archive, "refresh.rate", sums.rows.items, refresh.rate);
    ARCHIVE_NUMBER(archive, "refresh.still", sums.rows.items, refresh.still);
    ARCHIVE_NUMBER(archive, "refresh.carried_rise", sums.rows.items, refresh.carried_rise);
    ARCHIVE_NUMBER(archive, "refresh.carried_seconds", sums.rows.items, refresh.carried_seconds);
    ARCHIVE_UP_TO(archive, "refresh.slip", sums.rows.items, refresh.slip, SLIP_MORE);
    if (archive->loading)
        exchange_all_sums(host, &sums, &(size_t){0});
    free(sums.rows.items);
}

/* The ids of groups must not be given out again either. */
static void archive_groups(struct host_model *host, struct archive *archive)
{
    static const char *const names[QP_GROUPINGS] = {"process", "peer"};
    for (size_t i = 0; i < QP_GROUPINGS; i++) {
        qp_group_list *groups = &host->groups[i];
        if (archive_table(archive, names[i], groups->count, SIZE_MAX) == groups->count)
            ARCHIVE_UP_TO(archive, "id", groups->items, id, host->last_id);
        else /* another release grouped them otherwise */
            for (size_t group = 0; group < groups->count; group++)
                groups->items[group].id = ++host->last_id;
    }
    if (archive->loading)
        qp_regroup(host, host);
}

void host_model_archive(struct host_model *host, struct archive *archive)
{
    archive_fixed_table(archive, "host", 1);
    ARCHIVE_UP_TO(archive, "samples", host, samples, INT64_MAX);
    ARCHIVE_NUMBER(archive, "last_id", host, last_id);
    archive_ports(host, archive);
    archive_queue_pairs(host, archive);
    archive_groups(host, archive);
    archive_sums(host, archive);
    archive_fixed_table(archive, "rank", host->sample->ranks.count);
    ARCHIVE_TIME(archive, "seen_at", host->ranks, seen_at);
    ARCHIVE_TIME(archive, "worked_at", host->ranks, worked_at);
}
