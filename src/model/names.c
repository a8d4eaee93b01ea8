/* What nodes and ports are called, and which node a user means. */
#include <inttypes.h>
#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/model/topology.h"

enum { GUID_SUFFIX_BYTES = 20, SHORT_GUID_MASK = 0xffffff };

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

static bool select_named(const struct topology *topology, const char *text, index_list *nodes,
                         struct error *error)
{
    const size_t before = nodes->count;
    topology_list_host(topology, text, nodes);
    const uint32_t named = topology_resolve(topology, text, error);
    if (named != NO_INDEX) {
        nodes->count = before;
        VECTOR_PUSH(nodes, named);
    }
    return nodes->count > before;
}

bool topology_select(const struct topology *topology, const char *const *names, size_t count,
                     index_list *nodes, struct error *error)
{
    for (size_t i = 0; i < count; i++)
        if (!select_named(topology, names[i], nodes, error))
            return false;
    return true;
}

bool node_is_named_aggregation(const struct node *node)
{
    return strstr(node->name, "Aggregation Node");
}

void node_set_name(struct node *node, const char *bytes, size_t length)
{
    char clean[NAME_SIZE];
    text_clean(clean, sizeof clean, bytes, length);
    text_format(node->name, sizeof node->name, "%s", text_trim(clean));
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
    if (node->kind == NODE_SWITCH || node->port_count != 1) {
        const unsigned number = port_at(topology, port)->number;
        *end++ = '/';
        for (unsigned place = number > 99 ? 100 : number > 9 ? 10 : 1; place; place /= 10)
            *end++ = (char)('0' + number / place % 10);
        *end = '\0';
    }
    return text;
}
