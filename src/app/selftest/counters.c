/*
 * A port's counters are read twice, a second apart. Each time the widest are read before and after
 * the others, so whatever counts the same thing must have risen by an amount between theirs.
 */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/model/host_model.h"
#include "ibtop/model/planes.h"
#include "trial.h"

/* Below this, management packets and the agents' own delays outweigh the traffic. */
enum { LEAST_RISE = 10000, LEAST_TOTAL = 100 };
#define TOLERANCE 1.1

/* By enum counter. One that is full is not known. */
struct values {
    struct count of[COUNTER_COUNT];
};

struct round {
    struct values before, others, far, sysfs, after;
};

struct subject {
    uint32_t port, peer; /* the second may be NO_INDEX */
    struct capabilities own, far;
    uint32_t fields[ATTRIBUTE_COUNT]; /* none for an attribute that gave no figures */
    struct local_port local;          /* its `number` is 0 unless this host has the port */
    struct round first, last;
};

struct capabilities ask_capabilities(struct trial *trial, uint32_t port)
{
    if (trial_ask(trial, port, (struct mad_request){&mad_class_port_info}))
        return decode_capabilities(trial->mad);
    return trial->outcome == MAD_UNSUPPORTED ? basic_capabilities() : (struct capabilities){0};
}

static void read_values(struct trial *trial, uint32_t port, enum attribute attribute,
                        uint32_t fields, struct values *values)
{
    uint64_t held[MOST_FIELDS];
    if (!fields || !trial_ask(trial, port, (struct mad_request){mad_counters(attribute)}))
        return;
    decode_counters(trial->mad, attribute, fields, held);
    FOR_EACH_BIT (field, fields) {
        const struct field_info *info = &attributes[attribute].fields[field];
        values->of[info->counter] =
            (struct count){held[field], held[field] < counter_limit(info->bits)};
    }
}

static struct values read_core(struct trial *trial, uint32_t port, const struct capabilities *agent)
{
    struct values values = {0};
    const uint32_t wide = agent->fields[ATTRIBUTE_EXTENDED];
    read_values(trial, port, ATTRIBUTE_COUNTERS, agent->fields[ATTRIBUTE_COUNTERS] & ~wide,
                &values);
    read_values(trial, port, ATTRIBUTE_EXTENDED, wide, &values);
    return values;
}

uint32_t busiest_port(struct trial *trial, uint32_t node)
{
    struct capabilities agent = {0};
    uint32_t busiest = NO_INDEX;
    uint64_t most = 0;
    FOR_EACH_PORT (port, trial->topology, node) {
        if (port_at(trial->topology, port)->state != LINK_ACTIVE)
            continue;
        if (busiest == NO_INDEX)
            agent = ask_capabilities(trial, busiest = port);
        const uint64_t received = read_core(trial, port, &agent).of[RCV_DATA].value;
        if (trial->outcome == MAD_LOST)
            break;
        busiest = received > most ? port : busiest;
        most = LARGER(most, received);
    }
    return busiest;
}

static void read_sysfs(struct trial *trial, struct subject *subject, struct values *values)
{
    struct demo *demo = trial->access->demo;
    struct host_sample *host = demo ? demo_read_host(demo) : host_sample_create();
    if (!demo) {
        struct local_ports *ports =
            local_ports_open(&(struct local_scope){.excluded = trial->access->umad.excluded});
        local_ports_read(ports, host);
        local_ports_close(ports);
    }
    for (size_t i = 0; i < host->ports.count; i++) {
        const struct local_port *local = &host->ports.items[i];
        if (local->node_guid != node_of_port(trial->topology, subject->port)->guid ||
            local->number != port_at(trial->topology, subject->port)->number)
            continue;
        subject->local = *local;
        for (uint32_t j = 0; j < local->counters.count; j++) {
            const struct named_counter *named = &host->counters.items[local->counters.first + j];
            for (enum counter counter = XMIT_DATA; counter <= RCV_PACKETS; counter++)
                if (!named->from_driver && strcmp(named->name, sysfs_name_of(counter)) == 0)
                    values->of[counter] = named->value;
        }
    }
    host_sample_release(host);
}

static void read_round(struct trial *trial, struct subject *subject, struct round *round)
{
    round->before = read_core(trial, subject->port, &subject->own);
    for (enum attribute attribute = 0; attribute < ATTRIBUTE_COUNT; attribute++)
        if (attribute != ATTRIBUTE_EXTENDED)
            read_values(trial, subject->port, attribute, subject->fields[attribute],
                        &round->others);
    if (subject->peer != NO_INDEX)
        round->far = read_core(trial, subject->peer, &subject->far);
    if (subject->port == trial->topology->origin)
        read_sysfs(trial, subject, &round->sysfs);
    round->after = read_core(trial, subject->port, &subject->own);
}

