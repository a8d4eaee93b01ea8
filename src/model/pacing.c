#include "ibtop/model/pacing.h"

#include "ibtop/base/text.h"

bool pacing_describe(char text[PACING_TEXT_SIZE], const struct model *model)
{
    const uint32_t nodes = model->totals.paced_nodes, first = model->totals.first_paced_port;
    if (!nodes)
        return false;
    text_format(text, PACING_TEXT_SIZE, "%s %s, so it is asked less often",
                node_of_port(model->topology, first)->label,
                model->facts[first].pacing == PACED_FOR_DROPS ? "drops management packets"
                                                              : "answers slowly");
    if (nodes > 1)
        text_append(text, PACING_TEXT_SIZE, ", like %u other node%s", nodes - 1, plural(nodes - 1));
    text_append(text, PACING_TEXT_SIZE, "; rates stay right");
    return true;
}
