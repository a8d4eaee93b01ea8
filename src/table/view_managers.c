#include "ibtop/model/managers.h"
#include "ibtop/table/port_columns.h"
#include "ibtop/table/route_views.h"

enum manager_field { STATE, PRIORITY, LID, LABEL, SINCE };

static void list_managers(const struct scene *scene, row_list *rows)
{
    const struct manager *manager;
    for (uint32_t row = 0; (manager = manager_at(scene->model, row)); row++)
        if (manager->contact != SM_ABSENT)
            VECTOR_PUSH(rows, (struct row){.subject = row});
}

static uint32_t port_of_manager(const struct scene *scene, struct row row)
{
    const struct manager *manager = manager_at(scene->model, row.subject);
    return manager ? manager->port : NO_INDEX;
}

static void fill_place(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const uint32_t port = port_of_manager(scene, row);
    if (field == PORT_NUMBER && port != NO_INDEX && is_switch_port(scene->model->topology, port))
        cell_integer(cell, 0);
    else
        cell_port(cell, scene, port, field);
}

static void fill_manager(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const struct model *model = scene->model;
    const struct manager *manager = manager_at(model, row.subject);
    char label[PORT_LABEL_SIZE];
    if (!manager)
        return;
    if (field == STATE)
        cell_text(cell, manager_state_name(manager));
    else if (field == PRIORITY)
        cell_count(cell, (struct count){manager->priority, manager->state != SM_UNKNOWN});
    else if (field == LID)
        cell_count(cell, (struct count){manager->lid, manager->lid != 0});
    else if (field == LABEL)
        cell_text(cell, manager_label(label, model->topology, manager));
    else if (*manager_state_name(manager))
        cell_time(cell, model->wall - (model->at - manager->since));
}

static const char *managers_problem(const struct model *model)
{
    if (manager_at(model, 0))
        return "";
    return model->is_replayed ? "the recording holds no subnet managers at this time"
                              : "the local port does not tell of its subnet manager";
}

static const struct column columns[] = {
    NODE_COLUMNS(fill_place, NULL),
    {"port", "NUMBER", "the port's number; 0 on a switch", fill_place, PORT_NUMBER, UNIT_ID, true,
     0, 4},
    {"label", "MANAGER", "its place in short", fill_manager, LABEL, UNIT_TEXT, false, 1, 16, true,
     .is_name = true},
    {"lid", "LID", "its port's LID", fill_manager, LID, UNIT_ID, true, 2, 5},
    {"state", "STATE", "master, standby, discovering, inactive, hung, gone or unreachable",
     fill_manager, STATE, UNIT_TEXT, true, 1, 11},
    {"priority", "PRIORITY", "from 0 to 15; the highest becomes master", fill_manager, PRIORITY,
     UNIT_ID, true, 1, 8},
    {"since", "SINCE", "when this run first saw it in that state", fill_manager, SINCE, UNIT_TIME,
     true, 2, 8},
};

const struct view managers_view = {
    .name = "managers",
    .meaning = "a subnet manager",
    COLUMNS(columns),
    .list = list_managers,
    .port_of = port_of_manager,
    .problem = managers_problem,
};
