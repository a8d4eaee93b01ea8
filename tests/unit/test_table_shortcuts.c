/* Searching and ordering take shortcuts. They must give what looking at every cell gives. */
#include <string.h>

#include "ibtop/base/random.h"
#include "ibtop/base/text.h"
#include "ibtop/table/diagnosis_views.h"
#include "ibtop/table/fabric_views.h"
#include "support/tiny_scene.h"
#include "support/unit.h"
#include "support/watched_demo.h"

static bool any_cell_contains(const struct view *view, const struct scene *scene, struct row row,
                              const char *text)
{
    const bool may_be_guid = strlen(text) >= 6 || strncasecmp(text, "0x", 2) == 0;
    for (size_t i = 0; i < view->column_count; i++) {
        const struct column *column = &view->columns[i];
        struct cell cell;
        table_cell(column, scene, row, &cell);
        if ((column->in_batch || column->priority) && (may_be_guid || !column->is_guid) &&
            cell.kind == CELL_TEXT && strcasestr(cell.text, text))
            return true;
    }
    return false;
}

/* Returns how many rows match. */
static size_t check_text(const struct view *view, const struct scene *scene, const row_list *all,
                         const char *text)
{
    row_list kept = {0};
    table_select(view, scene, &(struct query){.filter = text}, &kept);
    size_t count = 0, first = all->count, last = all->count;
    for (size_t i = 0; i < all->count; i++) {
        if (!any_cell_contains(view, scene, all->items[i], text))
            continue;
        if (count == kept.count || kept.items[count++].subject != all->items[i].subject)
            fail_msg("the %s view is wrong about '%s'", view->name, text);
        first = SMALLER(first, i);
        last = i;
    }
    assert_int_equal(kept.count, count);
    assert_int_equal(table_find(view, scene, all, text, 0, 1), first);
    assert_int_equal(table_find(view, scene, all, text, all->count - 1, -1), last);
    free(kept.items);
    return count;
}

/* Looks for a random piece of the text of each column that has any. */
static void check_pieces(const struct view *view, const struct scene *scene, const row_list *all,
                         struct row row, uint64_t *seed)
{
    for (size_t i = 0; i < view->column_count; i++) {
        struct cell cell;
        table_cell(&view->columns[i], scene, row, &cell);
        if (cell.kind != CELL_TEXT)
            continue;
        char *piece = cell.text + random_below(seed, strlen(cell.text));
        piece[1 + random_below(seed, strlen(piece))] = '\0';
        check_text(view, scene, all, piece);
    }
}

TEST(a_filter_and_a_search_find_what_the_cells_contain)
{
    static const struct view *const tried[] = {&ports_view, &links_view, &errors_view, &nodes_view,
                                               &hosts_view};
    static const char *const texts[] = {"/",  "1",    "/1",    "01/1",  "F01/17", "1/", "//",
                                        "/0", "4X N", "STALE", "waits", "DOWN",   "0 ", "0x0",
                                        "@",  "255",  "_1/1",  "?",     "up",     "OK"};
    struct watched_demo *watch = watch_demo("mixed", 64, 1);
    watch_for(watch, 30);
    const struct scene scene = {watch->model, watch->diagnosis};
    uint64_t seed = 1;
    row_list all = {0}, worst = {0};
    for (size_t i = 0; i < COUNT_OF(tried); i++) {
        table_select(tried[i], &scene, &(struct query){0}, &all);
        table_select(tried[i], &scene, &(struct query){.worst_first = true, .top = 8}, &worst);
        size_t matches = 0;
        for (size_t j = 0; j < COUNT_OF(texts); j++)
            matches += check_text(tried[i], &scene, &all, texts[j]);
        assert_in_range(matches, 1, (COUNT_OF(texts) - 1) * all.count);
        for (size_t j = 0; j < worst.count; j++)
            check_pieces(tried[i], &scene, &all, worst.items[j], &seed);
    }
    free(all.items);
    free(worst.items);
    watch_end(watch);
}

/* The whole part of a badness tells what is amiss, and the rest how much traffic there is. */
TEST(a_quiet_port_ranks_as_its_figures_say)
{
    struct watched_demo *watch = watch_demo("mixed", 64, 1);
    watch_for(watch, 30);
    const struct scene scene = {watch->model, watch->diagnosis};
    row_list rows = {0};
    table_select(&links_view, &scene, &(struct query){0}, &rows);
    double *quick = allocate(rows.count, sizeof *quick);
    for (size_t i = 0; i < rows.count; i++)
        quick[i] = links_view.badness(&scene, rows.items[i]);
    size_t quiet = 0;
    for (size_t port = 0; port < watch->model->topology->ports.count; port++) {
        quiet += (watch->model->signs[port] & SIGN_QUIET) != 0;
        watch->model->signs[port] &= (uint8_t)~SIGN_QUIET;
    }
    assert_in_range(quiet, 1, watch->model->totals.ports - 1);
    for (size_t i = 0; i < rows.count; i++)
        assert_float_equal(quick[i], links_view.badness(&scene, rows.items[i]), 0.01);
    free(quick);
    free(rows.items);
    watch_end(watch);
}

static const char *csv(struct tiny_scene *tiny, const char *view, const char *columns)
{
    return tiny_scene_export(tiny, FORMAT_CSV, view, columns, (struct query){0});
}

TEST(the_order_follows_a_change_of_names)
{
    static const char *const names[] = {"gpu10", "gpu10", "gpu1"};
    static const char *const orders[] = {"gpu2\ngpu10\nleaf9\nleaf10\n",
                                         "gpu2\ngpu10\nleaf9\nleaf10\n",
                                         "gpu1\ngpu2\nleaf9\nleaf10\n"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct tiny_scene *tiny = tiny_scene_create(names[i]);
        tiny_scene_sweep(tiny);
        assert_string_equal(csv(tiny, "nodes", "node"), orders[i]);
        tiny_scene_free(tiny);
    }
}

TEST(a_cable_is_named_from_the_end_that_is_watched)
{
    struct tiny_scene *tiny = tiny_scene_create(NULL);
    tiny_scene_sweep(tiny);
    assert_string_equal(csv(tiny, "links", "label"), "leaf9/1\nleaf10/1\nleaf10/2\n");
    tiny->model->facts[LEAF9_1].watched = tiny->model->facts[LEAF10_2].watched = false;
    assert_string_equal(csv(tiny, "links", "label"), "gpu2\nleaf10/1\nleaf10/3\n");
    tiny_scene_free(tiny);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_filter_and_a_search_find_what_the_cells_contain),
        cmocka_unit_test(a_quiet_port_ranks_as_its_figures_say),
        cmocka_unit_test(the_order_follows_a_change_of_names),
        cmocka_unit_test(a_cable_is_named_from_the_end_that_is_watched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
