/* What a search or a filter finds among the findings. */
#include "ibtop/table/diagnosis_views.h"
#include "support/unit.h"
#include "support/watched_demo.h"

TEST(only_an_export_searches_the_advice)
{
    struct watched_demo *watch = watch_demo("congestion-root", 64, 1);
    watch_for(watch, 20);
    const struct scene scene = {watch->model, watch->diagnosis};
    assert_int_equal(watch->diagnosis->findings.count, 1);
    const struct finding *finding = watch->diagnosis->findings.items[0];
    row_list rows = {0};

    struct query query = {.filter = finding->advice, .exported = &(column_list){0}};
    table_select(&findings_view, &scene, &query, &rows);
    assert_int_equal(rows.count, 1);

    assert_int_equal(table_find(&findings_view, &scene, &rows, finding->why, 0, 1), 0);
    assert_int_equal(table_find(&findings_view, &scene, &rows, finding->advice, 0, 1), rows.count);
    query.exported = NULL;
    table_select(&findings_view, &scene, &query, &rows);
    assert_int_equal(rows.count, 0);
    free(rows.items);
    watch_end(watch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_an_export_searches_the_advice)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
