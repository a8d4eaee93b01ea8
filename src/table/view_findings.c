#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/model/ranks.h"
#include "ibtop/table/diagnosis_views.h"
#include "ibtop/table/port_columns.h"
#include "ibtop/table/port_figures.h"

enum finding_field { SEVERITY, KIND, SINCE, WHY, BRIEF, ADVICE };

/* NULL unless the row is folded. */
static const struct finding_group *group_of(const struct scene *scene, struct row row)
{
    return row.part == FOLDED ? diagnosis_group(scene->diagnosis, row.subject) : NULL;
}

/* The worst of a group stands for it. */
static const struct finding *finding_of(const struct scene *scene, struct row row)
{
    const struct finding_group *group = group_of(scene, row);
    return group ? scene->diagnosis->findings.items[group->first]
                 : diagnosis_finding(scene->diagnosis, row.subject);
}

/* Its text reads across the row: "6 links" are where, and "of leaf3: the link is down" is why. */
static int count_length(const struct finding_group *group)
{
    const size_t digits = strcspn(group->text, " ") + 1;
    return (int)(digits + strcspn(group->text + digits, " ;:"));
}

static const char *brief_of(const struct finding_group *group)
{
    const char *rest = group->text + count_length(group);
    return rest + strspn(rest, " ;:");
}

static void list_findings(const struct scene *scene, row_list *rows)
{
    for (size_t i = 0; i < scene->diagnosis->findings.count; i++)
        VECTOR_PUSH(rows, (struct row){.subject = scene->diagnosis->findings.items[i]->id});
}

static void fill_finding(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const struct finding *finding = finding_of(scene, row);
    const struct finding_group *group = group_of(scene, row);
    const char *const texts[] = {[SEVERITY] = severity_name(finding->severity),
                                 [KIND] = finding->type->name,
                                 [WHY] = finding->why,
                                 [BRIEF] = group ? brief_of(group) : finding->brief,
                                 [ADVICE] = finding->advice};
    if (field == SINCE)
        cell_time(cell, finding->since);
    else
        cell_text(cell, texts[field]);
}

static uint64_t rank_severity(const struct scene *scene, struct row row, int unused)
{
    (void)unused;
    return SEVERITY_CRITICAL - finding_of(scene, row)->severity;
}

/* From the finding and not the topology, which lacks the nodes that are missing. */
static void fill_end(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const struct finding *finding = finding_of(scene, row);
    const struct finding_end *end = field & OF_PEER ? &finding->peer : &finding->end;
    const struct finding_group *group = group_of(scene, row);
    if (group && field == PORT_LABEL)
        cell_format(cell, "+ %.*s", count_length(group), group->text);
    field &= ~OF_PEER;
    if (group || (!guid_is_real(end->guid) && field == PORT_GUID))
        return;
    if (field == PORT_GUID)
        cell_guid(cell, end->guid);
    else if (field == PORT_NUMBER)
        cell_count(cell, (struct count){end->number, end->number != 0});
    else
        cell_text(cell, field == PORT_NODE ? end->name : end->label);
}

static void fill_end_panel(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const struct finding *finding = finding_of(scene, row);
    if (!group_of(scene, row))
        cell_text(cell, (field & OF_PEER ? &finding->peer : &finding->end)->panel);
}

static void fill_end_location(const struct scene *scene, struct row row, int field,
                              struct cell *cell)
{
    const struct finding *finding = finding_of(scene, row);
    const struct finding_end *end = field & OF_PEER ? &finding->peer : &finding->end;
    if (!group_of(scene, row))
        cell_text(cell, plan_location(scene->diagnosis->plan, end->guid));
}

void cell_jobs(struct cell *cell, const struct cluster *cluster, const index_list *jobs)
{
    enum { ROOM_FOR_COUNT = 32 };
    char text[CELL_TEXT_SIZE] = "";
    size_t shown = 0;
    for (; shown < jobs->count && strlen(text) + JOB_WORD_SIZE + ROOM_FOR_COUNT < sizeof text;
         shown++)
        text_append(text, sizeof text, "%s%s", shown ? " " : "",
                    cluster->jobs.items[jobs->items[shown]].job->id);
    if (shown < jobs->count)
        text_append(text, sizeof text, " and %zu more", jobs->count - shown);
    cell_text(cell, text);
}

static void fill_jobs(const struct scene *scene, struct row row, int unused, struct cell *cell)
{
    (void)unused;
    const uint32_t first =
        row.part == FOLDED ? 0 : diagnosis_first_rank(scene->diagnosis, finding_of(scene, row));
    if (first) {
        cell_text(cell, host_rank(scene->model->host, first)->rank->job);
        return;
    }
    index_list jobs = {0};
    if (row.part == FOLDED)
        diagnosis_jobs_of_group(scene->diagnosis, group_of(scene, row), &jobs);
    else
        diagnosis_jobs_touched(scene->diagnosis, finding_of(scene, row), &jobs);
    cell_jobs(cell, &scene->diagnosis->cluster, &jobs);
    free(jobs.items);
}

