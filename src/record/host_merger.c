#include "host_merger.h"

#include <string.h>

#include "ibtop/base/text.h"

/* Opcodes and events take three times the room of all else. Later queue pairs keep their sums. */
enum { MOST_IN_DETAIL = 8192 };

static nanoseconds shifted(nanoseconds at, const struct contribution *from)
{
    return at ? (nanoseconds)((uint64_t)at + (uint64_t)from->shift) & INT64_MAX / 2 : 0;
}

static uint32_t place_host(struct host_merger *merger, const struct contribution *from,
                           uint32_t host)
{
    const char *name = host_sample_name(from->sample, host);
    name = *name ? name : from->name;
    uint32_t index = index_map_get(&merger->host_by_name, hash_text(name));
    if (index != NO_INDEX)
        return index;
    index = (uint32_t)merger->hosts.count;
    index_map_put(&merger->host_by_name, hash_text(name), index);
    VECTOR_PUSH(&merger->hosts, (struct sampled_host){""});
    text_clean(merger->hosts.items[index].name, SHORT_HOST_NAME_SIZE, name, strlen(name));
    return index;
}

static struct run copy_counters(struct host_sample *to, const struct host_sample *from,
                                struct run run)
{
    struct run copy = {0};
    for (uint32_t i = 0; i < run.count; i++)
        host_sample_add_counter(to, &copy, &from->counters.items[run.first + i]);
    return copy;
}

/* The ranks of one host share its ports. */
static void add_ports(struct host_merger *merger, const struct contribution *from)
{
    struct host_sample *to = merger->next.sample;
    for (size_t i = 0; i < from->sample->ports.count; i++) {
        struct local_port port = from->sample->ports.items[i];
        port.host = place_host(merger, from, port.host);
        const uint64_t key = place_key(port.host, port.device, port.number);
        if (index_map_get(&merger->port_by_key, key) != NO_INDEX)
            continue;
        index_map_put(&merger->port_by_key, key, 0);
        port.at = shifted(port.at, from);
        port.counters = copy_counters(to, from->sample, port.counters);
        VECTOR_PUSH(&to->ports, port);
    }
}

/* Returns its place, from 1. */
static uint32_t add_rank(struct host_merger *merger, const struct contribution *from,
                         struct rank rank)
{
    struct merged *to = &merger->next;
    rank.host = place_host(merger, from, rank.host);
    rank.at = shifted(rank.at, from);
    uint32_t index = index_map_get(&merger->rank_by_key, rank_key(&rank));
    if (index == NO_INDEX) {
        index = (uint32_t)to->sample->ranks.count;
        index_map_put(&merger->rank_by_key, rank_key(&rank), index);
        VECTOR_PUSH(&to->sample->ranks, rank);
        VECTOR_PUSH(&to->rank_files, from->file);
    } else if (rank.at > to->sample->ranks.items[index].at) {
        to->sample->ranks.items[index] = rank;
        to->rank_files.items[index] = from->file;
    }
    return index + 1;
}

static void copy_exact(struct host_sample *to, struct queue_pair *pair,
                       const struct contribution *from, const struct exact_figures *given)
{
    struct exact_figures *exact = host_sample_add_exact(to, pair);
    *exact = *given;
    exact->opcodes = exact->events = (struct run){0};
    exact->worked_at = shifted(given->worked_at, from);
    exact->polled_at = shifted(given->polled_at, from);
    exact->blocked_since = shifted(given->blocked_since, from);
    if (to->exact.count > MOST_IN_DETAIL) {
        exact->left_out = exact_totals_of(from->sample, given);
        return;
    }
    for (uint32_t i = 0; i < given->opcodes.count; i++)
        host_sample_add_opcode(to, &exact->opcodes,
                               &from->sample->opcodes.items[given->opcodes.first + i]);
    for (uint32_t i = 0; i < given->events.count; i++) {
        struct qp_event event = from->sample->events.items[given->events.first + i];
        event.at = shifted(event.at, from);
        host_sample_add_event(to, &exact->events, &event);
    }
}

/* A rank's recording and its host's both hold a queue pair. NULL if this is the first. */
static struct queue_pair *find_twin(const struct host_sample *sample, const struct queue_pair *pair,
                                    const struct exact_figures *exact)
{
    const uint32_t index =
        index_map_get(&sample->by_qpn, place_key(pair->host, pair->device, pair->qpn));
    struct queue_pair *twin = index == NO_INDEX ? NULL : &sample->queue_pairs.items[index];
    const struct exact_figures *other = twin ? exact_figures_of(sample, twin) : NULL;
    if (exact && other)
        return exact->serial == other->serial ? twin : NULL;
    return twin && twin->pid == pair->pid && twin->port == pair->port ? twin : NULL;
}

