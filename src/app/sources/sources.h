/* The kinds of source that a session chooses from. */
#pragma once

#include "ibtop/app/session.h"
#include "ibtop/model/source.h"

struct source_kind {
    bool (*is_wanted)(const struct session_plan *plan); /* NULL for the last */
    /* Adds the rules that go with it. `news` is an eventfd, to write when its state changes. */
    struct source *(*open)(const struct session_plan *plan, struct diagnosis_rules *rules, int news,
                           struct error *error);
};

/* The first that is wanted is taken. */
#define EACH_SOURCE_KIND(X) X(own_ports_source) X(replay_source) X(live_source)

#define AS_DECLARATION(name) extern const struct source_kind name;
EACH_SOURCE_KIND(AS_DECLARATION)
#undef AS_DECLARATION
