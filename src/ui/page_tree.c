/* The tree of a congestion: its root, and the ports that wait on it. */
#include "ibtop/base/text.h"
#include "ibtop/table/diagnosis_views.h"
#include "ibtop/ui/ui.h"
#include "pages.h"

static bool name_tree(const struct scene *scene, uint32_t id, char *text, size_t size)
{
    const struct finding *finding = diagnosis_finding(scene->diagnosis, id);
    return finding && text_format(text, size, "Congestion at %s", finding->end.label);
}

static void list_branches(const struct ui *ui, uint32_t id, row_list *rows)
{
    tree_list(ui->scene, diagnosis_finding(ui->scene->diagnosis, id), rows);
}

static void draw_tree_heading(struct pen *pen, const struct ui *ui, const struct page *page)
{
    const struct model *model = ui->scene->model;
    unsigned senders = 0, sufferers = 0;
    double gbps = 0;
    for (size_t i = 0; i < page->listing.rows.count; i++) {
        const struct row row = page->listing.rows.items[i];
        if (!row.part || is_switch_port(model->topology, row.subject))
            continue;
        const enum tree_role role = diagnosis_tree_role(ui->scene->diagnosis, row.subject);
        senders += role == TREE_SENDS;
        sufferers += role == TREE_SUFFERS;
        gbps += role == TREE_SENDS ? model->stats[row.subject].tx_gbps : 0;
    }
    char title[PAGE_NAME_SIZE] = "The root, and under each port those that wait on it";
    if (senders || sufferers)
        text_format(title, sizeof title,
                    "Host ports: %u send this way, at %s in all; %u only suffer", senders,
                    figure_bit_rate(gbps).text, sufferers);
    put_finding(pen, ui->scene, diagnosis_finding(ui->scene->diagnosis, page->subject));
    put_rule(pen, title);
}

const struct page_kind tree_page = {
    "Congestion", &tree_view, .name = name_tree, .list = list_branches, .draw = draw_tree_heading,
};
