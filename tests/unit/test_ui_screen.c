/* Keys in, and the screen and requests out. */
#include <string.h>

#include "ibtop/base/random.h"
#include "ibtop/ui/actions.h"
#include "support/tiny_screen.h"
#include "support/unit.h"

#define ESC "\x1b"
#define assert_shows(screen, part) assert_contains(tiny_screen_text(screen), part)
#define assert_hides(screen, part) assert_null(strstr(tiny_screen_text(screen), part))
#define assert_selects(screen, part) assert_contains(tiny_screen_selection(screen), part)

/* 10^9 words in a second are 32 Gb/s. */
static void send_words(struct tiny_screen *screen, enum tiny_port port, uint64_t words)
{
    screen->tiny->held[port][XMIT_DATA] += words;
    screen->tiny->held[port_at(screen->tiny->topology, port)->peer][RCV_DATA] += words;
}

static struct tiny_screen *swept_twice(void **state)
{
    tiny_screen_sweep(*state);
    send_words(*state, LEAF10_2, 1000000000);
    send_words(*state, LEAF10_1, 500000000);
    tiny_screen_sweep(*state);
    return *state;
}

TEST(links_name_both_ends_and_label_bits)
{
    struct tiny_screen *screen = swept_twice(state);
    tiny_screen_type(screen, "2");
    assert_shows(screen, "TX Gb/s RX Gb/s");
    assert_selects(screen, "leaf10/2 gpu2 ");
    assert_selects(screen, " 32.0 0 ");
}

TEST(a_silent_cable_is_stale_and_not_idle)
{
    struct tiny_screen *screen = swept_twice(state);
    screen->tiny->silent[LEAF10_2] = screen->tiny->silent[GPU2] = true;
    tiny_screen_sweep(screen);
    tiny_screen_type(screen, "2");
    assert_selects(screen, "? leaf10/2");
    assert_selects(screen, "stale stale");
}

TEST(the_selection_follows_its_row_once_it_has_been_moved)
{
    struct tiny_screen *screen = swept_twice(state);
    tiny_screen_type(screen, "2j");
    assert_selects(screen, "leaf10/1");
    send_words(screen, LEAF10_2, 2000);
    send_words(screen, LEAF10_3, 1000);
    tiny_screen_sweep(screen);
    assert_selects(screen, "leaf10/1");
    assert_shows(screen, "3 of 3");
    tiny_screen_type(screen, "g");
    send_words(screen, LEAF10_1, 1000);
    tiny_screen_sweep(screen);
    assert_selects(screen, "leaf10/1");
    assert_shows(screen, "1 of 3");
}

TEST(rows_are_sorted_searched_and_filtered)
{
    struct tiny_screen *screen = swept_twice(state);
    tiny_screen_type(screen, "6>");
    assert_selects(screen, "gpu2 ");
    tiny_screen_type(screen, "I");
    assert_selects(screen, "leaf10 ");
    tiny_screen_type(screen, "/GPU\n");
    assert_selects(screen, "gpu10 ");
    tiny_screen_type(screen, "n");
    assert_selects(screen, "gpu2 ");
    tiny_screen_type(screen, "\\leaf9x\x7f\n");
    assert_shows(screen, "1 of 1");
    assert_hides(screen, "gpu");
    tiny_screen_type(screen, ESC);
    assert_shows(screen, " of 4");
}

TEST(a_column_that_does_not_fit_can_be_sorted_by_and_then_shows)
{
    struct tiny_screen *screen = swept_twice(state);
    tiny_screen_type(screen, "6");
    assert_hides(screen, "0x0000000000000a09");
    tiny_screen_type(screen, "sj\n");
    assert_selects(screen, "0x0000000000000a09");
}

TEST(the_fabric_can_be_walked_and_the_sweep_follows)
{
    struct tiny_screen *screen = swept_twice(state);
    tiny_screen_type(screen, "6/leaf10\n\n");
    assert_shows(screen, "1■ 2■ 3■");
    assert_int_equal(ui_interest(screen->ui).node, 0);
    tiny_screen_type(screen, "G\n");
    assert_shows(screen, "Port leaf10/3 leaf9/1");
    assert_int_equal(ui_interest(screen->ui).port, LEAF10_3);
    tiny_screen_type(screen, "f");
    assert_shows(screen, "Port leaf9/1 leaf10/3");
    tiny_screen_type(screen, "o");
    assert_shows(screen, "Nodes › leaf10 › leaf10/3 › leaf9/1 › leaf9\n");
    tiny_screen_type(screen, ESC ESC ESC ESC);
    assert_selects(screen, "leaf10 ");
    assert_int_equal(ui_interest(screen->ui).node, NO_INDEX);
}

