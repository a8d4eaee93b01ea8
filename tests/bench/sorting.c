/* The time to list and sort the rows of a view, by its slowest column, at two sizes of fabric. */
#include <stdio.h>

#include "ibtop/base/random.h"
#include "ibtop/base/text.h"
#include "ibtop/table/fabric_views.h"

enum { SWITCH_PORTS = 40, TRIES = 3 };

static struct topology *leaves_and_adapters(uint32_t ports, uint64_t *seed)
{
    struct topology *topology = topology_create();
    uint32_t leaf = 0;
    for (uint32_t cable = 0; cable < ports / 2; cable++) {
        struct node node = {random_next(seed), .kind = NODE_SWITCH, .port_count = SWITCH_PORTS};
        text_format(node.name, sizeof node.name, "leaf%u", cable / SWITCH_PORTS);
        if (cable % SWITCH_PORTS == 0)
            leaf = topology_add_node(topology, &node);
        node = (struct node){random_next(seed), .port_count = 1};
        text_format(node.name, sizeof node.name, "gpu-%05u mlx5_%u", cable / 8, cable % 8);
        const uint32_t adapter = topology_add_node(topology, &node);
        topology_connect(topology, node_at(topology, leaf)->first_port + cable % SWITCH_PORTS,
                         node_at(topology, adapter)->first_port, (struct link_rate){4, SPEED_NDR});
    }
    topology_finish(topology);
    return topology;
}

static void sweep(struct model **model, const struct topology *topology, uint64_t *seed)
{
    struct sample *sample = sample_create(topology);
    sample->at = (*model)->at + SECOND;
    for (uint32_t port = 0; port < topology->ports.count; port++) {
        uint64_t values[MOST_FIELDS] = {0};
        for (enum counter counter = XMIT_WAIT; counter < CORE_COUNTERS; counter++)
            values[counter] = (*model)->samples * random_below(seed, UINT32_MAX);
        sample->facts[port].watched = true;
        sample_add_reading(
            sample,
            (struct reading){sample->at, port, BIT(CORE_COUNTERS) - 1, 0, ATTRIBUTE_EXTENDED},
            values);
    }
    model_advance(model, sample);
    sample_free(sample);
}

static double milliseconds(const struct view *view, const struct scene *scene,
                           const struct query *query)
{
    row_list rows = {0};
    nanoseconds best = INT64_MAX;
    for (int try = 0; try < TRIES; try++) {
        const nanoseconds start = clock_monotonic();
        table_select(view, scene, query, &rows);
        const nanoseconds taken = clock_monotonic() - start;
        best = SMALLER(best, taken);
    }
    free(rows.items);
    return to_seconds(best) * 1000;
}

static void time_view(const struct view *view, const struct scene *scene)
{
    const char *slowest = "";
    double most = 0;
    for (size_t i = 0; i < view->column_count; i++) {
        if (!view->columns[i].priority)
            continue;
        const double taken = milliseconds(view, scene, &(struct query){&view->columns[i]});
        slowest = taken > most ? view->columns[i].name : slowest;
        most = LARGER(most, taken);
    }
    printf(
        "%7zu ports, %-7s worst first %6.1f ms, filtered %6.1f ms, slowest column %6.1f ms (%s)\n",
        scene->model->topology->ports.count, view->name,
        milliseconds(view, scene, &(struct query){.worst_first = true}),
        milliseconds(view, scene, &(struct query){.filter = "gpu-001"}), most, slowest);
}

int main(void)
{
    static const uint32_t sizes[] = {26000, 260000};
    static const struct view *const timed[] = {&ports_view, &links_view, &errors_view, &nodes_view};
    uint64_t seed = 1;
    for (size_t size = 0; size < COUNT_OF(sizes); size++) {
        struct topology *topology = leaves_and_adapters(sizes[size], &seed);
        struct model *model = model_create(false);
        sweep(&model, topology, &seed);
        sweep(&model, topology, &seed);
        for (size_t i = 0; i < COUNT_OF(timed); i++)
            time_view(timed[i], &(struct scene){model});
        model_release(model);
        topology_release(topology);
    }
    return 0;
}
