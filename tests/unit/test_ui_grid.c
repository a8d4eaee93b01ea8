/* The grid, numbers, charts and themes. */
#include <math.h>
#include <string.h>

#include "ibtop/ui/charts.h"
#include "ibtop/ui/fit.h"
#include "support/grid_text.h"
#include "support/unit.h"

static struct grid grid;

static struct pen fresh(int width, int height)
{
    grid_reset(&grid, width, height);
    grid.ascii = false;
    return pen_on(&grid);
}

static const char *line(int y)
{
    static char text[1024];
    return grid_line(&grid, y, text, sizeof text);
}

TEST(text_that_does_not_fit_is_cut_with_a_mark)
{
    struct pen pen = fresh(6, 2);
    put_text(&pen, ROLE_TEXT, "spine07/3");
    end_line(&pen);
    put_field(&pen, ROLE_TEXT, "12", 4, ALIGN_RIGHT);
    put_text(&pen, ROLE_TEXT, "ab");
    assert_string_equal(line(0), "spine…");
    assert_string_equal(line(1), "  12ab");
}

TEST(control_codes_never_reach_a_cell)
{
    struct pen pen = fresh(20, 1);
    put_text(&pen, ROLE_TEXT,
             "a\x1b[2J\r\n\xc2\x9b\xff"
             "z");
    assert_string_equal(line(0), "a?[2J????z");
}

TEST(a_wide_character_takes_two_cells_or_none)
{
    struct pen pen = fresh(6, 1);
    put_text(&pen, ROLE_TEXT, "計算機群");
    assert_string_equal(line(0), "計算…");
    pen.x = 1;
    put_text(&pen, ROLE_TEXT, "xy");
    assert_string_equal(line(0), " xy …");
}

TEST(ascii_keeps_the_marks_apart)
{
    struct pen pen = fresh(20, 1);
    grid.ascii = true;
    put_text(&pen, ROLE_TEXT, "●▲◆ ≥5 µs 計|");
    assert_string_equal(line(0), "X!i >5 us ??|");
}

TEST(a_paragraph_breaks_between_words_and_keeps_its_margin)
{
    struct pen pen = fresh(10, 5);
    pen.x = 2;
    put_paragraph(&pen, ROLE_TEXT, "one two three abcdefghij");
    assert_string_equal(line(0), "  one two");
    assert_string_equal(line(1), "  three");
    assert_string_equal(line(2), "  abcdefgh");
    assert_string_equal(line(3), "  ij");
    assert_int_equal(pen.y, 4);
}

TEST(the_least_needed_claims_go_first)
{
    struct claim claims[] = {{10, 1}, {10, 3}, {10, 2}, {10, 3}};
    assert_int_equal(fit_claims(claims, 4, 35), 5);
    assert_true(claims[1].width && !claims[3].width);
    assert_int_equal(fit_claims(claims, 4, 4), -6);
    assert_true(claims[0].width && !claims[2].width);
}

TEST(numbers_keep_three_digits_and_their_unit)
{
    assert_string_equal(figure_of(999, UNIT_COUNT).text, "999");
    assert_string_equal(figure_of(12345, UNIT_COUNT).text, "12.3k");
    assert_string_equal(figure_of(999999, UNIT_COUNT).text, "1.00M");
    assert_string_equal(figure_of((double)UINT64_MAX, UNIT_COUNT).text, "18.4E");
    assert_string_equal(figure_of(4e9, UNIT_BYTES).text, "4.00 GB");
    assert_string_equal(figure_bit_rate(32).text, "32.0 Gb/s");
    assert_string_equal(figure_bit_rate(212e3).text, "212 Tb/s");
    assert_string_equal(figure_of(0.614, UNIT_SHARE).text, "61%");
    assert_string_equal(figure_of(2.5, UNIT_MICROSECONDS).text, "2.50 µs");
    assert_string_equal(figure_grouped(12186).text, "12,186");
    assert_string_equal(figure_grouped(1000005).text, "1,000,005");
}

