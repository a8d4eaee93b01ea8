/* Numbers as people read them. What is not known is never written as 0. */
#pragma once

#include "ibtop/table/table.h"
#include "ibtop/ui/grid.h"

/* Returned by value, so that it can be an argument: figure_grouped(n).text. */
struct figure {
    char text[32];
};

/* "12,186". */
struct figure figure_grouped(uint64_t value);
/* In the unit's own way: "12.3k", "4.1 MB", "61%". NAN gives "-". */
struct figure figure_of(double value, enum unit unit);
/* "212 Tb/s", "88.1 Gb/s". */
struct figure figure_bit_rate(double gbps);
/* The local time of day. */
struct figure figure_time(nanoseconds wall);
struct figure figure_date(nanoseconds wall);

/* What the screen shows for a cell. It may be kept in the cell. */
const char *cell_shown(struct cell *cell, enum unit unit);
/* `usual`, or a role that sets zero and the unknown apart. */
enum role cell_role(const struct cell *cell, enum role usual);
void put_cell(struct pen *pen, enum role role, struct cell *cell, enum unit unit, int width);

enum role health_role(enum health health);
/* Each health has a shape of its own, so that colour is never the only signal. */
wchar_t health_mark(enum health health);
