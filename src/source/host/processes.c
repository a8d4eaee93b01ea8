#include "processes.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "ibtop/base/text.h"
#include "ibtop/source/kernel_text.h"

/* The last number on a line of its status, or 0. */
static uint32_t status_number(uint32_t pid, const char *label)
{
    char text[512];
    FILE *status = fopen(text_format(text, sizeof text, "/proc/%u/status", pid), "re");
    if (!status)
        return 0;
    uint32_t number = 0;
    while (!number && fgets(text, sizeof text, status)) {
        const char *last = strrchr(text, '\t');
        if (last && strncmp(text, label, strlen(label)) == 0)
            number = (uint32_t)strtoul(last, NULL, 10);
    }
    fclose(status);
    return number;
}

uint32_t process_of_thread(uint32_t thread)
{
    const uint32_t process = status_number(thread, "Tgid:");
    return process ? process : thread;
}

uint32_t process_in_namespace(uint64_t namespace_inode, uint32_t inner_pid)
{
    uint32_t found = 0;
    DIR *folder = opendir("/proc");
    for (const struct dirent *entry; folder && !found && (entry = readdir(folder));) {
        char path[32];
        struct stat pids;
        const uint32_t pid = (uint32_t)strtoul(entry->d_name, NULL, 10);
        if (pid && stat(text_format(path, sizeof path, "/proc/%u/ns/pid", pid), &pids) == 0 &&
            pids.st_ino == namespace_inode && status_number(pid, "NSpid:") == inner_pid)
            found = pid;
    }
    if (folder)
        closedir(folder);
    return found;
}

bool process_is_stopped(uint32_t pid)
{
    char folder[32], stat[128];
    read_kernel_text(stat, sizeof stat, text_format(folder, sizeof folder, "/proc/%u", pid),
                     "stat");
    const char *name_end = strrchr(stat, ')');
    return name_end && name_end[1] && (name_end[2] == 'T' || name_end[2] == 't');
}

void process_read_command(uint32_t pid, char command[COMMAND_SIZE])
{
    char folder[32], name[COMMAND_SIZE];
    if (read_kernel_text(name, sizeof name, text_format(folder, sizeof folder, "/proc/%u", pid),
                         "comm"))
        memcpy(command, name, sizeof name);
}
