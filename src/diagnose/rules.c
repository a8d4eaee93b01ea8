#include "ibtop/diagnose/rules.h"

#include <string.h>
#include <strings.h>
#include <time.h>

#include "diagnosis_source.h"
#include "ibtop/base/random.h"
#include "ibtop/base/text.h"

const struct diagnosis_rules default_rules = {.limits = {
                                                  .window = 600,
                                                  .cable_errors = 10,
                                                  .discards = 10,
                                                  .old_errors = 1,
                                                  .flaps = 3,
                                                  .flap_hold = 1800,
                                                  .wait_share = 0.05,
                                                  .wait_ticks = 1e7,
                                                  .full_share = 0.9,
                                                  .slow_share = 0.75,
                                                  .pause_share = 0.25,
                                                  .rail_share = 0.65,
                                                  .rail_gbps = 1,
                                                  .symbol_ber = 1e-14,
                                                  .symbol_errors = 3,
                                                  .raw_ber = 1e-5,
                                                  .healthy_ber = 1e-7,
                                                  .fec_share = 0.8,
                                                  .lane_ratio = 100,
                                                  .worse_ratio = 10,
                                                  .confirm = 3,
                                                  .linger = 5,
                                              }};

static const struct limit_spec {
    const char *name;
    size_t offset;
    double least, most;
} limit_specs[] = {
    {"window", offsetof(struct limits, window), 1, 1e6},
    {"cable-errors", offsetof(struct limits, cable_errors), 1, 1e18},
    {"discards", offsetof(struct limits, discards), 1, 1e18},
    {"old-errors", offsetof(struct limits, old_errors), 1, 1e18},
    {"flaps", offsetof(struct limits, flaps), 2, MOST_FLAPS},
    {"flap-hold", offsetof(struct limits, flap_hold), 1, 1e6},
    {"wait-share", offsetof(struct limits, wait_share), 0.0001, 1},
    {"wait-ticks", offsetof(struct limits, wait_ticks), 1, 1e18},
    {"full-share", offsetof(struct limits, full_share), 0.1, 1},
    {"slow-share", offsetof(struct limits, slow_share), 0.01, 1},
    {"pause-share", offsetof(struct limits, pause_share), 0.0001, 1},
    {"rail-share", offsetof(struct limits, rail_share), 0.01, 1},
    {"rail-gbps", offsetof(struct limits, rail_gbps), 0.001, 1e6},
    {"symbol-ber", offsetof(struct limits, symbol_ber), 1e-20, 1},
    {"symbol-errors", offsetof(struct limits, symbol_errors), 1, 1e18},
    {"raw-ber", offsetof(struct limits, raw_ber), 1e-20, 1},
    {"healthy-ber", offsetof(struct limits, healthy_ber), 1e-20, 1},
    {"fec-share", offsetof(struct limits, fec_share), 0.1, 2},
    {"lane-ratio", offsetof(struct limits, lane_ratio), 2, 1e18},
    {"worse-ratio", offsetof(struct limits, worse_ratio), 2, 1e18},
    {"confirm", offsetof(struct limits, confirm), 1, 1000},
    {"linger", offsetof(struct limits, linger), 0, 1000},
};

static bool set_limit(struct limits *limits, const struct limit_spec *spec, const char *text,
                      struct error *error)
{
    double value;
    if (!parse_real(text, &value) || value < spec->least || value > spec->most)
        return FAIL(error, "%s takes a number from %g to %g, not '%s'", spec->name, spec->least,
                    spec->most, text);
    memcpy((char *)limits + spec->offset, &value, sizeof value);
    return true;
}

bool rules_set_limit(struct diagnosis_rules *rules, const char *name, const char *value,
                     struct error *error)
{
    char names[sizeof error->text] = "";
    for (size_t i = 0; i < COUNT_OF(limit_specs); i++) {
        if (strcasecmp(name, limit_specs[i].name) == 0)
            return set_limit(&rules->limits, &limit_specs[i], value, error);
        text_append(names, sizeof names, "%s%s", i ? ", " : "", limit_specs[i].name);
    }
    return FAIL(error, "unknown limit '%s': the limits are %s", name, names);
}

static bool refuse_kind(const char *kind, struct error *error)
{
    char names[sizeof error->text] = "all";
    for (const struct finding_type *type = NULL; (type = finding_type_after(type));)
        text_append(names, sizeof names, ", %s", type->name);
    return FAIL(error, "unknown kind of finding '%s': choose from %s", kind, names);
}

