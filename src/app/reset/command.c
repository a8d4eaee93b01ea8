/* `ibtop reset`: clears hardware counters. */
#include <inttypes.h>
#include <string.h>

#include "ibtop/app/demo_source.h"
#include "ibtop/app/fabric_access.h"
#include "ibtop/app/output.h"
#include "ibtop/app/settings.h"
#include "ibtop/app/signals.h"
#include "ibtop/base/text.h"

static struct {
    bool all, yes;
    uint64_t port;
    const char *counters;
} wishes = {.counters = "errors"};

static const struct option_group reset_options = {
    "What to clear, besides --node",
    (const struct option_spec[]){
        {"port", 0, OPTION_NUMBER, &wishes.port, "N", "only this port of the node", 1, 254},
        {"all", 0, OPTION_FLAG, &wishes.all, .help = "every port of the fabric"},
        {"counters", 0, OPTION_TEXT, &wishes.counters, "GROUP",
         "errors (the default), wait, traffic or all"},
        {"yes", 0, OPTION_FLAG, &wishes.yes, .help = "do not ask first"},
        {0},
    },
};

typedef VECTOR(struct clear_order) order_list;

static bool check_wishes(enum counter_group *groups, struct error *error)
{
    static const struct {
        const char *name;
        enum counter_group groups;
    } choices[] = {{"errors", GROUP_ERRORS},
                   {"wait", GROUP_WAIT},
                   {"traffic", GROUP_TRAFFIC},
                   {"all", GROUP_ALL}};
    if (wishes.all == (settings.nodes.count > 0))
        return FAIL_USAGE(error, "say what to clear: either --node NODE [--port N], or --all");
    if (wishes.all && wishes.port)
        return FAIL_USAGE(error, "--port needs --node");
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        if (strcasecmp(wishes.counters, choices[i].name) == 0) {
            *groups = choices[i].groups;
            return !settings.readonly || FAIL(error, "--readonly forbids clearing counters");
        }
    }
    return FAIL_USAGE(error, "--counters takes errors, wait, traffic or all, not '%s'",
                      wishes.counters);
}

static bool add_order(const struct topology *topology, const char *name, struct clear_order order,
                      order_list *orders, struct error *error)
{
    order.node = topology_resolve(topology, name, error);
    if (wishes.port) {
        order.port = topology_port_of(topology, order.node, (unsigned)wishes.port);
        if (order.port == NO_INDEX || !port_at(topology, order.port)->cabled)
            return FAIL(error,
                        "%s has no linked port %" PRIu64 ": 'ibtop -b --node NODE' lists its ports",
                        node_at(topology, order.node)->label, wishes.port);
    }
    for (size_t i = 0; i < orders->count; i++)
        if (orders->items[i].node == order.node)
            return true;
    VECTOR_PUSH(orders, order);
    return true;
}

/* Opening the fabric has checked that each name means one node. */
static bool make_orders(const struct topology *topology, enum counter_group groups,
                        order_list *orders, struct error *error)
{
    const struct clear_order everything = {.node = NO_INDEX, .port = NO_INDEX, .groups = groups};
    if (wishes.all)
        VECTOR_PUSH(orders, everything);
    for (size_t i = 0; i < settings.nodes.count; i++)
        if (!add_order(topology, settings.nodes.items[i], everything, orders, error))
            return false;
    return true;
}

static void announce(const struct topology *topology, const struct clear_order *order)
{
    char what[2 * PORT_LABEL_SIZE];
    size_t ports = 0;
    for (uint32_t port = 0; port < topology->ports.count; port++)
        ports += clear_order_covers(order, topology, port);
    fprintf(stderr, "This clears %s (%zu port%s).\n",
            clear_order_describe(what, sizeof what, order, topology), ports, plural(ports));
}

