/* The live view over a tiny scene, without a terminal. */
#pragma once

#include "ibtop/ui/keys.h"
#include "ibtop/ui/ui.h"
#include "support/tiny_scene.h"

struct tiny_screen {
    struct tiny_scene *tiny;
    struct diagnosis *diagnosis;
    struct ui *ui;
    struct grid grid;
    int width, height;
    char text[1 << 17];
};

/* For cmocka: `state` is a struct tiny_screen of 80 by 24, before its first sweep. */
int tiny_screen_set_up(void **state);
int tiny_screen_tear_down(void **state);
#define SCREEN_TEST(name) \
    cmocka_unit_test_setup_teardown(name, tiny_screen_set_up, tiny_screen_tear_down)

void tiny_screen_sweep(struct tiny_screen *screen);
/* Draws after each key, as the live loop does. Returns the last key's request. */
struct ui_request tiny_screen_press(struct tiny_screen *screen, int key);
struct ui_request tiny_screen_type(struct tiny_screen *screen, const char *keys);

/* These draw the screen, and give its text with single blanks. Valid until the next call. */
const char *tiny_screen_text(struct tiny_screen *screen);
/* The selected row of a table, or "". */
const char *tiny_screen_selection(struct tiny_screen *screen);
