/* What nodes and ports are called, and which node a user means. */
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/model/panel.h"
#include "ibtop/model/planes.h"
#include "node_patterns.h"

enum { GUID_SUFFIX_BYTES = 20, SHORT_GUID_MASK = 0xffffff };

/* Its name is the one that a switch's SHARP engine gives itself. */
static bool node_is_named_aggregation(const struct node *node)
{
    return strstr(node->name, "Aggregation Node");
}

/* NVIDIA's switches call themselves "MF0;leaf12:MQM8700/U1", and a chassis's boards
 * "…:CS7500/L01/U1". */
static void shorten(struct node *node)
{
    const size_t room = sizeof node->label - GUID_SUFFIX_BYTES;
    const char *colon = strchr(node->name, ':');
    if (node->kind == NODE_AGGREGATION && node_is_named_aggregation(node)) {
        text_format(node->label, room, "aggregation");
    } else if (strncmp(node->name, "MF0;", 4) == 0 && colon && colon > node->name + 4) {
        const char *board = strchrnul(colon, '/');
        text_format(node->label, room, "%.*s%s", (int)(colon - node->name - 4), node->name + 4,
                    strcmp(board, "/U1") == 0 ? "" : board);
    } else {
        text_format(node->label, room, "%s", node->name);
    }
}

/* Marks the nodes whose label another has too. */
static void find_namesakes(const struct topology *topology, bool *shared)
{
    struct index_map first_with = {0};
    for (uint32_t node = 0; node < topology->nodes.count; node++) {
        const uint64_t key = hash_text(node_at(topology, node)->label);
        const uint32_t first = index_map_get(&first_with, key);
        shared[node] = first != NO_INDEX;
        if (shared[node])
            shared[first] = true;
        else
            index_map_put(&first_with, key, node);
    }
    index_map_free(&first_with);
}

static void tell_namesakes_apart(struct topology *topology, uint64_t guid_mask, int digits)
{
    bool *shared = allocate(topology->nodes.count, sizeof *shared);
    find_namesakes(topology, shared);
    for (uint32_t index = 0; index < topology->nodes.count; index++) {
        struct node *node = &topology->nodes.items[index];
        if (!shared[index])
            continue;
        shorten(node);
        text_append(node->label, sizeof node->label, " #%0*" PRIx64, digits,
                    node->guid & guid_mask);
    }
    free(shared);
}

static const char *name_by_guid(char name[NAME_SIZE], const struct node *node)
{
    return text_format(name, NAME_SIZE, "0x%016" PRIx64, node->guid);
}

bool node_is_nameless(const struct node *node)
{
    char name[NAME_SIZE];
    return !*node->name || strcmp(node_description(node), name_by_guid(name, node)) == 0;
}

void topology_finish(struct topology *topology)
{
    for (uint32_t index = 0; index < topology->nodes.count; index++) {
        struct node *node = &topology->nodes.items[index];
        if (!*node->name)
            name_by_guid(node->name, node);
        shorten(node);
    }
    tell_namesakes_apart(topology, SHORT_GUID_MASK, 6);
    tell_namesakes_apart(topology, UINT64_MAX, 16);
    topology_group_hosts(topology);
    topology_group_planes(topology);
}

static uint32_t resolve_number(const struct topology *topology, const char *text)
{
    uint64_t number;
    if (!parse_unsigned(text, &number))
        return NO_INDEX;
    if (strncasecmp(text, "0x", 2) == 0)
        return topology_find_node(topology, number);
    const uint32_t port =
        number <= UINT16_MAX ? topology_find_lid(topology, (uint16_t)number) : NO_INDEX;
    return port == NO_INDEX ? NO_INDEX : port_at(topology, port)->node;
}

static bool is_called(const struct node *node, const char *text)
{
    return strcmp(node->name, text) == 0 || strcmp(node->label, text) == 0;
}

static void explain_unknown(const struct topology *topology, const char *text, struct error *error)
{
    for (uint32_t node = 0; *text && node < topology->nodes.count; node++) {
        if (strcasestr(node_at(topology, node)->name, text)) {
            error_set(
                error, false,
                "no node is called '%s': did you mean '%s'? 'ibtop -b --view nodes' lists them",
                text, node_at(topology, node)->label);
            return;
        }
    }
    error_set(error, false,
              "no node has the name, GUID or LID '%s': 'ibtop -b --view nodes' lists them", text);
}

uint32_t topology_resolve(const struct topology *topology, const char *text, struct error *error)
{
    uint32_t found = resolve_number(topology, text);
    for (uint32_t index = 0; index < topology->nodes.count; index++) {
        const struct node *node = node_at(topology, index);
        if (index == found || !is_called(node, text) ||
            topology_find_node(topology, node->guid) != index)
            continue;
        if (found != NO_INDEX) {
            error_set(error, false,
                      "'%s' means several nodes, such as 0x%016" PRIx64 " and 0x%016" PRIx64
                      ": give a GUID",
                      text, node_at(topology, found)->guid, node->guid);
            return NO_INDEX;
        }
        found = index;
    }
    if (found == NO_INDEX)
        explain_unknown(topology, text, error);
    return found;
}

/* Of this node or, where the text is its box's label, of all its chips. */
static void list_chips(const struct topology *topology, uint32_t node, const char *text,
                       index_list *nodes)
{
    char label[NAME_SIZE];
    const bool whole = strcmp(box_label(label, topology, node), text) == 0;
    FOR_EACH_CHIP (chip, topology, node)
        if (whole || chip == node)
            VECTOR_PUSH(nodes, chip);
}

