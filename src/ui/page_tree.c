/* The tree of a congestion: its root, and the ports that wait on it. */
#include "ibtop/base/text.h"
#include "ibtop/diagnose/diagnosis.h"
#include "ibtop/table/port_columns.h"
#include "ibtop/table/port_figures.h"
#include "ibtop/ui/ui.h"
#include "pages.h"

enum { MOST_INDENT = 12 };

static bool name_tree(const struct scene *scene, uint32_t id, char *text, size_t size)
{
    const struct finding *finding = diagnosis_finding(scene->diagnosis, id);
    return finding && text_format(text, size, "Congestion at %s", finding->end.label);
}

/* A row's part is its depth. */
static void list_branches(const struct ui *ui, uint32_t id, row_list *rows)
{
    branch_list tree = {0};
    diagnosis_tree(ui->scene->diagnosis, diagnosis_finding(ui->scene->diagnosis, id), &tree);
    for (size_t i = 0; i < tree.count; i++)
        VECTOR_PUSH(rows, (struct row){tree.items[i].port, tree.items[i].depth});
    free(tree.items);
}

static void fill_branch(const struct scene *scene, struct row row, int unused, struct cell *cell)
{
    (void)unused;
    char label[PORT_LABEL_SIZE];
    const int indent = row.part ? (int)SMALLER(2 * (row.part - 1), MOST_INDENT) : 0;
    cell_format(cell, "%*s%s%s", indent, "", row.part ? "└ " : "",
                port_label(label, scene->model->topology, row.subject));
}

static void draw_tree_heading(struct pen *pen, const struct ui *ui, const struct page *page)
{
    put_finding(pen, ui->scene, diagnosis_finding(ui->scene->diagnosis, page->subject));
    put_rule(pen, "The root, and under each port those that wait on it");
}

static const struct column tree_columns[] = {
    NODE_COLUMNS(fill_port, rank_port),
    {"port", "NUMBER", "the port's number", fill_port, PORT_NUMBER, UNIT_ID, true, 0, 4},
    {"branch", "PORT", "it waits on the nearest port above that is less indented", fill_branch, 0,
     UNIT_TEXT, false, 1, 20, true, .is_name = true},
    PEER_COLUMNS(fill_port, rank_port, "TOWARDS", true, 1),
    WAIT_COLUMNS,
};

static const struct view tree_view = {
    .name = "tree",
    .meaning = "a port that waits because of the root",
    COLUMNS(tree_columns),
    .health = port_row_health,
    .port_of = subject_as_port,
};

const struct page_kind tree_page = {
    "Congestion", &tree_view, .name = name_tree, .list = list_branches, .draw = draw_tree_heading,
};
