/* The worst wait among several ports, when it is not known for all of them. */
#pragma once

#include <math.h>

#include "ibtop/model/model.h"

struct waiting {
    double share, rate; /* the greatest among the ports whose share is known, or NAN */
    double blind_rate;  /* the greatest among those whose tick is unknown, or 0 */
    bool unread;        /* a port has the counter, but it gave no rate */
};

static inline struct waiting waiting_of(const struct model *model, uint32_t port)
{
    const struct port_stats *stats = &model->stats[port];
    if (!isnan(stats->wait_share))
        return (struct waiting){stats->wait_share, stats->wait_rate};
    if (!isnan(stats->wait_rate))
        return (struct waiting){NAN, NAN, stats->wait_rate};
    return (struct waiting){
        NAN, NAN, .unread = model_measure(model, port, XMIT_WAIT).status != STATUS_UNSUPPORTED};
}

static inline struct waiting worse_waiting(struct waiting left, struct waiting right)
{
    return (struct waiting){fmax(left.share, right.share), fmax(left.rate, right.rate),
                            fmax(left.blind_rate, right.blind_rate), left.unread || right.unread};
}

/* NAN, and not 0, if only an unread port could be waiting. */
static inline double waiting_rate(struct waiting waiting)
{
    if (waiting.blind_rate > 0)
        return fmax(waiting.rate, waiting.blind_rate);
    return waiting.unread && waiting.rate == 0 ? NAN : waiting.rate;
}

/* Known only if the port with the most ticks is one whose share is known. */
static inline double waiting_share(struct waiting waiting)
{
    return waiting.rate >= waiting_rate(waiting) ? waiting.share : NAN;
}
