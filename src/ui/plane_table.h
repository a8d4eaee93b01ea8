#pragma once

#include "pages.h"

/* A line for each plane of the port's cable; nothing where it has none. */
void put_planes(struct pen *pen, const struct scene *scene, uint32_t port);
