/* What /proc tells of the processes that own queue pairs. */
#pragma once

#include "ibtop/model/host_sample.h"

/* The thread itself if it has gone. */
uint32_t process_of_thread(uint32_t thread);
/* Our number for a process that has `inner_pid` in its own pid namespace, or 0. */
uint32_t process_in_namespace(uint64_t namespace_inode, uint32_t inner_pid);
/* Leaves `command` as it is if the process has gone. */
/* By a signal or a debugger. */
bool process_is_stopped(uint32_t pid);
void process_read_command(uint32_t pid, char command[COMMAND_SIZE]);