static bool confirm(const struct topology *topology, const order_list *orders, struct error *error)
{
    for (size_t i = 0; i < orders->count; i++)
        announce(topology, &orders->items[i]);
    if (wishes.yes)
        return true;
    char line[16];
    fputs("Other tools read the same counters, and it cannot be undone. Clear them? [y/N] ",
          stderr);
    if (!fgets(line, sizeof line, stdin)) {
        fputc('\n', stderr);
        return FAIL(error, "nothing was cleared: there was no answer; a script gives --yes");
    }
    const char *answer = text_trim(line);
    return strcasecmp(answer, "y") == 0 || strcasecmp(answer, "yes") == 0 ||
           FAIL(error, "nothing was cleared");
}

/* --all cannot reach a node that discovery did not, though the link to it is up. */
static size_t report_unseen(const struct topology *topology)
{
    size_t unseen = 0;
    for (uint32_t port = 0; wishes.all && port < topology->ports.count; port++) {
        char label[PORT_LABEL_SIZE];
        if (!port_is_up(port_at(topology, port)) || port_at(topology, port)->peer != NO_INDEX)
            continue;
        printf("the far end of %s: %s\n", port_label(label, topology, port),
               clear_outcome_text(CLEAR_NO_ANSWER));
        unseen++;
    }
    return unseen;
}

static bool report(const struct topology *topology, const clear_results *results,
                   struct error *error)
{
    size_t failed = report_unseen(topology);
    const size_t ports = results->count + failed;
    for (size_t i = 0; i < results->count; i++) {
        char label[PORT_LABEL_SIZE];
        printf("%s: %s\n", port_label(label, topology, results->items[i].port),
               clear_outcome_text(results->items[i].outcome));
        failed += results->items[i].outcome != CLEAR_DONE;
    }
    const bool printed = output_flush(error);
    if (!results->count)
        return FAIL(error, "nothing was cleared: no such port can be reached");
    if (failed)
        return FAIL(error, "%zu of %zu port%s could not be cleared", failed, ports, plural(ports));
    return printed;
}

static bool carry_out(struct fabric *fabric, const order_list *orders, struct error *error)
{
    clear_results results = {0};
    output_survive_failures();
    signals_open(false); /* once begun, it goes on to its report and its log */
    for (size_t i = 0; i < orders->count; i++)
        sample_free(fabric_clear(fabric, &NO_INTEREST, &orders->items[i], &results, error));
    const bool good = report(fabric_topology(fabric), &results, error);
    free(results.items);
    return good;
}

static bool reset_through(const struct transport *transport, const struct fabric_access *access,
                          enum counter_group groups, struct error *error)
{
    struct discovery_progress progress = {0};
    order_list orders = {0};
    struct fabric *fabric =
        fabric_open(transport, &access->fabric, access->cached, &progress, error);
    const bool good = fabric && make_orders(fabric_topology(fabric), groups, &orders, error) &&
                      confirm(fabric_topology(fabric), &orders, error) &&
                      carry_out(fabric, &orders, error);
    fabric_close(fabric);
    free(orders.items);
    return good;
}

static bool reset(const struct fabric_access *access, enum counter_group groups,
                  struct error *error)
{
    if (access->demo)
        return reset_through(demo_transport(access->demo), access, groups, error);
    const struct transport *transport = umad_transport_open(&access->umad, error);
    if (!transport)
        return false;
    const bool good = reset_through(transport, access, groups, error);
    transport->close(transport->context);
    return good;
}

static int run_reset(char **operands)
{
    (void)operands;
    struct error error;
    struct fabric_access access = {0};
    enum counter_group groups;
    const bool good = check_wishes(&groups, &error) && fabric_access_load(&access, &error) &&
                      reset(&access, groups, &error);
    fabric_access_free(&access);
    return good ? EXIT_SUCCESS : report_failure(&error);
}

const struct command reset_command = {
    .name = "reset",
    .operands = "",
    .summary = "Clear hardware counters, after asking",
    .groups =
        (const struct option_group *const[]){&reset_options, &fabric_options, &demo_options, NULL},
    .run = run_reset,
    .reads_configuration = true,
};
