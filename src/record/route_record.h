/* The forwarding tables in a frame. They can be large, so it has only the blocks that changed. */
#pragma once

#include "ibtop/model/routes.h"
#include "records.h"

#define ROUTES_RECORD "routes"

/* `known` is what a reader has, and may be NULL. */
void routes_write(const struct routes *routes, const struct routes *known, struct body *body);
/* NULL if it is malformed. */
struct routes *routes_read(struct byte_cursor record, const struct routes *known, size_t nodes);
