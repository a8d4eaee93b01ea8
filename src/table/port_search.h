/* Looks for a text in the columns of fill_port: once for each node, and for each kind of link. */
#pragma once

#include "ibtop/table/table.h"

/* The search at one end of the cables. */
struct port_search {
    const struct scene *scene;
    const char *text;
    uint32_t fields; /* a bit for each enum port_field that is searched */

    uint8_t *nodes;         /* what is known of each */
    struct index_map links; /* from state and rate to whether they match */
    /* For a text that runs into the number in a label, as "af12/1" does in "leaf12/17". */
    char *before_number;
    bool fits_number[UINT8_MAX + 1];
};

/* It keeps the scene and the text. */
struct port_search port_search_begin(const struct scene *scene, const char *text, uint32_t fields);
/* The port may be NO_INDEX. */
bool port_search_finds(struct port_search *search, uint32_t port);
void port_search_end(struct port_search *search);
