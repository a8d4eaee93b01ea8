/* What a grid shows, as text. */
#pragma once

#include "ibtop/ui/grid.h"

/* One line as UTF-8, without its trailing blanks. Returns `text`. */
const char *grid_line(const struct grid *grid, int y, char *text, size_t size);
