#include "ibtop/export/event_sinks.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include "consumer.h"
#include "ibtop/base/lines.h"
#include "ibtop/base/text.h"
#include "ibtop/export/export.h"
#include "ibtop/table/fabric_views.h"

#define QUEUE_BYTES (16 * MEBIBYTE)
#define TIME_TO_FINISH (3 * SECOND)

enum destination { TO_FILE, TO_SYSLOG, TO_COMMAND, DESTINATIONS };

static const char *const option_names[DESTINATIONS] = {"--event-log", "--syslog", "--on-event"};

struct log_file {
    const char *path;
    int descriptor;
    bool is_torn; /* a full disk cut the last line short */
};

struct event_sinks {
    struct outbox *outboxes[DESTINATIONS];
    bool has_complained[DESTINATIONS];
    struct log_file file;
    struct consumer *consumer;
    bool has_screen;
    column_list columns;
};

/* A named pipe without a reader is refused, not waited for. */
static int open_log(const char *path)
{
    const int descriptor =
        open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
    if (descriptor >= 0)
        fcntl(descriptor, F_SETFL, O_APPEND);
    return descriptor;
}

/* After logrotate has moved the file away, start a new one. */
static void follow_rotation(struct log_file *file)
{
    struct stat named, opened;
    if (fstat(file->descriptor, &opened) != 0 || !S_ISREG(opened.st_mode) ||
        (stat(file->path, &named) == 0 && named.st_ino == opened.st_ino))
        return;
    const int descriptor = open_log(file->path);
    if (descriptor < 0)
        return;
    close(file->descriptor);
    file->descriptor = descriptor;
    file->is_torn = false;
}

static int deliver_to_file(void *context, const struct letter *letter)
{
    struct log_file *file = context;
    follow_rotation(file);
    if (file->is_torn && write(file->descriptor, "\n", 1) < 0)
        return errno;
    const ssize_t written = write(file->descriptor, letter->text, letter->length);
    file->is_torn = written > 0 && (size_t)written < letter->length;
    if (written < 0)
        return errno;
    return file->is_torn ? ENOSPC : 0;
}

static int deliver_to_syslog(void *context, const struct letter *letter)
{
    (void)context;
    syslog(LOG_DAEMON | letter->priority, "%s", letter->text);
    return 0;
}

static bool start(struct event_sinks *sinks, enum destination destination, delivery *deliver,
                  void *context, struct error *error)
{
    sinks->outboxes[destination] = outbox_open(deliver, context, QUEUE_BYTES);
    return sinks->outboxes[destination] || FAIL(error, "cannot start a thread for %s: %s",
                                                option_names[destination], strerror(errno));
}

static bool start_file(struct event_sinks *sinks, const char *path, struct error *error)
{
    sinks->file = (struct log_file){path, open_log(path)};
    if (sinks->file.descriptor < 0)
        return FAIL(error, "cannot open the event log '%s': %s", path,
                    errno == ENXIO ? "nothing reads from it" : strerror(errno));
    return start(sinks, TO_FILE, deliver_to_file, &sinks->file, error);
}

static bool start_command(struct event_sinks *sinks, const char *command, struct error *error)
{
    if (!*command)
        return FAIL_USAGE(error, "--on-event needs a command");
    sinks->consumer = consumer_start(command, sinks->has_screen, error);
    return sinks->consumer && start(sinks, TO_COMMAND, consumer_deliver, sinks->consumer, error);
}

struct event_sinks *event_sinks_open(const struct event_destinations *destinations,
                                     struct error *error)
{
    struct event_sinks *sinks = allocate(1, sizeof *sinks);
    sinks->has_screen = destinations->has_screen;
    sinks->file.descriptor = -1;
    columns_add_defaults(&sinks->columns, &events_view);
    if ((!destinations->log_path || start_file(sinks, destinations->log_path, error)) &&
        (!destinations->syslog || start(sinks, TO_SYSLOG, deliver_to_syslog, NULL, error)) &&
        (!destinations->command || start_command(sinks, destinations->command, error)))
        return sinks;
    event_sinks_close(sinks);
    return NULL;
}

static int priority_of(enum event_kind kind)
{
    if (kind == EVENT_LINK_DOWN || kind == EVENT_NODE_GONE)
        return LOG_ERR;
    if (kind == EVENT_ERRORS || kind == EVENT_RATE_CHANGE)
        return LOG_WARNING;
    return kind == EVENT_XMIT_WAIT ? LOG_INFO : LOG_NOTICE;
}

static void post_sentence(struct outbox *outbox, const struct topology *topology,
                          const struct event *event)
{
    char label[PORT_LABEL_SIZE], line[2 * CELL_TEXT_SIZE];
    const struct node *node = node_at(topology, event->node);
    text_format(line, sizeof line, "%s at %s (0x%016" PRIx64 "): %s", event_kind_name(event->kind),
                event->port == NO_INDEX ? node->label : port_label(label, topology, event->port),
                node->guid, event->text);
    outbox_post(outbox, line, strlen(line), priority_of(event->kind));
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
        const int priority =
            priority_of(scene->model->events.folded.items[rows->items[i].subject].kind);
        if (sinks->outboxes[TO_FILE])
            outbox_post(sinks->outboxes[TO_FILE], line, length, priority);
        if (sinks->outboxes[TO_COMMAND])
            outbox_post(sinks->outboxes[TO_COMMAND], line, length, priority);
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

void event_sinks_publish(struct event_sinks *sinks, const struct scene *scene)
{
    const struct model *model = scene->model;
    if (!sinks->has_screen)
        tell_of_first_losses(sinks);

    row_list rows = {0};
    events_view.list(scene, &rows);
    for (size_t i = 0; sinks->outboxes[TO_SYSLOG] && i < rows.count; i++)
        post_sentence(sinks->outboxes[TO_SYSLOG], model->topology,
                      &model->events.folded.items[rows.items[i].subject]);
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

/* Returns false if its thread still uses the sinks. */
static bool close_destination(struct event_sinks *sinks, enum destination to, nanoseconds deadline)
{
    struct outbox_losses losses = {0};
    struct consumer *consumer = to == TO_COMMAND ? sinks->consumer : NULL;
    if (sinks->outboxes[to])
        outbox_flush(sinks->outboxes[to], deadline);
    if (consumer)
        consumer_stop_waiting(consumer);
    const bool has_ended = !sinks->outboxes[to] || outbox_close(sinks->outboxes[to], &losses);
    if (consumer && has_ended)
        losses.count += consumer_finish(consumer, deadline);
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
    if (!has_ended)
        return;
    if (sinks->file.descriptor >= 0)
        close(sinks->file.descriptor);
    free(sinks->columns.items);
    free(sinks);
}
