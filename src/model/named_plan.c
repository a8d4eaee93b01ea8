#include "ibtop/model/named_plan.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "ibtop/base/text.h"
#include "ibtop/model/panel.h"
#include "ibtop/model/planes.h"

void plan_problem(struct plan_problems *problems, const struct plan_row *row, const char *text)
{
    char path[PLAN_PROBLEM_SIZE];
    text_clean(path, sizeof path, basename(row->path), sizeof path);
    if (problems->count < PLAN_PROBLEMS_KEPT)
        text_format(problems->texts[problems->count], PLAN_PROBLEM_SIZE, "%s:%zu: %s", path,
                    row->line, text);
    problems->count++;
}

void named_plan_free(struct named_plan *plan)
{
    if (plan)
        free(plan->rows.items);
    free(plan);
}

static void enter(struct node_directory *directory, const char *name, uint32_t node)
{
    const uint64_t key = name_key(name);
    const uint32_t last = index_map_get(&directory->last_by_name, key);
    VECTOR_RESERVE(&directory->entries, 1);
    if (!*name || (last != NO_INDEX && directory->entries.items[last].node == node))
        return;
    index_map_put(&directory->last_by_name, key, (uint32_t)directory->entries.count);
    VECTOR_PUSH(&directory->entries, (struct directory_entry){node, last});
}

struct node_directory node_directory_of(const struct topology *fabric)
{
    struct node_directory directory = {fabric};
    for (uint32_t index = 0; index < fabric->nodes.count; index++) {
        const struct node *node = node_at(fabric, index);
        const char *own = node_description(node);
        char name[NAME_SIZE], whole[NAME_SIZE];
        if (topology_find_node(fabric, node->guid) != index)
            continue;
        enter(&directory, node->name, index);
        enter(&directory, node->label, index);
        enter(&directory, own, index);
        enter(&directory, text_format(name, sizeof name, "0x%016" PRIx64, node->guid), index);
        if (node->kind == NODE_SWITCH) {
            const char *board = strchrnul(strchrnul(own, ':'), '/');
            enter(&directory, chassis_name(whole, node), index);
            enter(&directory, text_format(name, sizeof name, "%s%s", whole, board), index);
        } else if (*node_host_name(whole, node)) {
            enter(&directory, whole, index);
            whole[length_without_domain(whole)] = '\0';
            enter(&directory, whole, index);
            enter(&directory,
                  text_format(name, sizeof name, "%s %s", whole, node_device_name(node)), index);
        }
    }
    return directory;
}

void node_directory_free(struct node_directory *directory)
{
    index_map_free(&directory->last_by_name);
    free(directory->entries.items);
}

/* "mlx5_0", with its host before it or not, and perhaps with "/1" or ":1" after it. */
static struct plan_place adapter_place(const struct plan_end *end)
{
    struct plan_place place = {.is_adapter = true};
    const size_t host = strlen(end->device);
    const bool has_host = strncasecmp(end->port, end->device, host) == 0 && end->port[host] == ' ';
    text_format(place.node, sizeof place.node, "%.*s %s", (int)length_without_domain(end->device),
                end->device, end->port + (has_host ? host + 1 : 0));
    char *suffix = place.node + strcspn(place.node, "/:");
    uint64_t number;
    if (*suffix && parse_unsigned(suffix + 1, &number) && number <= UINT8_MAX) {
        place.number = (unsigned)number;
        *suffix = '\0';
    }
    return place;
}

struct plan_place plan_place_of(const struct plan_end *end)
{
    unsigned parts[MOST_PANEL_PARTS];
    const size_t count = panel_numbers(end->port, parts);
    if (!count && *end->port)
        return adapter_place(end);
    const bool is_plain = !end->port[strspn(end->port, "0123456789")];
    struct plan_place place = {.panel = is_plain ? NULL : end->port,
                               .number = count == 1 ? parts[0] : 0};
    text_format(place.node, sizeof place.node, "%s", end->device);
    if (count >= 3 && strchr("BbLl", *end->port)) {
        text_append(place.node, sizeof place.node, "/L%02u/U%u", parts[0], parts[1]);
        place.number = count == 3 ? parts[2] : 0;
    }
    return place;
}

uint8_t plan_end_label(char text[PORT_LABEL_SIZE], const struct plan_end *end,
                       const struct node *node)
{
    const struct plan_place place = plan_place_of(end);
    text_format(text, PORT_LABEL_SIZE, "%s", node->label);
    if (place.number)
        text_append(text, PORT_LABEL_SIZE, "/%u", place.number);
    else if (place.panel)
        text_append(text, PORT_LABEL_SIZE, " %s", place.panel);
    return place.number <= UINT8_MAX ? (uint8_t)place.number : 0;
}

static void add_once(const struct topology *fabric, uint32_t port, index_list *ports)
{
    if (port == NO_INDEX)
        return;
    const struct port *lead = port_at(fabric, cable_lead(fabric, port));
    if (!lead->cabled)
        port = topology_port_of(fabric, box_of(fabric, lead->node), lead->number);
    else
        port = cable_lead(fabric, port);
    if (port != NO_INDEX && (!ports->count || ports->items[ports->count - 1] != port))
        VECTOR_PUSH(ports, port);
}

bool node_directory_find(const struct node_directory *directory, const struct plan_place *place,
                         index_list *ports)
{
    const struct topology *fabric = directory->fabric;
    const uint32_t last = index_map_get(&directory->last_by_name, name_key(place->node));
    for (uint32_t at = last; at != NO_INDEX; at = directory->entries.items[at].earlier) {
        const uint32_t node = directory->entries.items[at].node;
        const uint32_t port =
            place->panel ? node_port_at_panel(fabric, node, place->panel) : NO_INDEX;
        add_once(fabric, port != NO_INDEX ? port : topology_port_of(fabric, node, place->number),
                 ports);
        if (!place->number && !place->panel && !is_switch(fabric, node))
            FOR_EACH_PORT (each, fabric, node)
                add_once(fabric, each, ports);
    }
    return last != NO_INDEX;
}

bool node_directory_has_switch(const struct node_directory *directory, const char *name)
{
    const uint32_t last = index_map_get(&directory->last_by_name, name_key(name));
    return last != NO_INDEX && is_switch(directory->fabric, directory->entries.items[last].node);
}
