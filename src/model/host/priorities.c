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
    double period; /* seconds between the driver's refreshes; 0 if a read makes one */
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
    {"pfc_pri#_rx_duration_us", PAUSED, 1},
    {"pfc_pri#_tx_duration_us", PAUSING, 1},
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

/* Within a shorter interval than its period, a counter rises by a whole period's count, or not. */
static double seconds_counted(const struct name_form *form, uint64_t rise, double interval)
{
    if (!(interval < 0.9 * form->period))
        return interval;
    return rise ? form->period : NAN;
}

/* The port's and the host's discards may count the same packets, so the larger number stands. */
uint32_t port_priorities(const struct local_stats *port, struct priority_stats stats[PRIORITIES])
{
    struct count host_discards[PRIORITIES] = {0};
    uint32_t known = 0;
    for (unsigned priority = 0; priority < PRIORITIES; priority++)
        stats[priority] = (struct priority_stats){NAN, NAN};
    for (size_t i = 0; port->port.layer == LAYER_ETHERNET && i < port->counters.count; i++) {
        const struct count delta = port->counters.items[i].delta;
        unsigned priority;
        const struct name_form *form = form_of(port->counters.items[i].counter->name, &priority);
        if (!form || !delta.known)
            continue;
        const double seconds = seconds_counted(form, delta.value, port->seconds);
        if (form->period > 0 && isnan(seconds))
            continue;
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
    for (unsigned priority = 0; priority < PRIORITIES; priority++)
        if (host_discards[priority].known &&
            host_discards[priority].value >= stats[priority].discards.value)
            stats[priority].discards = host_discards[priority];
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
