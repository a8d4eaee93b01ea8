/* `ibtop selftest`: what one device of each model answers, fit to paste in public. */
#include <stdio.h>

#include "ibtop/app/options.h"
#include "ibtop/app/output.h"
#include "trial.h"

enum { EXIT_DIFFERS = 2 };

static uint64_t model_of(const struct node *node)
{
    return (uint64_t)node->kind << 48 | (uint64_t)node->vendor_id << 16 | node->device_id;
}

static void try_device(struct trial *trial, uint32_t port)
{
    const struct node *node = node_of_port(trial->topology, port);
    unsigned alike = 0;
    for (uint32_t other = 0; other < trial->topology->nodes.count; other++)
        alike += model_of(node_at(trial->topology, other)) == model_of(node);
    printf("\n%s, vendor 0x%x, device 0x%x: one of %u%s\n", node_kind_name(node->kind),
           node->vendor_id, node->device_id, alike,
           port == trial->topology->origin ? ", the local port" : "");
    try_subnet(trial, port);
    try_counters(trial, port);
    if (trial->access->fabric.quality_period)
        try_physical_layer(trial, port);
    fflush(stdout);
}

static void try_manager(struct trial *trial)
{
    puts("\nsubnet manager");
    for (uint32_t port = 0; port < trial->topology->ports.count; port++) {
        if (port_at(trial->topology, port)->has_manager) {
            trial_try(trial, port, "SMInfo", (struct mad_request){&mad_sm_info});
            return;
        }
    }
    trial_say("SMInfo", "not asked: no port announces a manager");
}

/* The local port stands for its model, since only it has a sysfs to compare with. */
static void try_models(struct trial *trial, const index_list *chosen)
{
    const struct topology *topology = trial->topology;
    struct index_map tried = {0};
    puts("ibtop " IBTOP_VERSION " selftest: only Gets, and no names, GUIDs, serials or keys");
    puts("A comparison gives its two figures in the order of its name");
    if (trial->access->demo)
        puts("This is the demo, and says nothing about hardware");
    try_device(trial, topology->origin);
    if (!chosen->count)
        index_map_put(&tried, model_of(node_of_port(topology, topology->origin)), 0);
    for (size_t i = 0; i < (chosen->count ? chosen->count : topology->nodes.count); i++) {
        const uint32_t node =
            chosen->count ? port_at(topology, chosen->items[i])->node : (uint32_t)i;
        const uint64_t model = model_of(node_at(topology, node));
        const uint32_t port =
            index_map_get(&tried, model) == NO_INDEX ? busiest_port(trial, node) : NO_INDEX;
        if (port == NO_INDEX || port == topology->origin)
            continue;
        index_map_put(&tried, model, 0);
        try_device(trial, port);
    }
    try_manager(trial);
    printf("\nAttributes: %u of %u answered. Comparisons: %u agree, %u differ, %u unsettled\n",
           trial->answered, trial->tried, trial->comparisons[AGREES], trial->comparisons[DIFFERS],
           trial->comparisons[UNSETTLED]);
    index_map_free(&tried);
}

static bool discover_and_try(struct trial *trial, struct error *error)
{
    const struct fabric_settings *settings = &trial->access->fabric;
    struct discovery_progress progress = {0};
    struct fabric *fabric = fabric_open(trial->transport, settings, NULL, &progress, error);
    if (!fabric)
        return false;
    const struct topology *topology = trial->topology = topology_hold(fabric_topology(fabric));
    fabric_close(fabric);
    atomic_store(&progress.cancelled, false);
    index_list chosen = {0};
    const bool good =
        ((topology->origin != NO_INDEX &&
          port_at(topology, topology->origin)->state == LINK_ACTIVE) ||
         FAIL(error,
              "no subnet manager has activated the local port: start one, such as opensm")) &&
        topology_select_ports(topology, settings->nodes, settings->node_count, &chosen, error);
    if (good) {
        trial->scheduler = mad_scheduler_create(&(struct mad_scheduler_settings){
            trial->transport, settings->timeout, 1, settings->max_rate, &progress.cancelled,
            .keys = settings->keys});
        try_models(trial, &chosen);
        mad_scheduler_free(trial->scheduler);
    }
    free(chosen.items);
    topology_release(topology);
    return good;
}

static int run_selftest(const struct settings *settings, char **operands)
{
    (void)operands;
    struct error error;
    struct fabric_access access;
    struct trial trial = {&access};
    struct transport *umad = NULL;
    if (fabric_access_load(&access, settings, true, &error)) {
        umad = access.demo ? NULL : umad_transport_open(&access.umad, &error);
        trial.transport = access.demo ? demo_transport(access.demo) : umad;
    }
    const bool good = trial.transport && discover_and_try(&trial, &error) && output_flush(&error);
    if (umad)
        umad->close(umad->context);
    fabric_access_free(&access);
    if (!good)
        return report_failure(&error);
    return trial.comparisons[DIFFERS] ? EXIT_DIFFERS : EXIT_SUCCESS;
}

const struct command selftest_command = {
    .name = "selftest",
    .operands = "",
    .summary = "Try what each model of device answers, for a bug report",
    .groups = (const struct option_group *const[]){&fabric_options, &demo_options, NULL},
    .run = run_selftest,
    .reads_configuration = true,
};
