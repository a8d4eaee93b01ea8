#include "support/unit.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" is not in \"%s\"", part, text);
}

void assert_near(double actual, double expected, double tolerance)
{
    if (!(fabs(actual - expected) <= tolerance))
        fail_msg("%.9g is not within %g of %.9g", actual, tolerance, expected);
}

const char *scratch_file(const void *bytes, size_t size)
{
    static char path[32];
    static int descriptor = -1;
    if (descriptor >= 0)
        close(descriptor);
    descriptor = memfd_create("scratch", 0);
    assert_int_equal(write(descriptor, bytes, size), size);
    snprintf(path, sizeof path, "/dev/fd/%d", descriptor);
    return path;
}
