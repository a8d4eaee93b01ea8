/* What a new pane gets for nothing. */
#include <string.h>

#include "ibtop/table/fabric_views.h"
#include "support/tiny_screen.h"
#include "support/unit.h"

TEST(a_pane_beyond_the_digits_has_a_tab_and_takes_no_digit)
{
    static const struct page_kind extra = {"Extra", &summary_view};
    struct tiny_screen *screen = *state;
    struct ui *ui = screen->ui;
    assert_in_range(ui->pane_count, 10, MOST_PANES - 1);
    ui->panes[ui->pane_count++] = page_at((struct place){&extra, 0});
    screen->width = 160;
    tiny_screen_sweep(screen);

    tiny_screen_type(screen, "1");
    tiny_screen_press(screen, PRESS_BACK_TAB);
    assert_contains(tiny_screen_text(screen), "Quality Extra");
    assert_contains(tiny_screen_text(screen), "SWITCHES");
    tiny_screen_type(screen, "0");
    assert_int_equal(ui->pane, 9);
    tiny_screen_type(screen, "1");
    assert_int_equal(ui->pane, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCREEN_TEST(a_pane_beyond_the_digits_has_a_tab_and_takes_no_digit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
