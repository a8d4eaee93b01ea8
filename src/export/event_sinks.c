#include "ibtop/export/event_sinks.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>

#include "event_command.h"
#include "ibtop/base/lines.h"
#include "ibtop/base/text.h"
#include "ibtop/export/export.h"
#include "ibtop/table/fabric_views.h"
#include "log_file.h"

#define QUEUE_BYTES (16 * MEBIBYTE)
#define TOLERATED_LAG SECOND
#define TIME_TO_FINISH (3 * SECOND)

#define ROUTINE_PERIOD (24 * 3600 * SECOND)

enum { MOST_EXTENSIONS = 9 }; /* of the time to finish */
enum { MOST_ROUTINE = 100 };  /* events of one kind in that period */

enum destination { TO_FILE, TO_SYSLOG, TO_COMMAND, DESTINATIONS };

static const char *const option_names[DESTINATIONS] = {"--event-log", "--syslog", "--on-event"};

struct event_sinks {
    struct outbox *outboxes[DESTINATIONS];
    bool has_complained[DESTINATIONS];
    struct log_file *file;
    struct event_command *command;
    bool has_screen, wait_events;
    column_list columns;
    struct routine {
        nanoseconds since;
        struct index_map ports; /* that were told of */
    } routines[EVENT_KINDS];
};

static int deliver_to_syslog(void *context, const struct message *message)
{
    (void)context;
    syslog(LOG_DAEMON | message->priority, "%s", message->text);
    return 0;
}

static bool start(struct event_sinks *sinks, enum destination destination, delivery *deliver,
                  void *context, struct error *error)
{
    sinks->outboxes[destination] = outbox_open(deliver, context, QUEUE_BYTES, TOLERATED_LAG);
    return sinks->outboxes[destination] || FAIL(error, "cannot start a thread for %s: %s",
                                                option_names[destination], strerror(errno));
}

static bool start_file(struct event_sinks *sinks, const char *path, struct error *error)
{
    sinks->file = log_file_open(path, error);
    return sinks->file && start(sinks, TO_FILE, log_file_deliver, sinks->file, error);
}

/* syslog() never tells of a loss. */
static bool start_syslog(struct event_sinks *sinks, struct error *error)
{
    if (eaccess(_PATH_LOG, W_OK) != 0)
        complain("--syslog reaches nobody until there is a " _PATH_LOG ": %s", strerror(errno));
    return start(sinks, TO_SYSLOG, deliver_to_syslog, NULL, error);
}

static bool start_command(struct event_sinks *sinks, const char *command, struct error *error)
{
    if (!*command)
        return FAIL_USAGE(error, "--on-event needs a command");
    sinks->command = event_command_start(command, sinks->has_screen, error);
    return sinks->command && start(sinks, TO_COMMAND, event_command_deliver, sinks->command, error);
}

struct event_sinks *event_sinks_open(const struct event_destinations *destinations,
                                     struct error *error)
{
    if (destinations->wait_events && !destinations->log_path && !destinations->syslog &&
        !destinations->command) {
        error_set(error, true, "--wait-events needs --event-log, --syslog or --on-event");
        return NULL;
    }
    struct event_sinks *sinks = allocate(1, sizeof *sinks);
    sinks->has_screen = destinations->has_screen;
    sinks->wait_events = destinations->wait_events;
    columns_add_defaults(&sinks->columns, &events_view);
    if ((!destinations->log_path || start_file(sinks, destinations->log_path, error)) &&
        (!destinations->syslog || start_syslog(sinks, error)) &&
        (!destinations->command || start_command(sinks, destinations->command, error)))
        return sinks;
    event_sinks_close(sinks);
    return NULL;
}

/* Changes of state share a precedence, so that a link-down never overtakes an earlier link-up. */
static struct message message_for(const struct event *event, const char *text, size_t length)
{
    static const int priorities[] = {[URGENCY_INFO] = LOG_INFO,
                                     [URGENCY_NOTICE] = LOG_NOTICE,
                                     [URGENCY_WARNING] = LOG_WARNING,
                                     [URGENCY_CRITICAL] = LOG_ERR};
    const enum urgency urgency = event_urgency(event);
    return (struct message){text, length, priorities[urgency],
                            event_changes_state(event) ? PRECEDENCE_HIGH
                            : urgency > URGENCY_INFO   ? PRECEDENCE_MIDDLE
                                                       : PRECEDENCE_LOW};
}

static void post_sentence(struct outbox *outbox, const struct topology *topology,
                          const struct event *event)
{
    char label[PORT_LABEL_SIZE], line[2 * CELL_TEXT_SIZE];
    text_format(line, sizeof line, "%s", event_kind_name(event->kind));
    if (event->node != NO_INDEX) {
        const struct node *node = node_at(topology, event->node);
        text_append(line, sizeof line, " at %s (0x%016" PRIx64 ")",
                    event->port == NO_INDEX ? node->label
                                            : port_label(label, topology, event->port),
                    node->guid);
    }
    text_append(line, sizeof line, ": %s", event->text);
    outbox_post(outbox, message_for(event, line, strlen(line)));
}

static void post_json(struct event_sinks *sinks, const struct scene *scene, const row_list *rows)
{
    char *text = NULL;
    size_t size = 0;
    struct exporter exporter = {open_memstream(&text, &size), FORMAT_JSON, sinks->columns};
    if (!exporter.out)
        return;
    export_rows(&exporter, scene, rows);
    fclose(exporter.out);
    const char *line = text;
    for (size_t i = 0; i < rows->count && *line; i++) {
        const size_t length = strcspn(line, "\n") + 1;
        const struct message message =
            message_for(event_of_row(scene, rows->items[i]), line, length);
        if (sinks->outboxes[TO_FILE])
            outbox_post(sinks->outboxes[TO_FILE], message);
        if (sinks->outboxes[TO_COMMAND])
            outbox_post(sinks->outboxes[TO_COMMAND], message);
        line += length;
    }
    free(text);
}

