#include "support/swept.h"

#include "support/fabric_defaults.h"

static void pick_cables(struct swept *swept)
{
    struct topology *topology = demo_intended_topology(swept->demo);
    struct demo_port *places[] = {&swept->adapter, &swept->leaf, &swept->other_adapter,
                                  &swept->other_leaf};
    size_t filled = 0;
    for (uint32_t port = 0; port < topology->ports.count && filled < COUNT_OF(places); port++) {
        if (node_of_port(topology, port)->kind != NODE_ADAPTER || port == topology->origin)
            continue;
        *places[filled++] = demo_port_at(topology, port);
        *places[filled++] = demo_port_at(topology, port_at(topology, port)->peer);
    }
    topology_release(topology);
}

int swept_create(void **state)
{
    struct error error;
    struct swept *swept = *state = allocate(1, sizeof *swept);
    swept->demo = demo_create(&(struct demo_settings){"quiet", 32, 1, true}, &error);
    swept->settings = FABRIC_DEFAULTS;
    swept->interest = NO_INTEREST;
    swept->model = model_create(true);
    pick_cables(swept);
    return 0;
}

int swept_destroy(void **state)
{
    struct swept *swept = *state;
    fabric_close(swept->fabric);
    keys_free(swept->settings.keys);
    model_release(swept->model);
    demo_free(swept->demo);
    free(swept);
    return 0;
}

static void await_turn(struct swept *swept)
{
    const struct transport *transport = demo_transport(swept->demo);
    swept->due = LARGER(swept->due, transport->now(transport->context));
    transport->skip_to(transport->context, swept->due);
    swept->due += SECOND;
}

static void apply(struct swept *swept, struct sample *sample)
{
    assert_non_null(sample);
    model_advance(&swept->model, sample);
    sample_free(sample);
}

void swept_start(struct swept *swept)
{
    struct error error;
    swept->fabric =
        fabric_open(demo_transport(swept->demo), &swept->settings, NULL, &swept->progress, &error);
    if (!swept->fabric)
        fail_msg("%s", error.text);
    swept_advance(swept, 1);
}

void swept_advance(struct swept *swept, unsigned sweeps)
{
    while (sweeps--) {
        await_turn(swept);
        apply(swept, fabric_sweep(swept->fabric, &swept->interest));
    }
}

struct clear_order swept_order(const struct swept *swept, struct demo_port port,
                               enum counter_group groups)
{
    static uint32_t index;
    index = swept_index(swept, port);
    return (struct clear_order){{&index, 1}, groups};
}

void swept_clear(struct swept *swept, struct clear_order order, size_t ports,
                 enum clear_outcome outcome)
{
    struct error error;
    clear_results results = {0};
    await_turn(swept);
    apply(swept, fabric_clear(swept->fabric, &swept->interest, &order, &results, &error));
    assert_int_equal(results.count, ports);
    for (size_t i = 0; i < results.count; i++)
        assert_int_equal(results.items[i].outcome, outcome);
    free(results.items);
}

uint32_t swept_index(const struct swept *swept, struct demo_port port)
{
    const struct topology *topology = swept->model->topology;
    const uint32_t index =
        topology_port_of(topology, topology_find_node(topology, port.guid), port.number);
    assert_int_not_equal(index, NO_INDEX);
    return index;
}

const struct port *swept_port(const struct swept *swept, struct demo_port port)
{
    return port_at(swept->model->topology, swept_index(swept, port));
}

const struct port_stats *swept_stats(const struct swept *swept, struct demo_port port)
{
    return &swept->model->stats[swept_index(swept, port)];
}

struct measure swept_measure(const struct swept *swept, struct demo_port port, enum counter counter)
{
    return model_measure(swept->model, swept_index(swept, port), counter);
}

const char *swept_event(const struct swept *swept, enum event_kind kind, uint64_t guid)
{
    const struct event_log *log = &swept->model->events;
    for (size_t i = 0; i < log->latest.count; i++) {
        const struct event *event = &log->folded.items[log->latest.items[i]];
        if (event->kind == kind && node_at(swept->model->topology, event->node)->guid == guid)
            return event->text;
    }
    return NULL;
}

void swept_give_every_counter(struct swept *swept, uint64_t guid)
{
    struct demo_agent agent = demo_agent(swept->demo, guid);
    agent.capabilities |= DEMO_HAS_QP1_DROPPED;
    agent.unsupported = agent.unanswered = 0;
    demo_set_agent(swept->demo, guid, agent);
}

void swept_set_masks(struct swept *swept, uint64_t guid, uint16_t first, uint32_t second)
{
    struct demo_agent agent = demo_agent(swept->demo, guid);
    agent.capabilities = first;
    agent.capabilities2 = second;
    demo_set_agent(swept->demo, guid, agent);
}

void assert_delta(const struct swept *swept, struct demo_port port, enum counter counter,
                  uint64_t delta)
{
    const struct measure measure = swept_measure(swept, port, counter);
    if (measure.status != STATUS_OK || !measure.delta.known || measure.delta.value != delta)
        fail_msg("%s is %s with a delta of %ju, not ok with %ju", counters[counter].name,
                 status_name(measure.status), (uintmax_t)measure.delta.value, (uintmax_t)delta);
}
