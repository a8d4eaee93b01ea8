/* Which host an adapter is in. Jobs, --node and silencing all go by this. */
#include <ctype.h>
#include <fnmatch.h>
#include <string.h>
#include <strings.h>

#include "ibtop/base/text.h"
#include "ibtop/model/topology.h"

/* Planes and replaced adapters repeat a description a few times. A cloned image does so often. */
enum { MOST_REPEATS = 4 };

/* The first word of an adapter that its host has not named, and of a host that has no name. */
static const char *const placeholders[] = {
    "",          "MT[0-9][0-9][0-9][0-9]*",
    "Mellanox",  "NVIDIA",
    "QLogic",    "ConnectX*",
    "BlueField", "BlueField-[0-9]",
    "localhost", "localhost.*",
    "ubuntu",    "debian",
    "(none)",    "HCA-[0-9]*",
    "mlx[45]_*", "0x????????????????",
};

static const char *device_in(const char *text)
{
    text += strcspn(text, " ");
    return text + strspn(text, " ");
}

static bool word_has_digit(const char *text)
{
    return strcspn(text, "0123456789") < strcspn(text, " ");
}

/* "Obsidian Longbow X100", but neither "Login mlx5_0" nor "LOGIN HCA-1". */
static bool starts_with_maker(const char *text)
{
    const char *next = device_in(text);
    const bool is_device = strncasecmp(next, "HCA-", 4) == 0 ||
                           (islower((unsigned char)*next) && word_has_digit(next));
    return strcasestr(text, "Mellanox Technologies") ||
           (isupper((unsigned char)*text) && !word_has_digit(text) && *next && !is_device);
}

/* The first word, less a device that is joined to it as in "gpu0_mlx5_1". */
static const char *host_in(char host[NAME_SIZE], const char *text)
{
    const size_t length = SMALLER(strcspn(text, " "), NAME_SIZE - 1U);
    *(char *)mempcpy(host, text, length) = '\0';
    char *device = strstr(host, "mlx5_");
    if (device && device > host && strchr("_-:/", device[-1]))
        device[-1] = '\0';
    return host;
}

static bool names_a_host(const char *text)
{
    char host[NAME_SIZE];
    const int initial = tolower((unsigned char)*host_in(host, text));
    for (size_t i = 0; i < COUNT_OF(placeholders); i++)
        if (tolower((unsigned char)*placeholders[i]) == initial &&
            fnmatch(placeholders[i], host, FNM_CASEFOLD) == 0)
            return false;
    return true;
}

static uint64_t key_of_start(const char *host, size_t length)
{
    char lower[NAME_SIZE] = "";
    for (size_t i = 0; i < SMALLER(length, sizeof lower - 1); i++)
        lower[i] = (char)tolower((unsigned char)host[i]);
    return hash_text(lower);
}

uint64_t name_key(const char *name)
{
    return key_of_start(name, strlen(name));
}

size_t length_without_domain(const char *host)
{
    const bool is_address = !host[strspn(host, "0123456789.")];
    return is_address ? strlen(host) : strcspn(host, ".");
}

static const char *node_host_text(const struct node *node)
{
    if (node->host_source == HOST_UNNAMED)
        return "";
    return node->host_source == HOST_BY_NAME ? node->name : node_description(node);
}

const char *node_host_name(char host[NAME_SIZE], const struct node *node)
{
    return host_in(host, node_host_text(node));
}

const char *node_device_name(const struct node *node)
{
    return device_in(node_host_text(node));
}

/* How many adapters give each description that has a device in it. */
static struct index_map count_descriptions(const struct topology *topology)
{
    struct index_map counts = {0};
    for (uint32_t node = 0; node < topology->nodes.count; node++) {
        const char *description = node_description(node_at(topology, node));
        if (node_at(topology, node)->kind != NODE_ADAPTER || !*device_in(description))
            continue;
        const uint32_t count = index_map_get(&counts, hash_text(description));
        index_map_put(&counts, hash_text(description), count == NO_INDEX ? 1 : count + 1);
    }
    return counts;
}

static enum host_source source_of(const struct node *node, const struct index_map *counts)
{
    if (node->kind != NODE_ADAPTER)
        return HOST_UNNAMED;
    const char *description = node_description(node);
    const bool is_mapped = strcmp(node->name, description) != 0 && names_a_host(node->name);
    const uint32_t repeats = index_map_get(counts, hash_text(description));
    if (names_a_host(description) && !starts_with_maker(description) &&
        (repeats == NO_INDEX || repeats <= (is_mapped ? 1 : MOST_REPEATS)))
        return HOST_BY_DESCRIPTION;
    return is_mapped ? HOST_BY_NAME : HOST_UNNAMED;
}

