/* `ibtop run --record`. It has a thread, so that a file system that hangs holds up no signal. */
#pragma once

#include "ibtop/source/launch.h"

/* Each process's segment must stay this long, for the recording to find it. */
#define RECORDING_LOOKS_WITHIN (3 * SECOND)

/* What goes wrong is said, and never ends the program. May be NULL. */
struct run_recording *run_recording_start(const char *pattern, const char *run,
                                          const struct launch *launch);
/* Adds the last sample, and frees it. NULL is allowed. */
void run_recording_finish(struct run_recording *recording, bool program_failed);
