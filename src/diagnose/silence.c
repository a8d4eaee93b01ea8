/* Whether the site has silenced a finding. */
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/diagnose/rules.h"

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

bool rules_silence(const struct diagnosis_rules *rules, const struct topology *topology,
                   const struct finding *finding)
{
    for (size_t i = 0; i < rules->silences.count; i++) {
        const struct silence *silence = &rules->silences.items[i];
        if ((!silence->type || silence->type == finding->type) &&
            (matches_end(silence->pattern, topology, &finding->end) ||
             matches_end(silence->pattern, topology, &finding->peer)))
            return true;
    }
    return false;
}
