#include "ibtop/ui/keys.h"

#include "ibtop/base/text.h"

struct figure key_label(int key)
{
    static const char *const special[] = {"Up",   "Down", "Left", "Right",    "PgUp",
                                          "PgDn", "Home", "End",  "Shift-Tab"};
    static const char *const plain[] = {[PRESS_TAB] = "Tab",
                                        [PRESS_ENTER] = "Enter",
                                        [PRESS_ESCAPE] = "Esc",
                                        [' '] = "Space",
                                        [PRESS_BACKSPACE] = "Bksp"};
    struct figure name;
    if (key >= PRESS_F0)
        text_format(name.text, sizeof name.text, "F%d", key - PRESS_F0);
    else if (key >= PRESS_UP || plain[key])
        text_format(name.text, sizeof name.text, "%s",
                    key >= PRESS_UP ? special[key - PRESS_UP] : plain[key]);
    else
        text_format(name.text, sizeof name.text, key < ' ' ? "Ctrl-%c" : "%c",
                    key < ' ' ? key + '@' : key);
    return name;
}

void put_key(struct pen *pen, const char *key, const char *label)
{
    put_text(pen, ROLE_KEY, key);
    put_format(pen, ROLE_TEXT, " %s", label);
    pen->x += 2;
}
