/* Findings: the first screen, and a finding in full. */
#include <math.h>

#include "ibtop/base/text.h"
#include "ibtop/diagnose/diagnosis.h"
#include "ibtop/table/diagnosis_views.h"
#include "ibtop/ui/actions.h"
#include "ibtop/ui/names.h"
#include "pages.h"

enum { LABEL_WIDTH = 10, MOST_JOBS_NAMED = 6 };

static void put_labelled(struct pen *pen, const char *label, enum role role, const char *text)
{
    put_field(pen, ROLE_FAINT, label, LABEL_WIDTH, ALIGN_LEFT);
    put_paragraph(pen, role, text);
}

static void put_jobs_touched(struct pen *pen, const struct diagnosis *diagnosis,
                             const struct finding *finding)
{
    index_list jobs = {0};
    char text[1024] = "";
    diagnosis_jobs_touched(diagnosis, finding, &jobs);
    for (size_t i = 0; i < SMALLER(jobs.count, MOST_JOBS_NAMED); i++) {
        const struct job *job = diagnosis->cluster.jobs.items[jobs.items[i]].job;
        text_append(text, sizeof text, "%s%s (%s)", i ? ", " : "", job->id, job->user);
    }
    if (jobs.count > MOST_JOBS_NAMED)
        text_append(text, sizeof text, " and %zu more", jobs.count - MOST_JOBS_NAMED);
    if (jobs.count)
        put_labelled(pen, "Jobs", ROLE_TEXT, text);
    free(jobs.items);
}

/* A long name has the room that the other leaves, or else half. */
static void put_ends(struct pen *pen, const struct finding *finding)
{
    const char *end = finding->end.label, *peer = finding->peer.label,
               *between = *peer ? " ↔ " : "";
    const int room = pen_room(pen) - 2 - text_width(between);
    const int first = SMALLER(text_width(end), LARGER(room / 2, room - text_width(peer)));
    put_format(pen, ROLE_STRONG, "  %s%s%s", name_shortened(end, first, NULL).text, between,
               name_shortened(peer, room - first, NULL).text);
}

void put_finding(struct pen *pen, const struct scene *scene, const struct finding *finding)
{
    if (!finding)
        return;
    const enum health health = finding_health(finding);
    const double age = round(fmax(to_seconds(scene->model->wall - finding->since), 0));
    put_character(pen, health_role(health), health_mark(health));
    put_format(pen, health_role(health), " %s", finding->type->name);
    put_ends(pen, finding);
    put_format(pen, ROLE_FAINT, "  since %s (%s)", figure_time(finding->since).text,
               figure_of(age, UNIT_SECONDS).text);
    end_line(pen);
    put_labelled(pen, "Evidence", ROLE_TEXT, finding->why);
    put_labelled(pen, "Next", ROLE_FINE, finding->advice);
    put_jobs_touched(pen, scene->diagnosis, finding);
}

static struct spot locate_finding(const struct scene *scene, struct row row)
{
    const struct finding *finding = diagnosis_finding(scene->diagnosis, row.subject);
    const struct finding_end *end = finding->end.node == NO_INDEX ? &finding->peer : &finding->end;
    return end->guid ? (struct spot){end->node, end->port} : NO_SPOT;
}

static void put_finding_detail(struct pen *pen, const struct scene *scene, struct row row)
{
    put_port_preview(pen, scene, diagnosis_finding(scene->diagnosis, row.subject),
                     locate_finding(scene, row).port);
}

static struct place open_finding(const struct scene *scene, struct row row)
{
    const enum finding_page page = diagnosis_finding(scene->diagnosis, row.subject)->type->leads_to;
    const struct spot spot = locate_finding(scene, row);
    if (page == LEADS_TO_TREE)
        return (struct place){&tree_page, row.subject};
    if (page == LEADS_TO_HOST && place_of_host(scene, spot.node).kind)
        return place_of_host(scene, spot.node);
    return place_of_spot(spot);
}

static const char *why_no_findings(const struct scene *scene)
{
    const struct fabric_totals *totals = &scene->model->totals;
    if (scene->diagnosis->hidden)
        return "Nothing is wrong, apart from what is acknowledged or silenced.";
    if (scene->model->samples < 2)
        return "Nothing is wrong with the cabling. Rates come with the next sample.";
    return totals->ports_read < totals->ports ? "Nothing is wrong on the ports that answer." : NULL;
}

const struct page_kind findings_pane = {
    "Findings",
    &findings_view,
    .detail = put_finding_detail,
    .detail_lines = 8,
    .open = open_finding,
    .locate = locate_finding,
    .why_empty = why_no_findings,
    .if_empty = "Nothing is wrong. Press 2 for the links, or ? for all keys.",
};

/* The finding that the page is about, or NULL. */
static const struct finding *finding_here(struct ui *ui)
{
    const struct page *page = ui_page(ui);
    const struct diagnosis *diagnosis = ui->scene->diagnosis;
    struct row row;
    if (!page_row(page, ui->scene, &row))
        return NULL;
    if (page->kind == &port_page)
        return diagnosis_of_port(diagnosis, row.subject);
    if (page->kind == &tree_page)
        return diagnosis_finding(diagnosis, page->subject);
    return page->kind == &findings_pane ? diagnosis_finding(diagnosis, row.subject) : NULL;
}

bool has_finding(struct ui *ui)
{
    return finding_here(ui) != NULL;
}

void acknowledge_finding(struct ui *ui, int unused)
{
    (void)unused;
    ui->request = (struct request){REQUEST_ACKNOWLEDGE, finding_here(ui)->id};
    if (ui_page(ui)->kind == &tree_page)
        ui_back(ui);
}
