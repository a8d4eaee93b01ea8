#pragma once

#include "ibtop/model/model.h"

/* Puts every port back as the last sample left it. */
void glances_undo(struct model *model);
