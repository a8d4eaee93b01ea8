#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "ibtop/base/lines.h"
#include "ibtop/base/text.h"
#include "ibtop/source/site_files.h"

static bool take_threshold(void *context, char *line, struct error *error)
{
    struct count *thresholds = context;
    line[strcspn(line, "#")] = '\0';
    const char *name = text_trim(strsep(&line, "="));
    if (!line)
        return FAIL(error, "expected COUNTER=LIMIT, as in SymbolErrorCounter=10");
    const enum counter counter = counter_named(name);
    if (counter > XMIT_WAIT)
        return FAIL(error, "'%s' is not an error counter of PortCounters, nor PortXmitWait", name);
    const char *text = text_trim(line);
    char *end;
    errno = 0;
    /* Base 0, so that 010 is the same 8 that it is to ibqueryerrors. */
    thresholds[counter] = known_count(strtoull(text, &end, 0));
    return (isdigit((unsigned char)*text) && !*end && !errno) ||
           FAIL(error, "the limit of %s must be a whole number, not '%s'", name, text);
}

bool read_thresholds(const char *path, struct count thresholds[XMIT_WAIT + 1], struct error *error)
{
    return read_lines(path, MEBIBYTE, take_threshold, thresholds, error);
}
