/*
 * A port waits because of one of the ports by which its packets leave the next switch. That port is
 * chosen among those that wait or are saturated: by the routes where they are known, then by lane
 * and by volume.
 */
#include "pressure.h"

#include <math.h>

/*
 * Wait that can no longer be measured is taken to go on for this many intervals, and at a listed
 * root for good. That is no evidence: it only keeps the blame from moving to another port.
 */
enum { BLIND_INTERVALS = 10 };
/* Wait that nothing explains is mentioned from this many times the limit. */
enum { UNEXPLAINED_MULTIPLE = 5 };

struct tracing {
    struct detection *detection;
    const struct topology *topology;
    struct pressure *at;
    struct exit_set **exits; /* for each port, once can_feed has needed them */
    index_list
        *lids; /* that leave by each root, by its place in the queue; NULL without exact routes */
    struct index_map root_places;
    index_list waiting; /* in order */
    index_list queue;   /* the ports in trees, shallowest first */
};

/* NAN when unknown. A counter that filled meanwhile gives a lower bound. */
static double wait_rate_of(const struct model *model, uint32_t port, double before)
{
    const double rate = model->signs[port] & SIGN_MAY_WAIT ? model->stats[port].wait_rate : 0;
    if (!isnan(rate))
        return rate;
    const struct measure wait = model_measure(model, port, XMIT_WAIT);
    return wait.at_least.known ? fmax((double)wait.at_least.value / wait.seconds, before) : NAN;
}

static struct wait_memory *memory_of(const struct tracing *tracing, uint32_t port)
{
    return (struct wait_memory *)tracing->detection->own->ports + port;
}

/* How many times its limit the port waits. */
static double wait_grade(const struct detection *detection, uint32_t port, double rate)
{
    const double capacity = link_gbps(port_at(detection->topology, port)->rate);
    const double share = rate * model_tick_bytes(detection->model, port) * 8 / 1e9 / capacity;
    return isnan(share) ? rate / detection->limits->wait_ticks
                        : share / detection->limits->wait_share;
}

/* A lane's counter fills within microseconds, so one that is full and was read is a suspect. */
static uint16_t waiting_lanes(const struct model *model, uint32_t port)
{
    unsigned risen = 0, full = 0;
    for (unsigned lane = 0; lane < VL_COUNT && model_has_read(model, port, ATTRIBUTE_VL_WAIT);
         lane++) {
        const struct measure measure = model_measure(model, port, VL_WAIT + lane);
        risen |= measure.at_least.value ? BIT(lane) : 0;
        full |= measure.status == STATUS_FULL ? BIT(lane) : 0;
    }
    return (uint16_t)(risen ? risen : full);
}

static void measure_port(struct tracing *tracing, uint32_t port)
{
    struct detection *detection = tracing->detection;
    struct wait_memory *memory = memory_of(tracing, port);
    const double rate = wait_rate_of(detection->model, port, memory->rate);
    if (!isnan(rate))
        *memory = (struct wait_memory){.rate = (float)rate};
    else if (memory->blind <= BLIND_INTERVALS)
        memory->blind++;
    if (!(memory->rate > 0 && wait_grade(detection, port, memory->rate) >= 1))
        return;
    struct pressure *pressure = &tracing->at[port];
    pressure->unseen = isnan(rate);
    pressure->waits = memory->blind <= BLIND_INTERVALS || pressure->listed;
    if (!pressure->waits)
        return;
    pressure->lanes = waiting_lanes(detection->model, port);
    VECTOR_PUSH(&tracing->waiting, port);
}

/* 0 when unknown. */
static double sent_gbps(const struct tracing *tracing, uint32_t port)
{
    const struct model *model = tracing->detection->model;
    const double gbps = model->stats[port].tx_gbps;
    return isnan(gbps) || !port_is_up(port_at(tracing->topology, port)) ? 0 : gbps;
}

