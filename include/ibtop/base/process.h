#pragma once

#include <spawn.h>

/*
 * Starts a program, found in PATH, in a process group of its own and with every signal as it is by
 * default. The arguments end with NULL. Returns 0 or an errno value.
 */
int process_start(pid_t *pid, const char *const *arguments,
                  const posix_spawn_file_actions_t *actions);
