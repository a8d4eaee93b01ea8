#include "rdmavt_events.h"

#include <errno.h>
#include <kbuffer.h>
#include <string.h>

#include "ibtop/base/text.h"

enum { PATH_SIZE = 128 };

struct tracepoint {
    const char *group, *name;
    enum qp_event_kind kind;
    bool required;
    const char *fields[TRACE_FIELDS];
    const char *filter;
};

/* Completions are enabled before posts, so that none is missed of a post that was seen. */
static const struct tracepoint tracepoints[] = {
    {"rvt_cq",
     "rvt_cq_enter",
     QP_EVENT_COMPLETED,
     true,
     {NULL, "qpn", "wr_id", "length", "opcode", "status"}},
    {"rvt_tx",
     "rvt_post_one_wr",
     QP_EVENT_POSTED,
     true,
     {"common_pid", "qpn", "wr_id", "length", "opcode", NULL, "send_flags", "head", "last",
      "size"}},
    {"rvt_qp", "rvt_qpinsert", QP_EVENT_CREATED, false, {"common_pid", "qpn"}},
    {"rvt_qp", "rvt_qpremove", QP_EVENT_DESTROYED, false, {NULL, "qpn"}},
    {"rvt_qp", "rvt_rnrnak_add", QP_EVENT_NOT_READY, false, {NULL, "qpn"}},
    {"rvt_rc", "rvt_rc_timeout", QP_EVENT_TIMEOUT, false, {NULL, "qpn"}},
    /* It comes for each page of a region, and the first is enough. */
    {"rvt_mr",
     "rvt_mr_user_seg",
     QP_EVENT_REGISTERED,
     false,
     {"common_pid", NULL, "lkey", "length"},
     "m == 0 && n == 0"},
};

struct format {
    struct tep_event *event; /* NULL for one that this kernel lacks */
    struct tep_format_field *fields[TRACE_FIELDS];
};

struct rdmavt_events {
    struct tep_handle *parser;
    struct format formats[COUNT_OF(tracepoints)];
};

static const char *path_of(char path[PATH_SIZE], const struct tracepoint *point, const char *file)
{
    return text_format(path, PATH_SIZE, "events/%s/%s/%s", point->group, point->name, file);
}

/* One by one, because tracefs_local_events would also parse every symbol of the kernel. */
static struct tep_handle *load_formats(void)
{
    struct tep_handle *parser = tep_alloc();
    if (!parser)
        return NULL;
    const enum tep_endian order = tep_is_bigendian() ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN;
    tep_set_file_bigendian(parser, order);
    tep_set_local_bigendian(parser, order);
    int size = 0;
    char *text = tracefs_instance_file_read(NULL, "events/header_page", &size);
    if (text)
        tep_parse_header_page(parser, text, (unsigned long)size, sizeof(long));
    free(text);
    for (size_t i = 0; i < COUNT_OF(tracepoints); i++) {
        char path[PATH_SIZE];
        text = tracefs_instance_file_read(NULL, path_of(path, &tracepoints[i], "format"), &size);
        if (text)
            tep_parse_event(parser, text, (unsigned long)size, tracepoints[i].group);
        free(text);
    }
    return parser;
}

/* Returns the name of what is missing, or NULL. */
static const char *find_format(struct tep_handle *parser, const struct tracepoint *point,
                               struct format *format)
{
    struct tep_event *event = tep_find_event_by_name(parser, point->group, point->name);
    if (!event || !tep_find_field(event, "dev"))
        return event ? "dev" : point->name;
    for (size_t i = 0; i < TRACE_FIELDS; i++) {
        format->fields[i] = point->fields[i] ? tep_find_any_field(event, point->fields[i]) : NULL;
        if (point->fields[i] && !format->fields[i])
            return point->fields[i];
    }
    format->event = event;
    return NULL;
}

static bool find_formats(struct rdmavt_events *events, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(tracepoints); i++) {
        const struct tracepoint *point = &tracepoints[i];
        const char *missing =
            events->parser ? find_format(events->parser, point, &events->formats[i]) : point->name;
        if (missing == point->name && point->required)
            return FAIL(error, "the kernel has no rdmavt tracepoints: only hfi1 and qib use them. "
                               "For other adapters, start the program with `ibtop run`");
        if (missing && point->required)
            return FAIL(error, "this kernel's tracepoint %s has no field '%s'", point->name,
                        missing);
    }
    return true;
}

struct rdmavt_events *rdmavt_events_find(struct error *error)
{
    struct rdmavt_events *events = allocate(1, sizeof *events);
    events->parser = load_formats();
    if (find_formats(events, error))
        return events;
    rdmavt_events_free(events);
    return NULL;
}

void rdmavt_events_free(struct rdmavt_events *events)
{
    if (events)
        tep_free(events->parser);
    free(events);
}

static bool write_setting(struct tracefs_instance *instance, const struct tracepoint *point,
                          const char *setting, const char *value)
{
    char path[PATH_SIZE];
    return tracefs_instance_file_write(instance, path_of(path, point, setting), value) > 0;
}

bool rdmavt_events_enable(const struct rdmavt_events *events, struct tracefs_instance *instance,
                          struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(tracepoints); i++) {
        const struct tracepoint *point = &tracepoints[i];
        if (events->formats[i].event &&
            ((point->filter && !write_setting(instance, point, "filter", point->filter)) ||
             !write_setting(instance, point, "enable", "1")))
            return FAIL(error, "cannot enable the tracepoint %s: %s", point->name, strerror(errno));
    }
    return true;
}

static void decode(const struct format *format, struct tep_record *record,
                   struct trace_event *event)
{
    int length = 0;
    const char *device = tep_get_field_raw(NULL, format->event, "dev", record, &length, 0);
    text_clean(event->device, sizeof event->device, device ? device : "", (size_t)length);
    for (size_t i = 0; i < TRACE_FIELDS; i++) {
        unsigned long long value = 0;
        if (format->fields[i])
            tep_read_number_field(format->fields[i], record->data, &value);
        event->fields[i] = value;
    }
}

bool rdmavt_events_decode(const struct rdmavt_events *events, struct tep_record *record,
                          struct trace_event *event)
{
    const int id = tep_data_type(events->parser, record);
    for (size_t i = 0; i < COUNT_OF(tracepoints); i++) {
        if (events->formats[i].event && events->formats[i].event->id == id) {
            event->kind = tracepoints[i].kind;
            decode(&events->formats[i], record, event);
            return true;
        }
    }
    return false;
}

struct kbuffer *rdmavt_events_page_parser(const struct rdmavt_events *events)
{
    return kbuffer_alloc(tep_get_header_page_size(events->parser) == 4 ? KBUFFER_LSIZE_4
                                                                       : KBUFFER_LSIZE_8,
                         tep_is_bigendian() ? KBUFFER_ENDIAN_BIG : KBUFFER_ENDIAN_LITTLE);
}
