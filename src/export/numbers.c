#include "ibtop/export/numbers.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "ibtop/base/text.h"

enum { FEWEST_DECIMALS = 6, MOST_DECIMALS = 18 };

char *put_integer(char *out, uint64_t value)
{
    return put_digits(out, value, 1);
}

char *put_real(char *out, double value)
{
    if (fabs(value) >= 1e12)
        return out + snprintf(out, NUMBER_TEXT_SIZE, "%.0f", fmax(fmin(value, 1e40), -1e40));
    if (value < 0)
        *out++ = '-';
    int decimals = FEWEST_DECIMALS;
    uint64_t one = 1000000;
    for (; value != 0 && fabs(value) * (double)one < 1e5 && decimals < MOST_DECIMALS; decimals++)
        one *= 10;
    const uint64_t scaled = (uint64_t)llround(fabs(value) * (double)one);
    out = put_integer(out, scaled / one);
    uint64_t fraction = scaled % one;
    if (!fraction)
        return out;
    for (; fraction % 10 == 0; fraction /= 10)
        decimals--;
    *out++ = '.';
    return put_digits(out, fraction, decimals);
}

char *put_ratio(char *out, double value)
{
    return out + snprintf(out, NUMBER_TEXT_SIZE, "%.3e", value);
}
