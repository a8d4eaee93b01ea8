/* Hosts that lack a rail. Many that lack the same one are one finding. */
#include <string.h>

#include "detection.h"
#include "ibtop/base/archive.h"
#include "short_hosts.h"

enum { MOST_LISTED_APART = 2 };

struct port_state {
    bool was_short; /* its host was seen to lack a rail, which later doubt does not undo */
};

struct state {
    short_host_list short_hosts;
    uint64_t judged_in; /* the detection's `cablings` then, or 0 */
};

static const struct host *host_of(const struct detection *detection, const struct short_host *entry)
{
    return &detection->cluster->hosts.items[entry->host];
}

static uint32_t subject_of(const struct detection *detection, const struct short_host *entry)
{
    return host_of(detection, entry)->rails.items[0];
}

/* The rule that names the adapter that it lacks, or 0. */
static uint32_t covering_rule(const struct detection *detection, const struct short_host *entry)
{
    struct finding_end rail = {NO_INDEX, NO_INDEX};
    SAY(rail.name, "%s %s", host_of(detection, entry)->name, entry->lacks);
    SAY(rail.label, "%s", rail.name);
    return rules_excuse_absence(detection->rules, detection->model, &rail, &rail);
}

static void list_hosts(const struct detection *detection, struct finding *finding,
                       const struct short_host *entries, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *name = host_of(detection, &entries[i])->name;
        if (strlen(finding->why) + strlen(name) + sizeof ",  and 99999 more" >
            sizeof finding->why) {
            SAY_MORE(finding->why, " and %zu more", count - i);
            return;
        }
        SAY_MORE(finding->why, "%s%s", i ? ", " : ": ", name);
    }
}

/* One finding, for hosts that lack the same. */
static void report_hosts(struct detection *detection, const struct short_host *entries,
                         size_t count)
{
    const struct host *first = host_of(detection, entries);
    const uint32_t subject = subject_of(detection, entries);
    struct finding *finding = report(detection, &rail_missing_finding, subject);
    place_at_node(detection, finding, port_at(detection->topology, subject)->node);
    finding->setbacks += finding->weight > 0 && (double)count > finding->weight;
    finding->weight = (double)count;
    finding->covered_by = count == 1 ? covering_rule(detection, entries) : 0;
    SAY(finding->brief, "%zu rail%s of %u%s%s", first->rails.count, plural(first->rails.count),
        entries->norm, *entries->lacks ? ": no " : "", entries->lacks);
    if (count > 1) {
        SAY(finding->why, "%zu hosts lack %s, and have %zu of their namesakes' %u rails", count,
            entries->lacks, first->rails.count, entries->norm);
        list_hosts(detection, finding, entries, count);
    } else {
        SAY(finding->why, "%s has %zu rail%s, where %u of its namesakes have %u%s%s", first->name,
            first->rails.count, plural(first->rails.count), entries->at_norm, entries->norm,
            *entries->lacks ? ": it lacks " : "", entries->lacks);
    }
    SAY(finding->advice,
        "%sRun 'ibtop check --local' on the host: the port may be down, or the adapter gone.",
        count > 1 ? "If they share a leaf for that rail, see that it is on. " : "");
    for (size_t i = 0; i < count; i++) {
        const index_list *rails = &host_of(detection, &entries[i])->rails;
        for (size_t rail = 0; rail < rails->count; rail++)
            detection->nodes[port_at(detection->topology, rails->items[rail])->node].gathered_in =
                finding->id;
    }
}

/* One that is hidden must neither count among the others nor hide them. */
static bool would_be_listed(const struct detection *detection, const struct short_host *entry)
{
    const uint32_t port = subject_of(detection, entry);
    struct finding alone = {.type = &rail_missing_finding};
    describe_end(detection, &alone.end, detection->topology,
                 port_at(detection->topology, port)->node, NO_INDEX);
    return model_shows(detection->model, port) && !covering_rule(detection, entry) &&
           !rules_silence(detection->rules, detection->model, &alone);
}

/* A plan that has the host says which rails it should have, and `missing` reports those. */
static bool is_planned(const struct detection *detection, const struct short_host *entry)
{
    const uint64_t guid = node_at(detection->topology, host_of(detection, entry)->id)->guid;
    return detection->plan && topology_find_node(detection->plan, guid) != NO_INDEX;
}

static void report_alike(struct detection *detection, const struct short_host *entries,
                         size_t count)
{
    VECTOR(struct short_host) listed = {0};
    for (const struct short_host *entry = entries; entry < entries + count; entry++) {
        struct port_state *memory =
            (struct port_state *)detection->own->ports + subject_of(detection, entry);
        if (is_planned(detection, entry) || (entry->in_doubt && !memory->was_short))
            continue;
        memory->was_short = true;
        if (*entry->lacks && would_be_listed(detection, entry))
            VECTOR_PUSH(&listed, *entry);
        else
            report_hosts(detection, entry, 1);
    }
    if (listed.count > MOST_LISTED_APART)
        report_hosts(detection, listed.items, listed.count);
    else
        for (size_t i = 0; i < listed.count; i++)
            report_hosts(detection, &listed.items[i], 1);
    free(listed.items);
}

static void detect_missing_rails(struct detection *detection)
{
    struct state *state = detection->own->state;
    if (state->judged_in != detection->cablings)
        find_short_hosts(detection->cluster, &state->short_hosts);
    state->judged_in = detection->cablings;
    const struct short_host *entries = state->short_hosts.items;
    for (size_t first = 0, end = 0; first < state->short_hosts.count; first = end) {
        while (end < state->short_hosts.count && lack_the_same(&entries[first], &entries[end]))
            end++;
        report_alike(detection, entries + first, end - first);
    }
}

static void archive_rails(struct detection *detection, struct archive *archive)
{
    struct port_state *ports = detection->own->ports;
    archive_fixed_table(archive, "rails", detection->topology->ports.count);
    ARCHIVE_FLAG(archive, "was_short", ports, was_short);
}

static void free_short_hosts(void *state)
{
    free(((struct state *)state)->short_hosts.items);
}

const struct detector missing_rail_detector = {
    .detect = detect_missing_rails,
    .runs = ON_FABRIC,
    .reports = FINDING_TYPES(&rail_missing_finding),
    .state_size = sizeof(struct state),
    .port_state_size = sizeof(struct port_state),
    .archive = archive_rails,
    .free_state = free_short_hosts,
};
