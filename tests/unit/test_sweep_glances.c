/* The node on screen, while a sweep takes several intervals. */
#include <math.h>

#include "ibtop/record/quiet.h"
#include "support/swept.h"

enum { SLOW_RATE = 30, WORDS_A_SECOND = 1000000000, GBPS = 32 };

static struct {
    unsigned count;
    double gbps, seconds, worst_error;
    struct quiet_clocks clocks;
    bool moves_lid; /* at the first glance */
} shown;

static nanoseconds look(void *context, struct interest *interest)
{
    *interest = NO_INTEREST;
    interest->node = swept_port(context, ((struct swept *)context)->adapter)->node;
    return SECOND;
}

static void show(void *context, struct sample *glance)
{
    struct swept *swept = context;
    quiet_clocks_shift(&shown.clocks, glance);
    model_glance(swept->model, glance);
    sample_free(glance);
    shown.count++;
    shown.gbps = swept_stats(swept, swept->adapter)->tx_gbps;
    shown.seconds = swept_stats(swept, swept->adapter)->seconds;
    if (!(fabs(shown.gbps - GBPS) <= shown.worst_error))
        shown.worst_error = fabs(shown.gbps - GBPS);
    if (shown.moves_lid)
        demo_set_lid(swept->demo, swept->other_adapter.guid,
                     swept_port(swept, swept->adapter)->lid);
}

static void start_watched(struct swept *swept, unsigned max_rate)
{
    shown.count = shown.moves_lid = 0;
    swept->settings.max_rate = max_rate;
    swept->settings.onlooker = (struct onlooker){look, show, swept};
    demo_set_rate(swept->demo, swept->adapter, XMIT_DATA, WORDS_A_SECOND);
    swept_start(swept);
}

SWEPT_TEST(it_is_read_in_every_interval)
{
    start_watched(swept, SLOW_RATE);
    swept_advance(swept, 1);
    const double sweep_seconds = to_seconds(swept->model->sweep_time);
    assert_true(sweep_seconds > 4);
    assert_near(shown.count, sweep_seconds, 1.5);
    assert_near(shown.seconds, 1, 0.2);
    assert_near(shown.gbps, GBPS, 0.1);
}

SWEPT_TEST(the_sweeps_count_as_if_nobody_had_looked)
{
    start_watched(swept, SLOW_RATE);
    swept_advance(swept, 1);
    demo_add(swept->demo, swept->adapter, SYMBOL_ERRORS, 7);
    swept_advance(swept, 1);
    assert_true(shown.count > 4);
    assert_delta(swept, swept->adapter, SYMBOL_ERRORS, 7);
    assert_true(swept_stats(swept, swept->adapter)->seconds > 4);
    assert_near(swept_stats(swept, swept->adapter)->tx_gbps, GBPS, 0.1);
}

SWEPT_TEST(what_another_node_answers_at_its_lid_is_not_shown)
{
    start_watched(swept, SLOW_RATE);
    shown.moves_lid = true;
    swept_advance(swept, 1);
    assert_int_equal(shown.count, 1);
}

SWEPT_TEST(there_are_none_while_a_sweep_may_clear)
{
    swept->settings.clear_full = true;
    start_watched(swept, SLOW_RATE);
    swept_advance(swept, 2);
    assert_int_equal(shown.count, 0);
}

static void sweep_on_quiet_clocks(struct swept *swept)
{
    struct sample *sample = fabric_sweep(swept->fabric, &swept->interest);
    quiet_clocks_round(&shown.clocks, sample);
    model_apply(swept->model, sample);
    sample_free(sample);
}

SWEPT_TEST(a_port_that_was_long_idle_has_its_right_rate)
{
    start_watched(swept, 32);
    demo_set_rate(swept->demo, swept->adapter, XMIT_DATA, 0);
    for (int i = 0; i < 200; i++)
        sweep_on_quiet_clocks(swept);
    demo_set_rate(swept->demo, swept->adapter, XMIT_DATA, WORDS_A_SECOND);
    sweep_on_quiet_clocks(swept);
    shown.worst_error = 0;
    sweep_on_quiet_clocks(swept);
    quiet_clocks_free(&shown.clocks);
    shown.clocks = (struct quiet_clocks){0};
    assert_near(shown.worst_error, 0, 0.1);
}

SWEPT_TEST(a_sweep_that_fits_needs_none)
{
    start_watched(swept, 0);
    swept_advance(swept, 5);
    assert_int_equal(shown.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SWEPT_CASE(it_is_read_in_every_interval),
        SWEPT_CASE(the_sweeps_count_as_if_nobody_had_looked),
        SWEPT_CASE(what_another_node_answers_at_its_lid_is_not_shown),
        SWEPT_CASE(there_are_none_while_a_sweep_may_clear),
        SWEPT_CASE(a_port_that_was_long_idle_has_its_right_rate),
        SWEPT_CASE(a_sweep_that_fits_needs_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
