#include "ibtop/diagnose/finding.h"

const char *severity_name(enum severity severity)
{
    static const char *const names[SEVERITIES] = {"note", "warning", "critical"};
    return names[severity];
}
