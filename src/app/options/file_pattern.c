#include "ibtop/app/file_pattern.h"

#include <string.h>

#include "ibtop/base/memory.h"
#include "ibtop/base/text.h"

const char *file_pattern_expand(char path[PATH_MAX], const char *pattern,
                                const struct launch *launch)
{
    static const char letters[] = "hjrp%";
    char pid[16];
    const char *const values[] = {launch->host, *launch->job ? launch->job : "none",
                                  *launch->rank ? launch->rank : "0",
                                  text_format(pid, sizeof pid, "%d", launch->pid), "%"};
    size_t length = 0;
    for (const char *at = pattern; *at; at++) {
        const char *letter = at[0] == '%' && at[1] ? strchr(letters, at[1]) : NULL;
        const char *part = letter ? values[letter - letters] : at;
        const size_t size = SMALLER(letter ? strlen(part) : 1, PATH_MAX - 1 - length);
        memcpy(path + length, part, size);
        length += size;
        at += letter != NULL;
    }
    path[length] = '\0';
    return path;
}
