/* Numbers in plain decimal, whatever the locale. Both return the end, which they terminate. */
#pragma once

#include <stdint.h>

enum { NUMBER_TEXT_SIZE = 48 };

char *put_integer(char *out, uint64_t value);
/* A finite number, with six decimals or six significant digits, and no trailing zeros. */
char *put_real(char *out, double value);
