#include "ibtop/model/clear.h"

#include "ibtop/base/text.h"

bool port_can_be_cleared(const struct topology *topology, uint32_t port)
{
    const struct port *at = port_at(topology, port);
    return at->cabled && at->lid && (port_is_up(at) || is_switch_port(topology, port));
}

struct clear_order clear_order_copy(const struct clear_order *order)
{
    struct clear_order copy = *order;
    copy.ports.items = duplicate(order->ports.items, order->ports.count, sizeof(uint32_t));
    copy.ports.capacity = order->ports.count;
    return copy;
}

static int compare_ports(const void *left, const void *right)
{
    return ORDER(*(const uint32_t *)left, *(const uint32_t *)right);
}

bool clear_order_covers(const struct clear_order *order, uint32_t port)
{
    return order->ports.count &&
           bsearch(&port, order->ports.items, order->ports.count, sizeof port, compare_ports);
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

const char *clear_order_describe(char *text, size_t size, const struct clear_order *order)
{
    return text_format(text, size, "the %s%s counters of %s",
                       order->only_full ? "nearly full " : "", groups_text(order->groups),
                       order->scope);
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
