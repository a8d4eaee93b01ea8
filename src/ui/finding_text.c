/* A finding in full: where, since when, the evidence, and what to do. */
#include <math.h>

#include "ibtop/base/text.h"
#include "ibtop/table/diagnosis_views.h"
#include "ibtop/ui/names.h"
#include "pages.h"

enum { MOST_JOBS_NAMED = 6 };

static void put_labelled(struct pen *pen, const char *label, enum role role, const char *text)
{
    put_field(pen, ROLE_FAINT, label, MARGIN_WIDTH, ALIGN_LEFT);
    put_paragraph(pen, role, text);
}

static void put_jobs(struct pen *pen, const char *label, const struct diagnosis *diagnosis,
                     const index_list *jobs)
{
    char text[1024] = "";
    for (size_t i = 0; i < SMALLER(jobs->count, MOST_JOBS_NAMED); i++) {
        const struct job *job = diagnosis->cluster.jobs.items[jobs->items[i]].job;
        text_append(text, sizeof text, "%s%s (%s)", i ? ", " : "", job->id, job->user);
    }
    if (jobs->count > MOST_JOBS_NAMED)
        text_append(text, sizeof text, " and %zu more", jobs->count - MOST_JOBS_NAMED);
    if (jobs->count)
        put_labelled(pen, label, ROLE_TEXT, text);
}

static void put_jobs_touched(struct pen *pen, const struct diagnosis *diagnosis,
                             const struct finding *finding)
{
    index_list jobs = {0};
    diagnosis_jobs_touched(diagnosis, finding, &jobs);
    put_jobs(pen, "Jobs", diagnosis, &jobs);
    diagnosis_jobs_maybe(diagnosis, &finding, 1, &jobs);
    put_jobs(pen, "Maybe", diagnosis, &jobs);
    free(jobs.items);
}

static const char *with_panel(char *text, size_t size, const struct finding_end *end)
{
    const char *panel = finding_end_panel(end);
    return *panel ? text_format(text, size, "%s [%s]", end->label, panel) : end->label;
}

/* A long name has the room that the other leaves, or else half. */
static void put_labels(struct pen *pen, const struct finding *finding)
{
    char texts[2][PORT_LABEL_SIZE + PANEL_SIZE + 4];
    const char *end = with_panel(texts[0], sizeof texts[0], &finding->end),
               *peer = with_panel(texts[1], sizeof texts[1], &finding->peer),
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
    put_labels(pen, finding);
    char since[64];
    text_format(since, sizeof since, "  since %s (%s)", figure_time(finding->since).text,
                figure_of(age, UNIT_SECONDS).text);
    if (text_width(since) > pen_room(pen))
        text_format(since, sizeof since, "  for %s", figure_of(age, UNIT_SECONDS).text);
    if (text_width(since) <= pen_room(pen))
        put_text(pen, ROLE_FAINT, since);
    end_line(pen);
    put_labelled(pen, "Evidence", ROLE_TEXT, finding->why);
    put_labelled(pen, "Next", ROLE_FINE, finding->advice);
    put_jobs_touched(pen, scene->diagnosis, finding);
}

/* All of them or none, since a part would pass for the whole. */
static void put_members(struct pen *pen, const struct diagnosis *diagnosis,
                        const struct finding_group *group)
{
    if ((int)group->count >= pen->height - pen->y)
        return;
    end_line(pen);
    for (size_t i = group->first; i < diagnosis->findings.count; i++) {
        const struct finding *finding = diagnosis->findings.items[i];
        if (diagnosis_group_of(diagnosis, finding) != group)
            continue;
        pen->x = MARGIN_WIDTH;
        put_format(pen, ROLE_TEXT, "%s  ", finding->end.label);
        put_text(pen, ROLE_FAINT, finding->brief);
        end_line(pen);
    }
}

void put_finding_group(struct pen *pen, const struct scene *scene,
                       const struct finding_group *group)
{
    const struct diagnosis *diagnosis = scene->diagnosis;
    const struct finding *worst = diagnosis->findings.items[group->first];
    const enum health health = finding_health(worst);
    char text[sizeof worst->end.label + sizeof worst->why + 2];
    put_character(pen, health_role(health), health_mark(health));
    put_format(pen, health_role(health), " %s  ", worst->type->name);
    put_paragraph(pen, ROLE_STRONG, group->text);
    put_labelled(pen, "Worst", ROLE_TEXT,
                 text_format(text, sizeof text, "%s: %s", worst->end.label, worst->why));
    put_labelled(pen, "Next", ROLE_FINE, worst->advice);
    put_key(pen, "Enter", text_format(text, sizeof text, "lists all %u", group->count));
    end_line(pen);
    put_members(pen, diagnosis, group);
}
