/* Events for the warnings and critical findings that open and close. Notes get none. */
#include "detection.h"
#include "ibtop/base/archive.h"
#include "ibtop/base/text.h"

enum { MOST_EVENTS = 1 << 22, TEXT_SIZE = 512 };

/* Placed at the end that is on the fabric: a plan may name one that is not. */
static void log_finding(struct diagnosis *diagnosis, enum event_kind kind,
                        const struct finding *finding, const char *what)
{
    const bool is_absent = finding->end.node == NO_INDEX;
    const struct finding_end *end = is_absent ? &finding->peer : &finding->end;
    struct event event = {kind,
                          end->node,
                          end->port,
                          .wall = diagnosis->model->wall,
                          .subject = finding_subject(finding),
                          .is_critical = finding->severity == SEVERITY_CRITICAL};
    SAY(event.finding, "%s", finding->type->name);
    char text[TEXT_SIZE];
    const bool names_end = is_absent && *finding->end.label;
    text_format(text, sizeof text, "%s%s%s: %s", event.finding, names_end ? " at " : "",
                names_end ? finding->end.label : "", what);
    event_log_add(&diagnosis->events, event, text);
}

static enum severity severity_in(const struct diagnosis *diagnosis, const struct finding *finding)
{
    const struct finding *same = diagnosis_finding(diagnosis, finding->id);
    return same ? same->severity : SEVERITY_NOTE;
}

/* Batch prints no baseline, so what is wrong from the start is told of in the first interval. */
void finding_events_log(struct diagnosis *diagnosis, const struct diagnosis *last)
{
    diagnosis->events = event_log_continue(&last->events);
    const bool last_was_told = last->model->samples > 1;
    for (size_t i = 0; diagnosis->model->samples > 1 && i < diagnosis->findings.count; i++) {
        const struct finding *finding = diagnosis->findings.items[i];
        if (finding->severity > (last_was_told ? severity_in(last, finding) : SEVERITY_NOTE))
            log_finding(diagnosis, EVENT_FINDING_OPEN, finding, finding->why);
    }
    for (size_t i = 0; last_was_told && i < last->findings.count; i++) {
        const struct finding *finding = last->findings.items[i];
        if (finding->severity == SEVERITY_NOTE || severity_in(diagnosis, finding) > SEVERITY_NOTE)
            continue;
        char span[SPAN_SIZE], text[2 * SPAN_SIZE];
        text_format(text, sizeof text, "it ended after %s",
                    span_text(span, diagnosis->model->wall - finding->since));
        log_finding(diagnosis, EVENT_FINDING_CLOSE, finding, text);
    }
}

void finding_events_archive(struct diagnosis *diagnosis, struct archive *archive)
{
    const struct topology *topology = diagnosis->model->topology;
    struct event_log stored = {0}, *log = archive->loading ? &stored : &diagnosis->events;
    ARCHIVE_VECTOR(archive, "finding_event", &log->folded, MOST_EVENTS);
    struct event *events = log->folded.items;
    ARCHIVE_UP_TO(archive, "kind", events, kind, EVENT_KINDS - 1);
    ARCHIVE_TEXT(archive, "finding", events, finding);
    ARCHIVE_NUMBER(archive, "subject", events, subject);
    ARCHIVE_FLAG(archive, "critical", events, is_critical);
    ARCHIVE_INDEX(archive, "node", events, node, topology->nodes.count);
    ARCHIVE_INDEX(archive, "port", events, port, topology->ports.count);
    ARCHIVE_NUMBER(archive, "repeats", events, repeats);
    ARCHIVE_TIME(archive, "first", events, first_wall);
    ARCHIVE_TIME(archive, "last", events, wall);
    ARCHIVE_STRING(archive, "text", events, text, TEXT_SIZE);
    if (!archive->loading)
        return;
    event_log_free(&diagnosis->events);
    diagnosis->events = (struct event_log){0};
    for (size_t i = 0; !archive->unsound && i < stored.folded.count; i++)
        event_log_restore(&diagnosis->events, &events[i]);
    event_log_free(&stored);
}
