/* What came of clearing, port by port. */
#include "ibtop/base/text.h"
#include "ibtop/table/port_columns.h"
#include "ibtop/ui/ui.h"
#include "pages.h"

/* A row's part is its outcome. Failures come first. */
static void list_outcomes(const struct ui *ui, uint32_t unused, row_list *rows)
{
    (void)unused;
    for (int done = 0; done < 2; done++)
        for (size_t i = 0; i < ui->outcomes.count; i++) {
            const struct clear_result result = ui->outcomes.items[i];
            if ((result.outcome == CLEAR_DONE) == done &&
                result.port < ui->scene->model->topology->ports.count)
                VECTOR_PUSH(rows, (struct row){result.port, result.outcome});
        }
}

static void fill_outcome(const struct scene *scene, struct row row, int unused, struct cell *cell)
{
    (void)scene, (void)unused;
    cell_text(cell, clear_outcome_text((enum clear_outcome)row.part));
}

static enum health outcome_health(const struct scene *scene, struct row row)
{
    (void)scene;
    return row.part == CLEAR_DONE ? HEALTH_FINE : HEALTH_CRITICAL;
}

static void draw_outcome_totals(struct pen *pen, const struct ui *ui, const struct page *page)
{
    (void)page;
    size_t done = 0;
    for (size_t i = 0; i < ui->outcomes.count; i++)
        done += ui->outcomes.items[i].outcome == CLEAR_DONE;
    put_format(pen, done == ui->outcomes.count ? ROLE_FINE : ROLE_CRITICAL,
               "Cleared %s of %s port%s.", figure_grouped(done).text,
               figure_grouped(ui->outcomes.count).text, plural(ui->outcomes.count));
    end_line(pen);
}

static const struct column outcome_columns[] = {
    PORT_COLUMNS(fill_port, rank_port, "PORT"),
    {"outcome", "OUTCOME", "whether the port was cleared", fill_outcome, 0, UNIT_TEXT, true, 1, 20,
     true},
};

static const struct view outcomes_view = {
    .name = "outcomes",
    .meaning = "a port that was to be cleared",
    COLUMNS(outcome_columns),
    .health = outcome_health,
    .port_of = subject_as_port,
};

const struct page_kind outcomes_page = {"Outcome", &outcomes_view, .list = list_outcomes,
                                        .draw = draw_outcome_totals};
