/* For the views with several rows for a port: one for each counter, or for each lane. */
#pragma once

#include "ibtop/table/table.h"

enum measure_part {
    PART_VALUE,
    PART_DELTA,
    PART_DELTA_OR_BOUND,
    PART_AT_LEAST,
    PART_TOTAL,
    PART_SINCE_ZERO,
    PART_FULL_SHARE,
    PART_BITS,
    PART_STATUS,
};

/* Gives each port a row for every part that is wanted. */
void list_parts(const struct scene *scene, row_list *rows, uint32_t part_count,
                bool (*is_wanted)(const struct model *model, struct row row));

/* `first` is the counter of part 0. */
static inline struct measure measure_of(const struct model *model, struct row row, uint32_t first)
{
    return model_measure(model, row.subject, (enum counter)(first + row.part));
}

/* `part` is an enum measure_part of that measure. */
void cell_measure(struct cell *cell, const struct scene *scene, struct row row, uint32_t first,
                  int part);
