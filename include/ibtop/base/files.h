/* Whether a file is there, whether it is one that is open, and whether to obey it. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* False only when nothing has that name. A file that cannot be read must not pass for none. */
bool file_may_exist(const char *path);
/*
 * Whether root can obey the file: only root and `other_owner` can change it, or where its path
 * leads. For every other user it is true.
 */
bool file_is_trusted(const char *path, uid_t other_owner);
/* Whether the path, by whatever name, leads to this open file. */
bool file_is_open_as(const char *path, int descriptor);
