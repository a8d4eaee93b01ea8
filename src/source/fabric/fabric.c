/* Runs the readers through the stages of a sweep, and keeps them all on one topology. */
#include "ibtop/base/random.h"
#include "ibtop/base/text.h"
#include "ibtop/model/bound_plan.h"
#include "ibtop/model/planes.h"
#include "ibtop/source/port_info.h"
#include "reader.h"

/* In the order of their turns. */
#define EACH_READER(X)  \
    X(discovery_reader) \
    X(links_reader)     \
    X(counters_reader)  \
    X(managers_reader)  \
    X(twins_reader)     \
    X(clear_reader)     \
    X(routes_reader)    \
    X(link_quality_reader)

#define AS_DECLARATION(name) extern const struct reader name;
#define AS_ITEM(name) &(name),
EACH_READER(AS_DECLARATION)
static const struct reader *const readers[] = {EACH_READER(AS_ITEM)};

struct fabric {
    struct sweep sweep;
    struct fabric_settings settings;
    struct agents agents;
    struct client clients[COUNT_OF(readers)];
    struct index_map chosen; /* by port_key, the ports of --node */
    char problem[256];       /* with the local port */
    size_t last_readings, last_values;
    struct sample *spent; /* its memory serves the next sweep; may be NULL */
};

static uint64_t port_key(const struct topology *topology, uint32_t port)
{
    return scramble(node_of_port(topology, port)->guid) + port_at(topology, port)->number;
}

static void choose_ports(struct fabric *fabric)
{
    const struct topology *topology = fabric->sweep.topology;
    struct port_notes *notes = fabric->sweep.ports;
    for (uint32_t port = 0; port < topology->ports.count; port++) {
        const bool named = !fabric->settings.node_count ||
                           index_map_get(&fabric->chosen, port_key(topology, port)) != NO_INDEX;
        notes[port].chosen = fabric->settings.path_from ? notes[port].on_path : named;
    }
    for (uint32_t port = 0; port < topology->ports.count; port++) {
        const uint32_t peer = mutual_peer(topology, port);
        notes[port].is_read = port_at(topology, port)->cabled &&
                              (notes[port].chosen || (peer != NO_INDEX && notes[peer].chosen));
    }
}

static void *grown(void *items, size_t old_count, size_t count, size_t size)
{
    return size ? reallocate(items, old_count, count, size) : NULL;
}

static void adopt_changes(struct fabric *fabric)
{
    struct sweep *sweep = &fabric->sweep;
    if (!sweep->changed)
        return;
    const struct topology *before = sweep->topology;
    const size_t known_ports = before->ports.count, ports = sweep->changed->ports.count;
    const size_t known_agents = fabric->agents.count;
    const bool just_discovered = !known_ports && sweep->changed->basis == BASIS_DISCOVERY;
    topology_trace_routes(sweep->changed);
    topology_group_planes(sweep->changed);
    sweep->topology = sweep->changed;
    sweep->changed = NULL;
    sweep->ports = reallocate(sweep->ports, known_ports, ports, sizeof *sweep->ports);
    choose_ports(fabric);
    agents_adopt(&fabric->agents, sweep->topology, just_discovered ? LID_TRUSTED : LID_UNPROVEN);
    if (sweep->sample)
        sample_set_topology(sweep->sample, sweep->topology);
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        struct client *client = &fabric->clients[i];
        client->ports = grown(client->ports, known_ports, ports, readers[i]->port_size);
        client->agents =
            grown(client->agents, known_agents, fabric->agents.count, readers[i]->agent_size);
        if (readers[i]->adopt)
            readers[i]->adopt(client, before);
    }
    topology_release(before);
}

static void give_turns(struct fabric *fabric, enum stage stage)
{
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        if (readers[i]->stages[stage])
            readers[i]->stages[stage](&fabric->clients[i]);
}

static void run_stage(struct fabric *fabric, enum stage stage)
{
    give_turns(fabric, stage);
    mad_run(fabric->sweep.scheduler);
    adopt_changes(fabric);
}

static bool open_readers(struct fabric *fabric, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        if (readers[i]->open && !readers[i]->open(&fabric->clients[i], error))
            return false;
        adopt_changes(fabric);
    }
    return true;
}

/* A node that only the plan knows is looked for at the far ends of its cables too. */
static bool resolve_name(struct fabric *fabric, const char *name, const struct topology *plan,
                         struct error *error)
{
    const struct topology *topology = fabric->sweep.topology;
    index_list ports = {0};
    const bool is_present = topology_select_ports(topology, &name, 1, &ports, error);
    const bool is_planned =
        !is_present && plan && topology_select_ports(plan, &name, 1, &ports, &(struct error){0});
    for (size_t i = 0; i < ports.count; i++) {
        const uint32_t port = ports.items[i];
        index_map_put(&fabric->chosen, port_key(is_planned ? plan : topology, port), 0);
        if (is_planned && port_at(plan, port)->peer != NO_INDEX)
            index_map_put(&fabric->chosen, port_key(plan, port_at(plan, port)->peer), 0);
    }
    free(ports.items);
    return is_present || is_planned;
}