static void plant(struct tracing *tracing, uint32_t port, enum root_kind kind)
{
    tracing->at[port].root = (uint8_t)kind;
    tracing->at[port].depth = 1;
    VECTOR_PUSH(&tracing->queue, port);
}

/* Whether packets that `sender` sends into a switch can leave it by `exit`. */
static bool can_feed(const struct tracing *tracing, uint32_t sender, uint32_t exit)
{
    const struct place *places = topology_structure(tracing->detection->topology)->places;
    const uint32_t from = port_at(tracing->topology, sender)->node;
    const uint32_t through = port_at(tracing->topology, exit)->node;
    const uint32_t to = far_node(tracing->topology, exit);
    const unsigned lanes = tracing->at[sender].lanes, exit_lanes = tracing->at[exit].lanes;
    if (to == NO_INDEX || to == from || (lanes && exit_lanes && !(lanes & exit_lanes)))
        return false;
    if (!tracing->exits[sender] && is_switch(tracing->topology, from)) {
        const struct exit_set exits = exits_after(tracing->detection->model, sender);
        tracing->exits[sender] = duplicate(&exits, 1, sizeof exits);
    }
    if (tracing->exits[sender] && tracing->exits[sender]->is_known)
        return tracing->exits[sender]->has[port_at(tracing->topology, exit)->number];
    /* What has come down to a leaf does not go up again. */
    return places[through].tier != 1 || places[from].tier < 2 || places[to].tier < 2;
}

/* The far end of the port, if that waits to send; or NO_INDEX. */
static uint32_t waiting_sender(const struct tracing *tracing, uint32_t port)
{
    const uint32_t peer = far_end(tracing->topology, port);
    return peer != NO_INDEX && tracing->at[peer].waits ? peer : NO_INDEX;
}

static bool has_waiting_sender(const struct tracing *tracing, uint32_t exit)
{
    FOR_EACH_PORT (port, tracing->topology, port_at(tracing->topology, exit)->node) {
        const uint32_t sender = waiting_sender(tracing, port);
        if (sender != NO_INDEX && can_feed(tracing, sender, exit))
            return true;
    }
    return false;
}

static bool leads_to_end_node(const struct tracing *tracing, uint32_t port)
{
    const uint32_t far = far_node(tracing->topology, port);
    return far != NO_INDEX && !is_switch(tracing->topology, far);
}

/* A port that waits for a host, and is still busy, is as busy as that host lets it be. */
static bool is_saturated(const struct tracing *tracing, uint32_t port)
{
    const struct limits *limits = tracing->detection->limits;
    const double share = tracing->detection->model->stats[port].tx_share;
    if (tracing->at[port].waits && leads_to_end_node(tracing, port))
        return share >= SMALLER(limits->slow_share, limits->full_share);
    return share >= limits->full_share && !tracing->at[port].waits;
}

/* The busiest exit that is not a root yet, or NO_INDEX. One that is already listed wins a close
 * call. */
static uint32_t next_suspect(const struct tracing *tracing, uint32_t node)
{
    uint32_t suspect = NO_INDEX;
    double most = 0;
    FOR_EACH_PORT (port, tracing->topology, node) {
        if (tracing->at[port].root || !is_saturated(tracing, port) ||
            !has_waiting_sender(tracing, port))
            continue;
        const double share =
            tracing->detection->model->stats[port].tx_share + (tracing->at[port].listed ? 0.02 : 0);
        if (share > most) {
            most = share;
            suspect = port;
        }
    }
    return suspect;
}

/*
 * One flow at line rate saturates a link too, and holds up nobody. So saturated exits are roots
 * only as far as the traffic that waits to enter the switch exceeds what leaves it by exits that
 * wait.
 */
