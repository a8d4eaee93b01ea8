/* One sweep, from start to end. */
#include "ibtop/base/text.h"
#include "state.h"

static void forget_last_sweep(struct fabric *fabric)
{
    for (size_t i = 0; i < fabric->agent_count; i++) {
        struct agent *agent = &fabric->agents[i];
        agent->heard = 0;
        agent->reading = agent->confirmed = agent->doubted = agent->displaced = false;
    }
    for (uint32_t port = 0; port < fabric->topology->ports.count; port++) {
        struct watch *watch = &fabric->watches[port];
        watch->asked = watch->answered = 0;
        watch->wait_rise = watch->error_rise = watch->discard_rise = 0;
        watch->clear_failure = CLEAR_DONE;
        watch->restarts = watch->restart;
        /* Nothing is cleared at a LID that has not just been confirmed. */
        if (fabric->order && clear_order_covers(fabric->order, port)) {
            agent_of(fabric, port)->verified = false;
            agent_of(fabric, port)->muted = 0;
        }
    }
    fabric->lids_moved = false;
}

static uint32_t first_watched_port(const struct fabric *fabric, uint32_t first)
{
    for (uint32_t port = first; port < agent_end_port(fabric->topology, first); port++)
        if (fabric->watches[port].is_read)
            return port;
    return NO_INDEX;
}

static void visit_answering(struct fabric *fabric, bool switches, index_list *silent)
{
    FOR_EACH_AGENT (first, fabric->topology) {
        if ((node_of_port(fabric->topology, first)->kind == NODE_SWITCH) != switches)
            continue;
        const uint32_t port = first_watched_port(fabric, first);
        if (port == NO_INDEX || !agent_is_reachable(fabric, port))
            continue;
        if (agent_is_silent(agent_of(fabric, port)))
            VECTOR_PUSH(silent, port);
        else
            agent_visit(fabric, port);
    }
}

static void visit_agents(struct fabric *fabric)
{
    index_list silent = {0};
    /* Switches have most to answer, and can do so while the adapters prove their LIDs. */
    visit_answering(fabric, true, &silent);
    visit_answering(fabric, false, &silent);
    /* Room for probes is short when many nodes are silent, so they take turns. */
    for (size_t i = 0; i < silent.count; i++)
        agent_visit(fabric,
                    silent.items[(i + (size_t)fabric->sweeps * MOST_IN_BACKGROUND) % silent.count]);
    free(silent.items);
}

/* When one LID has changed hands, others have too, and their readings may look plausible. */
static void doubt_everyone(struct fabric *fabric)
{
    FOR_EACH_AGENT (port, fabric->topology)
        if (agent_of(fabric, port)->heard & CORE_TOPICS)
            agent_doubt(fabric, port);
    pipeline_run(fabric->pipeline);
}

/* A node that falls silent behind a link that is up may have a new LID. */
static void note_silence(struct fabric *fabric)
{
    /* The first discovery may come before the subnet manager has settled on it. */
    enum { SEARCHES_FOR_A_LID = 6 };
    struct recheck *recheck = &fabric->recheck;
    bool any_silent = false;
    for (uint32_t port = 0; port < fabric->topology->ports.count; port++) {
        struct agent *agent = agent_of(fabric, port);
        const struct port *at = port_at(fabric->topology, port);
        if (!fabric->watches[port].is_read || at->state != LINK_ACTIVE)
            continue;
        const bool silent = agent_is_silent(agent) || !at->lid;
        if (silent && !agent->reported_silent && !fabric->order)
            recheck->searches_left = SEARCHES_FOR_A_LID;
        agent->reported_silent = silent;
        any_silent |= silent;
    }
    if (!any_silent)
        recheck->searches_left = 0;
    if (recheck->searches_left && !recheck->wanted && !recheck->running) {
        recheck->wanted = true;
        recheck->searches_left--;
    }
}

