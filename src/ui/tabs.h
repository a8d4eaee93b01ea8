#pragma once

#include "ibtop/ui/ui.h"

void draw_tabs(struct pen *pen, const struct ui *ui);