/* A box whose first chip is absent has a label that no node has. */
static uint32_t resolve_box(const struct topology *topology, const char *text, struct error *error)
{
    char label[NAME_SIZE];
    for (uint32_t node = 0; node < topology->chips.count; node++)
        if (chip_plane(topology, node) && strcmp(box_label(label, topology, node), text) == 0)
            return node;
    return topology_resolve(topology, text, error);
}

/* A plain number is the port's, as in its label. */
static void list_ports_of(const struct topology *topology, const char *name, const char *place,
                          index_list *ports)
{
    uint64_t number = 0;
    const bool is_number = parse_unsigned(place, &number);
    const uint32_t node = resolve_box(topology, name, &(struct error){0});
    const uint32_t port =
        is_number          ? topology_port_of(topology, node, (unsigned)SMALLER(number, UINT16_MAX))
        : node == NO_INDEX ? topology_find_panel(topology, name, place)
                           : node_port_at_panel(topology, node, place);
    if (port == NO_INDEX)
        return;
    index_list chips = {0};
    list_chips(topology, port_at(topology, port)->node, name, &chips);
    for (size_t i = 0; i < chips.count; i++) {
        const uint32_t same =
            topology_port_of(topology, chips.items[i], port_at(topology, port)->number);
        if (same != NO_INDEX)
            VECTOR_PUSH(ports, same);
    }
    free(chips.items);
}

/* A node's name may hold any of the separators, so each is tried, from the last. */
static bool select_port(const struct topology *topology, const char *text, index_list *ports)
{
    const size_t before = ports->count;
    char name[NAME_SIZE];
    for (size_t end = SMALLER(strlen(text), NAME_SIZE); end-- > 1 && ports->count == before;)
        if (strchr("/: ", text[end]))
            list_ports_of(topology, text_format(name, sizeof name, "%.*s", (int)end, text),
                          text + end + 1, ports);
    return ports->count > before;
}

static bool select_named(const struct topology *topology, const char *text, index_list *nodes,
                         struct error *error)
{
    const size_t before = nodes->count;
    topology_list_host(topology, text, nodes);
    const uint32_t named = resolve_box(topology, text, error);
    if (named != NO_INDEX) {
        nodes->count = before;
        list_chips(topology, named, text, nodes);
    }
    return nodes->count > before ||
           (is_node_pattern(text) && list_matching_nodes(topology, text, nodes, error));
}

bool topology_select(const struct topology *topology, const char *const *names, size_t count,
                     index_list *nodes, struct error *error)
{
    index_list ports = {0};
    bool found = true;
    for (size_t i = 0; found && i < count; i++)
        found = select_named(topology, names[i], nodes, error) ||
                select_port(topology, names[i], &ports);
    for (size_t i = 0; i < ports.count; i++)
        VECTOR_PUSH(nodes, port_at(topology, ports.items[i])->node);
    free(ports.items);
    return found;
}

bool topology_select_ports(const struct topology *topology, const char *const *names, size_t count,
                           index_list *ports, struct error *error)
{
    index_list nodes = {0};
    bool found = true;
    for (size_t i = 0; found && i < count; i++)
        found = select_named(topology, names[i], &nodes, error) ||
                select_port(topology, names[i], ports);
    for (size_t i = 0; i < nodes.count; i++)
        FOR_EACH_PORT (port, topology, nodes.items[i])
            VECTOR_PUSH(ports, port);
    free(nodes.items);
    return found;
}

void node_set_name(struct node *node, const char *bytes, size_t length)
{
    char clean[NAME_SIZE];
    text_clean(clean, sizeof clean, bytes, length);
    text_format(node->name, sizeof node->name, "%s", text_trim(clean));
}

void node_take_description(struct node *node, const char *bytes, size_t length)
{
    node_set_name(node, bytes, length);
    if (node->kind == NODE_ADAPTER && node_is_named_aggregation(node))
        node->kind = NODE_AGGREGATION;
}

const char *node_kind_name(enum node_kind kind)
{
    static const char *const names[] = {"adapter", "switch", "router", "aggregation"};
    return names[kind];
}

const char *port_label(char text[PORT_LABEL_SIZE], const struct topology *topology, uint32_t port)
{
    if (port == NO_INDEX)
        return text_format(text, PORT_LABEL_SIZE, "an unknown port");
    const struct node *node = node_of_port(topology, port);
    /* Without printf: a filter asks for every label in the fabric at each key. */
    char *end = stpcpy(text, node->label);
    if (node->kind == NODE_SWITCH || node->port_count != 1)
        put_digits(stpcpy(end, "/"), port_at(topology, port)->number, 1);
    return text;
}

const char *box_label(char text[NAME_SIZE], const struct topology *topology, uint32_t node)
{
    text_format(text, NAME_SIZE, "%s", node_at(topology, box_of(topology, node))->label);
    if (chip_plane(topology, node) && fnmatch("?*/U[1-4]", text, 0) == 0)
        *strrchr(text, '/') = '\0';
    return text;
}

const char *cable_label(char text[PORT_LABEL_SIZE], const struct topology *topology, uint32_t port)
{
    if (port == NO_INDEX || !topology->planes.count || !port_plane(topology, port))
        return port_label(text, topology, port);
    const struct port *lead = port_at(topology, cable_lead(topology, port));
    box_label(text, topology, lead->node);
    if (is_switch(topology, lead->node))
        text_append(text, PORT_LABEL_SIZE, "/%u", lead->number);
    return text;
}
