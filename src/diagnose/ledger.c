/* Findings from their first evidence to their end. Hysteresis lives here, and nowhere else. */
#include <inttypes.h>
#include <string.h>

#include "ibtop/base/text.h"
#include "inquiry.h"

_Static_assert(FINDING_KINDS <= 1 << KIND_BITS, "a kind must fit in an id");

/* Rates come and go with the traffic; the other evidence is firm. */
static bool rests_on_rates(enum finding_kind kind)
{
    return kind == FINDING_SLOW_RECEIVER || kind == FINDING_CONGESTION_ROOT ||
           kind == FINDING_RAIL_IMBALANCE;
}

static double sightings_to_open(const struct limits *limits, enum finding_kind kind)
{
    if (kind == FINDING_UNREACHABLE)
        return 2; /* one lost answer is no outage */
    return rests_on_rates(kind) ? limits->confirm : 1;
}

static double absences_allowed(const struct limits *limits, enum finding_kind kind)
{
    return rests_on_rates(kind) || kind == FINDING_UNREACHABLE ? limits->linger : 0;
}

struct finding *ledger_find(const struct inquiry *inquiry, enum finding_kind kind, uint32_t subject)
{
    const uint32_t index = index_map_get(&inquiry->by_id, finding_id(kind, subject));
    return index == NO_INDEX ? NULL : &inquiry->ledger.items[index];
}

static struct finding *enter(struct inquiry *inquiry, enum finding_kind kind, uint32_t subject)
{
    const struct finding_end nowhere = {.node = NO_INDEX, .port = NO_INDEX};
    const uint32_t id = finding_id(kind, subject);
    index_map_put(&inquiry->by_id, id, (uint32_t)inquiry->ledger.count);
    VECTOR_PUSH(&inquiry->ledger, (struct finding){.id = id,
                                                   .kind = kind,
                                                   .since = inquiry->model->wall,
                                                   .end = nowhere,
                                                   .peer = nowhere});
    return &inquiry->ledger.items[inquiry->ledger.count - 1];
}

struct finding *report(struct inquiry *inquiry, enum finding_kind kind, uint32_t subject,
                       enum severity severity)
{
    struct finding *finding = ledger_find(inquiry, kind, subject);
    if (!finding)
        finding = enter(inquiry, kind, subject);
    if (severity > finding->severity) {
        finding->severity = severity;
        finding->acknowledged = false;
    }
    finding->sightings++;
    finding->absences = 0;
    return finding;
}

struct finding *report_port(struct inquiry *inquiry, enum finding_kind kind, uint32_t port,
                            enum severity severity)
{
    struct finding *finding = report(inquiry, kind, port, severity);
    place_at_port(inquiry, finding, port);
    return finding;
}

void uphold(struct inquiry *inquiry, enum finding_kind kind, uint32_t subject)
{
    struct finding *finding = ledger_find(inquiry, kind, subject);
    if (finding && finding->open)
        finding->absences = 0;
}

void retract(struct inquiry *inquiry, enum finding_kind kind, uint32_t subject)
{
    struct finding *finding = ledger_find(inquiry, kind, subject);
    if (finding)
        finding->absences = UINT32_MAX;
}

void describe_end(const struct inquiry *inquiry, struct finding_end *end,
                  const struct topology *topology, uint32_t node, uint32_t port)
{
    const struct node *described = node_at(topology, node);
    end->guid = described->guid;
    end->number = port == NO_INDEX ? 0 : port_at(topology, port)->number;
    end->node =
        topology == inquiry->topology ? node : topology_find_node(inquiry->topology, end->guid);
    end->port = topology_port_of(inquiry->topology, end->node, end->number);
    /* What the fabric calls it wins over what a file does. */
    if (end->port != NO_INDEX || (end->node != NO_INDEX && port == NO_INDEX)) {
        topology = inquiry->topology;
        described = node_at(topology, end->node);
        port = end->port;
    }
    memcpy(end->name, described->name, sizeof end->name);
    if (port == NO_INDEX)
        SAY(end->label, "%s", described->label);
    else
        port_label(end->label, topology, port);
}

static void place_end(const struct inquiry *inquiry, struct finding_end *end, uint32_t port)
{
    if (port == NO_INDEX)
        *end = (struct finding_end){.node = NO_INDEX, .port = NO_INDEX};
    else if (end->port != port || inquiry->relabelled)
        describe_end(inquiry, end, inquiry->topology, port_at(inquiry->topology, port)->node, port);
}

void place_at_port(const struct inquiry *inquiry, struct finding *finding, uint32_t port)
{
    place_end(inquiry, &finding->end, port);
    place_end(inquiry, &finding->peer, port_at(inquiry->topology, port)->peer);
    if (finding->kind > FINDING_DISCARDS || finding->severity == SEVERITY_NOTE)
        return;
    inquiry->ports[port].blamed = true;
    if (far_end(inquiry->topology, port) != NO_INDEX)
        inquiry->ports[finding->peer.port].blamed = true;
}

void place_at_node(const struct inquiry *inquiry, struct finding *finding, uint32_t node)
{
    describe_end(inquiry, &finding->end, inquiry->topology, node, NO_INDEX);
    place_end(inquiry, &finding->peer, NO_INDEX);
}

void ledger_begin(struct inquiry *inquiry)
{
    for (size_t i = 0; i < inquiry->ledger.count; i++)
        inquiry->ledger.items[i].absences++;
}

/* Before it opens, each interval without evidence cancels one with it. */
static bool survives(const struct limits *limits, struct finding *finding)
{
    if (finding->open)
        return finding->absences <= absences_allowed(limits, finding->kind);
    if (!finding->absences)
        return true;
    return finding->absences != UINT32_MAX && finding->sightings-- > 1;
}

void ledger_index(struct inquiry *inquiry)
{
    index_map_free(&inquiry->by_id);
    for (uint32_t i = 0; i < inquiry->ledger.count; i++)
        index_map_put(&inquiry->by_id, inquiry->ledger.items[i].id, i);
}

/* Returns whether it raises an alarm. */
static bool advance(const struct inquiry *inquiry, struct finding *finding)
{
    const bool opens =
        !finding->open && finding->sightings >= sightings_to_open(inquiry->limits, finding->kind);
    finding->open |= opens;
    if (opens || inquiry->relabelled)
        finding->silenced = rules_silence(inquiry->rules, finding);
    return opens && finding->watched && !finding->silenced && finding->severity > SEVERITY_NOTE;
}

uint32_t ledger_settle(struct inquiry *inquiry)
{
    uint32_t alarms = 0;
    const size_t before = inquiry->ledger.count;
    for (size_t i = before; i-- > 0;) {
        struct finding *finding = &inquiry->ledger.items[i];
        if (survives(inquiry->limits, finding))
            alarms += advance(inquiry, finding);
        else if (i != --inquiry->ledger.count)
            *finding = inquiry->ledger.items[inquiry->ledger.count];
    }
    if (inquiry->ledger.count != before)
        ledger_index(inquiry);
    return alarms;
}

const char *span_text(char text[SPAN_SIZE], nanoseconds span)
{
    const int64_t seconds = LARGER((span + SECOND / 2) / SECOND, 1);
    if (seconds < 120)
        return text_format(text, SPAN_SIZE, "%" PRId64 " s", seconds);
    if (seconds < 7200)
        return text_format(text, SPAN_SIZE, "%" PRId64 " min", (seconds + 30) / 60);
    return text_format(text, SPAN_SIZE, "%" PRId64 " h", (seconds + 1800) / 3600);
}