TEST(a_port_shows_every_counter_with_its_meaning)
{
    struct tiny_screen *screen = *state;
    screen->tiny->held[GPU2][SYMBOL_ERRORS] = 100;
    swept_twice(state);
    screen->tiny->held[GPU2][SYMBOL_ERRORS] = 107;
    tiny_screen_sweep(screen);
    screen->width = 300;
    screen->height = 150;
    tiny_screen_type(screen, "2\n");
    assert_shows(screen, "SymbolErrorCounter 0 0 0 107 7 7 ");
    for (enum counter counter = 0; counter <= VL_PACKETS; counter++) {
        assert_shows(screen, counters[counter].name);
        assert_shows(screen, counters[counter].meaning);
    }
}

TEST(a_full_counter_says_how_to_get_a_reading)
{
    struct tiny_screen *screen = *state;
    screen->tiny->held[LEAF10_2][XMIT_WAIT] = UINT32_MAX;
    swept_twice(state);
    screen->width = 120;
    tiny_screen_type(screen, "2/gpu2\n");
    assert_selects(screen, " 16% full 0 ");
    tiny_screen_type(screen, "4\n");
    assert_shows(screen, "Waits full");
    assert_shows(screen, "--clear-full");
    tiny_screen_type(screen, "C");
    assert_shows(screen, "PortXmitWait");
    assert_hides(screen, "SymbolErrorCounter");
    const struct ui_request request = tiny_screen_type(screen, "y");
    assert_int_equal(request.kind, REQUEST_CLEAR);
    assert_true(request.order.only_full && request.order.ports.count == 1 &&
                request.order.ports.items[0] == LEAF10_2);
}

TEST(waiting_lanes_are_a_heat_row_or_a_note)
{
    struct tiny_screen *screen = swept_twice(state);
    screen->tiny->held[LEAF10_1][XMIT_WAIT] += 5000;
    tiny_screen_sweep(screen);
    tiny_screen_type(screen, "4");
    assert_selects(screen, "5.00k 0 0% total only: no lane counters");
    screen->tiny->optional = OPTIONAL_ATTRIBUTES;
    tiny_screen_sweep(screen);
    screen->tiny->held[LEAF10_1][XMIT_WAIT] += 200000;
    screen->tiny->held[LEAF10_1][VL_WAIT] = 100;
    screen->tiny->held[LEAF10_1][VL_WAIT + 1] = UINT16_MAX;
    screen->tiny->held[LEAF10_1][VL_PACKETS + 1] = 12;
    screen->tiny->held[LEAF10_1][VL_DATA + 1] = 1000;
    tiny_screen_sweep(screen);
    assert_selects(screen, "200k 0 0% ░░▇▇");
    assert_int_equal(ui_interest(screen->ui).lane_port_count, 1);
    assert_int_equal(ui_interest(screen->ui).lane_ports[0], LEAF10_1);
    assert_shows(screen, "VL1 ≥65.5k 100% 12 4.00 kB");
}

TEST(clearing_states_what_it_clears_and_needs_a_yes)
{
    struct tiny_screen *screen = swept_twice(state);
    assert_int_equal(tiny_screen_type(screen, "2X\n").kind, REQUEST_NONE);
    assert_shows(screen, "the error counters of leaf10/2.");
    assert_shows(screen, "on 1 port ");
    assert_shows(screen, "SymbolErrorCounter");
    tiny_screen_type(screen, "lj");
    assert_shows(screen, "the wait counters of every cabled port of leaf10.");
    assert_shows(screen, "on 3 ports");
    assert_hides(screen, "SymbolErrorCounter");
    const struct ui_request request = tiny_screen_type(screen, "y");
    assert_int_equal(request.kind, REQUEST_CLEAR);
    assert_int_equal(request.order.ports.count, 3);
    assert_true(clear_order_covers(&request.order, LEAF10_1));
    assert_int_equal(request.order.groups, GROUP_WAIT);
    tiny_screen_type(screen, "Xll");
    assert_shows(screen, "of the fabric.");
    assert_shows(screen, "on 6 ports");
    assert_int_equal(tiny_screen_type(screen, "n").kind, REQUEST_NONE);
    assert_int_equal(tiny_screen_type(screen, "y").kind, REQUEST_NONE);
}

TEST(clearing_keeps_its_target_while_the_rows_move)
{
    struct tiny_screen *screen = swept_twice(state);
    tiny_screen_type(screen, "2X");
    send_words(screen, LEAF10_1, 1000);
    tiny_screen_sweep(screen);
    assert_int_equal(tiny_screen_type(screen, "y").order.ports.items[0], LEAF10_2);
}

TEST(clearing_is_refused_unread_or_when_readonly)
{
    struct tiny_screen *screen = swept_twice(state);
    screen->height = 6;
    assert_int_equal(tiny_screen_type(screen, "2Xy").kind, REQUEST_NONE);
    screen->height = 24;
    screen->ui->circumstances.readonly = true;
    tiny_screen_type(screen, ESC "X");
    assert_shows(screen, "--readonly forbids");
    assert_int_equal(tiny_screen_type(screen, "yCy").kind, REQUEST_NONE);
}