static void read_fabric(struct fabric *fabric, const struct interest *interest)
{
    pipeline_prefer(fabric->pipeline, interest->node);
    /* A discovery in the background takes half of the room for subnet management packets. */
    pipeline_limit_subnet(fabric->pipeline,
                          MOST_SUBNET_IN_FLIGHT / (fabric->recheck.running ? 2U : 1U));
    visit_agents(fabric);
    pipeline_run(fabric->pipeline);
    if (fabric->lids_moved)
        doubt_everyone(fabric);
    links_ask(fabric);
    details_ask(fabric, interest);
    pipeline_run(fabric->pipeline);
    readings_drop_doubted(fabric);
}

/* Whatever happened while the local port was down, it was not seen. */
static bool check_local_port(struct fabric *fabric)
{
    struct error why;
    const bool ready = fabric->transport->is_ready(fabric->transport->context, &why);
    if (!ready)
        text_format(fabric->problem, sizeof fabric->problem, "%s", why.text);
    if (ready && *fabric->problem) {
        for (size_t i = 0; i < fabric->agent_count; i++) {
            fabric->agents[i].muted = 0;
            fabric->agents[i].verified = false;
        }
        fabric->recheck.wanted = true;
        *fabric->problem = '\0';
    }
    return ready;
}

static struct sample *open_sample(struct fabric *fabric)
{
    struct sample *sample = sample_create(fabric->topology);
    if (fabric->spent)
        sample_take_room(sample, fabric->spent);
    fabric->spent = NULL;
    VECTOR_RESERVE(&sample->readings, fabric->last_readings + fabric->last_readings / 8);
    VECTOR_RESERVE(&sample->values, fabric->last_values + fabric->last_values / 8);
    return sample;
}

static void close_sample(struct fabric *fabric, nanoseconds start)
{
    struct sample *sample = fabric->sample;
    sample_set_topology(sample, fabric->topology);
    FOR_EACH_AGENT (first, fabric->topology) {
        const uint16_t unsupported = (uint16_t)agent_unsupported(agent_of(fabric, first));
        const uint32_t end = agent_end_port(fabric->topology, first);
        for (uint32_t port = first; port < end; port++) {
            const struct watch *watch = &fabric->watches[port];
            sample->facts[port] =
                (struct port_facts){unsupported, watch->has_tick ? watch->tick : 0, watch->has_tick,
                                    watch->watched, watch->is_read && !watch->watched};
        }
    }
    text_format(sample->fabric_problem, sizeof sample->fabric_problem, "%s", fabric->problem);
    sample->at = fabric_now(fabric);
    sample->wall = fabric->transport->wall(fabric->transport->context);
    sample->sweep_time = sample->at - start;
    sample->mads = pipeline_take_count(fabric->pipeline);
    fabric->last_readings = sample->readings.count;
    fabric->last_values = sample->values.count;
}

static struct sample *sweep(struct fabric *fabric, const struct interest *interest,
                            clear_results *results)
{
    const nanoseconds start = fabric_now(fabric);
    const bool ready = check_local_port(fabric);
    pipeline_run(fabric->pipeline); /* background answers that came since the last sweep */
    if (ready)
        recheck_tend(fabric);
    fabric->sweeps++;
    forget_last_sweep(fabric);
    struct sample *sample = fabric->sample = open_sample(fabric);
    if (ready)
        read_fabric(fabric, interest);
    if (results)
        clearing_report(fabric, results);
    if (fabric->draft)
        fabric_adopt(fabric, fabric->draft);
    fabric->draft = NULL;
    close_sample(fabric, start);
    if (ready) {
        note_silence(fabric);
        recheck_tend(fabric);
    }
    fabric->sample = NULL;
    return sample;
}

void fabric_reuse(struct fabric *fabric, struct sample *spent)
{
    sample_free(fabric->spent);
    fabric->spent = spent;
}

struct sample *fabric_sweep(struct fabric *fabric, const struct interest *interest)
{
    return sweep(fabric, interest, NULL);
}

struct sample *fabric_clear(struct fabric *fabric, const struct interest *interest,
                            const struct clear_order *order, clear_results *results,
                            struct error *error)
{
    if (fabric->settings.readonly) {
        error_set(error, false, "--readonly forbids clearing counters");
        return NULL;
    }
    fabric->order = order;
    struct sample *sample = sweep(fabric, interest, results);
    fabric->order = NULL;
    return sample;
}
