#include "ibtop/source/kernel_text.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "ibtop/base/memory.h"
#include "ibtop/base/text.h"

enum { LINE_SIZE = 256 };

bool read_kernel_text(char *text, size_t size, const char *folder, const char *name)
{
    char path[PATH_MAX];
    char bytes[LINE_SIZE];
    ssize_t length = -1;
    int descriptor =
        open(text_format(path, sizeof path, "%s/%s", folder, name), O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        length = read(descriptor, bytes, sizeof bytes - 1);
        close(descriptor);
    }
    bytes[LARGER(length, 0)] = '\0';
    const char *trimmed = text_trim(bytes);
    text_clean(text, size, trimmed, strlen(trimmed));
    return length > 0;
}

unsigned long read_kernel_number(const char *folder, const char *name)
{
    char text[LINE_SIZE];
    read_kernel_text(text, sizeof text, folder, name);
    return strtoul(text, NULL, 0);
}
