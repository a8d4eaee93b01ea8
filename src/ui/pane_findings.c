/* Findings: the first screen, where those with one cause fold into a row that opens. */
#include "ibtop/base/text.h"
#include "ibtop/diagnose/diagnosis.h"
#include "ibtop/table/diagnosis_views.h"
#include "ibtop/ui/actions.h"
#include "pages.h"
#include "pane_ranks.h"

static struct spot locate_finding(const struct scene *scene, struct row row)
{
    if (row.part == FOLDED)
        return NO_SPOT;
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
    if (page == LEADS_TO_RANK)
        return (struct place){
            &rank_page, diagnosis_first_rank(scene->diagnosis,
                                             diagnosis_finding(scene->diagnosis, row.subject))};
    if (page == LEADS_TO_TREE)
        return (struct place){&tree_page, row.subject};
    if (page == LEADS_TO_HOST && place_of_host(scene, spot.node).kind)
        return place_of_host(scene, spot.node);
    return place_of_spot(spot);
}

static const char *why_no_findings(const struct scene *scene)
{
    const struct fabric_totals *totals = &scene->model->totals;
    if (scene->model->topology->basis == BASIS_GUESS)
        return "Nothing is wrong so far. The cabling is still being checked.";
    if (scene->diagnosis->hidden)
        return "Nothing is wrong, apart from what is acknowledged or silenced.";
    if (scene->model->samples < 2)
        return "Nothing is wrong with the cabling. Rates come with the next sample.";
    return totals->ports_read < totals->ports ? "Nothing is wrong on the ports that answer." : NULL;
}

static bool name_group(const struct scene *scene, uint32_t id, char *text, size_t size)
{
    const struct finding_group *group = diagnosis_group(scene->diagnosis, id);
    return group && text_format(text, size, "%s", group->text);
}

static void list_group(const struct ui *ui, uint32_t id, row_list *rows)
{
    const struct diagnosis *diagnosis = ui->scene->diagnosis;
    const struct finding_group *group = diagnosis_group(diagnosis, id);
    for (size_t i = group->first; rows->count < group->count; i++)
        if (diagnosis_group_of(diagnosis, diagnosis->findings.items[i]) == group)
            VECTOR_PUSH(rows, (struct row){.subject = diagnosis->findings.items[i]->id});
}

#define FINDING_ROWS .detail_lines = 8, .locate = locate_finding

static const struct page_kind group_page = {
    "Findings",
    &findings_view,
    .name = name_group,
    .list = list_group,
    .detail = put_finding_detail,
    .open = open_finding,
    FINDING_ROWS,
};

static void fold_groups(const struct scene *scene, row_list *rows)
{
    const struct diagnosis *diagnosis = scene->diagnosis;
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const struct finding *finding = diagnosis_finding(diagnosis, rows->items[i].subject);
        const struct finding_group *group = diagnosis_group_of(diagnosis, finding);
        if (!group)
            rows->items[kept++] = rows->items[i];
        else if (diagnosis->findings.items[group->first] == finding)
            rows->items[kept++] = (struct row){group->id, FOLDED};
    }
    rows->count = kept;
}

static void put_row_detail(struct pen *pen, const struct scene *scene, struct row row)
{
    if (row.part != FOLDED) {
        put_finding_detail(pen, scene, row);
        return;
    }
    put_rule(pen, "");
    put_finding_group(pen, scene, diagnosis_group(scene->diagnosis, row.subject));
}

static struct place open_row(const struct scene *scene, struct row row)
{
    return row.part == FOLDED ? (struct place){&group_page, row.subject} : open_finding(scene, row);
}

const struct page_kind findings_pane = {
    "Findings",
    &findings_view,
    .fold = fold_groups,
    .detail = put_row_detail,
    .open = open_row,
    FINDING_ROWS,
    .why_empty = why_no_findings,
    .if_empty = "Nothing is wrong. Press 2 for the links, or ? for all keys.",
};

/* The id of the finding or the group that the page is about, or NO_INDEX. */
static uint32_t finding_here(struct ui *ui)
{
    const struct page *page = ui_page(ui);
    struct row row;
    if (!page_row(page, ui->scene, &row))
        return NO_INDEX;
    if (page->kind == &tree_page)
        return page->subject;
    if (page->kind->view == &findings_view)
        return row.subject;
    const struct finding *finding =
        page->kind == &port_page ? diagnosis_of_port(ui->scene->diagnosis, row.subject) : NULL;
    return finding ? finding->id : NO_INDEX;
}

bool has_finding(struct ui *ui)
{
    return finding_here(ui) != NO_INDEX;
}

void acknowledge_finding(struct ui *ui, int unused)
{
    (void)unused;
    ui->request = (struct ui_request){REQUEST_ACKNOWLEDGE, finding_here(ui)};
    if (ui_page(ui)->kind == &tree_page)
        ui_back(ui);
}
