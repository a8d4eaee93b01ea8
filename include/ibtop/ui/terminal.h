/* The one file that knows curses. There is one terminal, on standard input and output. */
#pragma once

#include "ibtop/ui/grid.h"

/* Takes the terminal over, through a descriptor of its own. The signals must be blocked. */
bool terminal_open(const struct theme *theme, bool colour, struct error *error);
/* Restores the terminal. It may be called at any time. */
void terminal_close(void);

bool terminal_has_unicode(void);
/* Blanks the grid, at the terminal's present size. */
void terminal_prepare(struct grid *grid);
/* Sends only what differs from the last grid. */
void terminal_show(const struct grid *grid);
/* Makes the next terminal_show send everything. */
void terminal_forget(void);
/* Never waits: PRESS_NONE when nothing was typed. */
int terminal_key(void);
/* Restores the terminal, and stops the program until the shell resumes it. */
void terminal_suspend(void);