TEST(outcomes_list_the_failures_first)
{
    struct tiny_screen *screen = swept_twice(state);
    clear_results results = {0};
    VECTOR_PUSH(&results, (struct clear_result){LEAF10_1, CLEAR_DONE});
    VECTOR_PUSH(&results, (struct clear_result){GPU2, CLEAR_NO_ANSWER});
    ui_show_outcomes(screen->ui, results);
    assert_shows(screen, "Cleared 1 of 2 ports");
    assert_selects(screen, "gpu2 failed: the node does not answer");
    assert_shows(screen, "leaf10/1 cleared");
}

TEST(without_a_fabric_it_says_why_and_starts_on_this_host)
{
    struct tiny_screen *screen = *state;
    snprintf(screen->tiny->model->fabric_problem, 64, "no permission: run as root");
    ui_set_scene(screen->ui, &screen->tiny->scene);
    assert_shows(screen, "No fabric: no permission: run as root");
    assert_shows(screen, "QPN");
}

TEST(discovery_shows_its_progress)
{
    struct tiny_screen *screen = *state;
    screen->ui->circumstances.discovering = true;
    screen->ui->circumstances.discovery_packets = 12345;
    assert_shows(screen, "discovering the fabric: 12,345 packets");
    assert_hides(screen, "Nothing is wrong");
}

TEST(a_slow_sweep_is_announced)
{
    struct tiny_screen *screen = swept_twice(state);
    assert_hides(screen, "longer than the interval");
    screen->ui->circumstances.late = true;
    assert_shows(screen, "longer than the interval");
    assert_int_equal(tiny_screen_type(screen, "+").number, 2 * SECOND);
    assert_int_equal(tiny_screen_type(screen, "-").number, SECOND / 2);
}

static size_t list_keys(int keys[256])
{
    size_t count = 0;
    for (const struct action_group *group = action_groups; group->title; group++)
        for (const struct action *action = group->actions; action->help; action++)
            for (size_t i = 0; i < MOST_KEYS && action->keys[i]; i++)
                keys[count++] = action->keys[i];
    return count;
}

TEST(each_key_has_one_action_and_is_in_the_help)
{
    struct tiny_screen *screen = *state;
    int keys[256];
    const size_t count = list_keys(keys);
    screen->height = 100;
    tiny_screen_type(screen, "?");
    for (size_t i = 0; i < count; i++) {
        assert_shows(screen, key_label(keys[i]).text);
        for (size_t other = 0; other < i; other++)
            assert_int_not_equal(keys[other], keys[i]);
    }
    assert_shows(screen, "F9 X clear hardware counters");
}

TEST(no_keys_at_any_size_ask_for_a_write_when_readonly)
{
    struct tiny_screen *screen = *state;
    int keys[256];
    size_t count = list_keys(keys);
    for (const wchar_t *key = L"0123456789yy\n\n\n計"; *key; key++)
        keys[count++] = *key;
    uint64_t seed = 1;
    for (int step = 0; step < 20000; step++) {
        screen->ui->circumstances.readonly = step < 10000;
        if (step % 20 == 0) {
            screen->width = 1 + (int)random_below(&seed, step % 40 ? 20 : 140);
            screen->height = 1 + (int)random_below(&seed, step % 60 ? 40 : 8);
        }
        if (step % 100 == 99) {
            screen->tiny->held[random_below(&seed, TINY_PORTS)][random_below(&seed, 16)] += 3;
            tiny_screen_sweep(screen);
        }
        const int key = keys[random_below(&seed, (uint32_t)count)];
        if (tiny_screen_press(screen, key).kind == REQUEST_CLEAR)
            assert_true(key == 'y' && !screen->ui->circumstances.readonly);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCREEN_TEST(links_name_both_ends_and_label_bits),
        SCREEN_TEST(a_silent_cable_is_stale_and_not_idle),
        SCREEN_TEST(the_selection_follows_its_row_once_it_has_been_moved),
        SCREEN_TEST(rows_are_sorted_searched_and_filtered),
        SCREEN_TEST(a_column_that_does_not_fit_can_be_sorted_by_and_then_shows),
        SCREEN_TEST(the_fabric_can_be_walked_and_the_sweep_follows),
        SCREEN_TEST(a_port_shows_every_counter_with_its_meaning),
        SCREEN_TEST(a_full_counter_says_how_to_get_a_reading),
        SCREEN_TEST(waiting_lanes_are_a_heat_row_or_a_note),
        SCREEN_TEST(clearing_states_what_it_clears_and_needs_a_yes),
        SCREEN_TEST(clearing_keeps_its_target_while_the_rows_move),
        SCREEN_TEST(clearing_is_refused_unread_or_when_readonly),
        SCREEN_TEST(outcomes_list_the_failures_first),
        SCREEN_TEST(without_a_fabric_it_says_why_and_starts_on_this_host),
        SCREEN_TEST(discovery_shows_its_progress),
        SCREEN_TEST(a_slow_sweep_is_announced),
        SCREEN_TEST(each_key_has_one_action_and_is_in_the_help),
        SCREEN_TEST(no_keys_at_any_size_ask_for_a_write_when_readonly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
