/* The parts of the screen around the page. */
#pragma once

#include "ibtop/ui/ui.h"

/* Leaves the pen on the first line of the page. */
void draw_header(struct pen *pen, const struct ui *ui);
