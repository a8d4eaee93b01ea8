/* The trees of congestion: each root, and the ports that wait on it. */
#include "ibtop/table/diagnosis_views.h"
#include "ibtop/table/port_columns.h"
#include "ibtop/table/port_figures.h"

enum { MOST_INDENT = 12 };
enum tree_field { BRANCH, DEPTH, ROLE, ROOT, JOBS };

void tree_list(const struct scene *scene, const struct finding *finding, row_list *rows)
{
    branch_list tree = {0};
    diagnosis_tree(scene->diagnosis, finding, &tree);
    for (size_t i = 0; i < tree.count; i++)
        VECTOR_PUSH(rows, (struct row){tree.items[i].port, tree.items[i].depth});
    free(tree.items);
}

static void list_trees(const struct scene *scene, row_list *rows)
{
    for (size_t i = 0; i < scene->diagnosis->findings.count; i++)
        tree_list(scene, scene->diagnosis->findings.items[i], rows);
}

static void fill_branch(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    static const char *const roles[] = {[TREE_UNKNOWN] = "",
                                        [TREE_SENDS] = "sends",
                                        [TREE_CARRIES] = "carries",
                                        [TREE_SUFFERS] = "suffers"};
    const struct diagnosis *diagnosis = scene->diagnosis;
    const struct topology *topology = scene->model->topology;
    const struct host *host =
        cluster_host(&diagnosis->cluster, port_at(topology, row.subject)->node);
    const int indent = row.part ? (int)SMALLER(2 * (row.part - 1), MOST_INDENT) : 0;
    char label[PORT_LABEL_SIZE];
    if (field == BRANCH)
        cell_format(cell, "%*s%s%s", indent, "", row.part ? "└ " : "",
                    port_label(label, topology, row.subject));
    else if (field == DEPTH)
        cell_integer(cell, row.part);
    else if (field == ROLE)
        cell_text(cell, row.part ? roles[diagnosis_tree_role(diagnosis, row.subject)] : "root");
    else if (field == ROOT)
        cell_port(cell, scene, row.part ? diagnosis_tree_root(diagnosis, row.subject) : row.subject,
                  PORT_LABEL);
    else if (host)
        cell_jobs(cell, &diagnosis->cluster, &host->jobs);
}

static const struct column columns[] = {
    {"root", "ROOT", "the port where the congestion starts", fill_branch, ROOT, UNIT_TEXT, true, 0,
     16, true, .is_name = true},
    {"depth", "DEPTH", "0 for the root; a port waits on the nearest shallower one above it",
     fill_branch, DEPTH, UNIT_ID, true, 0, 5},
    NODE_COLUMNS(fill_port, rank_port),
    {"port", "NUMBER", "the port's number", fill_port, PORT_NUMBER, UNIT_ID, true, 0, 4},
    {"branch", "PORT", "it waits on the nearest port above that is less indented", fill_branch,
     BRANCH, UNIT_TEXT, false, 1, 20, true, .is_name = true},
    PEER_COLUMNS(fill_port, rank_port, "TOWARDS", true, 2),
    {"role", "ROLE", "root; a host sends, or a switch carries, to the root; or it only suffers",
     fill_branch, ROLE, UNIT_TEXT, true, 1, 7},
    {"tx_gbps", "TX Gb/s", "gigabits a second sent, to any destination", fill_figure,
     FIGURE_TX_GBPS, UNIT_GBPS, true, 1, 7},
    {"tx_share", "USE", "sent, as a share of the link's rate", fill_figure, FIGURE_TX_SHARE,
     UNIT_SHARE, true, 3, 4},
    {"wait_share", "WAIT", "the share of time spent waiting, where the tick is known", fill_figure,
     FIGURE_WAIT_SHARE, UNIT_SHARE, true, 1, 4},
    {"wait_rate", "TICKS/s", "ticks of wait a second", fill_figure, FIGURE_WAIT_RATE, UNIT_COUNT,
     true, 3, 7},
    {"lost_gbps", "LOST Gb/s", "gigabits a second lost to wait", fill_figure, FIGURE_LOST_GBPS,
     UNIT_GBPS, true, 4, 9},
    {"jobs", "JOBS", "the jobs on the port's host", fill_branch, JOBS, UNIT_TEXT, true, 4, 6},
};

const struct view tree_view = {
    .name = "tree",
    .meaning = "the root of a congestion, or a port that waits because of it",
    COLUMNS(columns),
    .list = list_trees,
    .health = port_row_health,
    .port_of = subject_as_port,
    .route_need = ROUTES_JUDGED,
    .shows_jobs = true,
};
