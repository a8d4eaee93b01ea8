/* Shortens the name of a node, a port or a host, by dropping what its neighbours share. */
#pragma once

#include "ibtop/base/memory.h"

enum { SHORT_NAME_SIZE = 192 };

struct short_name {
    char text[SHORT_NAME_SIZE];
};

/* The names that are on screen together. */
typedef VECTOR(struct short_name) name_list;

/* At most `width` cells. `neighbours` may be NULL, and may hold this name too. */
struct short_name name_shortened(const char *text, int width, const name_list *neighbours);