TEST(a_little_and_the_unknown_never_look_like_zero)
{
    assert_string_equal(figure_of(0, UNIT_GBPS).text, "0");
    assert_string_equal(figure_of(0.001, UNIT_GBPS).text, "<0.1");
    assert_string_equal(figure_of(0.001, UNIT_SHARE).text, "<1%");
    assert_string_equal(figure_of(0.001, UNIT_COUNT).text, "<0.01");
    assert_string_equal(figure_of(NAN, UNIT_COUNT).text, "-");
    assert_string_equal(cell_shown(&(struct cell){.status = STATUS_FULL}, UNIT_GBPS), "full");
    assert_string_equal(cell_shown(&(struct cell){.status = STATUS_STALE}, UNIT_GBPS), "stale");
    struct cell bound = {.kind = CELL_INTEGER, .integer = 65535, .at_least = true};
    assert_string_equal(cell_shown(&bound, UNIT_COUNT), "≥65.5k");
}

TEST(a_sparkline_tells_unknown_from_zero)
{
    struct history history = {0};
    const double values[] = {8, NAN, 0, 4};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        struct history last = history;
        history = (struct history){0};
        history_extend(&history, &last, 1);
        history_free(&last);
        history_store(&history, 0, (const double[SERIES_COUNT]){values[i]});
    }
    struct pen pen = fresh(5, 1);
    put_sparkline(&pen, (struct trend){&history, 0, SERIES_TX_GBPS, ROLE_TRANSMIT}, 5);
    assert_string_equal(line(0), "·▆·▁▃");
    history_free(&history);
}

static bool read_theme(struct theme *theme, const char *text, struct error *error)
{
    theme_default(theme);
    return theme_read(theme, scratch_file(text, strlen(text)), error);
}

TEST(a_theme_is_read_as_people_save_it)
{
    struct theme theme;
    struct error error;
    assert_true(read_theme(&theme,
                           "\xef\xbb\xbf; mine\r\n[Roles]\r\nfine = 40\r\n"
                           "\tCritical\t=\tRED  on 236 Bold # loud",
                           &error));
    const struct style critical = theme.styles[ROLE_CRITICAL];
    assert_int_equal(theme.styles[ROLE_FINE].foreground, 40);
    assert_int_equal(critical.foreground, 1);
    assert_int_equal(critical.background, 236);
    assert_int_equal(critical.emphasis, EMPHASIS_BOLD);
}

TEST(a_bad_theme_names_the_line_and_the_cause)
{
    static const char *const cases[][2] = {
        {"fine = red\ncritcal = red", ":2: unknown role 'critcal'"},
        {"fine = 256", ":1: '256' is not a colour"},
        {"fine = red on", "'on' needs a colour"},
        {"fine = on bold", "'bold' is not a colour"},
        {"fine = #00ff00", "'#00ff00' is not a colour"},
        {"fine red", ":1: expected"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct theme theme;
        struct error error;
        assert_false(read_theme(&theme, cases[i][0], &error));
        assert_contains(error.text, cases[i][1]);
    }
}

TEST(the_selection_shows_with_few_colours_or_none)
{
    struct theme theme;
    theme_default(&theme);
    for (int colours = 0; colours <= BASIC_COLOURS; colours += BASIC_COLOURS) {
        assert_true(theme_style(&theme, ROLE_TEXT, true, colours).emphasis & EMPHASIS_REVERSE);
        assert_int_equal(theme_style(&theme, ROLE_CRITICAL, false, colours).foreground,
                         colours ? 1 : COLOUR_DEFAULT);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_that_does_not_fit_is_cut_with_a_mark),
        cmocka_unit_test(control_codes_never_reach_a_cell),
        cmocka_unit_test(a_wide_character_takes_two_cells_or_none),
        cmocka_unit_test(ascii_keeps_the_marks_apart),
        cmocka_unit_test(a_paragraph_breaks_between_words_and_keeps_its_margin),
        cmocka_unit_test(the_least_needed_claims_go_first),
        cmocka_unit_test(numbers_keep_three_digits_and_their_unit),
        cmocka_unit_test(a_little_and_the_unknown_never_look_like_zero),
        cmocka_unit_test(a_sparkline_tells_unknown_from_zero),
        cmocka_unit_test(a_theme_is_read_as_people_save_it),
        cmocka_unit_test(a_bad_theme_names_the_line_and_the_cause),
        cmocka_unit_test(the_selection_shows_with_few_colours_or_none),
    };
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    free(grid.glyphs);
    return failed;
}
