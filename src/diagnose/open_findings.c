/* Findings from their first evidence to their end. Hysteresis lives here, and nowhere else. */
#include <string.h>

#include "detection.h"
#include "ibtop/base/text.h"

static double sightings_to_open(const struct limits *limits, const struct finding_type *type)
{
    if (type->opens == OPENS_WHEN_CONFIRMED)
        return limits->confirm;
    return type->opens == OPENS_ON_REPEAT ? 2 : 1;
}

struct finding *open_findings_find(const struct detection *detection,
                                   const struct finding_type *type, uint32_t subject)
{
    const uint32_t index = index_map_get(&detection->by_id, finding_id(type, subject));
    return index == NO_INDEX ? NULL : &detection->findings.items[index];
}

static struct finding *enter(struct detection *detection, const struct finding_type *type,
                             uint32_t subject)
{
    const struct finding_end nowhere = {.node = NO_INDEX, .port = NO_INDEX};
    const uint32_t id = finding_id(type, subject);
    index_map_put(&detection->by_id, id, (uint32_t)detection->findings.count);
    VECTOR_PUSH(&detection->findings, (struct finding){.id = id,
                                                       .type = type,
                                                       .since = detection->model->wall,
                                                       .end = nowhere,
                                                       .peer = nowhere});
    return &detection->findings.items[detection->findings.count - 1];
}

struct finding *report_as(struct detection *detection, const struct finding_type *type,
                          uint32_t subject, enum severity severity)
{
    struct finding *finding = open_findings_find(detection, type, subject);
    if (!finding)
        finding = enter(detection, type, subject);
    if (severity > finding->severity) {
        finding->severity = severity;
        finding->setbacks++;
    }
    finding->sightings++;
    finding->absences = 0;
    return finding;
}

struct finding *report_port_as(struct detection *detection, const struct finding_type *type,
                               uint32_t port, enum severity severity)
{
    struct finding *finding = report_as(detection, type, port, severity);
    place_at_port(detection, finding, port);
    return finding;
}

struct finding *report(struct detection *detection, const struct finding_type *type,
                       uint32_t subject)
{
    return report_as(detection, type, subject, type->severity);
}

struct finding *report_port(struct detection *detection, const struct finding_type *type,
                            uint32_t port)
{
    return report_port_as(detection, type, port, type->severity);
}

void uphold(struct detection *detection, const struct finding_type *type, uint32_t subject)
{
    struct finding *finding = open_findings_find(detection, type, subject);
    if (finding && finding->open)
        finding->absences = 0;
}

void uphold_because(struct detection *detection, const struct finding_type *type, uint32_t subject,
                    const char *reason)
{
    static const char lead[] = "; as last seen, since ";
    struct finding *finding = open_findings_find(detection, type, subject);
    if (!finding || !finding->open)
        return;
    finding->absences = 0;
    char *earlier = strstr(finding->why, lead);
    if (earlier)
        *earlier = '\0';
    SAY_MORE(finding->why, "%s%s", lead, reason);
}

void retract(struct detection *detection, const struct finding_type *type, uint32_t subject)
{
    struct finding *finding = open_findings_find(detection, type, subject);
    if (finding)
        finding->absences = RETRACTED;
}

void describe_end(const struct detection *detection, struct finding_end *end,
                  const struct topology *topology, uint32_t node, uint32_t port)
{
    const struct node *described = node_at(topology, node);
    end->guid = described->guid;
    end->number = port == NO_INDEX ? 0 : port_at(topology, port)->number;
    end->node =
        topology == detection->topology ? node : topology_find_node(detection->topology, end->guid);
    end->port = topology_port_of(detection->topology, end->node, end->number);
    /* What the fabric calls it wins over what a file does. */
    if (end->port != NO_INDEX || (end->node != NO_INDEX && port == NO_INDEX)) {
        topology = detection->topology;
        node = end->node;
        described = node_at(topology, node);
        port = end->port;
    }
    memcpy(end->name, described->name, sizeof end->name);
    if (port == NO_INDEX)
        box_label(end->label, topology, node);
    else
        cable_label(end->label, topology, port);
    port_panel(end->panel, topology, port);
    const struct plan_end *absent =
        topology == detection->plan ? plan_absent_end(detection->bound, port) : NULL;
    if (absent)
        end->number = plan_end_label(end->label, absent, described);
}

