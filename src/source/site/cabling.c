/*
 * Reads what ibnetdiscover prints:
 *
 *     Switch 41 "S-b8599f0300000001"  # "leaf01" enhanced port 0 lid 13 lmc 0
 *     [23] "H-ec0d9a0300000002"[1](ec0d9a0300000002)  # "gpu-01 mlx5_0" lid 9 4xHDR
 *
 * or with -p:
 *
 *     SW 13 23 0xb8599f0300000001 4x HDR - CA 9 1 0xec0d9a0300000002 ( 'leaf01' - 'gpu-01 mlx5_0' )
 *
 * and what iblinkinfo prints, with -l or without:
 *
 *     Switch: 0xb8599f0300000001 leaf01:
 *         13 23[  ] ==( 4X 53.125 Gbps Active/ LinkUp)==> 9 1[  ] "gpu-01 mlx5_0" ( )
 *
 * A cable may be written at one end or at both. The text may be a terminal's log.
 */
#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "ibtop/base/lines.h"
#include "ibtop/base/text.h"
#include "plan_formats.h"

enum { MOST_PORTS_OF_A_NODE = 254, MOST_NODES = 49152 };

struct reader {
    struct topology *topology;
    uint32_t node;            /* whose ports follow */
    bool takes_cables;        /* the second pass, when every node with a line of its own is known */
    size_t earlier_nodes;     /* those of the files before this one */
    size_t lines;             /* that name a node */
    struct node heading;      /* iblinkinfo's, whose ports follow */
    struct index_map by_link; /* iblinkinfo's ports, by link_key */
};

/* Whether the text starts as "S-b8599f0300000001" does. */
static bool is_node_id(const char *text)
{
    return text[0] == '"' && isalpha((unsigned char)text[1]) && text[2] == '-' &&
           isxdigit((unsigned char)text[3]);
}

static enum node_kind kind_lettered(char letter)
{
    const int capital = toupper((unsigned char)letter);
    return capital == 'S' ? NODE_SWITCH : capital == 'R' ? NODE_ROUTER : NODE_ADAPTER;
}

/* Takes the next id with its quotes. Returns what follows it, or NULL. */
static const char *take_node_id(const char *text, struct node *node, struct error *error)
{
    const char *quote = strchrnul(text, '"');
    const size_t digits = is_node_id(quote) ? strspn(quote + 3, "0123456789abcdefABCDEF") : 0;
    if (digits && digits <= 16 && quote[3 + digits] == '"')
        node->guid = strtoull(quote + 3, NULL, 16);
    if (!node->guid) {
        error_set(error, false, "expected a node such as \"S-b8599f0300fc6de4\", with its GUID");
        return NULL;
    }
    node->kind = (uint8_t)kind_lettered(quote[1]);
    return quote + 4 + digits;
}

