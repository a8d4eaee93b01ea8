#include "ibtop/model/pacing.h"

#include "ibtop/base/text.h"

bool pacing_describe(char text[PACING_TEXT_SIZE], const struct model *model)
{
    const struct topology *topology = model->topology;
    uint32_t nodes = 0, first = NO_INDEX, last_node = NO_INDEX;
    for (uint32_t port = 0; port < topology->ports.count; port++) {
        if (!model->facts[port].pacing || port_at(topology, port)->node == last_node)
            continue;
        last_node = port_at(topology, port)->node;
        first = nodes++ ? first : port;
    }
    if (!nodes)
        return false;
    text_format(text, PACING_TEXT_SIZE, "%s %s, so it is asked less often",
                node_of_port(topology, first)->label,
                model->facts[first].pacing == PACED_FOR_DROPS ? "drops management packets"
                                                              : "answers slowly");
    if (nodes > 1)
        text_append(text, PACING_TEXT_SIZE, ", like %u other node%s", nodes - 1, plural(nodes - 1));
    text_append(text, PACING_TEXT_SIZE, "; rates stay right");
    return true;
}