static void place_end(const struct detection *detection, struct finding_end *end, uint32_t port)
{
    if (port == NO_INDEX)
        *end = (struct finding_end){.node = NO_INDEX, .port = NO_INDEX};
    else if (end->port != port || detection->relabelled)
        describe_end(detection, end, detection->topology, port_at(detection->topology, port)->node,
                     port);
}

void place_at_port(const struct detection *detection, struct finding *finding, uint32_t port)
{
    place_end(detection, &finding->end, port);
    place_end(detection, &finding->peer, port_at(detection->topology, port)->peer);
    finding->planes = (uint8_t)(BIT(port_at(detection->topology, port)->plane) & ~1U);
    if (!finding->type->blames_cable || finding->severity == SEVERITY_NOTE)
        return;
    detection->ports[port].blamed = true;
    if (far_end(detection->topology, port) != NO_INDEX)
        detection->ports[finding->peer.port].blamed = true;
}

void place_at_node(const struct detection *detection, struct finding *finding, uint32_t node)
{
    describe_end(detection, &finding->end, detection->topology, node, NO_INDEX);
    place_end(detection, &finding->peer, NO_INDEX);
    finding->planes = (uint8_t)(BIT(chip_plane(detection->topology, node)) & ~1U);
}

void note_suspicion(struct detection *detection, struct suspicion suspicion)
{
    if (!model_reads(detection->model, suspicion.port))
        return;
    if (detection->rules->silences.count) {
        struct finding grown = {
            .type = suspicion.type, .end.port = NO_INDEX, .peer.port = NO_INDEX};
        place_end(detection, &grown.end, suspicion.port);
        place_end(detection, &grown.peer, port_at(detection->topology, suspicion.port)->peer);
        if (rules_silence(detection->rules, detection->model, &grown))
            return;
    }
    VECTOR_PUSH(&detection->suspicions, suspicion);
}

static bool is_left_out(const struct model *model, uint32_t port)
{
    return port < model->topology->ports.count && model->stats[port].status == STATUS_PACED;
}

/* Evidence from a paced node adds up over its readings, or nothing there would be confirmed. */
void open_findings_begin(struct detection *detection)
{
    for (size_t i = 0; i < detection->findings.count; i++) {
        struct finding *finding = &detection->findings.items[i];
        if (finding->open || !(is_left_out(detection->model, finding->end.port) ||
                               is_left_out(detection->model, finding->peer.port)))
            finding->absences++;
    }
}

/* Before it opens, each interval without evidence cancels one with it. */
static bool survives(const struct limits *limits, struct finding *finding)
{
    if (finding->open)
        return finding->absences <= (finding->type->lingers ? limits->linger : 0);
    if (!finding->absences)
        return true;
    return finding->absences != RETRACTED && finding->sightings-- > 1;
}

void open_findings_index(struct detection *detection)
{
    index_map_free(&detection->by_id);
    for (uint32_t i = 0; i < detection->findings.count; i++)
        index_map_put(&detection->by_id, detection->findings.items[i].id, i);
}

/* Returns whether it raises an alarm. */
static bool advance(const struct detection *detection, struct finding *finding)
{
    const bool opens =
        !finding->open && finding->sightings >= sightings_to_open(detection->limits, finding->type);
    finding->open |= opens;
    return opens && finding->watched && !finding->silenced && finding->severity > SEVERITY_NOTE;
}

uint32_t open_findings_settle(struct detection *detection)
{
    uint32_t alarms = 0;
    const size_t before = detection->findings.count;
    for (size_t i = before; i-- > 0;) {
        struct finding *finding = &detection->findings.items[i];
        if (survives(detection->limits, finding))
            alarms += advance(detection, finding);
        else if (i != --detection->findings.count)
            *finding = detection->findings.items[detection->findings.count];
    }
    if (detection->findings.count != before)
        open_findings_index(detection);
    return alarms;
}
