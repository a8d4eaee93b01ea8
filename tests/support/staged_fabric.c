#include "support/staged_fabric.h"

#include <string.h>
#include <time.h>

#include "ibtop/base/text.h"

enum { FIRST_UPLINK = 21, SWITCH_PORTS = 40 };

struct staged_fabric *stage_topology(struct topology *topology)
{
    struct staged_fabric *stage = allocate(1, sizeof *stage);
    stage->topology = topology;
    stage->ports.count = stage->ports.capacity = topology->ports.count;
    stage->ports.items = allocate(topology->ports.count, sizeof *stage->ports.items);
    stage->rules = default_rules;
    stage->model = model_create(false);
    stage->diagnosis = diagnosis_create(&stage->rules);
    return stage;
}

static uint32_t add_node(struct topology *topology, enum node_kind kind, const char *name)
{
    struct node node = {.guid = 0x1000 + topology->nodes.count,
                        .vendor_id = 0x2c9,
                        .device_id = kind == NODE_SWITCH ? QUANTUM : CONNECTX_6,
                        .kind = kind,
                        .port_count = kind == NODE_SWITCH ? SWITCH_PORTS : 1};
    text_format(node.name, sizeof node.name, "%s", name);
    return topology_add_node(topology, &node);
}

struct staged_fabric *stage_tree(unsigned spines, unsigned leaves, unsigned hosts, unsigned rails)
{
    char name[NAME_SIZE];
    struct topology *topology = topology_create();
    for (unsigned spine = 1; spine <= spines; spine++)
        add_node(topology, NODE_SWITCH, text_format(name, sizeof name, "spine%u", spine));
    for (unsigned number = 1; number <= leaves; number++) {
        const uint32_t leaf =
            add_node(topology, NODE_SWITCH, text_format(name, sizeof name, "leaf%u", number));
        for (unsigned spine = 0; spine < spines; spine++)
            topology_connect(topology, topology_port_of(topology, leaf, FIRST_UPLINK + spine),
                             topology_port_of(topology, spine, number), HDR);
        for (unsigned i = 0; i < hosts * rails; i++) {
            text_format(name, sizeof name, "gpu%u mlx5_%u", (number - 1) * hosts + i / rails + 1,
                        i % rails);
            const uint32_t adapter = add_node(topology, NODE_ADAPTER, name);
            topology_connect(topology, topology_port_of(topology, leaf, i + 1),
                             topology_port_of(topology, adapter, 1), HDR);
        }
    }
    for (size_t port = 0; port < topology->ports.count; port++)
        topology->ports.items[port].enabled = HDR;
    topology->origin = topology_port_of(topology, spines + 1, 1);
    topology_finish(topology);
    return stage_topology(topology);
}

/* Errors and wait in PortCounters' widths on adapters, and in 64 bits on switches. */
static void read_attribute(const struct staged_port *staged, struct sample *sample, uint32_t port,
                           enum attribute attribute)
{
    const bool wide = node_of_port(sample->topology, port)->kind == NODE_SWITCH;
    struct reading reading = {
        .at = sample->at - staged->lead, .port = port, .attribute = attribute};
    uint64_t values[MOST_FIELDS] = {0};
    for (unsigned field = 0; field < attributes[attribute].field_count; field++) {
        const struct field_info *info = &attributes[attribute].fields[field];
        const bool extended = wide || counters[info->counter].group == GROUP_TRAFFIC;
        if (attribute >= CORE_ATTRIBUTES || extended == (attribute == ATTRIBUTE_EXTENDED))
            reading.fields |= BIT(field);
        values[field] = SMALLER(staged->held[info->counter], counter_limit(info->bits));
    }
    if (reading.fields)
        sample_add_reading(sample, reading, values);
}

static bool has_a_link(const struct topology *topology, const struct node *node)
{
    for (uint32_t port = node->first_port; port < node->first_port + node->port_count; port++)
        if (port_is_up(port_at(topology, port)))
            return true;
    return false;
}