static void try_attributes(struct trial *trial, struct subject *subject)
{
    const uint32_t port = subject->port;
    struct samples_control control = {0};
    const bool has_control =
        !subject->own.only_core &&
        trial_try(trial, port, "PortSamplesControl", (struct mad_request){&mad_samples_control});
    if (has_control) {
        control = decode_samples_control(trial->mad);
        trial_say("its Tick field", "%u", control.tick);
    }
    for (enum attribute attribute = 0; attribute < ATTRIBUTE_COUNT; attribute++) {
        const struct attribute_info *info = &attributes[attribute];
        const bool is_core = attribute < CORE_ATTRIBUTES;
        const uint32_t fields = is_core       ? subject->own.fields[attribute]
                                : has_control ? control.fields[attribute]
                                              : BIT(info->field_count) - 1;
        if (!is_core && subject->own.only_core)
            trial_say(info->name, "not asked: the driver's own agent lacks it");
        else if (trial_try(trial, port, info->name, (struct mad_request){mad_counters(attribute)}))
            subject->fields[attribute] = fields;
        else if (is_core)
            subject->own.fields[attribute] = 0;
        if (trial->outcome == MAD_GOOD && !fields)
            trial_say("", "ignored: the agent's masks leave it out");
    }
}

/* Of so many counters in a row, together. NAN if one is unknown, or was cleared. */
static double rise(const struct values *from, const struct values *to, enum counter first,
                   unsigned count)
{
    double sum = 0;
    for (enum counter counter = first; counter < first + count; counter++) {
        const struct count was = from->of[counter], is = to->of[counter];
        sum +=
            was.known && is.known && is.value >= was.value ? (double)(is.value - was.value) : NAN;
    }
    return sum;
}

/* Lanes may wait at the same time, so their sum has no upper limit. */
static void compare(struct trial *trial, const struct subject *subject, const char *what,
                    double risen, enum counter reference)
{
    const double least = rise(&subject->first.after, &subject->last.before, reference, 1);
    const double most = rise(&subject->first.before, &subject->last.after, reference, 1);
    if (isnan(risen + least + most))
        trial_judge(trial, what, UNSETTLED, "a counter is full or absent");
    else if (least < LEAST_RISE)
        trial_judge(trial, what, UNSETTLED, "too quiet: rose by %.0f, %.0f", risen, least);
    else
        trial_judge(trial, what,
                    agrees_if(risen * TOLERANCE >= least &&
                              (risen <= most * TOLERANCE || reference == XMIT_WAIT)),
                    "rose by %.4g, %.4g", risen, least);
}

/* Narrow counters that, summed, should count what the reference does. */
static const struct pair {
    const char *what;
    enum attribute attribute;
    enum counter first;
    unsigned count;
    enum counter reference;
} pairs[] = {
    {"32-bit packets = 64-bit", ATTRIBUTE_COUNTERS, RCV_PACKETS, 1, RCV_PACKETS},
    {"opcode 0xFF = all packets", ATTRIBUTE_OP_RCV, OP_RCV_PACKETS, 1, RCV_PACKETS},
    {"lanes' packets = port's", ATTRIBUTE_VL_PACKETS, VL_PACKETS, VL_COUNT, RCV_PACKETS},
    {"lanes' data = port's words", ATTRIBUTE_VL_DATA, VL_DATA, VL_COUNT, RCV_DATA},
    {"lanes' wait covers port's", ATTRIBUTE_VL_WAIT, VL_WAIT, VL_COUNT, XMIT_WAIT},
};

/*
 * Where traffic has filled them, a quiet port's totals may still tell. Totals that are far apart
 * prove nothing, since one may have been cleared. False if the device has no such port.
 */
static bool compare_totals(struct trial *trial, const struct subject *subject,
                           const struct pair *pair)
{
    struct values zeros;
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
        zeros.of[counter] = known_count(0);
    FOR_EACH_PORT (port, trial->topology, port_at(trial->topology, subject->port)->node) {
        struct values narrow = {0};
        if (port_at(trial->topology, port)->state != LINK_ACTIVE)
            continue;
        read_values(trial, port, pair->attribute, subject->fields[pair->attribute], &narrow);
        if (trial->outcome == MAD_LOST)
            break;
        const double held = rise(&zeros, &narrow, pair->first, pair->count);
        if (isnan(held))
            continue;
        const struct values core = read_core(trial, port, &subject->own);
        const double total = rise(&zeros, &core, pair->reference, 1);
        if (!(total >= LEAST_TOTAL))
            continue;
        trial_judge(trial, pair->what,
                    held * TOLERANCE >= total && held <= total * TOLERANCE ? AGREES : UNSETTLED,
                    "port %u holds %.0f, %.0f", port_at(trial->topology, port)->number, held,
                    total);
        return true;
    }
    return false;
}

static void compare_rises(struct trial *trial, const struct subject *subject)
{
    const struct round *first = &subject->first, *last = &subject->last;
    /* The mlx5 driver's own agent leaves its 32-bit traffic at 0. */
    const bool has_two_widths = subject->fields[ATTRIBUTE_EXTENDED] && !subject->own.only_core;
    for (const struct pair *pair = pairs; pair < pairs + COUNT_OF(pairs); pair++) {
        if (!subject->fields[pair->attribute] ||
            (pair->attribute == ATTRIBUTE_COUNTERS && !has_two_widths))
            continue;
        const double risen = rise(&first->others, &last->others, pair->first, pair->count);
        const bool tells =
            !isnan(risen) && rise(&first->after, &last->before, pair->reference, 1) >= LEAST_RISE;
        if (tells || !compare_totals(trial, subject, pair))
            compare(trial, subject, pair->what, risen, pair->reference);
    }
    /* An adapter may count all planes on each, which try_planes shows. */
    if (!port_at(trial->topology, subject->port)->plane)
        compare(trial, subject, "far end's sent = received",
                rise(&first->far, &last->far, XMIT_DATA, 1), RCV_DATA);
}

