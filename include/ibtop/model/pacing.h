/* Says which nodes are asked less often, and why. */
#pragma once

#include "ibtop/model/model.h"

enum { PACING_TEXT_SIZE = NAME_SIZE + 128 };

/* One sentence without its full stop. False if no node is paced. */
bool pacing_describe(char text[PACING_TEXT_SIZE], const struct model *model);