/* Cuts the text at this word, and returns what follows it; or NULL. */
static char *split_at(char *text, const char *word)
{
    char *found = strcasestr(text, word);
    if (found)
        *found = '\0';
    return found ? text_trim(found + strlen(word)) : NULL;
}

/* In local time. A date alone lasts through that day. */
static bool parse_end(const char *text, nanoseconds *until, struct error *error)
{
    struct tm typed = {.tm_isdst = -1};
    const char *rest = strptime(text, "%Y-%m-%d", &typed);
    const bool is_date = rest && !*rest;
    if (rest && *rest)
        rest = strptime(rest + (*rest == 'T'), " %H:%M", &typed);
    struct tm checked = typed;
    if (!rest || *rest || typed.tm_year < 100 || typed.tm_year > 200 || mktime(&checked) < 0 ||
        checked.tm_mday != typed.tm_mday)
        return FAIL(error,
                    "'until' takes a date such as 2026-01-31 or 2026-01-31 18:00, not '%.40s'",
                    text);
    typed.tm_mday += is_date;
    *until = mktime(&typed) * SECOND;
    return true;
}

bool rules_add_silence(struct diagnosis_rules *rules, const char *kind, const char *patterns,
                       struct error *error)
{
    const struct finding_type *named = finding_type_named(kind);
    if (!named && strcasecmp(kind, "all") != 0)
        return refuse_kind(kind, error);
    const size_t before = rules->silences.count;
    char *copy = duplicate_text(patterns);
    const char *reason = split_at(copy, " because "), *end = split_at(copy, " until ");
    nanoseconds until = 0;
    if (end && !parse_end(end, &until, error)) {
        free(copy);
        return false;
    }
    for (char *rest = copy; rest;) {
        const char *pattern = text_trim(strsep(&rest, ",\""));
        if (*pattern)
            VECTOR_PUSH(&rules->silences,
                        (struct silence){named, duplicate_text(pattern),
                                         duplicate_text(reason ? reason : ""), until});
    }
    free(copy);
    return rules->silences.count > before ||
           FAIL(error, "say where to silence %s: a node, NODE/PORT, or * for everywhere", kind);
}

static uint64_t mix_cabling(uint64_t hash, const struct topology *topology)
{
    for (uint32_t index = 0; topology && index < topology->ports.count; index++) {
        const struct port *port = port_at(topology, index);
        hash = scramble(hash + node_of_port(topology, index)->guid);
        hash =
            scramble(hash + port->peer * 65536ULL + port->rate.lanes * 256ULL + port->rate.speed);
    }
    return hash;
}

static uint64_t mix_names(uint64_t hash, const struct named_plan *plan)
{
    for (size_t i = 0; plan && i < 2 * plan->rows.count; i++) {
        const struct plan_end *end = &plan->rows.items[i / 2].ends[i % 2];
        hash = scramble(scramble(hash + hash_text(end->device)) + hash_text(end->port));
    }
    return plan ? scramble(hash + plan->problems.count) : hash;
}

uint64_t rules_fingerprint(const struct diagnosis_rules *rules)
{
    uint64_t hash = DIAGNOSIS_SOURCE_HASH;
    for (size_t i = 0; i < COUNT_OF(limit_specs); i++) {
        uint64_t bits;
        memcpy(&bits, (const char *)&rules->limits + limit_specs[i].offset, sizeof bits);
        hash = scramble(hash + bits);
    }
    for (size_t i = 0; i < rules->silences.count; i++) {
        const struct silence *silence = &rules->silences.items[i];
        hash = scramble(hash + hash_text(silence->type ? silence->type->name : ""));
        hash = scramble(hash + hash_text(silence->pattern) + (uint64_t)silence->until);
    }
    for (size_t i = 0; i < COUNT_OF(rules->thresholds); i++)
        hash = scramble(hash + rules->thresholds[i].value + rules->thresholds[i].known);
    return mix_names(mix_cabling(hash, rules->expected), rules->named_plan);
}

void rules_free(struct diagnosis_rules *rules)
{
    for (size_t i = 0; i < rules->silences.count; i++) {
        free(rules->silences.items[i].pattern);
        free(rules->silences.items[i].reason);
    }
    free(rules->silences.items);
    topology_release(rules->expected);
    named_plan_free(rules->named_plan);
    *rules = default_rules;
}
