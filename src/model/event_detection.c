#include "event_detection.h"

#include <inttypes.h>
#include <math.h>

#include "ibtop/base/text.h"
#include "ibtop/model/quality.h"
#include "port_counters.h"

enum { TEXT_SIZE = 1024 };

static void log_at_port(struct model *model, enum event_kind kind, uint32_t port, const char *text)
{
    const struct event event = {kind, port_at(model->topology, port)->node, port,
                                .wall = model->wall};
    event_log_add(&model->events, event, text);
}

static void log_rises(struct model *model, uint32_t port, uint32_t moved, enum event_kind kind)
{
    char text[TEXT_SIZE];
    *text = '\0';
    double seconds = NAN;
    FOR_EACH_BIT (counter, moved) {
        const struct measure measure = model_measure(model, port, counter);
        if (!measure.at_least.value)
            continue;
        text_append(text, sizeof text, "%s%s +%" PRIu64 "%s (total %" PRIu64 ")", *text ? ", " : "",
                    counters[counter].name, measure.at_least.value,
                    measure.delta.known ? "" : " or more", measure.value.value);
        seconds = measure.seconds;
    }
    if (*text)
        log_at_port(model, kind, port, text_append(text, sizeof text, " in %.3f s", seconds));
}

static void log_status(struct model *model, uint32_t port, uint32_t moved, enum status status)
{
    char text[TEXT_SIZE];
    *text = '\0';
    FOR_EACH_BIT (counter, moved)
        if (model_measure(model, port, counter).status == status)
            text_append(text, sizeof text, "%s%s", *text ? ", " : "", counters[counter].name);
    if (!*text)
        return;
    const bool full = status == STATUS_FULL;
    text_append(text, sizeof text, full ? " reached the limit" : " cleared by someone else");
    log_at_port(model, full ? EVENT_COUNTER_FULL : EVENT_COUNTER_RESET, port, text);
}

static void log_counters(struct model *model, uint32_t port)
{
    const uint32_t moved = port_counters_moved(model->counters, port);
    log_rises(model, port, moved & (BIT(ERROR_COUNTERS) - 1), EVENT_ERRORS);
    log_rises(model, port, moved & BIT(XMIT_WAIT), EVENT_XMIT_WAIT);
    if (model->stats[port].status == STATUS_OK)
        return;
    log_status(model, port, moved, STATUS_RESET);
    log_status(model, port, moved, STATUS_FULL);
}

/* One end speaks for a cable: a switch's if there is one, since it can be read while down. */
static bool speaks_for_cable(const struct model *model, uint32_t port)
{
    const uint32_t peer = mutual_peer(model->topology, port);
    if (peer == NO_INDEX || !model_shows(model, peer))
        return true;
    const bool on_switch = is_switch_port(model->topology, port);
    if (on_switch != is_switch_port(model->topology, peer))
        return on_switch;
    const bool answers = model->stats[port].status != STATUS_STALE;
    return answers == (model->stats[peer].status != STATUS_STALE) ? port < peer : answers;
}

static void log_link(struct model *model, enum event_kind kind, uint32_t port,
                     const struct port *was)
{
    const struct port *now = port_at(model->topology, port);
    char peer[PORT_LABEL_SIZE], rate[RATE_TEXT_SIZE];
    char text[TEXT_SIZE];
    port_label(peer, model->topology, kind == EVENT_LINK_DOWN ? was->peer : now->peer);
    if (kind == EVENT_LINK_DOWN)
        text_format(text, sizeof text, "the link to %s went down", peer);
    else if (kind == EVENT_LINK_UP)
        text_format(text, sizeof text, "the link to %s came up at", peer);
    else
        text_format(text, sizeof text, "the link to %s changed from %s to", peer,
                    link_rate_text(rate, was->rate));
    if (kind != EVENT_LINK_DOWN)
        text_append(text, sizeof text, " %s", link_rate_text(rate, now->rate));
    log_at_port(model, kind, port, text);
}

static uint64_t drops_meanwhile(const struct model *model, uint32_t port)
{
    return port_counters_moved(model->counters, port) & BIT(LINK_DOWNED)
               ? model_measure(model, port, LINK_DOWNED).at_least.value
               : 0;
}

/* An interval may hold many drops, and one that was `seen` by the link's state is counted too. */
static void log_drops(struct model *model, enum event_kind kind, uint32_t port,
                      const struct port *was, bool seen)
{
    log_link(model, kind, port, was);
    const struct event_log *log = &model->events;
    struct event *event = &log->folded.items[log->latest.items[log->latest.count - 1]];
    const uint64_t counted = model_measure(model, port, LINK_DOWNED).since_start.value;
    event->repeats = (uint32_t)SMALLER(LARGER(event->repeats - !seen, counted), UINT32_MAX);
}