/* On a busy port these fill at once, and then only their being above 0 tells anything. */
static void say_lanes(const struct subject *subject)
{
    unsigned waited = 0;
    for (unsigned lane = 0; lane < VL_COUNT; lane++)
        waited += subject->last.others.of[VL_WAIT + lane].value > 0;
    if (subject->fields[ATTRIBUTE_VL_WAIT])
        trial_say("lanes that hold wait", "%u, and the port holds %" PRIu64 " ticks", waited,
                  subject->last.after.of[XMIT_WAIT].value);
}

/*
 * Totals that are apart prove nothing: mlx5's sysfs has the function's own counters, which started
 * at another time than those of the firmware's agent, and which no clear touches.
 */
static void compare_sysfs(struct trial *trial, const struct subject *subject)
{
    const struct port end = cable_end(trial->topology, subject->port);
    char here[RATE_TEXT_SIZE], there[RATE_TEXT_SIZE], what[64];
    if (!subject->local.number) {
        trial_judge(trial, "sysfs", UNSETTLED, "it does not list this port");
        return;
    }
    trial_judge(trial, "sysfs LID and state",
                agrees_if(subject->local.lid == end.lid && subject->local.state == end.state), "%s",
                link_state_name(end.state));
    if (subject->local.rate.lanes)
        trial_judge(trial, "sysfs rate", agrees_if(link_rates_equal(subject->local.rate, end.rate)),
                    "%s, %s", link_rate_text(here, subject->local.rate),
                    link_rate_text(there, end.rate));
    else
        trial_judge(trial, "sysfs rate", UNSETTLED, "the driver gives none");
    for (enum counter counter = XMIT_DATA; counter <= RCV_PACKETS; counter++) {
        const struct count held = subject->last.sysfs.of[counter];
        const struct count least = subject->first.before.of[counter];
        const struct count most = subject->last.after.of[counter];
        const bool is_between = least.value <= held.value && held.value <= most.value;
        text_format(what, sizeof what, "sysfs %s", sysfs_name_of(counter));
        if (!held.known || !least.known || !most.known)
            trial_judge(trial, what, UNSETTLED, "a counter is full or absent");
        else if (is_between || end.plane) /* sysfs may have the sum of the planes */
            trial_judge(trial, what, is_between ? AGREES : UNSETTLED, "%" PRIu64 ", %" PRIu64,
                        held.value, most.value);
        else
            compare(trial, subject, what,
                    rise(&subject->first.sysfs, &subject->last.sysfs, counter, 1), counter);
    }
}

/* Shows whether an XDR adapter answers for each plane, and with that plane's own counts. */
static void try_planes(struct trial *trial, const struct subject *subject)
{
    const struct topology *topology = trial->topology;
    FOR_EACH_PLANE (port, topology, subject->port) {
        const struct port *at = port_at(topology, port);
        if (at->state != LINK_ACTIVE || at->peer == NO_INDEX)
            continue;
        const struct count own = read_core(trial, port, &subject->own).of[RCV_DATA];
        const struct count far = read_core(trial, at->peer, &subject->far).of[XMIT_DATA];
        char what[32];
        text_format(what, sizeof what, "plane %u, at port %u", at->plane, at->number);
        if (own.known && far.known)
            trial_say(what, "received %.4g words of %.4g sent", (double)own.value,
                      (double)far.value);
        else
            trial_say(what, "no count from %s", own.known ? "the switch" : "the adapter");
    }
}

void try_counters(struct trial *trial, uint32_t port)
{
    const struct transport *transport = trial->transport;
    const struct topology *topology = trial->topology;
    trial_try(trial, port, "ClassPortInfo", (struct mad_request){&mad_class_port_info});
    struct subject subject = {port, mutual_peer(topology, port), ask_capabilities(trial, port)};
    if (!subject.own.fields[ATTRIBUTE_COUNTERS])
        return;
    if (subject.peer != NO_INDEX)
        subject.far = ask_capabilities(trial, subject.peer);
    try_attributes(trial, &subject);
    read_round(trial, &subject, &subject.first);
    if (transport->skip_to)
        transport->skip_to(transport->context, transport->now(transport->context) + SECOND);
    else
        clock_sleep(SECOND);
    read_round(trial, &subject, &subject.last);
    compare_rises(trial, &subject);
    say_lanes(&subject);
    if (port == topology->origin)
        compare_sysfs(trial, &subject);
    if (port_at(topology, port)->plane && node_of_port(topology, port)->kind != NODE_SWITCH)
        try_planes(trial, &subject);
}
