#include "baseline.h"

#include "ibtop/model/measure.h"
#include "ibtop/model/planes.h"

#define FOLLOWED_COUNTERS (BIT(RCV_DATA + 1) - 1)
/* Answers are timed here and not in the agent, so allow for their being late. */
#define TIMING_SLACK (20 * MILLISECOND)

static bool fits_the_link(const struct port *port, uint64_t words, nanoseconds span)
{
    const unsigned planes = port->plane ? MOST_PLANES : 1; /* an adapter may count them all */
    return !((double)words * BYTES_PER_WORD * 8 >
             planes * link_gbps(port->rate) * (double)(span + TIMING_SLACK));
}

static unsigned weigh(const struct port *port, enum counter counter, struct change change,
                      nanoseconds span, struct rises *rises)
{
    if (counter == XMIT_WAIT)
        rises->wait = (float)change.rise + (change.status == STATUS_FULL ? 1.0F : 0);
    if (!change.rise && change.status != STATUS_RESET)
        return 0;
    if (counter == RCV_ERRORS || counter == RCV_RELAY_ERRORS)
        rises->errors += (float)change.rise;
    if (counter == XMIT_DISCARDS)
        rises->discards = (float)change.rise;
    const bool link_changed = counter == LINK_DOWNED || counter == LINK_RECOVERIES ||
                              (counter == RCV_DATA && port->state != LINK_ACTIVE);
    const bool plausible = change.status != STATUS_RESET &&
                           (counter < XMIT_DATA || fits_the_link(port, change.rise, span));
    const bool dropped_mads = plausible && (counter == VL15_DROPPED || counter == QP1_DROPPED);
    return (dropped_mads ? SHOWS_DROPPED_MADS : 0) | (link_changed ? SHOWS_LINK_CHANGE : 0) |
           (counter == LINK_DOWNED && change.rise ? SHOWS_LINK_DROP : 0) |
           (counter < ERROR_COUNTERS ? SHOWS_NEW_ERRORS : 0) | (plausible ? 0 : SHOWS_OTHER_PORT);
}

static uint64_t limit_of(const struct reading *reading, enum counter counter)
{
    return counter_limit(attributes[reading->attribute].fields[counter].bits);
}

/* Where LinkDownedCounter cannot tell, a link that stops receiving may have gone down. */
static unsigned weigh_uncounted(struct baseline *baseline, const struct reading *reading,
                                const uint64_t values[MOST_FIELDS])
{
    if (reading->fields & BIT(LINK_DOWNED))
        baseline->link_downed_is_full = values[LINK_DOWNED] == limit_of(reading, LINK_DOWNED);
    if (!(reading->fields & BIT(RCV_DATA)))
        return 0;
    const bool was_receiving = baseline->was_receiving;
    baseline->was_receiving =
        baseline->seen & BIT(RCV_DATA) && values[RCV_DATA] != baseline->last[RCV_DATA];
    return baseline->link_downed_is_full && was_receiving && !baseline->was_receiving
               ? SHOWS_LINK_CHANGE
               : 0;
}

unsigned baseline_advance(struct baseline *baseline, const struct port *port,
                          const struct reading *reading, const uint64_t values[MOST_FIELDS],
                          struct rises *rises)
{
    unsigned signs = weigh_uncounted(baseline, reading, values);
    FOR_EACH_BIT (counter, reading->fields & FOLLOWED_COUNTERS) {
        if (values[counter] == baseline->last[counter] && counter != XMIT_WAIT)
            continue;
        if (baseline->seen & BIT(counter))
            signs |= weigh(port, counter,
                           counter_change(baseline->last[counter], values[counter],
                                          limit_of(reading, counter)),
                           reading->at - baseline->data_at, rises);
        baseline->last[counter] = values[counter];
    }
    baseline->seen |= (uint16_t)(reading->fields & FOLLOWED_COUNTERS);
    if (reading->fields & BIT(XMIT_DATA))
        baseline->data_at = reading->at;
    return signs;
}

void baseline_clear(struct baseline *baseline, const struct reading *reading)
{
    if (reading->attribute < CORE_ATTRIBUTES)
        FOR_EACH_BIT (counter, reading->fields & baseline->seen)
            baseline->last[counter] = 0;
}
