#include "port_search.h"

#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/table/port_columns.h"

#define NODE_FIELDS (BIT(PORT_GUID) | BIT(PORT_NODE) | BIT(PORT_LABEL) | BIT(PORT_KIND))
#define LINK_FIELDS (BIT(PORT_STATE) | BIT(PORT_WIDTH) | BIT(PORT_SPEED) | BIT(PORT_RATE))

enum node_verdict { UNTRIED, NO_PORT_MATCHES, NUMBER_DECIDES, EVERY_PORT_MATCHES };

static void split_at_number(struct port_search *search)
{
    const char *slash = strrchr(search->text, '/');
    const char *rest = slash ? slash : search->text;
    search->before_number = duplicate_text(search->text);
    search->before_number[rest - search->text] = '\0';
    for (unsigned number = 0; number <= UINT8_MAX; number++) {
        char ending[sizeof "/255"];
        search->fits_number[number] =
            strstr(text_format(ending, sizeof ending, "/%u", number), rest) != NULL;
    }
}

struct port_search port_search_begin(const struct scene *scene, const char *text, uint32_t fields)
{
    struct port_search search = {scene, text, fields};
    if (fields)
        search.nodes = allocate(scene->model->topology->nodes.count, sizeof *search.nodes);
    if (fields & BIT(PORT_LABEL))
        split_at_number(&search);
    return search;
}

void port_search_end(struct port_search *search)
{
    free(search->nodes);
    free(search->before_number);
    index_map_free(&search->links);
}

typedef void cell_filler(struct cell *cell, const struct scene *scene, uint32_t subject, int field);

static bool any_contains(const struct port_search *search, cell_filler *fill, uint32_t subject,
                         uint32_t fields)
{
    FOR_EACH_BIT (field, fields & search->fields) {
        struct cell cell;
        cell.kind = CELL_EMPTY;
        fill(&cell, search->scene, subject, (int)field);
        if (cell_contains(&cell, search->text))
            return true;
    }
    return false;
}

/* A port's label begins with its node's. */
static enum node_verdict try_node(const struct port_search *search, uint32_t node)
{
    if (any_contains(search, cell_node, node, NODE_FIELDS))
        return EVERY_PORT_MATCHES;
    const char *label = node_at(search->scene->model->topology, node)->label;
    return search->before_number && strcasestr(label, search->before_number) ? NUMBER_DECIDES
                                                                             : NO_PORT_MATCHES;
}

static bool link_matches(struct port_search *search, uint32_t index)
{
    const struct port *port = port_at(search->scene->model->topology, index);
    const uint64_t key = (uint64_t)(port->state << 16 | port->rate.lanes << 8 | port->rate.speed);
    uint32_t matches = index_map_get(&search->links, key);
    if (matches == NO_INDEX) {
        matches = any_contains(search, cell_port, index, LINK_FIELDS);
        index_map_put(&search->links, key, matches);
    }
    return matches;
}

bool port_search_finds(struct port_search *search, uint32_t port)
{
    if (port == NO_INDEX || !search->fields)
        return false;
    const struct port *found = port_at(search->scene->model->topology, port);
    uint8_t *verdict = &search->nodes[found->node];
    if (*verdict == UNTRIED)
        *verdict = (uint8_t)try_node(search, found->node);
    return *verdict == EVERY_PORT_MATCHES ||
           (search->fields & LINK_FIELDS && link_matches(search, port)) ||
           (*verdict == NUMBER_DECIDES && search->fits_number[found->number] &&
            any_contains(search, cell_port, port, BIT(PORT_LABEL)));
}
