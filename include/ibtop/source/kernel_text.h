/* The small files of sysfs and /proc. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The trimmed start of a kernel file, printable. False, and "", if it cannot be read. */
bool read_kernel_text(char *text, size_t size, const char *folder, const char *name);
/* The number that it starts with, as in "4: ACTIVE" or "0x1f"; else 0. */
unsigned long read_kernel_number(const char *folder, const char *name);
