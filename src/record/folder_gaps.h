/* What a merged sample lacks: files that are late or left out, and ranks that have none. */
#pragma once

#include "folder_files.h"
#include "host_merger.h"

/* Also the most that two hosts' clocks may differ. */
#define LATE_AFTER (5 * SECOND)

/*
 * Marks the ranks of late files silent, and words the sample's `folder_problem`. `missing` holds
 * what was last said of missing ranks; NULL while more may be about to begin.
 */
void folder_note_gaps(struct folder_files *files, const struct merged *merged,
                      char missing[HOST_PROBLEM_SIZE]);
