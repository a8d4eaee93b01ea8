/* What libraries print while the screen is up would tear it. This holds it. */
#pragma once

/* Diverts standard output and error, where they are a terminal. Returns a descriptor to poll. */
int stray_output_divert(void);
/* Reads what has come. Returns its last line, printable, or "". */
const char *stray_output_take(void);
/* Undoes the diversion, and prints the first of what was held. It may be called at any time. */
void stray_output_release(void);
