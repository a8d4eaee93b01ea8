/* A model and a diagnosis that start from a checkpoint go on as the ones that wrote it. */
#include <string.h>

#include "ibtop/app/checkpoint.h"
#include "ibtop/demo/demo.h"
#include "ibtop/export/export.h"
#include "ibtop/table/fabric_views.h"
#include "support/fabric_defaults.h"
#include "support/unit.h"
#include "support/wild_samples.h"

enum { RESTORE_EVERY = 4 };

struct analysis {
    struct model *model;
    struct diagnosis *diagnosis;
};

/* One has had every sample, and the other is restored from it again and again. */
struct pair {
    struct analysis whole, restored;
};

static struct analysis analysis_create(void)
{
    return (struct analysis){model_create(false), diagnosis_create(NULL)};
}

static void analysis_apply(struct analysis *analysis, const struct sample *sample)
{
    model_advance(&analysis->model, sample);
    diagnosis_advance(&analysis->diagnosis, analysis->model);
}

static void analysis_free(struct analysis *analysis)
{
    diagnosis_release(analysis->diagnosis);
    model_release(analysis->model);
}

/* With every column. Free it. */
static char *view_text(const struct view *view, const struct analysis *analysis)
{
    char *text;
    size_t size;
    const struct scene scene = {analysis->model, analysis->diagnosis};
    struct exporter exporter = {open_memstream(&text, &size), FORMAT_CSV};
    for (size_t i = 0; i < view->column_count; i++)
        columns_add_named(&exporter.columns, view, view->columns[i].name, &(struct error){0});
    row_list rows = {0};
    table_select(view, &scene, &(struct query){0}, &rows);
    export_rows(&exporter, &scene, &rows);
    fclose(exporter.out);
    free(rows.items);
    free(exporter.columns.items);
    return text;
}

static void assert_same_view(const struct pair *pair, const struct view *view)
{
    char *whole = view_text(view, &pair->whole), *restored = view_text(view, &pair->restored);
    char *expected = whole, *actual = restored;
    while (expected && actual)
        assert_string_equal(strsep(&actual, "\n"), strsep(&expected, "\n"));
    assert_true(!expected && !actual);
    free(whole);
    free(restored);
}

static void assert_same_views(const struct pair *pair)
{
    for (const struct view *const *view = views; *view; view++)
        assert_same_view(pair, *view);
    assert_same_view(pair, &event_log_view);
}

static void restore(struct pair *pair, const struct sample *sample)
{
    struct archive archive = {0};
    checkpoint_save(pair->whole.model, pair->whole.diagnosis, &archive);
    analysis_free(&pair->restored);
    pair->restored = analysis_create();
    analysis_apply(&pair->restored, sample);
    archive.loading = true;
    assert_int_equal(
        checkpoint_restore(pair->restored.model, pair->restored.diagnosis, &archive, false),
        RESTORED_ALL);
    archive_free(&archive);
}

static void feed(struct pair *pair, struct sample *sample)
{
    analysis_apply(&pair->whole, sample);
    if (pair->restored.model) {
        analysis_apply(&pair->restored, sample);
        assert_same_views(pair);
    }
    if (pair->whole.model->samples % RESTORE_EVERY == 0)
        restore(pair, sample);
    sample_free(sample);
}

TEST(with_wild_samples)
{
    for (uint64_t seed = 1; seed <= 4; seed++) {
        struct wild_run run = {seed};
        struct pair pair = {analysis_create()};
        for (int i = 0; i < 40; i++) {
            struct sample *sample = wild_sample(&run);
            if (!sample->host) /* a run reads its host always or never */
                sample->host = host_sample_create();
            feed(&pair, sample);
        }
        analysis_free(&pair.whole);
        analysis_free(&pair.restored);
        wild_run_free(&run);
    }
}

static void follow_scenario(const char *scenario)
{
    struct error error;
    struct demo *demo = demo_create(&(struct demo_settings){scenario, 8, 1, true}, &error);
    const struct transport *transport = demo_transport(demo);
    const struct fabric_settings settings = FABRIC_DEFAULTS;
    struct discovery_progress progress = {0};
    struct fabric *fabric = fabric_open(transport, &settings, NULL, &progress, &error);
    struct pair pair = {analysis_create()};
    for (int i = 0; i < 14; i++) {
        struct sample *sample = fabric_sweep(fabric, &NO_INTEREST);
        sample->host = demo_read_host(demo);
        sample->jobs = demo_jobs(demo);
        feed(&pair, sample);
        transport->skip_to(transport->context, transport->now(transport->context) + 3 * SECOND);
    }
    analysis_free(&pair.whole);
    analysis_free(&pair.restored);
    fabric_close(fabric);
    demo_free(demo);
}

TEST(in_every_scenario_of_the_demo)
{
    for (size_t i = 0; demo_scenario_name(i); i++)
        follow_scenario(demo_scenario_name(i));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_wild_samples),
        cmocka_unit_test(in_every_scenario_of_the_demo),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
