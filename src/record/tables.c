#include "tables.h"

enum { LONGEST_HOST_LIST = 1 << 20 };

void provenance_archive(struct provenance *provenance, struct archive *archive)
{
    archive_fixed_table(archive, "run", 1);
    ARCHIVE_TEXT(archive, "program", provenance, program);
    ARCHIVE_TIME(archive, "delay", provenance, delay);
    ARCHIVE_FLAG(archive, "demo", provenance, demo);
}

void sweep_archive(struct sample *sample, struct archive *archive)
{
    archive_fixed_table(archive, "sweep", 1);
    ARCHIVE_TIME(archive, "wall", sample, wall);
    ARCHIVE_TIME(archive, "at", sample, at);
    ARCHIVE_TIME(archive, "time", sample, sweep_time);
    ARCHIVE_NUMBER(archive, "mads", sample, mads);
    ARCHIVE_TEXT(archive, "problem", sample, fabric_problem);
    archive_require(archive, !archive->loading || sample->wall >= 0);
}

static void archive_nodes(struct node *nodes, struct archive *archive)
{
    ARCHIVE_NUMBER(archive, "guid", nodes, guid);
    ARCHIVE_NUMBER(archive, "system_guid", nodes, system_guid);
    ARCHIVE_NUMBER(archive, "vendor_id", nodes, vendor_id);
    ARCHIVE_NUMBER(archive, "device_id", nodes, device_id);
    ARCHIVE_UP_TO(archive, "kind", nodes, kind, NODE_AGGREGATION);
    ARCHIVE_NUMBER(archive, "ports", nodes, port_count);
    ARCHIVE_TEXT(archive, "name", nodes, name);
    ARCHIVE_TEXT(archive, "description", nodes, description);
}

static void archive_ports(struct topology *topology, struct archive *archive)
{
    struct port *ports = topology->ports.items;
    archive_fixed_table(archive, "port", topology->ports.count);
    ARCHIVE_INDEX(archive, "peer", ports, peer, topology->ports.count);
    ARCHIVE_NUMBER(archive, "lid", ports, lid);
    ARCHIVE_NUMBER(archive, "guid", ports, guid);
    ARCHIVE_NUMBER(archive, "lmc", ports, lmc);
    ARCHIVE_NUMBER(archive, "plane", ports, plane);
    ARCHIVE_NUMBER(archive, "mtu", ports, mtu);
    ARCHIVE_UP_TO(archive, "state", ports, state, LINK_ACTIVE);
    ARCHIVE_UP_TO(archive, "vls", ports, vl_count, VL_COUNT);
    ARCHIVE_FLAG(archive, "cabled", ports, cabled);
    ARCHIVE_FLAG(archive, "unexplored", ports, unexplored);
    ARCHIVE_FLAG(archive, "has_manager", ports, has_manager);
    ARCHIVE_FLAG(archive, "lacks_far_key", ports, lacks_far_key);
    ARCHIVE_NUMBER(archive, "far_guid", ports, far_guid);
    ARCHIVE_NUMBER(archive, "lanes", ports, rate.lanes);
    ARCHIVE_NUMBER(archive, "speed", ports, rate.speed);
    ARCHIVE_NUMBER(archive, "enabled_lanes", ports, enabled.lanes);
    ARCHIVE_NUMBER(archive, "enabled_speed", ports, enabled.speed);

    archive_fixed_table(archive, "origin", 1);
    ARCHIVE_INDEX(archive, "port", topology, origin, topology->ports.count);
    ARCHIVE_TEXT(archive, "name", topology, origin_name);
    ARCHIVE_UP_TO(archive, "basis", topology, basis, BASIS_GUESS);
}

void topology_save_tables(const struct topology *topology, struct archive *archive)
{
    archive_table(archive, "node", topology->nodes.count, MOST_RECORDED_NODES);
    archive_nodes(topology->nodes.items, archive);
    archive_ports(without_const(topology), archive);
}

static void load_nodes(struct topology *topology, struct archive *archive)
{
    const size_t ports = archive_table(archive, "port", 0, MOST_RECORDED_PORTS);
    const size_t count = archive_table(archive, "node", 0, MOST_RECORDED_NODES);
    struct node *nodes = allocate(count, sizeof *nodes);
    archive_nodes(nodes, archive);
    for (size_t i = 0; i < count; i++)
        if (archive_require(archive, topology->ports.count + nodes[i].port_count <= ports))
            topology_add_node(topology, &nodes[i]);
    free(nodes);
}

