#include "ibtop/diagnose/finding.h"

#include <strings.h>

#define AS_NAME(kind, name) [kind] = (name),

const char *finding_kind_name(enum finding_kind kind)
{
    static const char *const names[FINDING_KINDS] = {EACH_FINDING_KIND(AS_NAME)};
    return names[kind];
}

enum finding_kind finding_kind_named(const char *name)
{
    enum finding_kind kind = 0;
    while (kind < FINDING_KINDS && strcasecmp(name, finding_kind_name(kind)) != 0)
        kind++;
    return kind;
}

const char *severity_name(enum severity severity)
{
    static const char *const names[SEVERITIES] = {"note", "warning", "critical"};
    return names[severity];
}
