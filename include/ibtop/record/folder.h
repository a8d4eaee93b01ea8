/*
 * The recordings in a folder, as one. Its samples come at whole multiples of a period on the wall
 * clock, and hold each file's last reading up to then. They have no fabric.
 */
#pragma once

#include "ibtop/record/reader.h"

bool path_is_folder(const char *path);
/* One that follows takes in files that come later. Trouble with a file is a notice. */
struct reader *folder_open(const char *path, bool follows, struct error *error);
/* In place of reader_next, for a folder that follows: its hosts as they are now. Release it. */
const struct host_sample *folder_hosts_now(struct reader *reader);
