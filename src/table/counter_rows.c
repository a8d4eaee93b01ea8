#include "counter_rows.h"

#include "ibtop/table/port_columns.h"
#include "ibtop/table/zero.h"

void list_parts(const struct scene *scene, row_list *rows, uint32_t part_count,
                bool (*is_wanted)(const struct model *model, struct row row))
{
    row_list ports = {0};
    list_ports(scene, &ports);
    for (size_t i = 0; i < ports.count; i++)
        for (struct row row = ports.items[i]; row.part < part_count; row.part++)
            if (!is_wanted || is_wanted(scene->model, row))
                VECTOR_PUSH(rows, row);
    free(ports.items);
}

void cell_measure(struct cell *cell, const struct scene *scene, struct row row, uint32_t first,
                  int part)
{
    const struct measure measure = measure_of(scene->model, row, first);
    const struct count counts[] = {
        [PART_VALUE] = measure.value,
        [PART_DELTA] = measure.delta,
        [PART_DELTA_OR_BOUND] = measure.at_least,
        [PART_AT_LEAST] = measure.at_least,
        [PART_TOTAL] = measure.total,
        [PART_BITS] = {measure.bits, measure.value.known},
    };
    cell->status = measure.status;
    if (part == PART_STATUS)
        cell_text(cell, status_name(measure.status));
    else if (part == PART_SINCE_ZERO)
        cell_count(cell, counter_since_zero(scene, row.subject, (enum counter)(first + row.part)));
    else if (part == PART_FULL_SHARE)
        cell_real(cell, measure.full_share);
    else
        cell_count(cell, counts[part]);
    cell->at_least = part == PART_DELTA_OR_BOUND && measure.at_least.known && !measure.delta.known;
}
