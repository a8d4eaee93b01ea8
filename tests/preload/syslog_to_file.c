/* Preloaded, it appends "PRIORITY TEXT" lines to $SYSLOG_FILE in place of the system log. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* Declared here, since the header may turn one into the other. */
void syslog(int priority, const char *format, ...);
void __syslog_chk(int priority, int flag, const char *format, ...);

static void append(int priority, const char *format, va_list values)
{
    const char *path = getenv("SYSLOG_FILE");
    FILE *file = path ? fopen(path, "ae") : NULL;
    if (!file)
        abort();
    fprintf(file, "%d ", priority);
    vfprintf(file, format, values);
    fputc('\n', file);
    fclose(file);
}

void syslog(int priority, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    append(priority, format, values);
    va_end(values);
}

/* What a fortified build calls. */
void __syslog_chk(int priority, int flag, const char *format, ...)
{
    (void)flag;
    va_list values;
    va_start(values, format);
    append(priority, format, values);
    va_end(values);
}
