#include "ibtop/model/managers.h"
#include "metrics_parts.h"

void expose_managers(struct exposition *out, const struct model *model)
{
    const struct manager_survey survey = survey_managers(model);
    const struct manager *manager;
    const bool is_known = survey.verdict >= MANAGEMENT_SOUND;
    expose_family(out, "ibtop_", "manager_masters", "Subnet managers that answer as master.");
    expose_count(out, "", (struct count){survey.masters, is_known});
    expose_family(out, "ibtop_", "manager_standbys", "Subnet managers that could take over.");
    expose_count(out, "", (struct count){survey.standbys, is_known});
    expose_family(out, "ibtop_", "manager_info", "A subnet manager, and its state.");
    for (uint32_t row = 0; (manager = manager_at(model, row)); row++) {
        if (manager->contact == SM_ABSENT)
            continue;
        struct labels labels = {""};
        char label[PORT_LABEL_SIZE];
        if (manager->port != NO_INDEX)
            label_guid(&labels, "guid", node_of_port(model->topology, manager->port)->guid);
        label_text(&labels, "label", manager_label(label, model->topology, manager));
        label_text(&labels, "state", manager_state_name(manager));
        if (manager->state)
            label_number(&labels, "priority", manager->priority);
        expose_real(out, labels.text, 1);
    }
}
