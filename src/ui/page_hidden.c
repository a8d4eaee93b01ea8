/* The findings that are silenced or acknowledged, and the site's rules. */
#include "ibtop/diagnose/rules.h"
#include "ibtop/table/diagnosis_views.h"
#include "ibtop/ui/ui.h"
#include "pages.h"

static void put_hidden(struct pen *pen, const struct diagnosis *diagnosis,
                       const struct finding *finding)
{
    const struct diagnosis_rules *rules = diagnosis->rules;
    char line[SILENCE_LINE_SIZE];
    put_format(pen, ROLE_TEXT, "%s %s: %s", finding->type->name, finding->end.label,
               finding->brief);
    end_line(pen);
    const uint32_t rule = finding_rule(finding);
    if (rule)
        put_format(pen, ROLE_FAINT, "    silenced by %s", rules->silences.items[rule - 1].pattern);
    else
        put_format(pen, ROLE_FAINT, "    acknowledged; to keep it so: %s",
                   silence_line(line, diagnosis->model->topology, finding));
    end_line(pen);
}

static void put_silence(struct pen *pen, const struct scene *scene, uint32_t rule)
{
    const struct silence *silence = &scene->diagnosis->rules->silences.items[rule];
    put_format(pen, ROLE_TEXT, "%s = %s", silence->type ? silence->type->name : "all",
               silence->pattern);
    if (silence->until)
        put_format(pen, ROLE_FAINT, "  %s %s %s",
                   silence_holds(silence, scene->model->wall) ? "until" : "ended",
                   figure_date(silence->until).text, figure_time(silence->until).text);
    if (diagnosis_rule_is_idle(scene->diagnosis, rule))
        put_text(pen, ROLE_WARNING, "  matches no node");
    put_format(pen, ROLE_FAINT, "  %s", silence->reason);
    end_line(pen);
}

static void draw_hidden(struct pen *pen, const struct ui *ui, const struct page *page)
{
    (void)page;
    const struct diagnosis *diagnosis = ui->scene->diagnosis;
    if (!diagnosis->hidden_findings.count)
        put_paragraph(pen, ROLE_FAINT, "No finding is silenced or acknowledged.");
    for (size_t i = 0; i < diagnosis->hidden_findings.count; i++)
        put_hidden(pen, diagnosis, diagnosis->hidden_findings.items[i]);
    end_line(pen);
    put_rule(pen, "[silence] in ibtop.ini");
    for (uint32_t rule = 0; rule < diagnosis->rules->silences.count; rule++)
        put_silence(pen, ui->scene, rule);
    if (!diagnosis->rules->silences.count)
        put_paragraph(pen, ROLE_FAINT,
                      "No rule yet. One reads: all = leaf12/17 until 2026-01-31 because RMA 4711");
}

const struct page_kind hidden_page = {"Hidden", .draw = draw_hidden};
