/*
 * Reads what ibnetdiscover prints:
 *
 *     Switch 41 "S-b8599f0300000001"  # "leaf01" enhanced port 0 lid 13 lmc 0
 *     [23] "H-ec0d9a0300000002"[1](ec0d9a0300000002)  # "gpu-01 mlx5_0" lid 9 4xHDR
 *
 * A cable may be written at one end or at both.
 */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "ibtop/base/lines.h"
#include "ibtop/base/text.h"
#include "ibtop/source/site_files.h"

enum { SIZE_LIMIT = 64 << 20, MOST_PORTS_OF_A_NODE = 254, MOST_NODES = 49152 };

struct reader {
    struct topology *topology;
    uint32_t node;     /* whose ports follow */
    bool takes_cables; /* the second pass, when every node with a line of its own is known */
};

/* Takes "S-b8599f0300000001" with its quotes. Returns what follows it, or NULL. */
static const char *take_node_id(const char *text, struct node *node, struct error *error)
{
    const char *quote = strchr(text, '"');
    const int letter = quote ? toupper((unsigned char)quote[1]) : 0;
    const size_t digits =
        letter && quote[2] == '-' ? strspn(quote + 3, "0123456789abcdefABCDEF") : 0;
    if (digits && digits <= 16 && quote[3 + digits] == '"')
        node->guid = strtoull(quote + 3, NULL, 16);
    if (!node->guid) {
        error_set(error, false, "expected a node such as \"S-b8599f0300fc6de4\", with its GUID");
        return NULL;
    }
    node->kind = letter == 'S' ? NODE_SWITCH : letter == 'R' ? NODE_ROUTER : NODE_ADAPTER;
    return quote + 4 + digits;
}

/* The description is quoted in the comment, and may itself hold quotes. */
static void take_description(const char *text, struct node *node)
{
    const char *first = strchr(strchrnul(text, '#'), '"');
    const char *last = strrchr(text, '"');
    if (first && last > first)
        node_set_name(node, first + 1, (size_t)(last - first - 1));
    if (node->kind == NODE_ADAPTER && node_is_named_aggregation(node))
        node->kind = NODE_AGGREGATION;
}

static bool take_count(const char *text, uint8_t *count, struct error *error)
{
    const unsigned long number = strtoul(text, NULL, 10);
    *count = (uint8_t)number;
    return (number >= 1 && number <= MOST_PORTS_OF_A_NODE) ||
           FAIL(error, "expected a port number from 1 to %d", MOST_PORTS_OF_A_NODE);
}

static bool add_node(struct reader *reader, const struct node *node, struct error *error)
{
    if (topology_find_node(reader->topology, node->guid) != NO_INDEX)
        return FAIL(error, "the node 0x%016" PRIx64 " is listed twice", node->guid);
    if (reader->topology->nodes.count >= MOST_NODES)
        return FAIL(error, "there are more than the %d nodes that a subnet can have", MOST_NODES);
    topology_add_node(reader->topology, node);
    return true;
}

static bool take_node(struct reader *reader, const char *text, struct error *error)
{
    struct node node = {0};
    if (!take_count(text, &node.port_count, error) || !(text = take_node_id(text, &node, error)))
        return false;
    take_description(text, &node);
    if (!reader->takes_cables && !add_node(reader, &node, error))
        return false;
    reader->node = topology_find_node(reader->topology, node.guid);
    return true;
}

/* The word such as 4xHDR after the last quote. Without one, any rate will do. */
static struct link_rate find_rate(const char *text)
{
    const char *quote = strrchr(text, '"');
    for (const char *word = quote ? quote : text; *word; word += strspn(word, " \t")) {
        char *cross;
        const unsigned long lanes = strtoul(word, &cross, 10);
        word += strcspn(word, " \t");
        if (lanes < 1 || lanes > 12 || cross >= word || tolower((unsigned char)*cross) != 'x')
            continue;
        char name[8];
        text_clean(name, sizeof name, cross + 1, (size_t)(word - cross - 1));
        if (link_speed_named(name) != SPEED_UNKNOWN)
            return (struct link_rate){(uint8_t)lanes, (uint8_t)link_speed_named(name)};
    }
    return (struct link_rate){0};
}

