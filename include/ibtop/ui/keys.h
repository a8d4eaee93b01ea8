/* A key is a Unicode character, or one of these. */
#pragma once

#include "ibtop/ui/figures.h"

#define CONTROL(letter) ((letter) - '@')
#define PRESS_F(number) (PRESS_F0 + (number))

enum {
    PRESS_NONE = 0,
    PRESS_TAB = '\t',
    PRESS_ENTER = '\n',
    PRESS_ESCAPE = 27,
    PRESS_BACKSPACE = 127,
    PRESS_UP = 0x110000,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_HOME,
    PRESS_END,
    PRESS_BACK_TAB,
    PRESS_F0,
};

/* "F9", "Enter", "q". */
struct figure key_label(int key);
/* A key and what it does, as in the key bar. */
void put_key(struct pen *pen, const char *key, const char *label);
