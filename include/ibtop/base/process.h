#pragma once

#include <spawn.h>
#include <stdbool.h>

/*
 * Starts the program at a path, in a process group of its own and with every signal as it is by
 * default. Both lists end with NULL; a NULL environment is ibtop's. Returns 0 or an errno value.
 */
int process_start(pid_t *pid, const char *const *arguments, const char *const *environment,
                  const posix_spawn_file_actions_t *actions);
/* Whether /proc keeps users from seeing each other's processes. */
bool processes_are_hidden(void);
