#include "ibtop/diagnose/rules.h"
#include "ibtop/table/diagnosis_views.h"

enum silence_field { KIND, PATTERN, REASON, UNTIL, MATCHES, STATE };

static void list_rules(const struct scene *scene, row_list *rows)
{
    for (uint32_t i = 0; i < scene->diagnosis->rules->silences.count; i++)
        VECTOR_PUSH(rows, (struct row){.subject = i});
}

static uint64_t findings_hidden_by(const struct diagnosis *diagnosis, uint32_t rule)
{
    uint64_t count = 0;
    for (size_t i = 0; i < diagnosis->hidden_findings.count; i++)
        count += finding_rule(diagnosis->hidden_findings.items[i]) == rule + 1;
    return count;
}

static const char *state_of(const struct scene *scene, uint32_t rule)
{
    if (!silence_holds(&scene->diagnosis->rules->silences.items[rule], scene->model->wall))
        return "ended";
    return diagnosis_rule_is_idle(scene->diagnosis, rule) ? "no such node" : "in force";
}

static void fill_rule(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const struct silence *silence = &scene->diagnosis->rules->silences.items[row.subject];
    if (field == KIND)
        cell_text(cell, silence->type ? silence->type->name : "all");
    else if (field == PATTERN || field == REASON)
        cell_text(cell, field == PATTERN ? silence->pattern : silence->reason);
    else if (field == MATCHES)
        cell_integer(cell, findings_hidden_by(scene->diagnosis, row.subject));
    else if (field == STATE)
        cell_text(cell, state_of(scene, row.subject));
    else if (silence->until)
        cell_time(cell, silence->until);
}

static enum health rule_health(const struct scene *scene, struct row row)
{
    return diagnosis_rule_is_idle(scene->diagnosis, row.subject) ? HEALTH_NOTE : HEALTH_FINE;
}

static const struct column columns[] = {
    {"kind", "KIND", "the kind of finding, or all", fill_rule, KIND, UNIT_TEXT, true, 1, 14},
    {"pattern", "PATTERN", "where it applies", fill_rule, PATTERN, UNIT_TEXT, true, 1, 14, true},
    {"reason", "REASON", "what follows 'because' in its line", fill_rule, REASON, UNIT_TEXT, true,
     2, 16, true},
    {"until", "UNTIL", "when it ends", fill_rule, UNTIL, UNIT_TIME, true, 0, 8},
    {"matches", "HIDES", "open findings that it hides", fill_rule, MATCHES, UNIT_COUNT, true, 1, 5},
    {"state", "STATE", "in force, ended, or no such node", fill_rule, STATE, UNIT_TEXT, true, 1,
     12},
};

const struct view silenced_view = {
    .name = "silenced",
    .meaning = "a silencing rule",
    COLUMNS(columns),
    .list = list_rules,
    .health = rule_health,
};
