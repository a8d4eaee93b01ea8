/* A GUID or a LID that two nodes hold. */
#include <inttypes.h>

#include "detection.h"
#include "ibtop/model/managers.h"

static const struct finding_type duplicate_guid_finding = {
    .name = "duplicate-guid",
    .rank = 6,
    .severity = SEVERITY_CRITICAL,
    .blames_host = true,
};

static const struct finding_type duplicate_lid_finding = {
    .name = "duplicate-lid",
    .rank = 7,
    .severity = SEVERITY_CRITICAL,
};

struct pair {
    uint32_t port, other;
    uint16_t lid; /* 0 if they share their port GUID */
};

/* What the topology alone shows. */
struct pairs {
    VECTOR(struct pair) list;
    uint64_t topology; /* the number of the one that they are of */
};

/* Requests reach only one of the two, so the other seems silent. */
static void retract_silence(struct detection *detection, uint32_t port)
{
    retract(detection, &unreachable_finding, port);
}

static void describe_port(const struct detection *detection, struct finding_end *end, uint32_t port,
                          bool whole_switch)
{
    const uint32_t node = port_at(detection->topology, port)->node;
    describe_end(detection, end, detection->topology, node,
                 whole_switch && is_switch(detection->topology, node) ? NO_INDEX : port);
}

static struct finding *report_pair(struct detection *detection, struct pair pair, bool whole_switch)
{
    struct finding *finding =
        report(detection, pair.lid ? &duplicate_lid_finding : &duplicate_guid_finding, pair.port);
    describe_port(detection, &finding->end, pair.port, whole_switch);
    describe_port(detection, &finding->peer, pair.other, whole_switch);
    retract_silence(detection, pair.port);
    SAY(finding->advice,
        pair.lid ? "Restart the subnet manager. If it stays, look for a second manager, and at "
                   "the guid2lid file."
                 : "Unplug one of them, and give it a GUID of its own with mstflint.");
    return finding;
}

static void report_known_pair(struct detection *detection, struct pair pair)
{
    struct finding *finding = report_pair(detection, pair, true);
    retract_silence(detection, pair.other);
    if (pair.lid)
        SAY(finding->brief, "LID %u is held twice", pair.lid);
    else
        SAY(finding->brief, "port GUID 0x%016" PRIx64 " is held twice",
            port_at(detection->topology, pair.port)->guid);
    SAY(finding->why, "%s, by %s and %s, so packets reach only one of them", finding->brief,
        finding->end.label, finding->peer.label);
}

static void report_twins(struct detection *detection)
{
    const struct topology *topology = detection->topology;
    const struct fact_table *table = detection->model->tables[FACTS_TWIN];
    struct index_map reported = {0};
    FOR_EACH_CHANGED_FACT (port, table, NULL) {
        const struct twin *twin = fact_at(table, port);
        const uint32_t node = topology_find_node(topology, twin->guid);
        const uint32_t original = topology_port_of(topology, node, (unsigned)twin->number);
        const uint32_t other = original == NO_INDEX ? NO_INDEX : far_end(topology, original);
        if (other == NO_INDEX || other == port || !port_is_up(port_at(topology, port)) ||
            !port_is_up(port_at(topology, other)))
            continue;
        retract_silence(detection, port);
        retract_silence(detection, original);
        if (index_map_get(&reported, node) != NO_INDEX)
            continue;
        index_map_put(&reported, node, 0);
        char label[PORT_LABEL_SIZE];
        struct finding *finding = report_pair(detection, (struct pair){port, original}, false);
        SAY(finding->brief, "GUID 0x%016" PRIx64 " is held twice", twin->guid);
        SAY(finding->why, "%s, by the nodes behind %s and %s; one of them is %s", finding->brief,
            finding->end.label, port_label(label, topology, other), node_at(topology, node)->label);
    }
    index_map_free(&reported);
}

/* Returns the port of another node that has claimed the key before, or NO_INDEX. */
static uint32_t claim(struct index_map *claims, const struct topology *topology, uint64_t key,
                      uint32_t port)
{
    const uint32_t other = index_map_get(claims, key);
    if (other == NO_INDEX)
        index_map_put(claims, key, port);
    else if (port_at(topology, other)->node != port_at(topology, port)->node)
        return other;
    return NO_INDEX;
}

static void find_pairs(struct pairs *pairs, const struct topology *topology)
{
    struct index_map lids = {0}, guids = {0};
    uint32_t last_switch = NO_INDEX;
    pairs->list.count = 0;
    for (uint32_t port = 0; port < topology->ports.count; port++) {
        const struct port *at = port_at(topology, port);
        if (at->state != LINK_ACTIVE || at->node == last_switch)
            continue;
        last_switch = is_switch(topology, at->node) ? at->node : NO_INDEX;
        struct pair pair = {port, at->guid ? claim(&guids, topology, at->guid, port) : NO_INDEX};
        for (unsigned lid = at->lid; pair.other == NO_INDEX && port_holds_lid(at, lid); lid++)
            pair = (struct pair){port, claim(&lids, topology, lid, port), (uint16_t)lid};
        if (pair.other != NO_INDEX)
            VECTOR_PUSH(&pairs->list, pair);
    }
    index_map_free(&lids);
    index_map_free(&guids);
}

static void detect_duplicates(struct detection *detection)
{
    struct pairs *pairs = detection->own->state;
    if (detection->topology->basis != BASIS_DISCOVERY)
        return;
    if (pairs->topology != detection->topologies)
        find_pairs(pairs, detection->topology);
    pairs->topology = detection->topologies;
    for (size_t i = 0; i < pairs->list.count; i++)
        report_known_pair(detection, pairs->list.items[i]);
    report_twins(detection);
}

static void free_pairs(void *state)
{
    free(((struct pairs *)state)->list.items);
}

const struct detector duplicate_detector = {
    .detect = detect_duplicates,
    .runs = ON_FABRIC,
    .reports = FINDING_TYPES(&duplicate_guid_finding, &duplicate_lid_finding),
    .state_size = sizeof(struct pairs),
    .free_state = free_pairs,
};
