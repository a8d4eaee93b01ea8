/*
 * planted_night FILE: records 200 samples, 10 s apart, of two spines and three leaves with two
 * hosts each. tests/system/test_day.py knows what they hold.
 */
#include "ibtop/app/options.h"
#include "ibtop/base/text.h"
#include "ibtop/record/recorder.h"

/* A leaf's ports 1 and 2 lead to its hosts, and 3 and 4 to the spines. */
enum { LEAVES = 3, SPINES = 2, HOSTS = 6, SAMPLES = 200, LEAF_PORTS = 4 };
enum { LEAF1_1 = 0, LEAF2_1 = 4, LEAF2_2 = 5, LEAF3_1 = 8, LEAF3_2 = 9 };
enum { FIRST_HOST = LEAVES * LEAF_PORTS + SPINES * LEAVES };

static bool is_down(uint32_t leaf_port, uint64_t n)
{
    /* leaf3 reboots. Its hosts' links come back later than its uplinks, and gpu6's never does. */
    if (leaf_port >= LEAF3_1)
        return n >= 60 && (n < 70 || (leaf_port == LEAF3_1 && n < 74) || leaf_port == LEAF3_2);
    return leaf_port == LEAF2_1 && n >= 20 && n < 26;
}

static void add_node(struct topology *topology, struct node node, const char *stem, unsigned number)
{
    char name[NAME_SIZE];
    text_format(name, sizeof name, "%s%u%s", stem, number, node.port_count == 1 ? " mlx5_0" : "");
    node.guid = 0x100 + topology->nodes.count;
    node_set_name(&node, name, sizeof name);
    topology_add_node(topology, &node);
}

static struct topology *fabric(uint64_t n)
{
    struct topology *topology = topology_create();
    for (unsigned i = 1; i <= LEAVES; i++)
        add_node(topology, (struct node){.kind = NODE_SWITCH, LEAF_PORTS}, "leaf", i);
    for (unsigned i = 1; i <= SPINES; i++)
        add_node(topology, (struct node){.kind = NODE_SWITCH, LEAVES}, "spine", i);
    for (unsigned i = 1; i <= HOSTS; i++)
        add_node(topology, (struct node){.port_count = 1}, "gpu", i);
    for (uint32_t port = 0; port < LEAVES * LEAF_PORTS; port++) {
        const uint32_t leaf = port / LEAF_PORTS, place = port % LEAF_PORTS;
        const uint32_t peer = place < 2 ? FIRST_HOST + 2 * leaf + place
                                        : LEAVES * LEAF_PORTS + (place - 2) * LEAVES + leaf;
        topology_connect(topology, port, peer, (struct link_rate){4, SPEED_NDR});
        if (is_down(port, n))
            topology->ports.items[port].state = topology->ports.items[peer].state = LINK_DOWN;
    }
    for (uint32_t i = 0; i < topology->ports.count; i++)
        topology->ports.items[i].lid = (uint16_t)(1 + topology->ports.items[i].node);
    topology->origin = FIRST_HOST;
    topology_finish(topology);
    return topology;
}

static void read_port(struct sample *sample, uint32_t port, uint64_t n)
{
    const struct topology *topology = sample->topology;
    const bool is_leaf3 = port_at(topology, port)->node == LEAVES - 1;
    sample->facts[port].watched = true;
    if (port >= FIRST_HOST ? !port_is_up(port_at(topology, port)) : is_leaf3 && n >= 60 && n < 70)
        return;
    uint64_t values[MOST_FIELDS] = {0};
    /* 100 Gb/s is 3.125 × 10^9 words a second. */
    values[XMIT_DATA] = port == LEAF1_1 ? n * 31250000000 : 0;
    values[SYMBOL_ERRORS] = port == LEAF1_1 && n >= 100 ? 2 : 0;
    values[LINK_DOWNED] = port == LEAF2_2 && n >= 120;
    sample_add_reading(
        sample,
        (struct reading){sample->at, port, BIT(CORE_COUNTERS) - 1, .attribute = ATTRIBUTE_EXTENDED},
        values);
}

static struct sample *sample_number(uint64_t n)
{
    struct topology *topology = fabric(n);
    struct sample *sample = sample_create(topology);
    topology_release(topology);
    sample->at = (nanoseconds)(500 + 10 * n) * SECOND;
    sample->wall = (nanoseconds)(1700000000 + 10 * n) * SECOND;
    for (uint32_t port = 0; port < topology->ports.count; port++)
        read_port(sample, port, n);
    struct job_list *jobs = job_list_create();
    if (n >= 10 && n < 40) {
        job_list_add(jobs, "11", "ada", "gpu[3-4]");
        job_list_add(jobs, "12", "bo", "gpu[1-2]");
    }
    if (n >= 50 && n < 90)
        job_list_add(jobs, "13", "cy", "gpu5");
    sample->jobs = jobs;
    return sample;
}

int main(int argc, char **argv)
{
    struct error error;
    bool written = true;
    /* The recorder is dead from sample 150 to 179. */
    for (uint64_t run = 0; written && run < 2; run++) {
        struct recorder *recorder =
            recorder_open(&(struct recorder_plan){argv[argc - 1], .append = run},
                          &(struct provenance){"planted_night", 10 * SECOND}, &error);
        written = recorder;
        for (uint64_t n = run ? 180 : 0; written && n < (run ? SAMPLES : 150); n++) {
            struct sample *sample = sample_number(n);
            written = recorder_write(recorder, sample, NULL, &error);
            sample_free(sample);
        }
        written = recorder_close(recorder, &error) && written;
    }
    return written ? EXIT_SUCCESS : report_failure(&error);
}
