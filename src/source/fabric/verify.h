/* Starts --node or a path from a cached topology, which is a guess until the fabric agrees. */
#pragma once

#include "reader.h"

/*
 * Asks about all that a verdict on the chosen nodes rests on, and gives a copy of the cache
 * with the answers in it. NULL where only a whole discovery can tell.
 */
struct topology *verify_cache(const struct sweep *sweep, struct topology *cache);
/* The same for the ports that are `on_path` in the sweep's topology, which verify_cache gave. */
struct topology *verify_path(const struct sweep *sweep);
