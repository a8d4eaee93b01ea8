#include "ibtop/source/name_map.h"

#include <string.h>
#include <strings.h>

#include "ibtop/base/lines.h"
#include "ibtop/base/text.h"

#define SIZE_LIMIT (32 * MEBIBYTE)

/* The text on each side of a '*'. */
struct affixes {
    char before[NAME_SIZE], after[NAME_SIZE];
};

struct host_rule {
    struct affixes from, to;
};

struct name_map {
    VECTOR(struct host_rule) host_rules;
    struct index_map by_guid;
    VECTOR(char *) names;
};

/* Quoted, or up to a comment. */
static char *cut_name(char *text, struct error *error)
{
    const bool quoted = *text == '"';
    char *end = strchrnul(text + quoted, quoted ? '"' : '#');
    if (quoted && !*end) {
        error_set(error, false, "the name's closing quote is missing");
        return NULL;
    }
    *end = '\0';
    char *name = text_trim(text + quoted);
    if (!*name)
        error_set(error, false, "a name must follow the GUID");
    return *name ? name : NULL;
}

static bool add_line(void *context, char *line, struct error *error)
{
    struct name_map *map = context;
    const char *guid_text = strsep(&line, " \t");
    uint64_t guid;
    if (!parse_unsigned(guid_text, &guid) ||
        (*guid_text == '0' && strncasecmp(guid_text, "0x", 2) != 0))
        return FAIL(error, "'%.40s' is not a GUID: lines look like 0x0002c903007b78b0 \"leaf12\"",
                    guid_text);
    const char *name = cut_name(line ? text_trim(line) : (char[]){""}, error);
    if (name && index_map_get(&map->by_guid, guid) == NO_INDEX) {
        index_map_put(&map->by_guid, guid, (uint32_t)map->names.count);
        VECTOR_PUSH(&map->names, duplicate_text(name));
    }
    return name;
}

struct name_map *name_map_load(const char *path, struct error *error)
{
    struct name_map *map = allocate(1, sizeof *map);
    if (read_lines(path, SIZE_LIMIT, add_line, map, error))
        return map;
    name_map_free(map);
    return NULL;
}

static bool take_affixes(char *text, struct affixes *affixes)
{
    char *after = text ? strchr(text, '*') : NULL;
    if (!after)
        return false;
    *after++ = '\0';
    const char *before = text_trim(text);
    after = text_trim(after);
    if (strpbrk(before, "= ") || strpbrk(after, "*= "))
        return false;
    text_clean(affixes->before, sizeof affixes->before, before, strlen(before));
    text_clean(affixes->after, sizeof affixes->after, after, strlen(after));
    return true;
}

bool name_map_add_host_rules(struct name_map **map, const char *rules, struct error *error)
{
    if (!*map)
        *map = allocate(1, sizeof **map);
    char *copy = duplicate_text(rules);
    bool good = true;
    for (char *rest = copy; good && rest;) {
        struct host_rule rule;
        char *to = strsep(&rest, ",");
        char *from = strsep(&to, "=");
        good = take_affixes(from, &rule.from) && take_affixes(to, &rule.to);
        if (good)
            VECTOR_PUSH(&(*map)->host_rules, rule);
    }
    free(copy);
    return good || FAIL_USAGE(error,
                              "--host-map takes rules such as '*-ib=*', with one * on each side, "
                              "not '%.80s'",
                              rules);
}

/* If the rule fits. It may leave out the domain. */
static void rename_host(struct node *node, const struct host_rule *rule)
{
    char host[NAME_SIZE];
    node_host_name(host, node);
    const size_t before = strlen(rule->from.before), after = strlen(rule->from.after);
    const size_t end = strchr(rule->from.after, '.') ? strlen(host) : length_without_domain(host);
    if (end > before + after && strncasecmp(host, rule->from.before, before) == 0 &&
        strncasecmp(host + end - after, rule->from.after, after) == 0)
        text_format(node->description, sizeof node->description, "%s%.*s%s%s", rule->to.before,
                    (int)(end - before - after), host + before, rule->to.after, node->name + end);
}

void name_map_apply(const struct name_map *map, struct topology *topology)
{
    for (size_t i = 0; map && i < topology->nodes.count; i++) {
        struct node *node = &topology->nodes.items[i];
        /* A node from a cache has been through this before. */
        for (size_t rule = 0; !*node->description && rule < map->host_rules.count; rule++)
            rename_host(node, &map->host_rules.items[rule]);
        const uint32_t entry = index_map_get(&map->by_guid, node->guid);
        if (entry == NO_INDEX)
            continue;
        if (!*node->description)
            text_format(node->description, sizeof node->description, "%s", node->name);
        node_set_name(node, map->names.items[entry], strlen(map->names.items[entry]));
    }
}

void name_map_free(struct name_map *map)
{
    if (!map)
        return;
    for (size_t i = 0; i < map->names.count; i++)
        free(map->names.items[i]);
    free(map->names.items);
    free(map->host_rules.items);
    index_map_free(&map->by_guid);
    free(map);
}
