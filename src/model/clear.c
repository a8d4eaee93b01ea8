#include "ibtop/model/clear.h"

#include "ibtop/base/text.h"

bool clear_order_covers(const struct clear_order *order, const struct topology *topology,
                        uint32_t port)
{
    const struct port *at = port_at(topology, port);
    const bool reachable =
        at->lid && (port_is_up(at) || node_of_port(topology, port)->kind == NODE_SWITCH);
    if (order->port != NO_INDEX)
        return port == order->port;
    return at->cabled && reachable && (order->node == NO_INDEX || order->node == at->node);
}

static const char *groups_text(enum counter_group groups)
{
    static const char *const texts[] = {"no",
                                        "error",
                                        "wait",
                                        "error and wait",
                                        "traffic",
                                        "error and traffic",
                                        "wait and traffic",
                                        "error, wait and traffic"};
    return texts[groups & GROUP_ALL];
}

const char *clear_order_describe(char *text, size_t size, const struct clear_order *order,
                                 const struct topology *topology)
{
    char label[PORT_LABEL_SIZE];
    text_format(text, size, "the %s%s counters of ", order->only_full ? "nearly full " : "",
                groups_text(order->groups));
    if (order->port != NO_INDEX)
        return text_append(text, size, "%s", port_label(label, topology, order->port));
    if (order->node != NO_INDEX)
        return text_append(text, size, "every cabled port of %s",
                           node_at(topology, order->node)->label);
    return text_append(text, size, "every cabled port of the fabric");
}

const char *clear_outcome_text(enum clear_outcome outcome)
{
    static const char *const texts[] = {
        [CLEAR_DONE] = "cleared",
        [CLEAR_NO_ANSWER] = "failed: the node does not answer",
        [CLEAR_REFUSED] = "failed: the node refused",
        [CLEAR_WRONG_NODE] = "not cleared: its LID now belongs to another node",
    };
    return texts[outcome];
}
