/* This host's own ports, read twice in a moment. */
#include <math.h>

#include "ibtop/app/site.h"
#include "ibtop/source/local_source.h"
#include "sources.h"

#define WATCH (300 * MILLISECOND)

enum { SAMPLES = 2 };

struct own_ports {
    struct source source;
    struct local_source *reader;
    struct sample *sample;
    uint64_t sequence;
    nanoseconds due;
};

static enum source_result next(struct source *source, const struct progress *progress,
                               struct delivery *delivery, struct error *error)
{
    (void)progress;
    (void)error;
    struct own_ports *own = (struct own_ports *)source;
    if (own->sequence == SAMPLES)
        return SOURCE_ENDED;
    clock_sleep(own->due - clock_monotonic());
    own->due += WATCH;
    sample_free(own->sample);
    own->sample = local_source_next(own->reader);
    *delivery = (struct delivery){own->sample, own->sequence++, .is_shown = true};
    return SOURCE_DELIVERED;
}

static void close_own_ports(struct source *source)
{
    struct own_ports *own = (struct own_ports *)source;
    local_source_close(own->reader);
    sample_free(own->sample);
    free(own);
}

/* The limits are for a whole window, of which this sees a moment. */
static void scale_limits(struct limits *limits)
{
    const double share = to_seconds(WATCH) / limits->window;
    limits->cable_errors = ceil(limits->cable_errors * share);
    limits->discards = ceil(limits->discards * share);
}

static struct source *open_own_ports(const struct session_plan *plan, struct diagnosis_rules *rules,
                                     int news, struct error *error)
{
    (void)news;
    if (!site_load_rules(&plan->settings->site, NULL, rules, error))
        return NULL;
    scale_limits(&rules->limits);
    rules->rails = plan->own_ports->rails;
    struct own_ports *own = allocate(1, sizeof *own);
    own->source = (struct source){.next = next, .close = close_own_ports};
    own->reader = local_source_open(plan->own_ports, rules->expected);
    own->due = clock_monotonic();
    return &own->source;
}

static bool is_wanted(const struct session_plan *plan)
{
    return plan->own_ports;
}

const struct source_kind own_ports_source = {is_wanted, open_own_ports};