static bool resolve_nodes(struct fabric *fabric, struct error *error)
{
    const struct fabric_settings *settings = &fabric->settings;
    const struct bound_plan *plan =
        settings->node_count && (settings->plan || settings->named_plan)
            ? bound_plan_create(settings->plan, settings->named_plan, fabric->sweep.topology)
            : NULL;
    bool found = true;
    for (size_t i = 0; found && i < settings->node_count; i++)
        found = resolve_name(fabric, settings->nodes[i], plan ? plan->topology : NULL, error);
    bound_plan_release(plan);
    choose_ports(fabric);
    return found;
}

// NOLINTNEXTLINE(misc-no-recursion): once, without the cache
struct fabric *fabric_open(const struct transport *transport,
                           const struct fabric_settings *settings, const struct topology *cached,
                           struct discovery_progress *progress, struct error *error)
{
    struct fabric *fabric = allocate(1, sizeof *fabric);
    struct sweep *sweep = &fabric->sweep;
    struct mad_scheduler *scheduler = mad_scheduler_create(&(struct mad_scheduler_settings){
        transport, settings->timeout, settings->node_window, settings->max_rate,
        &progress->cancelled, agents_observe, &fabric->agents, settings->keys});
    fabric->settings = *settings;
    *sweep = (struct sweep){transport,       &fabric->settings, progress, scheduler,
                            &fabric->agents, topology_create(), cached};
    fabric->agents = (struct agents){transport, &fabric->settings, scheduler, sweep->topology};
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        fabric->clients[i] = (struct client){sweep, grown(NULL, 0, 1, readers[i]->own_size)};
    const bool open = transport->is_ready(transport->context, error) &&
                      open_readers(fabric, error) && resolve_nodes(fabric, error);
    sweep->cached = NULL;
    if (!open) {
        const bool may_retry = sweep->guess_failed;
        fabric_close(fabric);
        return may_retry ? fabric_open(transport, settings, NULL, progress, error) : NULL;
    }
    run_stage(fabric, STAGE_OPENED);
    return fabric;
}

void fabric_close(struct fabric *fabric)
{
    if (!fabric)
        return;
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        if (readers[i]->close)
            readers[i]->close(&fabric->clients[i]);
        free(fabric->clients[i].own);
        free(fabric->clients[i].ports);
        free(fabric->clients[i].agents);
    }
    mad_scheduler_free(fabric->sweep.scheduler);
    agents_free(&fabric->agents);
    sample_free(fabric->spent);
    topology_release(fabric->sweep.topology);
    index_map_free(&fabric->chosen);
    free(fabric->sweep.ports);
    free(fabric);
}

const struct topology *fabric_topology(const struct fabric *fabric)
{
    return fabric->sweep.topology;
}

static bool predates_manager(const struct topology *topology)
{
    const uint32_t origin = topology->origin;
    return origin != NO_INDEX && port_is_up(port_at(topology, origin)) &&
           port_at(topology, origin)->state != LINK_ACTIVE;
}

static void take_local_port_info(void *context, const struct mad_request *request,
                                 const struct mad_answer *answer)
{
    (void)request;
    struct fabric *fabric = context;
    struct port port = {.state = LINK_ACTIVE};
    if (answer->outcome == MAD_GOOD)
        port_info_decode(&port, mad_data(answer->mad), (struct port_masks){0});
    const char *name = fabric->sweep.topology->origin_name;
    if (!port_is_up(&port)) {
        text_format(fabric->problem, sizeof fabric->problem,
                    "the local port %s is down: check its cable", name);
    } else if (port.state != LINK_ACTIVE) {
        text_format(fabric->problem, sizeof fabric->problem,
                    "%s has a link but no subnet manager has activated it, and counters "
                    "need its LIDs and routes: start one, such as opensm",
                    name);
    } else if (predates_manager(fabric->sweep.topology)) {
        text_format(fabric->problem, sizeof fabric->problem,
                    "the LIDs that the subnet manager has given out are being discovered");
        if (!fabric->sweep.discovering)
            sweep_needs(&fabric->sweep, DISCOVERY_SOON);
    }
}

/*
 * While the local port is down, silence says nothing about the other nodes. The kernel learns of
 * that a little later than the port's own agent, which is therefore asked where there is `doubt`.
 */
