#include "ibtop/model/panel.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>
#include <strings.h>

#include "ibtop/base/text.h"

/* A chip that is ready for splitting has twice the ports. Either way a few inner ones follow. */
static const struct panel_model {
    const char *description; /* a pattern; NULL for any switch that is not a board of a chassis */
    uint16_t device_id;
    uint8_t chip_ports, front_ports, cage_ports;
    bool is_blade;
} models[] = {
    {"*:MCS85*/L[0-9][0-9]/U[12]", 0xd2f0, 40, 20, 1, true},
    {NULL, 0xd2f0, 40, 40, 1},
    {NULL, 0xd2f2, 64, 64, 2},
    {"*:Q340*/U[1-4]", 0xd2f4, 144, 144, 2},
};

struct panel {
    unsigned parts[MOST_PANEL_PARTS];
    size_t count; /* 0 for none */
    bool is_blade, is_half;
};

static const struct panel_model *model_of(const struct node *node)
{
    if (node->kind != NODE_SWITCH || node->vendor_id != NVIDIA_VENDOR)
        return NULL;
    const char *own = node_description(node), *product = strchrnul(own, ':');
    const bool is_board = strchr(product, '/') != strrchr(product, '/');
    for (const struct panel_model *model = models; model < models + COUNT_OF(models); model++)
        if (model->device_id == node->device_id && model->is_blade == is_board &&
            (model->description ? fnmatch(model->description, own, 0) == 0
                                : node->port_count >= model->chip_ports))
            return model;
    return NULL;
}

/* The numbers in a text that has nothing else but separators and the usual words. */
static struct panel parse(const char *text)
{
    static const char *const words[] = {"blade", "port", "cage", "sw", "p", "s",
                                        "l",     "u",    "/",    "_",  " "};
    struct panel panel = {0};
    while (*text) {
        size_t word = 0;
        while (word < COUNT_OF(words) && strncasecmp(text, words[word], strlen(words[word])) != 0)
            word++;
        char *end;
        if (word < COUNT_OF(words)) {
            text += strlen(words[word]);
        } else if (isdigit((unsigned char)*text) && panel.count < MOST_PANEL_PARTS) {
            const unsigned long number = strtoul(text, &end, 10);
            panel.parts[panel.count++] = (unsigned)SMALLER(number, UINT16_MAX);
            text = end;
        } else {
            return (struct panel){0};
        }
    }
    return panel;
}

size_t panel_numbers(const char *panel, unsigned numbers[MOST_PANEL_PARTS])
{
    const struct panel parsed = parse(panel);
    memcpy(numbers, parsed.parts, sizeof parsed.parts);
    return parsed.count;
}

static struct panel panel_of(const struct topology *topology, const struct panel_model *model,
                             const struct port *port)
{
    const struct node *node = node_at(topology, port->node);
    const bool split_ready = node->port_count >= 2 * model->chip_ports;
    const unsigned place = (port->number - 1U) / (split_ready ? 2 : 1);
    if (place >= model->front_ports)
        return (struct panel){0};
    struct panel panel = {0};
    if (model->is_blade)
        panel = parse(strchr(node_description(node), '\0') - strlen("L16/U2"));
    panel.is_blade = model->is_blade;
    panel.parts[panel.count++] = place / model->cage_ports + 1;
    if (model->cage_ports > 1)
        panel.parts[panel.count++] = place % model->cage_ports + 1;
    panel.is_half = split_ready && (port->number % 2 == 0 || port->rate.lanes != 4);
    if (split_ready && panel.count < MOST_PANEL_PARTS)
        panel.parts[panel.count] = 2U - port->number % 2U;
    panel.count += panel.is_half && panel.count < MOST_PANEL_PARTS;
    return panel;
}

const char *port_panel(char text[PANEL_SIZE], const struct topology *topology, uint32_t port)
{
    const struct panel_model *model =
        port == NO_INDEX ? NULL : model_of(node_of_port(topology, port));
    const struct panel panel =
        model ? panel_of(topology, model, port_at(topology, port)) : (struct panel){0};
    char *end = stpcpy(text, panel.is_blade ? "L" : "");
    for (size_t i = 0; i < panel.count; i++)
        end = put_digits(stpcpy(end, i ? "/" : ""), panel.parts[i], !i && panel.is_blade ? 2 : 1);
    return text;
}

bool panel_is_number(const char *panel, unsigned number)
{
    uint64_t cage;
    return parse_unsigned(panel, &cage) && cage == number;
}

/* A port that could be split answers to the whole's name and to its first half's. */
uint32_t node_port_at_panel(const struct topology *topology, uint32_t node, const char *panel)
{
    const struct panel_model *model = model_of(node_at(topology, node));
    const struct panel typed = parse(panel);
    if (!model || !typed.count)
        return NO_INDEX;
    FOR_EACH_PORT (port, topology, node) {
        const struct panel own = panel_of(topology, model, port_at(topology, port));
        if (own.count && typed.count >= own.count - own.is_half &&
            typed.parts[typed.count - 1] != 0 &&
            memcmp(typed.parts, own.parts, typed.count * sizeof *own.parts) == 0)
            return port;
    }
    return NO_INDEX;
}

const char *chassis_name(char text[NAME_SIZE], const struct node *node)
{
    const char *own = node_description(node), *colon = strchr(own, ':');
    if (strncmp(own, "MF0;", 4) == 0 && colon && colon > own + 4)
        return text_format(text, NAME_SIZE, "%.*s", (int)(colon - own - 4), own + 4);
    return text_format(text, NAME_SIZE, "%s", node->name);
}

uint32_t topology_find_panel(const struct topology *topology, const char *chassis,
                             const char *panel)
{
    for (uint32_t index = 0; index < topology->nodes.count; index++) {
        const struct node *node = node_at(topology, index);
        char name[NAME_SIZE];
        if (node->kind != NODE_SWITCH || topology_find_node(topology, node->guid) != index ||
            (strcasecmp(chassis_name(name, node), chassis) != 0 &&
             strcasecmp(node->label, chassis) != 0))
            continue;
        const uint32_t port = node_port_at_panel(topology, index, panel);
        if (port != NO_INDEX)
            return port;
    }
    return NO_INDEX;
}
