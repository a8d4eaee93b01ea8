#include "ibtop/model/managers.h"

#include "ibtop/base/text.h"

/* In a handover, managers that are asked one after the other may both be master, or neither. */
#define HANDOVER (4 * SECOND)

const struct manager *manager_at(const struct model *model, uint32_t row)
{
    const struct manager *manager = fact_at(model->tables[FACTS_MANAGER], row);
    const bool has_place =
        manager->port == NO_INDEX || manager->port < model->topology->ports.count;
    return manager->since && has_place ? manager : NULL;
}

static bool went_later(const struct manager *one, const struct manager *other)
{
    if ((one->state == SM_MASTER) != (other->state == SM_MASTER))
        return one->state == SM_MASTER;
    return one->since > other->since;
}

static void count_manager(struct manager_survey *survey, const struct manager *manager)
{
    survey->had_standby |= manager->has_stood_by;
    if (manager_is_lost(manager)) {
        if (!survey->lost || went_later(manager, survey->lost))
            survey->lost = manager;
    } else if (manager->state == SM_MASTER) {
        const bool leads = !survey->master || survey->master->contact != SM_ANSWERS;
        *(leads ? &survey->master : &survey->rival) = manager;
        survey->masters += manager->contact == SM_ANSWERS;
    } else if (manager->state >= SM_DISCOVERING) {
        survey->standby = manager;
        survey->standbys++;
    }
}

struct manager_survey survey_managers(const struct model *model)
{
    struct manager_survey survey = {0};
    bool is_awaited = false, is_changing = false, lacks_key = false;
    const struct manager *manager;
    for (uint32_t row = 0; (manager = manager_at(model, row)); row++) {
        if (manager->contact == SM_ABSENT)
            continue;
        count_manager(&survey, manager);
        is_awaited |= manager->contact == SM_AWAITED &&
                      (manager->state == SM_MASTER || manager->state == SM_UNKNOWN);
        is_changing |= manager->contact == SM_ANSWERS && model->at - manager->since < HANDOVER;
        lacks_key |= manager->contact == SM_NO_KEY;
    }
    if (survey.masters == 1)
        survey.verdict = MANAGEMENT_SOUND;
    else if (is_changing || (is_awaited && !survey.masters))
        survey.verdict = MANAGEMENT_UNSURE;
    else if (survey.masters)
        survey.verdict = MANAGEMENT_SPLIT;
    else if (manager_at(model, 0) && !lacks_key)
        survey.verdict = MANAGEMENT_NONE;
    return survey;
}

const char *manager_state_name(const struct manager *manager)
{
    static const char *const told[] = {"", "inactive", "discovering", "standby", "master"};
    static const char *const lost[] = {"hung", "gone", "unreachable"};
    return manager_is_lost(manager) ? lost[manager->contact - SM_HUNG] : told[manager->state];
}

const char *manager_label(char text[PORT_LABEL_SIZE], const struct topology *topology,
                          const struct manager *manager)
{
    if (manager->port == NO_INDEX)
        return text_format(text, PORT_LABEL_SIZE, "LID %u", manager->lid);
    const struct node *node = node_of_port(topology, manager->port);
    return node->kind == NODE_SWITCH ? text_format(text, PORT_LABEL_SIZE, "%s", node->label)
                                     : port_label(text, topology, manager->port);
}

void log_manager_changes(struct model *model, const struct model *last)
{
    const struct manager *manager;
    for (uint32_t row = 0; last->samples && (manager = manager_at(model, row)); row++) {
        const uint32_t port = manager->port == NO_INDEX ? model->topology->origin : manager->port;
        if (!manager->took_over_at || manager->took_over_at <= last->at || port == NO_INDEX)
            continue;
        char label[PORT_LABEL_SIZE], text[PORT_LABEL_SIZE + 64];
        text_format(text, sizeof text, "%s has become the master subnet manager, with priority %u",
                    manager_label(label, model->topology, manager), manager->priority);
        event_log_add(&model->events,
                      (struct event){EVENT_MANAGER_CHANGE, port_at(model->topology, port)->node,
                                     NO_INDEX, .wall = model->wall},
                      text);
    }
}
