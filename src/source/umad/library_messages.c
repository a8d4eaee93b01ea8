/* libibnetdisc prints a line for each request that fails, and cannot be told not to. */
#include <stdio.h>
#include <string.h>

#include "ibtop/source/umad.h"

/* The stream has no buffer, so each message comes whole. */
static ssize_t pass_on(void *original, const char *bytes, size_t size)
{
    static const char mark[] = ") bad status ";
    if (memmem(bytes, size, mark, sizeof mark - 1))
        return (ssize_t)size;
    return (ssize_t)fwrite(bytes, 1, size, original);
}

void umad_hide_failed_requests(void)
{
    FILE *filter = fopencookie(stderr, "w", (cookie_io_functions_t){.write = pass_on});
    if (!filter)
        return;
    setvbuf(filter, NULL, _IONBF, 0);
    stderr = filter;
}
