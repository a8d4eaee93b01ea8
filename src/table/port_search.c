#include "port_search.h"

#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/table/port_columns.h"

#define NODE_FIELDS (BIT(PORT_GUID) | BIT(PORT_NODE) | BIT(PORT_LABEL) | BIT(PORT_KIND))
#define LINK_FIELDS (BIT(PORT_STATE) | BIT(PORT_WIDTH) | BIT(PORT_SPEED) | BIT(PORT_RATE))

struct port_search {
    const struct scene *scene;
    const char *text;
    uint32_t fields;
    struct index_map links; /* from state and rate to the fields that match */
    /* For a text that runs into the number in a label, as "af12/1" does in "leaf12/17". */
    char *before_number;
    bool fits_number[UINT8_MAX + 1];
};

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

typedef void cell_filler(struct cell *cell, const struct scene *scene, uint32_t subject, int field);

static uint32_t matching(const struct port_search *search, cell_filler *fill, uint32_t subject,
                         uint32_t fields)
{
    uint32_t found = 0;
    FOR_EACH_BIT (field, fields & search->fields) {
        struct cell cell;
        cell.kind = CELL_EMPTY;
        fill(&cell, search->scene, subject, (int)field);
        found |= cell_contains(&cell, search->text) ? BIT(field) : 0;
    }
    return found;
}

static uint32_t matching_of_link(struct port_search *search, uint32_t index)
{
    const struct port *port = port_at(search->scene->model->topology, index);
    const uint64_t key = (uint64_t)(port->state << 16 | port->rate.lanes << 8 | port->rate.speed);
    uint32_t found = index_map_get(&search->links, key);
    if (found == NO_INDEX) {
        found = matching(search, cell_port, index, LINK_FIELDS);
        index_map_put(&search->links, key, found);
    }
    return found;
}

/* In the order of memory, which is several times faster than that of a table's rows. */
uint16_t *search_ports(const struct scene *scene, const char *text, uint32_t fields)
{
    const struct topology *topology = scene->model->topology;
    struct port_search search = {scene, text, fields};
    uint16_t *found = allocate(topology->ports.count, sizeof *found);
    split_at_number(&search);
    for (uint32_t node = 0; node < topology->nodes.count; node++) {
        /* A port's label begins with its node's. */
        const uint32_t of_node = matching(&search, cell_node, node, NODE_FIELDS);
        const bool number_decides =
            !(of_node & BIT(PORT_LABEL)) &&
            strcasestr(node_at(topology, node)->label, search.before_number);
        FOR_EACH_PORT (port, topology, node) {
            found[port] =
                (uint16_t)(of_node | (fields & LINK_FIELDS ? matching_of_link(&search, port) : 0));
            if (number_decides && search.fits_number[port_at(topology, port)->number])
                found[port] |= (uint16_t)matching(&search, cell_port, port, BIT(PORT_LABEL));
        }
    }
    free(search.before_number);
    index_map_free(&search.links);
    return found;
}
