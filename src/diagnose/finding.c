#include "ibtop/diagnose/finding.h"

const char *finding_end_panel(const struct finding_end *end)
{
    return panel_is_number(end->panel, end->number) ? "" : end->panel;
}

const char *severity_name(enum severity severity)
{
    static const char *const names[SEVERITIES] = {"note", "warning", "critical"};
    return names[severity];
}
