#include "details.h"

/* Beyond what is on screen, a sweep spends 4% more requests on the ports that move most. */
enum { PORTS_PER_EXTRA_REQUEST = 25, LEAST_BUDGET = 48 };

#define LANE_ATTRIBUTES \
    (BIT(ATTRIBUTE_VL_WAIT) | BIT(ATTRIBUTE_VL_PACKETS) | BIT(ATTRIBUTE_VL_DATA))

struct candidate {
    uint32_t port;
    uint32_t attributes;
    float score;
};

typedef VECTOR(struct candidate) candidate_list;

void details_ask_shown(const struct topology *topology, const struct interest *interest,
                       struct detail_asker asker)
{
    const uint32_t peer =
        interest->port < topology->ports.count ? port_at(topology, interest->port)->peer : NO_INDEX;
    for (uint32_t port = 0; port < topology->ports.count; port++) {
        const bool on_screen = port_at(topology, port)->node == interest->node ||
                               port == interest->port || port == peer;
        const uint32_t wanted =
            OPTIONAL_ATTRIBUTES & (on_screen ? UINT32_MAX : interest->attributes);
        if (wanted)
            asker.ask(asker.context, port, wanted);
    }
    for (uint32_t i = 0; i < interest->lane_port_count; i++)
        if (interest->lane_ports[i] < topology->ports.count)
            asker.ask(asker.context, interest->lane_ports[i], BIT(ATTRIBUTE_VL_WAIT));
}

static int by_score(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    return a->score != b->score ? ORDER(b->score, a->score) : ORDER(a->port, b->port);
}

/* A delta needs two readings, so a port that was read lately keeps its place more easily. */
static void nominate(candidate_list *candidates, const struct moving_port *moving, uint32_t wanted,
                     float rise)
{
    if (rise > 0)
        VECTOR_PUSH(candidates, (struct candidate){moving->port, wanted,
                                                   moving->was_detailed ? 2 * rise : rise});
}

/* Returns what is left of the budget. */
static long spend_on(candidate_list *candidates, long budget, struct detail_asker asker)
{
    if (candidates->count)
        qsort(candidates->items, candidates->count, sizeof *candidates->items, by_score);
    for (size_t i = 0; i < candidates->count && budget > 0; i++)
        budget -=
            asker.ask(asker.context, candidates->items[i].port, candidates->items[i].attributes);
    return budget;
}

void details_ask_moving(const moving_ports *moving, size_t ports_read, struct detail_asker asker)
{
    candidate_list erring = {0};
    candidate_list waiting = {0};
    for (size_t i = 0; i < moving->count; i++) {
        const struct moving_port *port = &moving->items[i];
        nominate(&erring, port, BIT(ATTRIBUTE_RCV_DETAILS), port->rises.errors);
        nominate(&erring, port, BIT(ATTRIBUTE_DISCARD_DETAILS), port->rises.discards);
        nominate(&waiting, port, LANE_ATTRIBUTES, port->rises.wait);
    }
    const long quarter = (long)LARGER(ports_read / PORTS_PER_EXTRA_REQUEST, LEAST_BUDGET) / 4;
    long left = spend_on(&erring, quarter, asker);
    left = spend_on(&waiting, left + 2 * quarter, asker) + quarter;
    for (size_t i = 0; i < waiting.count && left > 0; i++)
        left -= asker.ask(asker.context, waiting.items[i].port, 0);
    free(erring.items);
    free(waiting.items);
}
