#include "node_patterns.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/model/hostlist.h"

enum { MOST_NAMES = 65536 };

/* What a node answers to. */
enum { ITS_LABEL, ITS_NAME, ITS_HOST, ITS_SHORT_HOST, ITS_NAMES };

struct search {
    const struct topology *topology;
    index_list *nodes;
    bool found;
    struct error *error;
};

bool is_node_pattern(const char *text)
{
    return strpbrk(text, "*?[,");
}

static void names_of(const struct node *node, char names[ITS_NAMES][NAME_SIZE])
{
    memcpy(names[ITS_LABEL], node->label, NAME_SIZE);
    memcpy(names[ITS_NAME], node->name, NAME_SIZE);
    const char *host = node_host_name(names[ITS_HOST], node);
    text_format(names[ITS_SHORT_HOST], NAME_SIZE, "%.*s", (int)strcspn(host, "."), host);
}

static uint64_t key_in_any_case(char *name)
{
    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return hash_text(name);
}

/* Goes through the nodes once, for either kind of pattern. Returns the names that matched. */
static struct index_map collect(struct search *search, const struct host_pattern *list,
                                const char *glob)
{
    struct index_map matched = {0};
    for (uint32_t node = 0; node < search->topology->nodes.count; node++) {
        char names[ITS_NAMES][NAME_SIZE];
        names_of(node_at(search->topology, node), names);
        bool matches = false;
        for (size_t i = 0; i < ITS_NAMES; i++) {
            if (!*names[i] || (list ? !host_pattern_matches(list, names[i])
                                    : fnmatch(glob, names[i], FNM_CASEFOLD) != 0))
                continue;
            index_map_put(&matched, key_in_any_case(names[i]), node);
            matches = true;
        }
        if (matches)
            VECTOR_PUSH(search->nodes, node);
    }
    return matched;
}

static void match_list(void *context, const struct host_pattern *list)
{
    struct search *search = context;
    if (list->count > MOST_NAMES) {
        search->found =
            FAIL_USAGE(search->error, "a host list gives at most %d names, not %" PRIu64,
                       MOST_NAMES, list->count);
        return;
    }
    struct index_map matched = collect(search, list, NULL);
    for (uint64_t place = 0; search->found && place < list->count; place++) {
        char name[HOST_NAME_SIZE];
        host_pattern_name(name, list, place);
        if (index_map_get(&matched, key_in_any_case(name)) == NO_INDEX)
            search->found = FAIL(search->error, "no node or host on the fabric is called '%s'",
                                 host_pattern_name(name, list, place));
    }
    index_map_free(&matched);
}

static void match_glob(struct search *search, const char *glob)
{
    struct index_map matched = collect(search, NULL, glob);
    if (!matched.count)
        search->found = FAIL(search->error, "no node or host on the fabric matches '%s'", glob);
    index_map_free(&matched);
}

/* Up to the first comma that is not in brackets. */
static size_t item_length(const char *text)
{
    size_t length = 0;
    for (bool in_brackets = false; text[length] && (in_brackets || text[length] != ','); length++)
        in_brackets = text[length] == '[' || (in_brackets && text[length] != ']');
    return length;
}

bool list_matching_nodes(const struct topology *topology, const char *text, index_list *nodes,
                         struct error *error)
{
    struct search search = {topology, nodes, true, error};
    const size_t before = nodes->count;
    for (const char *next = text; search.found && *next; next += strspn(next, ",")) {
        const size_t length = item_length(next);
        char *item = allocate(length + 1, 1);
        text_clean(item, length + 1, next, length);
        const char *name = text_trim(item);
        if (strpbrk(name, "*?") || !strchr(name, '['))
            match_glob(&search, name);
        else if (!hostlist_each(name, match_list, &search, error))
            search.found = false;
        free(item);
        next += length;
    }
    return search.found && nodes->count > before;
}
