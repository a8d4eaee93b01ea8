/*
 * A scene whose counters the test sets. Switch "leaf10" has the adapters "gpu10" and "gpu2" on its
 * ports 1 and 2, and its port 3 is cabled to port 1 of switch "leaf9". Every link is 4x HDR.
 */
#pragma once

#include "ibtop/export/export.h"

enum tiny_port { LEAF10_1, LEAF10_2, LEAF10_3, LEAF9_1, GPU10, GPU2, TINY_PORTS };

struct tiny_scene {
    struct scene scene;
    struct model *model;
    struct topology *topology;
    uint64_t held[TINY_PORTS][COUNTER_COUNT]; /* what the hardware holds */
    bool silent[TINY_PORTS];
    uint32_t optional; /* the optional attributes that are read; the agents lack the others */
    char *text;
};

/* `gpu10_name` may be NULL. */
struct tiny_scene *tiny_scene_create(const char *gpu10_name);
/* One second later. The first is at 1970-01-01T00:00:01Z. */
void tiny_scene_sweep(struct tiny_scene *tiny);
/* Takes effect with the next sweep. */
void tiny_scene_pull(struct tiny_scene *tiny, enum tiny_port port);
/* Valid until the next call. CSV comes without its header and its times. */
const char *tiny_scene_export(struct tiny_scene *tiny, enum export_format format, const char *view,
                              const char *columns, struct query query);
void tiny_scene_free(struct tiny_scene *tiny);
