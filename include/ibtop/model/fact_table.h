/*
 * Facts that are read seldom and never subtracted, one of a fixed size for each port or node.
 * Samples and models share a table by reference, and a change copies only a few of its rows.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* What each sample has. src/record/fact_tables.c says how they are recorded. */
enum fact_kind {
    FACTS_QUALITY, /* struct port_quality, by port */
    FACTS_DEVICE,  /* struct device, by node */
    FACTS_MANAGER, /* struct manager, numbered */
    FACTS_TWIN,    /* struct twin, by port */
    FACT_KINDS,
};

enum { MOST_FACT_BYTES = 512 };

/* NULL is an empty one. */
struct fact_table;

/* All zeros where nothing was put. */
const void *fact_at(const struct fact_table *table, uint32_t index);
/* Whoever else holds the table keeps it as it was. */
void fact_put(const struct fact_table **table, uint32_t index, const void *fact, size_t size);
/* Holds the table in this place, and releases the one that was there. */
void fact_table_assign(const struct fact_table **place, const struct fact_table *table);
/* The first row from `from` on that differs, or NO_INDEX. It is quick where the two share rows. */
uint32_t fact_next_change(const struct fact_table *table, const struct fact_table *before,
                          uint32_t from);

#define FOR_EACH_CHANGED_FACT(index, table, before)                                  \
    for (uint32_t index = fact_next_change(table, before, 0); (index) != UINT32_MAX; \
         (index) = fact_next_change(table, before, (index) + 1))
