#include "state.h"

/* Beyond what is on screen, a sweep spends 4% more requests on the ports that move most. */
enum { PORTS_PER_EXTRA_REQUEST = 25, LEAST_BUDGET = 48, SWEEPS_REMEMBERED = 2 };

#define LANE_ATTRIBUTES \
    (BIT(ATTRIBUTE_VL_WAIT) | BIT(ATTRIBUTE_VL_PACKETS) | BIT(ATTRIBUTE_VL_DATA))

struct mover {
    uint32_t port;
    uint32_t attributes;
    float score;
};

typedef VECTOR(struct mover) mover_list;

static uint64_t model_key(const struct fabric *fabric, uint32_t port)
{
    const struct node *node = node_of_port(fabric->topology, port);
    return (uint64_t)node->vendor_id << 16 | node->device_id;
}

/* Some agents never answer, so a sweep waits for this only once one of that model has. */
static bool ask_control(struct fabric *fabric, uint32_t port)
{
    const struct agent *agent = agent_of(fabric, port);
    struct watch *watch = &fabric->watches[port];
    /* An agent that was introduced anew has forgotten its option mask. */
    const bool known = watch->has_tick && agent->ever_heard & BIT(TOPIC_SAMPLES_CONTROL);
    if (known || watch->asked & BIT(TOPIC_SAMPLES_CONTROL) || !agent->reading)
        return false;
    watch->asked |= (uint16_t)BIT(TOPIC_SAMPLES_CONTROL);
    const bool trusted = index_map_get(&fabric->samplers, model_key(fabric, port)) != NO_INDEX;
    if (trusted && !(agent->muted & BIT(TOPIC_SAMPLES_CONTROL)) &&
        !agent->unanswered[TOPIC_SAMPLES_CONTROL])
        return ask(fabric, (struct request){.port = port, .topic = TOPIC_SAMPLES_CONTROL});
    agent_probe(fabric, port, TOPIC_SAMPLES_CONTROL);
    return false;
}

void details_take_control(struct fabric *fabric, const struct request *request,
                          const struct answer *answer)
{
    struct agent *agent = agent_of(fabric, request->port);
    if (answer->verdict == VERDICT_UNSUPPORTED || answer->verdict == VERDICT_REFUSED) {
        agent->unanswered[TOPIC_SAMPLES_CONTROL] = UINT8_MAX;
        agent->ever_heard &= (uint16_t)~BIT(TOPIC_SAMPLES_CONTROL);
    }
    if (answer->verdict != VERDICT_GOOD)
        return;
    const struct samples_control control = packet_samples_control(answer->mad);
    fabric->watches[request->port].tick = control.tick;
    fabric->watches[request->port].has_tick = true;
    agent->unanswered[TOPIC_SAMPLES_CONTROL] = 0;
    index_map_put(&fabric->samplers, model_key(fabric, request->port), 0);
    FOR_EACH_BIT (attribute, OPTIONAL_ATTRIBUTES)
        agent->fields[attribute] &= control.fields[attribute];
}

/* Returns the number of requests. */
static unsigned ask_port(struct fabric *fabric, uint32_t port, uint32_t wanted)
{
    struct watch *watch = &fabric->watches[port];
    const struct agent *agent = agent_of(fabric, port);
    if (!(watch->answered & CORE_TOPICS) || agent->doubted)
        return 0;
    /* Its option mask tells which of the answers mean something, and is the same for every port. */
    const bool needs_mask = wanted && !(agent->ever_heard & BIT(TOPIC_SAMPLES_CONTROL));
    unsigned requests = needs_mask || watch->wait_rise > 0 ? ask_control(fabric, port) : 0;
    FOR_EACH_BIT (attribute, wanted)
        requests += readings_ask(fabric, port, attribute);
    if (wanted)
        watch->detailed_in = fabric->sweeps;
    return requests;
}

static void ask_what_is_shown(struct fabric *fabric, const struct interest *interest)
{
    const struct topology *topology = fabric->topology;
    const uint32_t peer =
        interest->port < topology->ports.count ? port_at(topology, interest->port)->peer : NO_INDEX;
    for (uint32_t port = 0; port < topology->ports.count; port++) {
        const bool on_screen = port_at(topology, port)->node == interest->node ||
                               port == interest->port || port == peer;
        const uint32_t to_clear = fabric->order ? clearing_attributes(fabric, port) : 0;
        const uint32_t wanted = on_screen ? OPTIONAL_ATTRIBUTES : interest->attributes | to_clear;
        if (wanted)
            ask_port(fabric, port, wanted & OPTIONAL_ATTRIBUTES);
    }
    for (uint32_t i = 0; i < interest->lane_port_count; i++)
        if (interest->lane_ports[i] < topology->ports.count)
            ask_port(fabric, interest->lane_ports[i], BIT(ATTRIBUTE_VL_WAIT));
}

static int by_score(const void *left, const void *right)
{
    const struct mover *a = left;
    const struct mover *b = right;
    return a->score != b->score ? (a->score < b->score) - (a->score > b->score)
                                : (a->port > b->port) - (a->port < b->port);
}

/* A delta needs two readings, so a port that was read lately keeps its place more easily. */
static void note_mover(const struct fabric *fabric, mover_list *movers, struct mover mover)
{
    const uint32_t last = fabric->watches[mover.port].detailed_in;
    if (last && last + SWEEPS_REMEMBERED >= fabric->sweeps)
        mover.score *= 2;
    if (mover.score > 0)
        VECTOR_PUSH(movers, mover);
}

/* Returns what is left of the budget. */
static long spend_on(struct fabric *fabric, mover_list *movers, long budget)
{
    if (movers->count)
        qsort(movers->items, movers->count, sizeof *movers->items, by_score);
    for (size_t i = 0; i < movers->count && budget > 0; i++)
        budget -= ask_port(fabric, movers->items[i].port, movers->items[i].attributes);
    return budget;
}

static void ask_movers(struct fabric *fabric)
{
    mover_list erring = {0};
    mover_list waiting = {0};
    long watched = 0;
    for (uint32_t port = 0; port < fabric->topology->ports.count; port++) {
        const struct watch *watch = &fabric->watches[port];
        watched += watch->is_read;
        if (watch->error_rise + watch->discard_rise + watch->wait_rise == 0)
            continue;
        note_mover(fabric, &erring,
                   (struct mover){port, BIT(ATTRIBUTE_RCV_DETAILS), watch->error_rise});
        note_mover(fabric, &erring,
                   (struct mover){port, BIT(ATTRIBUTE_DISCARD_DETAILS), watch->discard_rise});
        note_mover(fabric, &waiting, (struct mover){port, LANE_ATTRIBUTES, watch->wait_rise});
    }
    const long quarter = LARGER(watched / PORTS_PER_EXTRA_REQUEST, LEAST_BUDGET) / 4;
    long left = spend_on(fabric, &erring, quarter);
    left = spend_on(fabric, &waiting, left + 2 * quarter) + quarter;
    for (size_t i = 0; i < waiting.count && left > 0; i++)
        left -= ask_port(fabric, waiting.items[i].port, 0);
    free(erring.items);
    free(waiting.items);
}

void details_ask(struct fabric *fabric, const struct interest *interest)
{
    ask_what_is_shown(fabric, interest);
    ask_movers(fabric);
}