static void fill_maybe_jobs(const struct scene *scene, struct row row, int unused,
                            struct cell *cell)
{
    (void)unused;
    const struct finding *finding = finding_of(scene, row);
    index_list jobs = {0};
    if (row.part == FOLDED)
        diagnosis_jobs_maybe_of_group(scene->diagnosis, group_of(scene, row), &jobs);
    else
        diagnosis_jobs_maybe(scene->diagnosis, &finding, 1, &jobs);
    cell_jobs(cell, &scene->diagnosis->cluster, &jobs);
    free(jobs.items);
}

static bool gets_damaged_packets(const struct model *model, uint32_t port)
{
    return port != NO_INDEX && model->signs[port] & SIGN_MAY_ERR &&
           model_measure(model, port, RCV_REMOTE_ERRORS).delta.value;
}

static const char damaged_upstream[] = "carries packets that were damaged upstream";

static void cell_waiting_on(struct cell *cell, const struct finding *cause)
{
    cell_format(cell, "waits on %s", cause->end.label);
}

void fill_why(const struct scene *scene, struct row row, int unused, struct cell *cell)
{
    (void)unused;
    row.subject = worst_plane(scene, row);
    if (!scene->diagnosis)
        return;
    const uint32_t peer = port_at(scene->model->topology, row.subject)->peer;
    const struct finding *own = diagnosis_of_cable(scene->diagnosis, row.subject);
    const struct finding *cause = diagnosis_cause_of_wait(scene->diagnosis, row.subject);
    if (!cause)
        cause = diagnosis_cause_of_wait(scene->diagnosis, peer);
    if (own && (!cause || own->severity >= cause->severity))
        cell_text(cell, own->brief);
    else if (cause)
        cell_waiting_on(cell, cause);
    else if (gets_damaged_packets(scene->model, row.subject) ||
             gets_damaged_packets(scene->model, peer))
        cell_text(cell, damaged_upstream);
}

bool why_may_contain(const struct scene *scene, const char *text)
{
    for (size_t i = 0; scene->diagnosis && i < scene->diagnosis->findings.count; i++) {
        const struct finding *finding = scene->diagnosis->findings.items[i];
        struct cell waiting;
        cell_waiting_on(&waiting, finding);
        if (strcasestr(finding->brief, text) || cell_contains(&waiting, text))
            return true;
    }
    return strcasestr(damaged_upstream, text);
}

static enum health row_health(const struct scene *scene, struct row row)
{
    return finding_health(finding_of(scene, row));
}

static uint32_t finding_port(const struct scene *scene, struct row row)
{
    const struct finding *finding = finding_of(scene, row);
    return finding->end.port == NO_INDEX ? finding->peer.port : finding->end.port;
}

static const struct column columns[] = {
    {"severity", "SEVERITY", "critical, warning or note", fill_finding, SEVERITY, UNIT_TEXT, true,
     0, 8, .rank = rank_severity},
    {"kind", "KIND", "what is wrong: bad-cable, flapping, degraded, and so on", fill_finding, KIND,
     UNIT_TEXT, true, 1, 15},
    {"since", "SINCE", "when the first evidence was seen", fill_finding, SINCE, UNIT_TIME, true, 4,
     8},
    PORT_COLUMNS(fill_end, NULL, "WHERE"),
    PEER_COLUMNS(fill_end, NULL, "PEER", true, 2),
    {"brief", "WHY", "the evidence in a few words", fill_finding, BRIEF, UNIT_TEXT, false, 1, 24,
     true},
    {"why", "EVIDENCE", "the evidence, with its figures", fill_finding, WHY, UNIT_TEXT, true, 0, 30,
     true},
    {"jobs", "JOBS", "the jobs on its hosts, or whose routes use its link", fill_jobs, 0, UNIT_TEXT,
     true, 3, 6},
    {"advice", "NEXT", "what to do next", fill_finding, ADVICE, UNIT_TEXT, true, 0, 30, true,
     .is_advice = true},
    {"maybe_jobs", "MAYBE", "other jobs that may use the link, where the routes do not tell",
     fill_maybe_jobs, 0, UNIT_TEXT, true, 0, 6},
    PANEL_COLUMNS(fill_end_panel),
    LOCATION_COLUMNS(fill_end_location),
};

const struct view findings_view = {
    .name = "findings",
    .meaning = "a problem, in every interval that it is open",
    COLUMNS(columns),
    .list = list_findings,
    .health = row_health,
    .port_of = finding_port,
    .route_need = ROUTES_JUDGED,
    .shows_jobs = true,
};