static void log_cable(struct model *model, uint32_t port, const struct topology *before)
{
    static const struct port unknown = {.peer = NO_INDEX, .state = LINK_DOWN};
    const struct port *was = port < before->ports.count ? port_at(before, port) : &unknown;
    const struct port *now = port_at(model->topology, port);
    const bool replugged = was->peer != NO_INDEX && was->peer != now->peer;
    const bool was_up = port_is_up(was), is_up = port_is_up(now);
    /* While a link is down, its counter may still owe the drop that was seen. */
    const bool counted = drops_meanwhile(model, port) > !was_up;
    const bool left = was_up && (!is_up || replugged), came = is_up && (!was_up || replugged);
    if (left || counted)
        log_drops(model, EVENT_LINK_DOWN, port, was, left);
    if (came || (counted && is_up))
        log_drops(model, EVENT_LINK_UP, port, was, came);
    if (was->cabled && port_is_up(now) && !link_rates_equal(was->rate, now->rate))
        log_link(model, EVENT_RATE_CHANGE, port, was);
}

/* Discovery's request for its LID was lost. */
static bool was_never_asked(const struct model *model, uint32_t port)
{
    const struct port *at = port_at(model->topology, port);
    return at->state == LINK_ACTIVE && !at->lid &&
           !model_measure(model, port, XMIT_DATA).total.known;
}

static void log_presence(struct model *model, uint32_t index, bool is_new, bool is_news)
{
    bool shown = false, linked = false, answers = false, may_answer = false, was_read = false;
    FOR_EACH_PORT (port, model->topology, index) {
        shown |= model_shows(model, port);
        linked |= port_is_up(port_at(model->topology, port));
        answers |= model->signs[port] & SIGN_ANSWERED;
        may_answer |= model->facts[port].slow || was_never_asked(model, port);
    }
    if (may_answer && !answers)
        return;
    const bool changed = shown && (is_new ? answers : model->node_gone[index] == answers);
    model->node_gone[index] = shown && !answers;
    if (!changed || !is_news)
        return;
    FOR_EACH_PORT (port, model->topology, index)
        was_read |= model_measure(model, port, XMIT_DATA).total.known;
    const struct event event = {answers ? EVENT_NODE_BACK : EVENT_NODE_GONE, index, NO_INDEX,
                                .wall = model->wall};
    const char *gone = linked ? "stopped answering" : "lost its last link";
    if (answers || was_read)
        event_log_add(&model->events, event,
                      !answers ? gone
                      : is_new ? "joined the fabric"
                               : "is answering");
}

/* Whether the cable may have been there before, where discovery got no answer. */
static bool was_unexplored(const struct model *model, uint32_t port, const struct topology *before)
{
    const uint32_t ends[] = {port, port_at(model->topology, port)->peer};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        if (ends[i] >= before->ports.count)
            continue;
        const struct port *was = port_at(before, ends[i]);
        if (!port_may_hide_link(was) && (was->cabled || is_switch_port(before, ends[i])))
            return false;
    }
    return true;
}

static bool node_was_unexplored(const struct model *model, uint32_t node,
                                const struct topology *before)
{
    FOR_EACH_PORT (port, model->topology, node)
        if (port_is_up(port_at(model->topology, port)) && was_unexplored(model, port, before))
            return true;
    return false;
}

static bool has_news(const struct model *model, uint32_t port, const struct topology *before)
{
    if (model->signs[port] & SIGN_EVENTS || port >= before->ports.count)
        return true;
    return before != model->topology &&
           !ports_equal(port_at(before, port), port_at(model->topology, port));
}

static void log_modules(struct model *model, const struct model *last)
{
    FOR_EACH_CHANGED_FACT (port, model->tables[FACTS_QUALITY], last->tables[FACTS_QUALITY]) {
        const struct module *was = &quality_of(last, port)->module,
                            *is = &quality_of(model, port)->module;
        char text[TEXT_SIZE];
        if (module_was_changed(was, is) && model_reads(model, port))
            log_at_port(model, EVENT_MODULE_CHANGE, port,
                        text_format(text, sizeof text,
                                    "the module %s %s, serial %s, has replaced serial %s",
                                    is->vendor, is->part, is->serial, was->serial));
    }
}

void detect_events(struct model *model, const struct model *last)
{
    const struct topology *before = last->topology;
    model->events = event_log_continue(&last->events);
    model->node_gone = reallocate(duplicate(last->node_gone, before->nodes.count, sizeof(bool)),
                                  before->nodes.count, model->topology->nodes.count, sizeof(bool));
    /* Cabling from a file is no baseline: what differs from it has not just happened. */
    const bool guessed = model->topology->basis == BASIS_GUESS;
    const bool comparable =
        before->ports.count && before->basis == model->topology->basis && !guessed;
    const bool had_gaps =
        comparable && before != model->topology && topology_may_hide_links(before);
    /* When the local port is down, the silence is not the other nodes' doing. */
    for (uint32_t node = 0;
         !*model->fabric_problem && !guessed && node < model->topology->nodes.count; node++) {
        const bool is_new = node >= before->nodes.count;
        log_presence(model, node, is_new,
                     comparable &&
                         !(is_new && had_gaps && node_was_unexplored(model, node, before)));
    }
    for (uint32_t port = 0; before->ports.count && port < model->topology->ports.count; port++) {
        if (!has_news(model, port, before) || !model_shows(model, port))
            continue;
        const bool was_known =
            comparable && !(had_gaps && port_is_up(port_at(model->topology, port)) &&
                            was_unexplored(model, port, before));
        if (speaks_for_cable(model, port))
            log_cable(model, port, was_known ? before : model->topology);
        log_counters(model, port);
    }
    log_modules(model, last);
}