static const char *cause_in_words(enum destination destination, int cause)
{
    if (cause == ENOBUFS)
        return "it did not keep up";
    return cause == EPIPE && destination == TO_COMMAND ? "the command has ended" : strerror(cause);
}

static void tell_of_first_losses(struct event_sinks *sinks)
{
    for (enum destination to = 0; to < DESTINATIONS; to++) {
        if (!sinks->outboxes[to] || sinks->has_complained[to])
            continue;
        const struct outbox_losses losses = outbox_losses(sinks->outboxes[to]);
        sinks->has_complained[to] = losses.count;
        if (losses.count)
            complain("%s is losing events: %s", option_names[to], cause_in_words(to, losses.cause));
    }
}

/* Healthy fabrics drop these packets all day, and their managers clear counters that fill. */
static bool is_routine(const struct model *model, const struct event *event)
{
    if (event->kind != EVENT_ERRORS)
        return event->kind == EVENT_COUNTER_RESET || event->kind == EVENT_COUNTER_FULL;
    for (enum counter counter = 0; counter < ERROR_COUNTERS; counter++)
        if (counter != RCV_RELAY_ERRORS && counter != VL15_DROPPED && counter != QP1_DROPPED &&
            model_measure(model, event->port, counter).at_least.value)
            return false;
    return true;
}

static bool is_news(struct event_sinks *sinks, const struct model *model, const struct event *event)
{
    if (!is_routine(model, event))
        return event->kind != EVENT_XMIT_WAIT;
    struct routine *routine = &sinks->routines[event->kind];
    if (!routine->ports.count || model->at - routine->since >= ROUTINE_PERIOD) {
        index_map_free(&routine->ports);
        routine->since = model->at;
    }
    if (routine->ports.count == MOST_ROUTINE ||
        index_map_get(&routine->ports, event->port) != NO_INDEX)
        return false;
    index_map_put(&routine->ports, event->port, 0);
    return true;
}

void event_sinks_publish(struct event_sinks *sinks, const struct scene *scene)
{
    const struct model *model = scene->model;
    if (!sinks->has_screen)
        tell_of_first_losses(sinks);

    row_list rows = {0};
    events_view.list(scene, &rows);
    size_t kept = 0;
    for (size_t i = 0; i < rows.count; i++)
        if (sinks->wait_events || is_news(sinks, model, event_of_row(scene, rows.items[i])))
            rows.items[kept++] = rows.items[i];
    rows.count = kept;
    for (size_t i = 0; sinks->outboxes[TO_SYSLOG] && i < rows.count; i++)
        post_sentence(sinks->outboxes[TO_SYSLOG], model->topology,
                      event_of_row(scene, rows.items[i]));
    if (rows.count && (sinks->outboxes[TO_FILE] || sinks->outboxes[TO_COMMAND]))
        post_json(sinks, scene, &rows);
    free(rows.items);
}

uint64_t event_sinks_dropped(const struct event_sinks *sinks)
{
    uint64_t dropped = 0;
    for (enum destination to = 0; to < DESTINATIONS; to++)
        dropped += sinks->outboxes[to] ? outbox_losses(sinks->outboxes[to]).count : 0;
    return dropped;
}

/* A destination gets more time while it is taking changes of state. Returns the last deadline. */
static nanoseconds flush(struct outbox *outbox, nanoseconds deadline)
{
    for (int extensions = 0;; extensions++) {
        const size_t urgent = outbox_urgent(outbox);
        outbox_flush(outbox, deadline);
        if (outbox_urgent(outbox) == urgent || extensions == MOST_EXTENSIONS)
            return deadline;
        deadline = clock_monotonic() + TIME_TO_FINISH;
    }
}

/* Returns false if its thread still uses the sinks. */
static bool close_destination(struct event_sinks *sinks, enum destination to, nanoseconds deadline)
{
    struct outbox_losses losses = {0};
    struct event_command *command = to == TO_COMMAND ? sinks->command : NULL;
    if (sinks->outboxes[to])
        deadline = flush(sinks->outboxes[to], deadline);
    if (command)
        event_command_stop_waiting(command);
    const bool has_ended = !sinks->outboxes[to] || outbox_close(sinks->outboxes[to], &losses);
    if (command && has_ended)
        losses.count += event_command_finish(command, deadline);
    if (losses.count)
        complain("%s dropped %" PRIu64 " event%s: %s", option_names[to], losses.count,
                 plural(losses.count),
                 losses.cause ? cause_in_words(to, losses.cause) : "the command left them unread");
    return has_ended;
}

void event_sinks_close(struct event_sinks *sinks)
{
    if (!sinks)
        return;
    const nanoseconds deadline = clock_monotonic() + TIME_TO_FINISH;
    bool has_ended = true;
    for (enum destination to = DESTINATIONS; to-- > 0;)
        has_ended &= close_destination(sinks, to, deadline);
    /* A thread that is stuck in a write still uses the file. */
    if (has_ended)
        log_file_close(sinks->file);
    for (enum event_kind kind = 0; kind < EVENT_KINDS; kind++)
        index_map_free(&sinks->routines[kind].ports);
    free(sinks->columns.items);
    free(sinks);
}
