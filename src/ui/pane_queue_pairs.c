/* The queue pairs, singly or in groups, and binding one to a counter set. */
#include "ibtop/base/text.h"
#include "ibtop/model/host_model.h"
#include "ibtop/table/host_views.h"
#include "ibtop/ui/actions.h"
#include "pages.h"
#include "pane_ranks.h"

static const struct page_kind by_process_pane, by_peer_pane;

static struct place open_queue_pair(const struct scene *scene, struct row row)
{
    (void)scene;
    return (struct place){row.part == UNATTRIBUTED ? &local_page : &queue_pair_page, row.subject};
}

/* Groups of both kinds have their ids from one series. */
static enum qp_grouping grouping_of(const struct host_model *host, const struct qp_group *group)
{
    const qp_group_list *peers = &host->groups[BY_PEER];
    for (size_t i = 0; i < peers->count; i++)
        if (&peers->items[i] == group)
            return BY_PEER;
    return BY_PROCESS;
}

static bool name_group(const struct scene *scene, uint32_t id, char *text, size_t size)
{
    const struct qp_group *group = host_group(scene->model->host, id);
    if (!group)
        return false;
    const struct qp_stats *first = group->first;
    if (grouping_of(scene->model->host, group) == BY_PEER)
        return text_format(text, size, "To %s",
                           *first->peer_place ? first->peer_place : "no known peer");
    return text_format(text, size, first->pair->pid ? "%s %u" : "%s", first->pair->command,
                       first->pair->pid);
}

static void list_members(const struct ui *ui, uint32_t id, row_list *rows)
{
    const struct host_model *host = ui->scene->model->host;
    const struct qp_group *group = host_group(host, id);
    const enum qp_grouping grouping = grouping_of(host, group);
    for (size_t i = 0; i < host->queue_pairs.count; i++)
        if (qp_group_key(&host->queue_pairs.items[i], grouping) == group->key)
            VECTOR_PUSH(rows, (struct row){host->queue_pairs.items[i].id, 0});
}

static const struct page_kind members_page = {"Group", &qps_view, .name = name_group,
                                              .list = list_members, .open = open_queue_pair};

static struct place open_group(const struct scene *scene, struct row row)
{
    (void)scene;
    return (struct place){&members_page, row.subject};
}

/* 0 unless the queue pairs are listed less often than the ports are read. */
static double spaced_seconds(const struct host_model *host)
{
    const struct local_stats *port = host->ports.count ? host->ports.items : NULL;
    return port && port->unattributed_seconds > 1.5 * port->seconds ? port->unattributed_seconds
                                                                    : 0;
}

static void draw_problem(struct pen *pen, const struct ui *ui, const struct page *page)
{
    const struct host_sample *sample = ui->scene->model->host->sample;
    if (*sample->qp_problem && page->listing.rows.count)
        put_paragraph(pen, ROLE_WARNING, sample->qp_problem);
    if (*sample->tap_problem)
        put_paragraph(pen, ROLE_WARNING, sample->tap_problem);
    const double seconds = spaced_seconds(ui->scene->model->host);
    if (seconds > 0) {
        put_format(pen, ROLE_FAINT,
                   "Listing so many loads the adapters: these figures are over %.0f s.", seconds);
        end_line(pen);
    }
}

#define QUEUE_PAIR_PANE .draw = draw_problem, .if_empty = "No program here has a queue pair."

const struct page_kind queue_pairs_pane = {"QPs", &qps_view, QUEUE_PAIR_PANE,
                                           .open = open_queue_pair, .regrouped = &by_process_pane};
static const struct page_kind by_process_pane = {"QPs", &qps_by_process_view, QUEUE_PAIR_PANE,
                                                 .open = open_group, .regrouped = &by_peer_pane};
static const struct page_kind by_peer_pane = {"QPs", &qps_by_peer_view, QUEUE_PAIR_PANE,
                                              .open = open_group, .regrouped = &queue_pairs_pane};

uint32_t queue_pair_here(struct ui *ui)
{
    const struct page *page = ui_page(ui);
    struct row row;
    const bool lists_them = page->kind == &queue_pair_page || page->kind->view == &rank_qps_view ||
                            page->kind->view == &qps_view;
    return lists_them && page_row(page, ui->scene, &row) && row.part != UNATTRIBUTED ? row.subject
                                                                                     : 0;
}

bool has_queue_pair(struct ui *ui)
{
    return queue_pair_here(ui) != 0;
}

static void draw_binding(struct pen *pen, const struct ui *ui)
{
    char name[PAGE_NAME_SIZE] = "a queue pair that is gone", text[512];
    queue_pair_page.name(ui->scene, (uint32_t)ui->choice, name, sizeof name);
    put_paragraph(
        pen, ROLE_WARNING,
        text_format(text, sizeof text, "This binds %s to a counter set of its own.", name));
    put_paragraph(pen, ROLE_TEXT,
                  "The adapter then counts its retransmissions, timeouts and out-of-sequence "
                  "packets apart. An adapter has few such sets. ibtop unbinds it when it ends.");
    end_line(pen);
    put_key(pen, "y", "Bind it");
    put_key(pen, "Esc", "Leave it");
    end_line(pen);
}

static void press_in_binding(struct ui *ui, int key)
{
    if (is_confirmed(ui, key))
        ui->request = (struct ui_request){REQUEST_BIND, (int64_t)ui->choice};
}

void ask_to_bind(struct ui *ui, int unused)
{
    static const struct dialog_kind dialog = {"Bind a counter set", draw_binding, press_in_binding};
    (void)unused;
    ui->choice = queue_pair_here(ui);
    if (may_write(ui))
        ui_open_dialog(ui, &dialog);
}