static void read_port(struct staged_fabric *stage, struct sample *sample, uint32_t port)
{
    struct staged_port *staged = &stage->ports.items[port];
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
        staged->held[counter] += staged->pace[counter];
    sample->facts[port].watched = !staged->unwatched;
    if (staged->silent || staged->unwatched || stage->problem ||
        !port_at(stage->topology, port)->cabled ||
        !has_a_link(stage->topology, node_of_port(stage->topology, port)))
        return;
    FOR_EACH_BIT (attribute, (staged->optional | (BIT(CORE_ATTRIBUTES) - 1)) & ~staged->ignored)
        read_attribute(staged, sample, port, attribute);
}

static nanoseconds processor_time(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static void sweep_once(struct staged_fabric *stage)
{
    const struct topology *topology = topology_equal(stage->topology, stage->model->topology)
                                          ? topology_hold(stage->model->topology)
                                          : topology_copy(stage->topology);
    struct sample *sample = sample_create(topology);
    topology_release(topology);
    sample->at = sample->wall = stage->model->at + SECOND;
    sample->jobs = job_list_hold(stage->jobs);
    text_format(sample->fabric_problem, sizeof sample->fabric_problem, "%s",
                stage->problem ? stage->problem : "");
    for (uint32_t port = 0; port < stage->ports.count; port++)
        read_port(stage, sample, port);
    model_advance(&stage->model, sample);
    sample_free(sample);
    const nanoseconds start = processor_time();
    diagnosis_advance(&stage->diagnosis, stage->model);
    stage->diagnosis_time = processor_time() - start;
}

void stage_sweep(struct staged_fabric *stage, unsigned sweeps)
{
    while (sweeps--)
        sweep_once(stage);
}

void stage_free(struct staged_fabric *stage)
{
    diagnosis_release(stage->diagnosis);
    model_release(stage->model);
    rules_free(&stage->rules);
    job_list_release(stage->jobs);
    topology_release(stage->topology);
    free(stage->ports.items);
    free(stage);
}

uint32_t stage_index(struct staged_fabric *stage, const char *port)
{
    char label[PORT_LABEL_SIZE];
    for (uint32_t index = 0; index < stage->ports.count; index++)
        if (strcmp(port_label(label, stage->topology, index), port) == 0)
            return index;
    complain("no port is called %s", port);
    abort();
}

struct staged_port *stage_port(struct staged_fabric *stage, const char *port)
{
    return &stage->ports.items[stage_index(stage, port)];
}

void stage_traffic(struct staged_fabric *stage, const char *port, double gbps, double wait_share)
{
    const uint32_t index = stage_index(stage, port);
    const struct port *cabled = port_at(stage->topology, index);
    const uint64_t words = (uint64_t)(gbps * 1e9 / 32);
    stage->ports.items[index].pace[XMIT_DATA] = stage->ports.items[cabled->peer].pace[RCV_DATA] =
        words;
    stage->ports.items[cabled->peer].pace[RCV_PACKETS] = words / 1000;
    /* A tick of a Quantum switch is worth 8 bytes. */
    stage->ports.items[index].pace[XMIT_WAIT] =
        (uint64_t)(wait_share * link_gbps(cabled->rate) * 1e9 / 64);
}

void stage_silence_node(struct staged_fabric *stage, uint32_t node, bool silent)
{
    FOR_EACH_PORT (port, stage->topology, node)
        stage->ports.items[port].silent = silent;
}

void stage_pull(struct staged_fabric *stage, const char *port)
{
    const uint32_t index = stage_index(stage, port);
    const uint32_t ends[] = {index, port_at(stage->topology, index)->peer};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        stage->topology->ports.items[ends[i]].state = LINK_DOWN;
        stage->ports.items[ends[i]].held[LINK_DOWNED]++;
    }
}

void stage_train(struct staged_fabric *stage, const char *port, struct link_rate rate)
{
    const uint32_t index = stage_index(stage, port);
    topology_connect(stage->topology, index, port_at(stage->topology, index)->peer, rate);
}

const char *stage_findings(struct staged_fabric *stage)
{
    *stage->text = '\0';
    for (size_t i = 0; i < stage->diagnosis->findings.count; i++) {
        const struct finding *finding = stage->diagnosis->findings.items[i];
        text_append(stage->text, sizeof stage->text, "%s%s %s %s", i ? "; " : "",
                    severity_name(finding->severity), finding->type->name, finding->end.label);
    }
    return stage->text;
}