/* One is the other, or the other with more of a domain. */
static bool are_one_host(const char *left, const char *right)
{
    const size_t length = SMALLER(strlen(left), strlen(right));
    return strncasecmp(left, right, length) == 0 && strchr(".", left[length]) &&
           strchr(".", right[length]);
}

static void enter_name(struct topology *topology, const char *name, size_t length, uint32_t host)
{
    if (length && index_map_get(&topology->hosts_by_name, key_of_start(name, length)) == NO_INDEX)
        index_map_put(&topology->hosts_by_name, key_of_start(name, length), host);
}

/* `fullest` has, for each host, the adapter that gives the most of its domain. */
static void join_host(struct topology *topology, uint32_t index, uint32_t *fullest)
{
    char name[NAME_SIZE], known[NAME_SIZE] = "";
    struct node *node = &topology->nodes.items[index];
    node->host = topology_find_host(topology, node_host_name(name, node));
    if (node->host != NO_INDEX)
        node_host_name(known, node_at(topology, fullest[node->host]));
    if (node->host == NO_INDEX || !are_one_host(name, known))
        node->host = index;
    if (node->host == index || strlen(name) > strlen(known))
        fullest[node->host] = index;
    enter_name(topology, name, strlen(name), node->host);
    enter_name(topology, name, length_without_domain(name), node->host);
}

void topology_group_hosts(struct topology *topology)
{
    struct index_map counts = count_descriptions(topology);
    uint32_t *fullest = allocate(topology->nodes.count, sizeof *fullest);
    index_map_free(&topology->hosts_by_name);
    for (uint32_t index = 0; index < topology->nodes.count; index++) {
        struct node *node = &topology->nodes.items[index];
        node->host_source = (uint8_t)source_of(node, &counts);
        if (node->host_source != HOST_UNNAMED)
            join_host(topology, index, fullest);
    }
    /* A host also answers to what the name map calls it, unless that is another's own name. */
    for (uint32_t index = 0; index < topology->nodes.count; index++) {
        const struct node *node = node_at(topology, index);
        char alias[NAME_SIZE];
        if (node->host_source != HOST_BY_DESCRIPTION || !*node->description ||
            !names_a_host(node->name))
            continue;
        enter_name(topology, alias, strlen(host_in(alias, node->name)), node->host);
        enter_name(topology, alias, length_without_domain(alias), node->host);
    }
    free(fullest);
    index_map_free(&counts);
}

uint32_t topology_find_host(const struct topology *topology, const char *name)
{
    const uint32_t host = index_map_get(&topology->hosts_by_name, name_key(name));
    if (host != NO_INDEX)
        return host;
    return index_map_get(&topology->hosts_by_name, key_of_start(name, length_without_domain(name)));
}

void topology_list_host(const struct topology *topology, const char *name, index_list *nodes)
{
    const uint32_t host = index_map_get(&topology->hosts_by_name, name_key(name));
    for (uint32_t node = 0; node < topology->nodes.count; node++) {
        char own[NAME_SIZE];
        if (*node_host_name(own, node_at(topology, node)) &&
            (node_at(topology, node)->host == host ||
             (!strchr(name, ' ') && are_one_host(own, name))))
            VECTOR_PUSH(nodes, node);
    }
}

uint32_t topology_host_of(const struct topology *topology, uint32_t node)
{
    if (node == NO_INDEX || node_at(topology, node)->kind != NODE_ADAPTER)
        return NO_INDEX;
    return node_at(topology, node)->host_source == HOST_UNNAMED ? node
                                                                : node_at(topology, node)->host;
}

uint64_t node_host_series(const struct node *node)
{
    char host[NAME_SIZE], series[NAME_SIZE] = "";
    const size_t length = length_without_domain(node_host_name(host, node));
    bool in_number = false;
    for (size_t i = 0, kept = 0; i < length; i++) {
        const unsigned char byte = (unsigned char)host[i];
        in_number = in_number ? isxdigit(byte) : isdigit(byte);
        if (!in_number)
            series[kept++] = (char)tolower(byte);
    }
    return length ? hash_text(series) : 0;
}
