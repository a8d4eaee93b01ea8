/* A test of a row's cells, such as `errors > 0 and speed != NDR`. */
#pragma once

#include "ibtop/table/table.h"

enum { LONGEST_CONDITION = 4096 };

/* Whether the text is meant as a condition, and not as something to search for. */
bool is_condition(const char *text);
/* NULL if it cannot be read. */
struct condition *condition_parse(const struct view *view, const char *text, struct error *error);
/* A comparison with an empty cell is neither true nor false, so it lets no row pass. */
bool condition_holds(const struct condition *condition, const struct scene *scene, struct row row);
bool condition_uses(const struct condition *condition, enum unit unit);
/* NULL is allowed. */
void condition_free(struct condition *condition);