static void add_queue_pair(struct host_merger *merger, const struct contribution *from,
                           const struct queue_pair *given)
{
    struct merged *to = &merger->next;
    const struct exact_figures *exact = exact_figures_of(from->sample, given);
    const struct rank *rank = rank_of_pair(from->sample, given);
    struct queue_pair pair = *given;
    pair.host = place_host(merger, from, pair.host);
    pair.at = shifted(pair.at, from);
    pair.listed_before = from->listed_before;
    struct queue_pair *place = find_twin(to->sample, &pair, exact);
    if (place && (place->exact.count == pair.exact.count ? place->at >= pair.at : !exact))
        return;
    pair.rank = rank ? add_rank(merger, from, *rank) : 0;
    pair.counters = copy_counters(to->sample, from->sample, pair.counters);
    if (exact)
        copy_exact(to->sample, &pair, from, exact);
    if (place) {
        *place = pair;
        to->pair_files.items[place - to->sample->queue_pairs.items] = from->file;
    } else {
        host_sample_add_qp(to->sample, &pair);
        VECTOR_PUSH(&to->pair_files, from->file);
    }
}

static void pass_on(char problem[HOST_PROBLEM_SIZE], const struct contribution *from,
                    const char *text)
{
    const char *name = host_sample_name(from->sample, 0);
    if (*text && !*problem)
        text_format(problem, HOST_PROBLEM_SIZE, "%s: %s", *name ? name : from->name, text);
}

void host_merger_begin(struct host_merger *merger, nanoseconds wall)
{
    struct host_sample *sample = merger->next.sample = host_sample_create();
    sample->at = wall;
    sample->is_merged = true;
}

void host_merger_add(struct host_merger *merger, const struct contribution *from)
{
    const struct host_sample *sample = from->sample;
    for (size_t i = 0; i < sample->queue_pairs.count; i++)
        if (!from->only_ended || sample->queue_pairs.items[i].ended)
            add_queue_pair(merger, from, &sample->queue_pairs.items[i]);
    if (from->only_ended)
        return;
    index_map_put(&merger->read_files, from->file, 0);
    for (size_t i = 0; i < sample->ranks.count; i++)
        add_rank(merger, from, sample->ranks.items[i]);
    add_ports(merger, from);
    pass_on(merger->next.sample->qp_problem, from,
            *sample->problem ? sample->problem : sample->qp_problem);
    pass_on(merger->next.sample->tap_problem, from, sample->tap_problem);
}

static void repeat_unread(struct host_merger *merger)
{
    const struct merged *last = &merger->last;
    struct contribution from = {last->sample, .name = ""};
    for (size_t i = 0; i < last->sample->queue_pairs.count; i++) {
        from.file = last->pair_files.items[i];
        if (index_map_get(&merger->read_files, from.file) == NO_INDEX)
            add_queue_pair(merger, &from, &last->sample->queue_pairs.items[i]);
    }
    for (size_t i = 0; i < last->sample->ranks.count; i++) {
        from.file = last->rank_files.items[i];
        if (index_map_get(&merger->read_files, from.file) == NO_INDEX)
            add_rank(merger, &from, last->sample->ranks.items[i]);
    }
    add_ports(merger, &from);
    merger->next.sample->repeats_queue_pairs = !merger->read_files.count;
}

const struct merged *host_merger_end(struct host_merger *merger)
{
    if (merger->last.sample)
        repeat_unread(merger);
    host_merger_forget(merger);
    merger->last = merger->next;
    merger->next = (struct merged){0};
    VECTOR_COPY(&merger->last.sample->hosts, &merger->hosts);
    index_map_free(&merger->last.sample->by_qpn);
    index_map_free(&merger->port_by_key);
    index_map_free(&merger->rank_by_key);
    index_map_free(&merger->read_files);
    return &merger->last;
}

void host_merger_forget(struct host_merger *merger)
{
    host_sample_release(merger->last.sample);
    free(merger->last.pair_files.items);
    free(merger->last.rank_files.items);
    merger->last = (struct merged){0};
}

void host_merger_free(struct host_merger *merger)
{
    host_merger_forget(merger);
    free(merger->hosts.items);
    index_map_free(&merger->host_by_name);
}