static bool check_local_port(struct fabric *fabric, bool doubt)
{
    struct sweep *sweep = &fabric->sweep;
    const uint32_t origin = sweep->topology->origin;
    const bool had_problem = *fabric->problem;
    struct error why;
    *fabric->problem = '\0';
    if (!sweep->transport->is_ready(sweep->transport->context, &why)) {
        text_format(fabric->problem, sizeof fabric->problem, "%s", why.text);
    } else if (doubt || had_problem || predates_manager(sweep->topology)) {
        mad_ask(sweep->scheduler,
                &(struct mad_request){
                    &mad_port_info, &(struct directed_route){0},
                    .port_guid = sweep->transport->origin_guid,
                    .node = origin == NO_INDEX ? 0 : port_at(sweep->topology, origin)->node,
                    .take = take_local_port_info, .context = fabric, .port = NO_INDEX});
        mad_run(sweep->scheduler);
    }
    if (had_problem && !*fabric->problem) {
        FOR_EACH_AGENT (port, sweep->topology)
            agent_distrust(&fabric->agents, port);
        sweep_needs(sweep, DISCOVERY_WANTED);
    }
    return !*fabric->problem;
}

static void read_fabric(struct fabric *fabric)
{
    struct sweep *sweep = &fabric->sweep;
    if (!check_local_port(fabric, false))
        return;
    mad_prefer(sweep->scheduler, sweep->interest->node);
    /* A discovery in the background takes half of the room for SMPs. */
    mad_limit_smps(sweep->scheduler, MOST_SMPS_IN_FLIGHT / (sweep->discovering ? 2U : 1U));
    run_stage(fabric, STAGE_CORE);
    if (fabric->agents.lids_moved) {
        agents_doubt_all(&fabric->agents);
        mad_run(sweep->scheduler);
    }
    if (!agents_probe_overdue(&fabric->agents) || check_local_port(fabric, true))
        run_stage(fabric, STAGE_FOLLOW);
}

static struct sample *open_sample(struct fabric *fabric)
{
    struct sample *sample = sample_create(fabric->sweep.topology);
    if (fabric->spent)
        sample_take_room(sample, fabric->spent);
    fabric->spent = NULL;
    VECTOR_RESERVE(&sample->readings, fabric->last_readings + fabric->last_readings / 8);
    VECTOR_RESERVE(&sample->values, fabric->last_values + fabric->last_values / 8);
    return sample;
}

static void close_sample(struct fabric *fabric, nanoseconds start)
{
    struct sweep *sweep = &fabric->sweep;
    struct sample *sample = sweep->sample;
    text_format(sample->fabric_problem, sizeof sample->fabric_problem, "%s", fabric->problem);
    sample->at = sweep_now(sweep);
    sample->wall = sweep->transport->wall(sweep->transport->context);
    sample->sweep_time = sample->at - start;
    sample->mads = mad_take_count(sweep->scheduler);
    give_turns(fabric, STAGE_END);
    fabric->last_readings = sample->readings.count;
    fabric->last_values = sample->values.count;
    sweep->sample = NULL;
}

struct sample *fabric_sweep(struct fabric *fabric, const struct interest *interest)
{
    struct sweep *sweep = &fabric->sweep;
    const nanoseconds start = sweep_now(sweep);
    struct sample *sample = sweep->sample = open_sample(fabric);
    sweep->interest = interest;
    sweep->follow = NULL;
    for (size_t port = 0; port < sweep->topology->ports.count; port++)
        sweep->ports[port].wanted = sweep->ports[port].unread = 0;
    agents_begin_sweep(&fabric->agents, ++sweep->number);
    run_stage(fabric, STAGE_BEGIN);
    read_fabric(fabric);
    close_sample(fabric, start);
    return sample;
}

struct sample *fabric_clear(struct fabric *fabric, const struct interest *interest,
                            const struct clear_order *order, clear_results *results,
                            struct error *error)
{
    if (fabric->settings.readonly) {
        error_set(error, false, "--readonly forbids clearing counters");
        return NULL;
    }
    fabric->sweep.order = order;
    fabric->sweep.results = results;
    struct sample *sample = fabric_sweep(fabric, interest);
    fabric->sweep.order = NULL;
    return sample;
}

void fabric_reuse(struct fabric *fabric, struct sample *spent)
{
    sample_free(fabric->spent);
    fabric->spent = spent;
}

void fabric_recheck(struct fabric *fabric)
{
    sweep_needs(&fabric->sweep, DISCOVERY_AT_ONCE);
    give_turns(fabric, STAGE_IDLE);
}

bool fabric_is_rechecking(const struct fabric *fabric)
{
    return fabric->sweep.discovering;
}
