#include "ibtop/source/name_map.h"

#include <string.h>

#include "ibtop/base/lines.h"
#include "ibtop/base/text.h"

#define SIZE_LIMIT (32 * MEBIBYTE)

struct name_map {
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

void name_map_apply(const struct name_map *map, struct topology *topology)
{
    for (size_t i = 0; map && i < topology->nodes.count; i++) {
        struct node *node = &topology->nodes.items[i];
        const uint32_t entry = index_map_get(&map->by_guid, node->guid);
        if (entry != NO_INDEX)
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
    index_map_free(&map->by_guid);
    free(map);
}
