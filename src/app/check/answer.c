#include "answer.h"

#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/diagnose/culprits.h"
#include "ibtop/export/incident_rows.h"
#include "ibtop/export/quoting.h"
#include "ibtop/table/diagnosis_views.h"

enum { LINE_SIZE = 2 * PORT_LABEL_SIZE + WHY_SIZE + 256 };

static const struct finding *silenced_cause(const struct incidents *causes)
{
    return hidden_cause(causes->last, job_named(&causes->last->cluster, causes->job));
}

static enum bearing strongest_bearing(const struct incidents *causes)
{
    if (silenced_cause(causes))
        return BEARS_ON_PATHS;
    return causes->all.count ? causes->all.items[0].bearing : BEARS_NOT;
}

static const char *job_answer(const struct incidents *causes, const struct coverage *coverage)
{
    const enum bearing strongest = strongest_bearing(causes);
    return strongest < BEARS_MAYBE && *coverage->doubt ? "unknown" : bearing_answer(strongest);
}

static void print_cause(const struct incident *cause, size_t rank, bool is_past)
{
    char line[LINE_SIZE], time[UTC_TEXT_SIZE];
    text_format(line, sizeof line, "%3zu. %s %s: ", rank, severity_name(cause->peak.severity),
                cause->peak.type->name);
    append_evidence(line, sizeof line, &cause->peak);
    print_line(line);
    if (is_past || cause->end) {
        printf("     From %s", format_utc(time, cause->start));
        printf(" to %s", cause->end ? format_utc(time, cause->end) : "the end");
        if (cause->count > 1)
            printf(", %u times", cause->count);
        putchar('\n');
    }
    print_line(text_format(line, sizeof line, "     Next: %s", cause->peak.advice));
}

static void print_job(const struct diagnosis *diagnosis, const struct coverage *coverage,
                      const struct incidents *causes, const uint32_t *counts)
{
    char answer[JOB_WORD_SIZE + 64];
    const bool is_past = diagnosis->model->is_replayed;
    text_format(answer, sizeof answer, "%s job %s slow because of the fabric? %s; ",
                is_past ? "was" : "is", causes->job, job_answer(causes, coverage));
    verdict_print_heading(answer, counts, diagnosis->hidden, coverage);
    for (size_t i = 0; i < causes->all.count; i++) {
        const struct incident *cause = &causes->all.items[i];
        if (!i || cause[-1].bearing != cause->bearing)
            printf("%s:\n", bearing_title(cause->bearing));
        print_cause(cause, i + 1, is_past);
    }
    for (size_t i = 0; i < coverage->notes.count; i++)
        print_line(coverage->notes.items[i]);
}

static void put_json_field(const char *name, const char *text)
{
    printf(",\"%s\":", name);
    if (*text)
        put_json_text(stdout, text);
    else
        printf("null");
}

static void begin_json(enum verdict verdict, const char *doubt)
{
    printf("{\"verdict\":\"%s\",\"status\":%d", verdict_word(verdict), verdict);
    put_json_field("doubt", doubt);
}

static void print_json(const struct diagnosis *diagnosis, const struct coverage *coverage,
                       const struct incidents *causes, const uint32_t *counts)
{
    const struct scene scene = {diagnosis->model, diagnosis};
    char time[UTC_TEXT_SIZE];
    begin_json(verdict_of(counts, coverage), coverage->doubt);
    put_json_field("time", format_utc(time, diagnosis->model->wall));
    if (causes) {
        put_json_field("job", causes->job);
        put_json_field("slows_job", job_answer(causes, coverage));
    }
    printf(",\"critical\":%u,\"warnings\":%u,\"notes\":%u,\"silenced\":%u,\"ports\":%u,"
           "\"ports_read\":%u,\"remarks\":[",
           counts[SEVERITY_CRITICAL], counts[SEVERITY_WARNING], counts[SEVERITY_NOTE],
           diagnosis->hidden, coverage->ports, coverage->ports_read);
    for (size_t i = 0; i < coverage->notes.count; i++) {
        printf("%s", i ? "," : "");
        put_json_text(stdout, coverage->notes.items[i]);
    }
    printf("]}\n");
    if (causes) {
        export_incidents(FORMAT_JSON, &scene, causes);
        return;
    }
    struct exporter exporter = {stdout, FORMAT_JSON};
    row_list rows = {0};
    columns_add_defaults(&exporter.columns, &findings_view);
    findings_view.list(&scene, &rows);
    export_rows(&exporter, &scene, &rows);
    free(rows.items);
    free((void *)exporter.columns.items);
}

