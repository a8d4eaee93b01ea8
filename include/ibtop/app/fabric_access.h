/* Turns the settings and the site's files into what it takes to reach a fabric. */
#pragma once

#include "ibtop/app/settings.h"
#include "ibtop/demo/demo.h"
#include "ibtop/source/collector.h"

struct fabric_access {
    struct umad_settings umad;
    struct fabric_settings fabric;
    struct demo *demo;       /* with --demo */
    struct topology *cached; /* with --load-cache */
    struct name_map *names;
    struct keys *keys;
};

/* Free it even when this fails. A run that reads no fabric needs none of its files. */
bool fabric_access_load(struct fabric_access *access, const struct settings *settings,
                        bool reads_fabric, struct error *error);
void fabric_access_free(struct fabric_access *access);
/* What the demo's subnet manager would have in its files; NULL if it uses no keys. */
struct keys *fabric_access_demo_keys(struct demo *demo);
