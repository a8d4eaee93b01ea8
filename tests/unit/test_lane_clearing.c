/* Lane wait is cleared after each reading, for as long as the user's yes holds. */
#include "support/swept.h"
#include "support/tiny_screen.h"

/* Two ports whose lane 2 waits without end. The first is on screen. */
static void start_waiting(struct swept *swept)
{
    const struct demo_port ports[] = {swept->leaf, swept->other_leaf};
    for (size_t i = 0; i < COUNT_OF(ports); i++) {
        struct demo_agent agent = demo_agent(swept->demo, ports[i].guid);
        agent.unsupported = agent.unanswered = 0;
        demo_set_agent(swept->demo, ports[i].guid, agent);
        demo_set_rate(swept->demo, ports[i], XMIT_WAIT, 1e9);
        demo_set_rate(swept->demo, ports[i], VL_WAIT + 2, 1e9);
    }
    swept_start(swept);
    swept->interest.lane_ports[swept->interest.lane_port_count++] = swept_index(swept, swept->leaf);
    swept_advance(swept, 2);
    swept->interest.clears_lanes = true;
}

SWEPT_TEST(each_reading_is_followed_by_one_set_until_that_is_withdrawn)
{
    static atomic_bool withdrawn;
    swept->settings.lanes_withdrawn = &withdrawn;
    start_waiting(swept);
    swept_advance(swept, 4);
    assert_int_equal(demo_statistics(swept->demo).sets, 4);
    assert_true(swept_measure(swept, swept->leaf, VL_WAIT + 2).at_least.known);
    assert_false(swept_measure(swept, swept->other_leaf, VL_WAIT + 2).at_least.known);
    demo_add(swept->demo, swept->leaf, VL_WAIT + 1, 70);
    swept_advance(swept, 1);
    assert_delta(swept, swept->leaf, VL_WAIT + 1, 70);
    withdrawn = true;
    swept_advance(swept, 2);
    assert_int_equal(demo_statistics(swept->demo).sets, 5);
}

SWEPT_TEST(readonly_sends_no_set_whatever_the_screen_asks)
{
    swept->settings.readonly = true;
    start_waiting(swept);
    swept_advance(swept, 2);
    assert_int_equal(demo_statistics(swept->demo).sets, 0);
}

static bool clears_after(struct tiny_screen *screen, const char *keys)
{
    tiny_screen_type(screen, keys);
    return ui_interest(screen->ui).clears_lanes;
}

TEST(the_yes_holds_only_on_the_live_pane)
{
    struct tiny_screen *screen = *state;
    tiny_screen_sweep(screen);
    assert_false(clears_after(screen, "2Wy"));
    assert_true(clears_after(screen, "4Wy"));
    assert_false(clears_after(screen, "W"));
    assert_false(clears_after(screen, "Wy24"));
    assert_false(clears_after(screen, "Wy??"));
    assert_true(clears_after(screen, "Wy"));
    screen->ui->circumstances.paused = true;
    assert_false(clears_after(screen, "j"));
    screen->ui->circumstances = (struct circumstances){.replaying = true};
    assert_false(clears_after(screen, "24Wy"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SWEPT_CASE(each_reading_is_followed_by_one_set_until_that_is_withdrawn),
        SWEPT_CASE(readonly_sends_no_set_whatever_the_screen_asks),
        SCREEN_TEST(the_yes_holds_only_on_the_live_pane),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