void forget_newer_speed(struct link_rate *rate)
{
    if (rate->speed >= SPEED_COUNT)
        rate->speed = SPEED_UNKNOWN;
}

struct topology *topology_load_tables(struct archive *archive)
{
    struct topology *topology = topology_create();
    load_nodes(topology, archive);
    archive_ports(topology, archive);
    for (size_t i = 0; i < topology->ports.count; i++) {
        forget_newer_speed(&topology->ports.items[i].rate);
        forget_newer_speed(&topology->ports.items[i].enabled);
    }
    if (!archive->unsound)
        topology_finish(topology);
    return topology;
}

bool topology_extends(const struct topology *later, const struct topology *earlier)
{
    if (later->nodes.count < earlier->nodes.count)
        return false;
    for (uint32_t i = 0; later != earlier && i < earlier->nodes.count; i++)
        if (node_at(later, i)->guid != node_at(earlier, i)->guid ||
            node_at(later, i)->port_count != node_at(earlier, i)->port_count)
            return false;
    return true;
}

/* struct port_facts without its bit-fields, which have no address. */
struct agent {
    uint32_t unsupported;
    uint8_t tick;
    bool has_tick, watched, far_end, slow;
    uint8_t pacing;
};

static void archive_agents(struct agent *agents, size_t ports, struct archive *archive)
{
    archive_fixed_table(archive, "agent", ports);
    ARCHIVE_NUMBER(archive, "unsupported", agents, unsupported);
    ARCHIVE_NUMBER(archive, "tick", agents, tick);
    ARCHIVE_FLAG(archive, "tick.known", agents, has_tick);
    ARCHIVE_FLAG(archive, "watched", agents, watched);
    ARCHIVE_FLAG(archive, "far_end", agents, far_end);
    ARCHIVE_FLAG(archive, "slow", agents, slow);
    ARCHIVE_UP_TO(archive, "pacing", agents, pacing, PACED_FOR_DROPS);
}

void facts_save(const struct sample *sample, struct archive *archive)
{
    const size_t ports = sample->topology->ports.count;
    struct agent *agents = allocate(ports, sizeof *agents);
    for (size_t i = 0; i < ports; i++) {
        const struct port_facts *facts = &sample->facts[i];
        agents[i] = (struct agent){facts->unsupported, facts->tick, facts->has_tick, facts->watched,
                                   facts->far_end,     facts->slow, facts->pacing};
    }
    archive_agents(agents, ports, archive);
    free(agents);
}

void facts_load(struct port_facts *facts, size_t ports, const struct schema *schema,
                struct archive *archive)
{
    struct agent *agents = allocate(ports, sizeof *agents);
    archive_agents(agents, ports, archive);
    for (size_t i = 0; i < ports && !archive->unsound; i++)
        facts[i] = (struct port_facts){
            .unsupported = schema_our_attributes(schema, agents[i].unsupported),
            .tick = agents[i].tick,
            .has_tick = agents[i].has_tick,
            .watched = agents[i].watched,
            .far_end = agents[i].far_end,
            .slow = agents[i].slow,
            .pacing = agents[i].pacing & 3U,
        };
    free(agents);
}

static bool archive_jobs(struct job_list *list, bool present, struct archive *archive)
{
    present = archive_table(archive, "jobs", present, 1);
    ARCHIVE_TEXT(archive, "problem", list, problem);
    ARCHIVE_FLAG(archive, "private", list, is_private);
    ARCHIVE_VECTOR(archive, "job", &list->jobs, MOST_RECORDED_ROWS);
    ARCHIVE_TEXT(archive, "id", list->jobs.items, id);
    ARCHIVE_TEXT(archive, "user", list->jobs.items, user);
    ARCHIVE_STRING(archive, "hosts", list->jobs.items, hosts, LONGEST_HOST_LIST);
    return present;
}

void jobs_save(const struct job_list *jobs, struct archive *archive)
{
    struct job_list none = {0};
    archive_jobs(jobs ? without_const(jobs) : &none, jobs != NULL, archive);
}

struct job_list *jobs_load(struct archive *archive)
{
    struct job_list *list = job_list_create();
    if (archive_jobs(list, false, archive))
        return list;
    job_list_release(list);
    return NULL;
}
