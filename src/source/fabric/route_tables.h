/* Reads forwarding tables by directed route, which works where the routes themselves are broken. */
#pragma once

#include "ibtop/model/routes.h"
#include "reader.h"

struct route_tables {
    struct sweep *sweep;
    struct routes *routes; /* NULL before the first reading */
    bool is_shared;        /* so it is copied before it changes */
    VECTOR(struct table_state) states;
    size_t held_bytes;
    uint64_t changes;  /* of a block's entries, so far */
    uint32_t requests; /* so far */
    uint32_t modes_lost;
    bool modes_are_told; /* by some switch */
};

/* For changing them. */
struct routes *tables_edit(struct route_tables *tables);
/* Gives each switch of the sweep's topology a table. */
void tables_adopt(struct route_tables *tables);
/* Has these switches asked anew how far their tables go, and whether they route adaptively. */
void tables_forget_switches(struct route_tables *tables, const index_list *nodes);
/* Reads one block of these switches' tables, and waits for the answers. */
void tables_read(struct route_tables *tables, unsigned number, const index_list *nodes);
/* Drops the block's entries if the tables have outgrown their memory. */
void tables_trim(struct route_tables *tables, unsigned number);
void tables_free(struct route_tables *tables);
