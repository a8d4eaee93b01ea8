/* The engine, on a view of made-up cells; and rules that every view's table must keep. */
#include <math.h>
#include <string.h>

#include "ibtop/base/random.h"
#include "ibtop/base/text.h"
#include "ibtop/table/table.h"
#include "support/unit.h"

enum { ROWS = 3000 };

static struct cell cells[ROWS];
static size_t cell_total;

static void fill_made_up(const struct scene *scene, struct row row, int unused, struct cell *cell)
{
    (void)scene, (void)unused;
    *cell = cells[row.subject];
}

static void list_made_up(const struct scene *scene, row_list *rows)
{
    (void)scene;
    for (uint32_t i = 0; i < cell_total; i++)
        VECTOR_PUSH(rows, (struct row){i});
}

static double made_up_badness(const struct scene *scene, struct row row)
{
    (void)scene;
    return cells[row.subject].real;
}

static const struct column columns[] = {
    {"count", "", "", fill_made_up, 0, UNIT_COUNT},
    {"id", "", "", fill_made_up, 0, UNIT_ID},
    {"text", "", "", fill_made_up, 0, UNIT_TEXT, true},
};
static const struct view made_up = {COLUMNS(columns), .list = list_made_up,
                                    .badness = made_up_badness};

static struct cell *next_cell(void)
{
    return memset(&cells[cell_total++], 0, sizeof *cells);
}

/* The selected rows' numbers, as digits. */
static const char *selected(struct query query)
{
    static char order[16];
    row_list rows = {0};
    table_select(&made_up, NULL, &query, &rows);
    for (size_t i = 0; i < rows.count; i++)
        order[i] = (char)('0' + rows.items[i].subject);
    order[rows.count] = '\0';
    free(rows.items);
    return order;
}

static int forget_cells(void **state)
{
    (void)state;
    cell_total = 0;
    return 0;
}

TEST(numbers_sort_largest_first_with_empty_cells_last_and_ties_in_place)
{
    cell_integer(next_cell(), UINT64_MAX - 1);
    cell_real(next_cell(), NAN);
    cell_integer(next_cell(), 0);
    cell_integer(next_cell(), UINT64_MAX);
    cell_integer(next_cell(), 0);
    assert_string_equal(selected((struct query){&columns[0]}), "30241");
    assert_string_equal(selected((struct query){&columns[0], .reverse = true}), "24031");
    assert_string_equal(selected((struct query){&columns[1]}), "24031");
    assert_string_equal(selected((struct query){&columns[0], .top = 2}), "30");
    assert_string_equal(selected((struct query){.reverse = true}), "43210");
}

TEST(integers_and_reals_in_one_column_sort_together)
{
    cell_real(next_cell(), -1.5);
    cell_integer(next_cell(), 2);
    cell_real(next_cell(), 2.5);
    cell_real(next_cell(), -7);
    cell_real(next_cell(), 0.5);
    assert_string_equal(selected((struct query){&columns[0]}), "21403");
    assert_string_equal(selected((struct query){.worst_first = true}), "24103");
}

TEST(a_lower_bound_sorts_by_value_on_screen_and_as_empty_in_an_export)
{
    cell_integer(next_cell(), 9);
    cell_integer(next_cell(), 5);
    cells[0].at_least = true;
    assert_string_equal(selected((struct query){&columns[0]}), "01");
    assert_string_equal(selected((struct query){&columns[0], .exported = &(column_list){0}}), "10");
}

TEST(text_sorts_naturally_and_is_filtered_in_either_case)
{
    static const char *const texts[] = {"leaf10", "", "leaf9", "Gpu", "leaf10", "leaf100"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        cell_text(next_cell(), texts[i]);
    assert_string_equal(selected((struct query){&columns[2]}), "320451");
    assert_string_equal(selected((struct query){&columns[2], .reverse = true}), "504231");
    assert_string_equal(selected((struct query){.filter = "EAF10"}), "045");
    assert_string_equal(selected((struct query){.filter = "leaf", .top = 2}), "02");
    assert_string_equal(selected((struct query){.filter = ""}), "012345");
}

TEST(random_numbers_come_out_as_a_stable_sorted_permutation)
{
    uint64_t seed = 1;
    while (cell_total < ROWS)
        cell_integer(next_cell(), random_next(&seed) >> random_below(&seed, 64));
    row_list rows = {0};
    table_select(&made_up, NULL, &(struct query){&columns[0]}, &rows);
    assert_int_equal(rows.count, ROWS);
    for (size_t i = 1; i < ROWS; i++) {
        const uint32_t before = rows.items[i - 1].subject, row = rows.items[i].subject;
        assert_true(cells[before].integer > cells[row].integer ||
                    (cells[before].integer == cells[row].integer && before < row));
    }
    free(rows.items);
}

TEST(long_text_is_cut_at_a_whole_character)
{
    char text[2 * CELL_TEXT_SIZE] = "";
    while (strlen(text) < CELL_TEXT_SIZE + 20)
        text_append(text, sizeof text, "€");
    cell_format(next_cell(), "%s", text);
    assert_int_equal(strlen(cells[0].text), (CELL_TEXT_SIZE - 1) / 3 * 3);
    assert_null(strchr(cells[0].text, '?'));
}

TEST(every_column_has_a_plain_name_of_its_own_and_a_meaning)
{
    struct error error;
    for (const struct view *const *view = views; *view; view++) {
        assert_ptr_equal(view_named((*view)->name, &error), *view);
        for (size_t i = 0; i < (*view)->column_count; i++) {
            const struct column *column = &(*view)->columns[i];
            assert_ptr_equal(column_named(*view, column->name, &error), column);
            assert_int_equal(strspn(column->name, "abcdefghijklmnopqrstuvwxyz0123456789_"),
                             strlen(column->name));
            assert_string_not_equal(column->name, "time");
            assert_true(*column->meaning && *column->title);
        }
        assert_null(column_named(*view, "nonesuch", &error));
        assert_contains(error.text, "' lists them");
    }
}

#define FRESH(test) cmocka_unit_test_setup(test, forget_cells)

int main(void)
{
    const struct CMUnitTest tests[] = {
        FRESH(numbers_sort_largest_first_with_empty_cells_last_and_ties_in_place),
        FRESH(integers_and_reals_in_one_column_sort_together),
        FRESH(a_lower_bound_sorts_by_value_on_screen_and_as_empty_in_an_export),
        FRESH(text_sorts_naturally_and_is_filtered_in_either_case),
        FRESH(random_numbers_come_out_as_a_stable_sorted_permutation),
        FRESH(long_text_is_cut_at_a_whole_character),
        FRESH(every_column_has_a_plain_name_of_its_own_and_a_meaning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
