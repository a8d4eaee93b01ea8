/* `ibtop reset`: clears hardware counters. */
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "ibtop/app/output.h"
#include "ibtop/app/session.h"
#include "ibtop/app/settings.h"
#include "ibtop/app/signals.h"
#include "ibtop/base/text.h"
#include "ibtop/model/model.h"

static struct {
    bool all, both_ends, yes;
    uint64_t port;
    const char *counters;
} wishes = {.counters = "errors"};

static const struct option_group reset_options = {
    "What to clear, besides --node",
    (const struct option_spec[]){
        {"port", 0, OPTION_NUMBER, &wishes.port, "N", "only this port of each node", 1, 254},
        {"both-ends", 0, OPTION_FLAG, &wishes.both_ends, .help = "the far ends of the cables too"},
        {"all", 0, OPTION_FLAG, &wishes.all, .help = "every port of the fabric"},
        {"counters", 0, OPTION_TEXT, &wishes.counters, "GROUP",
         "errors (the default), wait, traffic or all"},
        {"yes", 0, OPTION_FLAG, &wishes.yes, .help = "do not ask first"},
        {0},
    },
};

/* What the command line makes of a port. */
enum choice { LEFT_ALONE, NAMED, FAR_END };

enum { MOST_NAMES_SHOWN = 3 };

static bool check_wishes(const struct settings *settings, enum counter_group *groups,
                         struct error *error)
{
    static const struct {
        const char *name;
        enum counter_group groups;
    } choices[] = {{"errors", GROUP_ERRORS},
                   {"wait", GROUP_WAIT},
                   {"traffic", GROUP_TRAFFIC},
                   {"all", GROUP_ALL}};
    if (wishes.all == (settings->nodes.count > 0))
        return FAIL_USAGE(error, "say what to clear: either --node NODE [--port N], or --all");
    if (wishes.all && wishes.port)
        return FAIL_USAGE(error, "--port needs --node");
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        if (strcasecmp(wishes.counters, choices[i].name) == 0) {
            *groups = choices[i].groups;
            return !settings->readonly || FAIL(error, "--readonly forbids clearing counters");
        }
    }
    return FAIL_USAGE(error, "--counters takes errors, wait, traffic or all, not '%s'",
                      wishes.counters);
}

/* A name is one node, or all of a host's adapters. Appends its words to the order's scope. */
static bool choose_named(const struct settings *settings, const struct topology *topology,
                         size_t index, uint8_t *choices, struct clear_order *order,
                         struct error *error)
{
    const char *name = settings->nodes.items[index];
    index_list ports = {0};
    const bool known = topology_select_ports(topology, &name, 1, &ports, error);
    uint32_t chosen = NO_INDEX;
    for (size_t i = 0; i < ports.count; i++) {
        const struct port *at = port_at(topology, ports.items[i]);
        if (at->cabled && (!wishes.port || at->number == wishes.port))
            choices[chosen = ports.items[i]] = NAMED;
    }
    const struct node *first = ports.count ? node_of_port(topology, ports.items[0]) : NULL;
    const bool is_one_node = first && ports.count == first->port_count &&
                             node_of_port(topology, ports.items[ports.count - 1]) == first;
    char words[PORT_LABEL_SIZE];
    if (is_one_node)
        name = first->label;
    if (settings->nodes.count == 1 && (is_one_node ? wishes.port : ports.count == 1))
        port_label(order->scope, topology, chosen);
    else if (index < MOST_NAMES_SHOWN) {
        text_clean(words, sizeof words, name, strlen(name));
        text_append(order->scope, sizeof order->scope, "%s%s", index ? ", " : "", words);
    }
    free(ports.items);
    return known &&
           (chosen != NO_INDEX || !wishes.port ||
            FAIL(error, "%s has no linked port %" PRIu64 ": 'ibtop -b --node NODE' lists its ports",
                 name, wishes.port));
}

static bool choose_ports(const struct settings *settings, const struct topology *topology,
                         uint8_t *choices, struct clear_order *order, struct error *error)
{
    if (wishes.port)
        text_format(order->scope, sizeof order->scope, "port %" PRIu64 " of ", wishes.port);
    else
        text_format(order->scope, sizeof order->scope, "every cabled port of %s",
                    wishes.all ? "the fabric" : "");
    memset(choices, wishes.all ? NAMED : LEFT_ALONE, topology->ports.count);
    for (size_t i = 0; i < settings->nodes.count; i++)
        if (!choose_named(settings, topology, i, choices, order, error))
            return false;
    if (settings->nodes.count > MOST_NAMES_SHOWN)
        text_append(order->scope, sizeof order->scope, " and %zu more",
                    settings->nodes.count - MOST_NAMES_SHOWN);
    if (wishes.both_ends && !wishes.all)
        text_append(order->scope, sizeof order->scope, ", at both ends");

    for (uint32_t port = 0; port < topology->ports.count; port++) {
        const uint32_t peer = mutual_peer(topology, port);
        if (!choices[port] && peer != NO_INDEX && choices[peer] == NAMED)
            choices[port] = FAR_END;
        /* A port that was named by its number is listed even when down, and then fails. */
        const bool wanted = choices[port] == NAMED || (choices[port] && wishes.both_ends);
        if (wanted &&
            (port_can_be_cleared(topology, port) || (choices[port] == NAMED && wishes.port)))
            VECTOR_PUSH(&order->ports, port);
    }
    return order->ports.count || FAIL(error, "nothing was cleared: no such port can be reached");
}