/* The reason may be pasted between quotes, and has names from the fabric. */
static void print_culprit(const struct culprit *culprit)
{
    const struct finding *finding = culprit->finding;
    const bool has_port = culprit->end && culprit->end->number;
    char reason[LINE_SIZE];
    text_format(reason, sizeof reason, "ibtop: %s%s%s: %s", finding->type->name,
                has_port ? " at " : "", has_port ? culprit->end->label : "",
                culprit->end ? finding->brief : "it has fewer rails than its like");
    for (char *at = reason; (at = strpbrk(at, "\"'`$\\"));)
        *at = '?';
    printf("%s\t%s\n", culprit->host, reason);
}

static void print_drain_list(const struct diagnosis *diagnosis, const struct coverage *coverage,
                             const struct incidents *causes)
{
    culprit_list culprits = {0};
    list_culprits(diagnosis, causes ? job_named(&diagnosis->cluster, causes->job) : NULL,
                  &culprits);
    size_t unnamed = 0;
    for (size_t i = 0; i < culprits.count; i++) {
        if (culprits.items[i].is_named)
            print_culprit(&culprits.items[i]);
        else
            unnamed++;
    }
    if (unnamed)
        complain("left out %zu adapter%s at fault whose host has no name: 'ibtop check' lists them",
                 unnamed, plural(unnamed));
    if (*coverage->doubt)
        complain("the list may be short: %s", coverage->doubt);
    free(culprits.items);
}

enum verdict answer_print(enum answer_form form, const struct diagnosis *diagnosis,
                          struct coverage *coverage, const struct incidents *causes)
{
    uint32_t of_job[SEVERITIES] = {0};
    for (size_t i = 0; causes && i < causes->all.count; i++)
        of_job[causes->all.items[i].peak.severity]++;
    if (of_job[SEVERITY_NOTE])
        coverage_doubt(coverage, "its ports wait, with no cause in sight");
    if (causes && silenced_cause(causes)) {
        char line[LINE_SIZE];
        text_format(line, sizeof line, "note silenced: %s: ", silenced_cause(causes)->type->name);
        append_evidence(line, sizeof line, silenced_cause(causes));
        VECTOR_PUSH(&coverage->notes, duplicate_text(line));
    }
    const uint32_t *counts = causes ? of_job : diagnosis->counts;
    if (form == ANSWER_DRAIN_LIST)
        print_drain_list(diagnosis, coverage, causes);
    else if (form == ANSWER_JSON)
        print_json(diagnosis, coverage, causes, counts);
    else if (causes)
        print_job(diagnosis, coverage, causes, counts);
    else
        verdict_print(diagnosis, coverage);
    for (size_t i = 0; i < coverage->notes.count; i++)
        free(coverage->notes.items[i]);
    free((void *)coverage->notes.items);
    return verdict_of(counts, coverage);
}

enum verdict answer_unknown(enum answer_form form, const struct error *error)
{
    char text[sizeof error->text];
    text_clean(text, sizeof text, error->text, sizeof error->text);
    if (error->usage || form == ANSWER_DRAIN_LIST) {
        complain("%s", error->text);
    } else if (form == ANSWER_JSON) {
        begin_json(VERDICT_UNKNOWN, text);
        printf("}\n");
    } else {
        printf("UNKNOWN: ");
        print_line(error->text);
    }
    return VERDICT_UNKNOWN;
}