static void plant_roots_in(struct tracing *tracing, uint32_t node)
{
    double unexplained_gbps = 0;
    bool has_senders = false, has_cause = false;
    FOR_EACH_PORT (port, tracing->topology, node) {
        const uint32_t sender = waiting_sender(tracing, port);
        has_senders |= sender != NO_INDEX;
        unexplained_gbps += sender == NO_INDEX ? 0 : sent_gbps(tracing, sender);
        if (!tracing->at[port].waits || is_saturated(tracing, port))
            continue;
        has_cause = true;
        unexplained_gbps -= sent_gbps(tracing, port);
        if (leads_to_end_node(tracing, port))
            plant(tracing, port, ROOT_SLOW_RECEIVER);
    }
    for (uint32_t port; has_senders && (port = next_suspect(tracing, node)) != NO_INDEX;) {
        if (has_cause && unexplained_gbps < sent_gbps(tracing, port) / 2)
            break;
        plant(tracing, port, ROOT_SATURATED);
        has_cause = true;
        unexplained_gbps -= sent_gbps(tracing, port);
    }
}

/* A root needs a port that waits, in its switch or to send into it. */
static void plant_roots(struct tracing *tracing)
{
    const struct topology *topology = tracing->topology;
    bool *pressed = allocate(topology->nodes.count, sizeof *pressed);
    for (size_t i = 0; i < tracing->waiting.count; i++) {
        const struct port *port = port_at(topology, tracing->waiting.items[i]);
        pressed[port->node] = true;
        if (port->peer != NO_INDEX)
            pressed[port_at(topology, port->peer)->node] = true;
    }
    for (uint32_t node = 0; node < topology->nodes.count; node++) {
        if (pressed[node] && is_switch(topology, node))
            plant_roots_in(tracing, node);
    }
    free(pressed);
}

/* Goes upstream from the queue's ports, from `next` on. */
static void grow_trees(struct tracing *tracing, size_t next)
{
    for (; next < tracing->queue.count; next++) {
        const uint32_t exit = tracing->queue.items[next];
        const uint32_t node = port_at(tracing->topology, exit)->node;
        if (!is_switch(tracing->topology, node))
            continue;
        FOR_EACH_PORT (port, tracing->topology, node) {
            const uint32_t sender = waiting_sender(tracing, port);
            if (sender == NO_INDEX || tracing->at[sender].depth || !can_feed(tracing, sender, exit))
                continue;
            tracing->at[sender].depth = tracing->at[exit].depth + 1;
            VECTOR_PUSH(&tracing->queue, sender);
        }
    }
}

static bool waits_on_another(const struct tracing *tracing, uint32_t sender, uint32_t far)
{
    FOR_EACH_PORT (exit, tracing->topology, far)
        if (tracing->at[exit].waits && can_feed(tracing, sender, exit))
            return true;
    return false;
}

/* Heavy wait with no cause in sight: it comes in bursts, or from a port that is not read. */
static void plant_unexplained(struct tracing *tracing)
{
    const size_t explained = tracing->queue.count;
    for (size_t i = 0; i < tracing->waiting.count; i++) {
        const uint32_t port = tracing->waiting.items[i];
        if (tracing->at[port].depth)
            continue;
        const uint32_t far = far_node(tracing->topology, port);
        const double rate = memory_of(tracing, port)->rate;
        if (is_switch_port(tracing->topology, port) && is_switch(tracing->topology, far) &&
            !waits_on_another(tracing, port, far) &&
            wait_grade(tracing->detection, port, rate) >= UNEXPLAINED_MULTIPLE)
            plant(tracing, port, ROOT_UNEXPLAINED);
    }
    grow_trees(tracing, explained);
}

/* Of an exit's traffic that no sender accounts for yet: the least that is enough, else the most. */
static bool fits_better(double room, double other_room, double sent)
{
    const double enough = 0.8 * sent;
    return room >= enough && other_room >= enough ? room < other_room : room > other_room;
}

static bool leads_to_root(const struct tracing *tracing, uint32_t sender, uint32_t exit)
{
    const uint32_t root = tracing->detection->ports[exit].root;
    return tracing->lids &&
           reaches_root(tracing->detection, sender, exit,
                        &tracing->lids[index_map_get(&tracing->root_places, root)]);
}