/* A cable whose near end was cleared looks clean, while its far end still holds the errors. */
static void tell_of_far_ends(const struct model *model, const uint8_t *choices)
{
    size_t told = 0;
    for (uint32_t port = 0; port < model->topology->ports.count; port++) {
        const struct count held = model->stats[port].errors_held;
        char label[PORT_LABEL_SIZE];
        if (choices[port] != FAR_END || !port_can_be_cleared(model->topology, port) ||
            (held.known && !held.value))
            continue;
        port_label(label, model->topology, port);
        if (held.known)
            fprintf(stderr, "The far end %s holds %" PRIu64 " error%s.\n", label, held.value,
                    plural(held.value));
        else
            fprintf(stderr, "The far end %s could not be read.\n", label);
        told++;
    }
    if (told)
        fputs("Far ends are cleared only with --both-ends.\n", stderr);
}

static bool make_order(const struct settings *settings, const struct model *model,
                       struct clear_order *order, struct error *error)
{
    uint8_t *choices = allocate(model->topology->ports.count, sizeof *choices);
    const bool good = choose_ports(settings, model->topology, choices, order, error);
    if (good && !wishes.both_ends && order->groups & GROUP_ERRORS)
        tell_of_far_ends(model, choices);
    free(choices);
    return good;
}

/* Returns false if a signal to stop comes first. */
static bool await_answer(void)
{
    struct pollfd sources[] = {{signals_open(false), POLLIN}, {STDIN_FILENO, POLLIN}};
    poll(sources, COUNT_OF(sources), -1);
    return !signals_take();
}

static bool confirm(const struct clear_order *order, struct error *error)
{
    char what[2 * CLEAR_SCOPE_SIZE];
    fprintf(stderr, "This clears %s (%zu port%s).\n",
            clear_order_describe(what, sizeof what, order), order->ports.count,
            plural(order->ports.count));
    if (wishes.yes)
        return true;
    char line[16];
    fputs("Other tools read the same counters, and it cannot be undone. Clear them? [y/N] ",
          stderr);
    if (!await_answer() || !fgets(line, sizeof line, stdin)) {
        fputc('\n', stderr);
        return FAIL(error, "nothing was cleared: there was no answer; a script gives --yes");
    }
    const char *answer = text_trim(line);
    return strcasecmp(answer, "y") == 0 || strcasecmp(answer, "yes") == 0 ||
           FAIL(error, "nothing was cleared");
}

/* No far end can be cleared that discovery did not reach, though the link to it is up. */
static size_t report_unseen(const struct topology *topology, const struct clear_order *order)
{
    size_t unseen = 0;
    for (size_t i = 0; (wishes.all || wishes.both_ends) && i < order->ports.count; i++) {
        const uint32_t port = order->ports.items[i];
        char label[PORT_LABEL_SIZE];
        if (!port_is_up(port_at(topology, port)) || port_at(topology, port)->peer != NO_INDEX)
            continue;
        printf("the far end of %s: %s\n", port_label(label, topology, port),
               clear_outcome_text(CLEAR_NO_ANSWER));
        unseen++;
    }
    return unseen;
}

static bool report(const struct topology *topology, const struct clear_order *order,
                   const clear_results *results, struct error *error)
{
    size_t failed = report_unseen(topology, order);
    const size_t ports = results->count + failed;
    for (size_t i = 0; i < results->count; i++) {
        char label[PORT_LABEL_SIZE];
        printf("%s: %s\n", port_label(label, topology, results->items[i].port),
               clear_outcome_text(results->items[i].outcome));
        failed += results->items[i].outcome != CLEAR_DONE;
    }
    const bool printed = output_flush(error);
    if (failed)
        return FAIL(error, "%zu of %zu port%s could not be cleared", failed, ports, plural(ports));
    return printed;
}

/* Once begun, it goes on to its report and its log, whatever signal comes. */
static bool carry_out(struct session *session, const struct clear_order *order, struct error *error)
{
    clear_results results = {0};
    output_survive_failures();
    if (!session_clear(session, order, error))
        return false;
    do
        poll(&(struct pollfd){session_descriptor(session), POLLIN}, 1, -1);
    while (session_advance(session, error) == NEWS_NONE);
    const bool good = session_take_clear_results(session, &results) &&
                      report(session_scene(session)->model->topology, order, &results, error);
    free(results.items);
    return good;
}

static enum next_step stop_at_first(void *context, const struct scene *scene, struct error *error)
{
    (void)context;
    (void)scene;
    (void)error;
    return FINISH;
}

static bool reset(const struct settings *settings, enum counter_group groups, struct error *error)
{
    const struct session_plan plan = {
        .interest = NO_INTEREST,
        .settings = settings,
        .reads_fabric = true,
        .needs_fabric = true,
        /* A cache knows neither the cables added since, nor where those that were moved end now. */
        .ignores_cache = wishes.all || wishes.both_ends,
        .only_clears = true,
    };
    struct clear_order order = {.groups = groups};
    struct session *session = session_open(&plan, error);
    const bool good =
        session && session_run(session, stop_at_first, NULL, error) &&
        (!signals_stop_request() || FAIL(error, "nothing was cleared: it was stopped")) &&
        make_order(settings, session_scene(session)->model, &order, error) &&
        confirm(&order, error) && carry_out(session, &order, error);
    free(order.ports.items);
    session_close(session, NULL);
    return good;
}

static int run_reset(const struct settings *settings, char **operands)
{
    (void)operands;
    struct error error;
    enum counter_group groups;
    const bool good = check_wishes(settings, &groups, &error) && reset(settings, groups, &error);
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