/* The description is quoted in the comment, and may itself hold quotes. */
static void take_description(const char *text, struct node *node)
{
    const char *first = strchr(strchrnul(text, '#'), '"');
    const char *last = strrchr(text, '"');
    if (first && last > first)
        node_take_description(node, first + 1, (size_t)(last - first - 1));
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
    const bool is_new = topology_find_node(reader->topology, node.guid) >= reader->earlier_nodes;
    reader->lines++;
    if (!reader->takes_cables && is_new && !add_node(reader, &node, error))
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
    if (!take_count(*text == '[' && strchr(text, ']') ? text + 1 : "", &far_number, error))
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

/* One end in a line of ibnetdiscover -p. */
struct listed_port {
    struct node node; /* with the port's GUID */
    uint8_t number;
};

/* Takes "SW 13 23 0xb8599f0300000001". Returns what follows it, or NULL. */
static const char *take_listed_port(const char *text, struct listed_port *port, struct error *error)
{
    char kind[3], number[4], guid[19];
    int length = 0;
    *port = (struct listed_port){0};
    if (sscanf(text, " %2s %*[0-9] %3[0-9] %18s%n", kind, number, guid, &length) != 3 ||
        strlen(guid) != 18 || !parse_unsigned(guid, &port->node.guid)) {
        error_set(error, false, "expected a port such as SW 13 23 0xb8599f0300fc6de4");
        return NULL;
    }
    port->node.kind = (uint8_t)kind_lettered(*kind);
    return take_count(number, &port->number, error) ? text + length : NULL;
}

/* Returns the port's index, or NO_INDEX. */
static uint32_t add_listed_port(struct reader *reader, struct listed_port *listed,
                                struct error *error)
{
    enum { MOST_PLANES = 4 }; /* an adapter's planes have one GUID */
    struct topology *topology = reader->topology;
    listed->node.port_count = listed->node.kind == NODE_SWITCH
                                  ? MOST_PORTS_OF_A_NODE
                                  : LARGER(listed->number, MOST_PLANES);
    if (topology_find_node(topology, listed->node.guid) == NO_INDEX &&
        !add_node(reader, &listed->node, error))
        return NO_INDEX;
    const uint32_t port =
        find_port(topology, topology_find_node(topology, listed->node.guid), listed->number, error);
    if (port != NO_INDEX)
        topology->ports.items[port].guid = listed->node.guid;
    return port;
}

static bool take_listed_cable(struct reader *reader, const char *text, struct error *error)
{
    struct listed_port near, far;
    reader->lines++;
    if (!(text = take_listed_port(text, &near, error)))
        return false;
    char width[8] = "", speed[16] = "", rate[sizeof width + sizeof speed];
    int length = 0;
    sscanf(text, "%7s %15s -%n", width, speed, &length);
    if (!length || !reader->takes_cables) /* a port without a cable ends with its node's name */
        return length || strchr(text, '\'') || FAIL(error, "the line is cut short");
    if (!(text = take_listed_port(text + length, &far, error)))
        return false;
    const char *first = strchr(text, '\''), *last = strrchr(text, '\'');
    const char *between = first ? strstr(first + 1, "' - '") : NULL;
    if (between && last > between + 4) {
        node_take_description(&near.node, first + 1, (size_t)(between - first - 1));
        node_take_description(&far.node, between + 5, (size_t)(last - between - 5));
    }
    const uint32_t port = add_listed_port(reader, &near, error);
    const uint32_t peer = port == NO_INDEX ? NO_INDEX : add_listed_port(reader, &far, error);
    text_format(rate, sizeof rate, "%s%s", width, speed);
    return peer != NO_INDEX && join(reader->topology, port, peer, find_rate(rate), error);
}

/* One end in a line of iblinkinfo. */
struct link_end {
    struct listed_port port;
    unsigned long lid;
};

/* Takes `0xb8599f0300000001 "leaf01" 13 23[  ]`, where the GUID and the name may be left out. */
static bool take_link_end(const char *text, struct link_end *end, struct error *error)
{
    char *rest;
    text += strspn(text, " \t");
    if (strncasecmp(text, "0x", 2) == 0) {
        end->port.node.guid = strtoull(text, &rest, 16);
        text = rest + strspn(rest, " \t");
    }
    if (*text == '"' && strchr(text + 1, '"')) {
        node_take_description(&end->port.node, text + 1, (size_t)(strrchr(text, '"') - text - 1));
        text = strrchr(text, '"') + 1;
    }
    end->lid = strtoul(text, &rest, 10);
    if (!take_count(rest, &end->port.number, error))
        return false;
    if (strchr(rest, '"') != strrchr(rest, '"'))
        node_take_description(&end->port.node, strchr(rest, '"') + 1,
                              (size_t)(strrchr(rest, '"') - strchr(rest, '"') - 1));
    return true;
}

/* Without -l a far end has no GUID, and is known by the line that has this cable the other way. */
static uint64_t link_key(const struct link_end *end, const struct link_end *other)
{
    char key[NAME_SIZE + 64];
    return hash_text(text_format(key, sizeof key, "%lu %u %lu %u %s", end->lid, end->port.number,
                                 other->lid, other->port.number, end->port.node.name));
}

/* Takes "4X 53.125 Gbps Active/ LinkUp". FDR10 is written as QDR's rate, with its name. */
static struct link_rate signalled_rate(const char *text)
{
    char *cross;
    const unsigned long lanes = strtoul(text, &cross, 10);
    const double gbps = *cross && lanes <= 12 ? strtod(cross + 1, NULL) : 0;
    for (enum link_speed speed = SPEED_SDR; speed < SPEED_COUNT; speed++)
        if (fabs(lane_signalling_gbps(speed) - gbps) < 0.01)
            return (struct link_rate){(uint8_t)lanes,
                                      (uint8_t)(strstr(text, "FDR10") ? SPEED_FDR10 : speed)};
    return (struct link_rate){0};
}

/* With -l nothing says what a node is. Only a switch has one GUID on ports beyond these. */
static void learn_kind(struct reader *reader, struct link_end *end)
{
    enum { MOST_PORTS_OF_AN_ADAPTER = 4 };
    const uint64_t guid = end->port.node.guid;
    if (end->port.number > MOST_PORTS_OF_AN_ADAPTER)
        index_map_put(&reader->by_link, guid, 0);
    if (index_map_get(&reader->by_link, guid) != NO_INDEX)
        end->port.node.kind = NODE_SWITCH;
}

static bool take_link(struct reader *reader, char *line, struct error *error)
{
    char *state = strstr(line, "==("), *beyond = strstr(state, ")==>");
    if (!beyond)
        return FAIL(error, "the line is cut short");
    *state = *beyond = '\0';
    struct link_end near = {{reader->heading}}, far = {0};
    const bool is_whole = strchr(line, '"');
    if (is_whole)
        near.port.node = (struct node){0};
    if (!take_link_end(line, &near, error))
        return false;
    if (!near.port.node.guid)
        return FAIL(error, "a port comes before any Switch or CA line");
    reader->lines++;
    if (is_whole)
        learn_kind(reader, &near);
    beyond += strlen(")==>");
    if (beyond[strspn(beyond, " \t")] == '[') /* a port without a cable */
        return true;
    if (!take_link_end(beyond, &far, error))
        return false;
    if (is_whole)
        learn_kind(reader, &far);
    if (is_whole && !reader->takes_cables)
        return true;
    const uint32_t port = add_listed_port(reader, &near.port, error);
    if (port == NO_INDEX)
        return false;
    if (!reader->takes_cables) {
        index_map_put(&reader->by_link, link_key(&near, &far), port);
        return true;
    }
    const uint32_t peer = far.port.node.guid
                              ? add_listed_port(reader, &far.port, error)
                              : index_map_get(&reader->by_link, link_key(&far, &near));
    if (peer == NO_INDEX)
        return !far.port.node.guid &&
               FAIL(error, "the far end has no line of its own, so no GUID: use iblinkinfo -l");
    return join(reader->topology, port, peer, signalled_rate(state + strlen("==(")), error);
}

/* "Switch: 0xb8599f0300000001 leaf01:" or "CA: gpu-01 mlx5_0:" */
static bool take_heading(struct reader *reader, char *line)
{
    char *name = strchr(line, ':') + 1;
    reader->heading = (struct node){.kind = (uint8_t)kind_lettered(*line)};
    if (reader->heading.kind == NODE_SWITCH)
        reader->heading.guid = strtoull(name, &name, 16);
    node_take_description(&reader->heading, name, *name ? strlen(name) - 1 : 0);
    return true;
}

/* Returns the number that follows one of the words, or NULL. A log may have lost the tab. */
static const char *after_keyword(const char *line, const char *const *words)
{
    for (; *words; words++) {
        if (strncasecmp(line, *words, strlen(*words)) != 0)
            continue;
        const char *number = line + strlen(*words) + strspn(line + strlen(*words), " \t");
        if (isdigit((unsigned char)*number))
            return number;
    }
    return NULL;
}

static bool take_line(void *context, char *line, struct error *error)
{
    static const char *const listed[] = {"SW", "CA", "RT", NULL};
    static const char *const nodes[] = {"Switch", "Ca", "Hca", "Rt", NULL};
    const char *quote = strchrnul(line, '"'), *guid = strcasestr(line, "0x");
    if (strstr(line, "] ==("))
        return take_link(context, line, error);
    if (fnmatch("@(Switch|CA|Router|RT):*:", line, FNM_EXTMATCH) == 0)
        return take_heading(context, line);
    if (*line == '[' && isdigit((unsigned char)line[1 + strspn(line + 1, " ")]))
        return take_cable(context, line, error);
    if (after_keyword(line, listed) && guid && guid < quote)
        return take_listed_cable(context, line, error);
    if (after_keyword(line, nodes))
        return take_node(context, after_keyword(line, nodes), error);
    /* Banners, prompts, warnings and remarks are passed over, but nothing that may be a cable. */
    return !(is_node_id(quote) || (guid && strstr(line, "' - '"))) ||
           FAIL(error, "this names a node, but does not start as ibnetdiscover's lines do");
}

static bool refuse_format(const struct plan_text *file, struct error *error)
{
    static const char *const formats[][2] = {
        {"*START_NODES*", "ibdiagnet's db_csv"},
        {"*{ [SC][WA] Ports:*", "a subnet.lst"},
        {"*P[0-9]* -*> *", "an IBDM topology (.topo)"},
        {"[[{]*", "JSON"},
        {"<*", "XML or HTML"},
        {"*graph*{*", "a Graphviz graph"},
        {"*[,;]*[,;]*[,;]*", "a table without a header that names both ends"},
    };
    char start[1024];
    text_format(start, sizeof start, "%.*s", (int)sizeof start,
                file->text + strspn(file->text, " \t\n"));
    size_t format = 0;
    while (format < COUNT_OF(formats) && fnmatch(formats[format][0], start, 0) != 0)
        format++;
    const bool is_known = format < COUNT_OF(formats);
    return FAIL(error,
                "%s %s%s: expected the text that ibnetdiscover or iblinkinfo prints, or CSV with "
                "columns such as StartDevice,StartPort,EndDevice,EndPort",
                file->path, is_known ? "looks like " : "lists no nodes",
                is_known ? formats[format][1] : "");
}

static bool take_text(struct reader *reader, const struct plan_text *file, struct error *error)
{
    char *copy = duplicate_text(file->text);
    reader->node = NO_INDEX;
    reader->heading = (struct node){0};
    reader->earlier_nodes = reader->topology->nodes.count;
    reader->lines = 0;
    const bool good = split_lines(file->path, copy, take_line, reader, error);
    free(copy);
    return good && (reader->lines || refuse_format(file, error));
}

struct topology *parse_cabling(const struct plan_text *files, size_t count, struct error *error)
{
    struct reader reader = {topology_create()};
    bool good = true;
    for (size_t i = 0; good && i < count; i++)
        good = take_text(&reader, &files[i], error);
    reader.takes_cables = true;
    for (size_t i = 0; good && i < count; i++)
        good = take_text(&reader, &files[i], error);
    index_map_free(&reader.by_link);
    if (!good) {
        topology_release(reader.topology);
        return NULL;
    }
    topology_finish(reader.topology);
    return reader.topology;
}
