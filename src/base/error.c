#include "ibtop/base/error.h"

#include <stdarg.h>
#include <stdio.h>

#include "ibtop/base/text.h"

PRINTF_LIKE(2, 0) static void format_clean(struct error *error, const char *format, va_list values)
{
    char raw[sizeof error->text];
    vsnprintf(raw, sizeof raw, format, values);
    text_clean(error->text, sizeof error->text, raw, sizeof raw);
}

void error_set(struct error *error, bool usage, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    format_clean(error, format, values);
    va_end(values);
    error->usage = usage;
}

void error_prefix(struct error *error, const char *format, ...)
{
    const struct error cause = *error;
    va_list values;
    va_start(values, format);
    format_clean(error, format, values);
    va_end(values);
    text_append(error->text, sizeof error->text, ": %s", cause.text);
}

void complain(const char *format, ...)
{
    struct error message;
    va_list values;
    va_start(values, format);
    format_clean(&message, format, values);
    va_end(values);
    fprintf(stderr, "ibtop: %s\n", message.text);
}
