/* Numbers in decimal, whatever the locale. Each returns the end, which it terminates. */
#pragma once

#include <stdint.h>

enum { NUMBER_TEXT_SIZE = 48 };

char *put_integer(char *out, uint64_t value);
/* A finite number, with six decimals or six significant digits, and no trailing zeros. */
char *put_real(char *out, double value);
/* A finite number, with an exponent and four digits. */
char *put_ratio(char *out, double value);