/* A switch port's parent must be nearer a root than itself, so that there are no cycles. */
static uint32_t choose_parent(const struct tracing *tracing, uint32_t sender)
{
    const bool ends_here = !is_switch_port(tracing->topology, sender);
    uint32_t parent = NO_INDEX;
    double parent_room = 0;
    bool parent_leads = false;
    FOR_EACH_PORT (exit, tracing->topology, far_node(tracing->topology, sender)) {
        const struct pressure *pressure = &tracing->at[exit];
        if (tracing->detection->ports[exit].root == NO_INDEX || !can_feed(tracing, sender, exit) ||
            (!ends_here && pressure->depth >= tracing->at[sender].depth))
            continue;
        const double room = sent_gbps(tracing, exit) - pressure->fed_gbps;
        const bool leads = leads_to_root(tracing, sender, exit);
        if (parent == NO_INDEX || leads > parent_leads ||
            (leads == parent_leads && fits_better(room, parent_room, sent_gbps(tracing, sender)))) {
            parent_leads = leads;
            parent_room = room;
            parent = exit;
        }
    }
    return parent;
}

static void attach(struct tracing *tracing, uint32_t port)
{
    struct port_notes *notes = tracing->detection->ports;
    if (tracing->at[port].root) {
        notes[port].root = port;
        return;
    }
    const uint32_t parent = choose_parent(tracing, port);
    if (leads_to_root(tracing, port, parent))
        notes[port].role = is_switch_port(tracing->topology, port) ? TREE_CARRIES : TREE_SENDS;
    else if (tracing->lids)
        notes[port].role = TREE_SUFFERS;
    notes[port].parent = parent;
    notes[port].root = notes[parent].root;
    notes[port].next_sibling = notes[parent].first_child;
    notes[parent].first_child = port;
    /* A little more than it sends, so that senders of unknown volume are shared out too. */
    tracing->at[parent].fed_gbps += sent_gbps(tracing, port) + 1e-3;
}

/* Switches first, so that a host may choose among all the trees that reach its leaf. */
static void attach_all(struct tracing *tracing, bool on_switches)
{
    for (size_t i = 0; i < tracing->queue.count; i++) {
        const uint32_t port = tracing->queue.items[i];
        if (is_switch_port(tracing->topology, port) == on_switches)
            attach(tracing, port);
    }
}

static void list_roots_lids(struct tracing *tracing)
{
    if (!tracing->queue.count || !routes_are_exact(tracing->detection->model))
        return;
    tracing->lids = allocate(tracing->queue.count, sizeof *tracing->lids);
    for (uint32_t i = 0; i < tracing->queue.count; i++) {
        if (tracing->at[tracing->queue.items[i]].root) {
            index_map_put(&tracing->root_places, tracing->queue.items[i], i);
            list_lids_out_of(tracing->detection->model, tracing->queue.items[i], &tracing->lids[i]);
        }
    }
}

void trace_pressure(struct detection *detection, struct pressure *pressures)
{
    const struct topology *topology = detection->topology;
    struct tracing tracing = {
        detection, topology, pressures,
        (struct exit_set **)allocate(topology->ports.count, sizeof(struct exit_set *))};
    for (uint32_t port = 0; port < topology->ports.count; port++) {
        if (model_reads(detection->model, port) && port_is_up(port_at(topology, port)))
            measure_port(&tracing, port);
    }
    plant_roots(&tracing);
    grow_trees(&tracing, 0);
    plant_unexplained(&tracing);
    list_roots_lids(&tracing);
    attach_all(&tracing, true);
    attach_all(&tracing, false);
    for (size_t i = 0; i < tracing.waiting.count; i++)
        free(tracing.exits[tracing.waiting.items[i]]);
    free((void *)tracing.exits);
    for (size_t i = 0; tracing.lids && i < tracing.queue.count; i++)
        free(tracing.lids[i].items);
    free(tracing.lids);
    index_map_free(&tracing.root_places);
    free(tracing.waiting.items);
    free(tracing.queue.items);
}
