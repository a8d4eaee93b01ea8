#include "ibtop/model/priorities.h"

#include <math.h>

enum figure { PAUSED, PAUSING, MARKS, DISCARDS, HOST_DISCARDS };

static const char *const meanings[] = {
    [PAUSED] = "microseconds for which the switch paused this port",
    [PAUSING] = "microseconds for which this port paused the switch",
    [MARKS] = "packets that the adapter marked with ECN, as the host took them too slowly",
    [DISCARDS] = "packets dropped for lack of buffers in the port",
    [HOST_DISCARDS] = "packets dropped on the way from the port to this host",
};

/* '#' is the priority. */
static const struct name_form {
    const char *form;
    enum figure figure;
    bool is_timed;
} forms[] = {
    /* mlx5 */
    {"rx_prio#_pause_duration", PAUSED},
    {"tx_prio#_pause_duration", PAUSING},
    {"rx_global_pause_duration", PAUSED},
    {"tx_global_pause_duration", PAUSING},
    {"rx_prio#_marked", MARKS},
    {"rx_prio#_discards", DISCARDS},
    {"rx_prio#_buf_discard", HOST_DISCARDS},
    {"rx_prio#_cong_discard", HOST_DISCARDS},
    /* bnxt_en */
    {"pfc_pri#_rx_duration_us", PAUSED, true},
    {"pfc_pri#_tx_duration_us", PAUSING, true},
};

static const struct name_form *form_of(const char *name, unsigned *priority)
{
    for (const struct name_form *known = forms; known < forms + COUNT_OF(forms); known++) {
        const char *form = known->form, *rest = name;
        *priority = WHOLE_LINK;
        for (; *form && (*form == '#' ? *rest >= '0' && *rest <= '7' : *rest == *form); rest++)
            if (*form++ == '#')
                *priority = (unsigned)(*rest - '0');
        if (!*form && (!*rest || *rest == '@'))
            return known;
    }
    return NULL;
}

bool counts_for_priority(const char *counter_name)
{
    return form_of(counter_name, &(unsigned){0});
}

const char *priority_counter_meaning(const char *counter_name)
{
    const struct name_form *known = form_of(counter_name, &(unsigned){0});
    return known ? meanings[known->figure] : "";
}

bool priority_counter_is_timed(const char *counter_name)
{
    const struct name_form *known = form_of(counter_name, &(unsigned){0});
    return known && known->is_timed;
}

/* The port's and the host's discards may count the same packets, so the larger number stands. */
uint32_t port_priorities(const struct local_stats *port, struct priority_stats stats[PRIORITIES])
{
    struct count host_discards[PRIORITIES] = {0};
    uint32_t known = 0;
    bool is_in_doubt = false;
    for (unsigned priority = 0; priority < PRIORITIES; priority++)
        stats[priority] = (struct priority_stats){NAN, NAN};
    for (size_t i = 0; port->port.layer == LAYER_ETHERNET && i < port->counters.count; i++) {
        const struct counter_stats *counter = &port->counters.items[i];
        const struct count delta = counter->delta;
        const double seconds = counter->seconds;
        unsigned priority;
        const struct name_form *form = form_of(counter->counter->name, &priority);
        if (!form || !delta.known)
            continue;
        is_in_doubt |= isnan(seconds) && (delta.value || counter->refresh.rate > 0);
        struct priority_stats *own = &stats[priority];
        double *share = form->figure == PAUSED ? &own->paused : &own->pausing;
        known |= BIT(priority);
        if (form->figure == HOST_DISCARDS)
            count_accumulate(&host_discards[priority], delta);
        else if (form->figure >= MARKS)
            count_accumulate(form->figure == MARKS ? &own->marks : &own->discards, delta);
        else if (seconds > 0)
            *share = fmax(*share, fmin((double)delta.value / 1e6 / seconds, 1));
    }
    for (unsigned priority = 0; priority < PRIORITIES; priority++) {
        if (host_discards[priority].known &&
            host_discards[priority].value >= stats[priority].discards.value)
            stats[priority].discards = host_discards[priority];
        /* The zeros of the counters that never move would stand for the port. */
        if (is_in_doubt)
            stats[priority].paused = stats[priority].pausing = NAN;
    }
    return known;
}

struct priority_stats all_priorities(const struct local_stats *port)
{
    struct priority_stats each[PRIORITIES], all = {NAN, NAN};
    const uint32_t known = port_priorities(port, each);
    FOR_EACH_BIT (priority, known) {
        all.paused = fmax(all.paused, each[priority].paused);
        all.pausing = fmax(all.pausing, each[priority].pausing);
        count_accumulate(&all.marks, each[priority].marks);
        count_accumulate(&all.discards, each[priority].discards);
    }
    return all;
}

const char *priority_name(unsigned priority)
{
    static const char *const names[PRIORITIES] = {"0", "1", "2", "3", "4", "5", "6", "7", "all"};
    return names[priority];
}