static uint32_t find_port(const struct topology *topology, uint32_t node, unsigned number,
                          struct error *error)
{
    const uint32_t port = topology_port_of(topology, node, number);
    if (port == NO_INDEX)
        error_set(error, false, "the node 0x%016" PRIx64 " has no port %u",
                  node_at(topology, node)->guid, number);
    return port;
}

static bool is_free_for(const struct topology *topology, uint32_t index, uint32_t peer,
                        struct error *error)
{
    const struct port *port = port_at(topology, index);
    return (index != peer && (!port->cabled || port->peer == peer)) ||
           FAIL(error, "port %u of 0x%016" PRIx64 " is given two different cables", port->number,
                node_of_port(topology, index)->guid);
}

/* A rate that is written at only one end holds for both; of two, the greater does. */
static bool join(struct topology *topology, uint32_t port, uint32_t peer, struct link_rate rate,
                 struct error *error)
{
    if (!is_free_for(topology, port, peer, error) || !is_free_for(topology, peer, port, error))
        return false;
    const struct link_rate earlier = port_at(topology, port)->rate;
    topology_connect(topology, port, peer,
                     !rate.lanes || link_gbps(earlier) > link_gbps(rate) ? earlier : rate);
    return true;
}

static bool take_cable(struct reader *reader, const char *text, struct error *error)
{
    struct node far = {.port_count = MOST_PORTS_OF_A_NODE};
    uint8_t number, far_number;
    if (reader->node == NO_INDEX)
        return FAIL(error, "a port comes before any Switch or Ca line");
    if (!take_count(text + 1, &number, error) || !(text = take_node_id(text, &far, error)))
        return false;
    text += strspn(text, " \t");
    if (!take_count(*text == '[' ? text + 1 : "", &far_number, error))
        return false;
    if (!reader->takes_cables)
        return true;
    if (topology_find_node(reader->topology, far.guid) == NO_INDEX) {
        take_description(text, &far);
        if (far.kind != NODE_SWITCH)
            far.port_count = far_number == 1 ? 1 : LARGER(far_number, 2);
        if (!add_node(reader, &far, error))
            return false;
    }
    struct topology *topology = reader->topology;
    const uint32_t port = find_port(topology, reader->node, number, error);
    const uint32_t peer =
        find_port(topology, topology_find_node(topology, far.guid), far_number, error);
    return port != NO_INDEX && peer != NO_INDEX &&
           join(topology, port, peer, find_rate(text), error);
}

static bool is_among(const char *word, size_t length, const char *const *words)
{
    for (; *words; words++)
        if (strlen(*words) == length && strncasecmp(word, *words, length) == 0)
            return true;
    return false;
}

static bool take_line(void *context, char *line, struct error *error)
{
    static const char *const nodes[] = {"Switch", "Ca", "Hca", "Rt", NULL};
    static const char *const remarks[] = {"vendid",    "devid",  "sysimgguid", "switchguid",
                                          "caguid",    "rtguid", "Chassis",    "Non-Chassis",
                                          "Hostname:", NULL};
    const size_t length = strcspn(line, " \t=");
    if (*line == '[')
        return take_cable(context, line, error);
    if (is_among(line, length, nodes))
        return take_node(context, line + length, error);
    return is_among(line, length, remarks) ||
           FAIL(error, "this is not the plain text that ibnetdiscover prints");
}

static bool take_text(const char *path, const char *text, struct reader reader, struct error *error)
{
    char *copy = duplicate_text(text);
    const bool good = split_lines(path, copy, take_line, &reader, error);
    free(copy);
    return good;
}

struct topology *read_cabling(const char *path, struct error *error)
{
    char *text = read_text_file(path, SIZE_LIMIT, error);
    struct topology *topology = topology_create();
    const bool good = text && take_text(path, text, (struct reader){topology, NO_INDEX}, error) &&
                      take_text(path, text, (struct reader){topology, NO_INDEX, true}, error) &&
                      (topology->nodes.count || FAIL(error, "%s lists no nodes", path));
    free(text);
    if (!good) {
        topology_release(topology);
        return NULL;
    }
    topology_finish(topology);
    return topology;
}
