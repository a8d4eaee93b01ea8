/* Whether the site has silenced a finding. */
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "detection.h"
#include "ibtop/base/text.h"
#include "ibtop/diagnose/rules.h"
#include "ibtop/model/bound_plan.h"

/* With or without the port's number after it. */
static bool matches_node(const char *pattern, const char *node, unsigned number)
{
    char port[PORT_LABEL_SIZE + 8];
    return fnmatch(pattern, node, FNM_CASEFOLD) == 0 ||
           fnmatch(pattern, text_format(port, sizeof port, "%s/%u", node, number), FNM_CASEFOLD) ==
               0;
}

/* With or without its domain. */
static bool matches_host(const char *pattern, const struct topology *topology, uint32_t node)
{
    char host[NAME_SIZE];
    if (node == NO_INDEX || !*node_host_name(host, node_at(topology, node)))
        return false;
    if (fnmatch(pattern, host, FNM_CASEFOLD) == 0 ||
        (!strpbrk(pattern, " /*?[") &&
         topology_find_host(topology, pattern) == topology_host_of(topology, node)))
        return true;
    host[length_without_domain(host)] = '\0';
    return fnmatch(pattern, host, FNM_CASEFOLD) == 0;
}

static bool matches_end(const char *pattern, const struct topology *topology,
                        const struct finding_end *end)
{
    char guid[24];
    char node[PORT_LABEL_SIZE];
    char host[PORT_LABEL_SIZE];
    text_format(guid, sizeof guid, "0x%016" PRIx64, end->guid);
    text_clean(node, sizeof node, end->label, strcspn(end->label, "/"));
    text_clean(host, sizeof host, end->label, strcspn(end->label, " "));
    return *end->label &&
           (matches_node(pattern, guid, end->number) ||
            matches_node(pattern, end->name, end->number) ||
            matches_node(pattern, node, end->number) || fnmatch(pattern, host, FNM_CASEFOLD) == 0 ||
            matches_host(pattern, topology, end->node));
}

uint32_t rules_silence(const struct diagnosis_rules *rules, const struct model *model,
                       const struct finding *finding)
{
    for (uint32_t i = 0; i < rules->silences.count; i++) {
        const struct silence *silence = &rules->silences.items[i];
        if ((!silence->type || silence->type == finding->type) &&
            silence_holds(silence, model->wall) &&
            (matches_end(silence->pattern, model->topology, &finding->end) ||
             matches_end(silence->pattern, model->topology, &finding->peer)))
            return i + 1;
    }
    return 0;
}

uint32_t rules_excuse_absence(const struct diagnosis_rules *rules, const struct model *model,
                              const struct finding_end *end, const struct finding_end *peer)
{
    const struct finding down = {.type = &link_down_finding, .end = *end, .peer = *peer};
    return rules_silence(rules, model, &down);
}

/* With the number 0, the whole node. */
static bool matches_place(const char *pattern, const struct topology *topology, uint32_t node,
                          unsigned number)
{
    struct finding_end end = {node, .guid = node_at(topology, node)->guid,
                              .number = (uint8_t)number};
    memcpy(end.name, node_at(topology, node)->name, NAME_SIZE);
    memcpy(end.label, node_at(topology, node)->label, NAME_SIZE);
    return matches_end(pattern, topology, &end);
}

uint32_t rules_write_off(const struct diagnosis_rules *rules, const struct model *model,
                         uint32_t port)
{
    const struct port *at = port_at(model->topology, port);
    for (uint32_t i = 0; i < rules->silences.count; i++) {
        const struct silence *silence = &rules->silences.items[i];
        if ((!silence->type || silence->type->blames_cable) &&
            silence_holds(silence, model->wall) &&
            matches_place(silence->pattern, model->topology, at->node, at->number) &&
            !matches_place(silence->pattern, model->topology, at->node, 0))
            return i + 1;
    }
    return 0;
}

bool silence_fits(const struct silence *silence, const struct topology *topology)
{
    const char *slash = strrchr(silence->pattern, '/');
    char *stem = duplicate_text(silence->pattern);
    stem[slash ? slash - silence->pattern : 0] = '\0';
    bool fits = false;
    for (uint32_t node = 0; !fits && node < topology->nodes.count; node++) {
        fits = matches_place(silence->pattern, topology, node, 0);
        const unsigned ports = *stem && matches_place(stem, topology, node, 0)
                                   ? node_at(topology, node)->port_count
                                   : 0;
        for (unsigned number = 1; !fits && number <= ports; number++)
            fits = matches_place(silence->pattern, topology, node, number);
    }
    free(stem);
    return fits;
}

const char *silence_line(char line[SILENCE_LINE_SIZE], const struct topology *topology,
                         const struct finding *finding)
{
    /* To a later run, only the adapter's name shows whose rail an empty port was. */
    const bool by_adapter = finding->type == &link_down_finding && finding->peer.port != NO_INDEX &&
                            node_at(topology, finding->peer.node)->host_source != HOST_UNNAMED &&
                            node_at(topology, finding->peer.node)->kind == NODE_ADAPTER;
    const struct finding_end *end = by_adapter ? &finding->peer : &finding->end;
    text_format(line, SILENCE_LINE_SIZE, "%s = ", finding->type->name);
    /* A label may hold what the file or a pattern would take for something else. */
    if (*end->label && !strpbrk(end->label, ",\"*?[\\;#") &&
        strchr(end->label, '/') == strrchr(end->label, '/') && !strstr(end->label, " until ") &&
        !strstr(end->label, " because "))
        return text_append(line, SILENCE_LINE_SIZE, "%s", end->label);
    if (!end->guid)
        return text_append(line, SILENCE_LINE_SIZE, "*");
    if (guid_is_real(end->guid))
        text_append(line, SILENCE_LINE_SIZE, "0x%016" PRIx64, end->guid);
    else
        for (const char *at = end->name; *at; at++)
            text_append(line, SILENCE_LINE_SIZE, "%c", strchr(",\"*[\\;# ", *at) ? '?' : *at);
    return end->number ? text_append(line, SILENCE_LINE_SIZE, "/%u", end->number) : line;
}
