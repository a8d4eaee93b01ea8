#include "short_hosts.h"

#include <string.h>

#include "detection.h"
#include "ibtop/base/random.h"

enum { MOST_RAILS = 64, MOST_LAYOUTS = 8 };

/* Hosts whose names differ only in their numbers, and that have the same model of adapter. */
struct namesakes {
    uint32_t hosts, norm;
    uint32_t with_rails[MOST_RAILS + 1];
    /* The ways in which whole hosts name their rails. */
    struct layout {
        uint64_t key;
        uint32_t example, hosts;
    } layouts[MOST_LAYOUTS];
};

static uint64_t series_key(const struct cluster *cluster, const struct host *host)
{
    const uint64_t names = node_host_series(node_at(cluster->topology, host->id));
    uint16_t newest = 0;
    for (size_t i = 0; i < host->rails.count; i++)
        newest = LARGER(newest, node_of_port(cluster->topology, host->rails.items[i])->device_id);
    return names && host->rails.count && host->rails.count <= MOST_RAILS ? names + newest : 0;
}

static uint64_t rail_key(const struct topology *topology, uint32_t port)
{
    const struct port *at = port_at(topology, port);
    return scramble(hash_text(node_device_name(node_of_port(topology, port))) +
                    (at->plane ? 1 : at->number));
}

/* The host's rail of the same name as this one of another host, or NO_INDEX. */
static uint32_t same_rail(const struct topology *topology, const struct host *host, uint32_t port)
{
    for (size_t i = 0; i < host->rails.count; i++)
        if (rail_key(topology, host->rails.items[i]) == rail_key(topology, port))
            return host->rails.items[i];
    return NO_INDEX;
}

static bool has_rails_of(const struct topology *topology, const struct host *whole,
                         const struct host *host)
{
    for (size_t i = 0; i < host->rails.count; i++)
        if (same_rail(topology, whole, host->rails.items[i]) == NO_INDEX)
            return false;
    return true;
}

static void note_layout(const struct cluster *cluster, struct namesakes *series, uint32_t index)
{
    const struct host *host = &cluster->hosts.items[index];
    uint64_t key = 0;
    for (size_t i = 0; i < host->rails.count; i++)
        key += rail_key(cluster->topology, host->rails.items[i]);
    for (struct layout *layout = series->layouts; layout < series->layouts + MOST_LAYOUTS;
         layout++) {
        if (!layout->hosts || layout->key == key) {
            *layout = (struct layout){key, index, layout->hosts + 1};
            return;
        }
    }
}

/* Returns whether some whole namesakes have all the rails that it has, by name. */
static bool name_lack(const struct cluster *cluster, const struct namesakes *series,
                      struct short_host *entry)
{
    const struct topology *topology = cluster->topology;
    const struct host *hosts = cluster->hosts.items, *whole = NULL;
    uint32_t most = 0;
    for (const struct layout *layout = series->layouts; layout < series->layouts + MOST_LAYOUTS;
         layout++) {
        if (layout->hosts > most &&
            has_rails_of(topology, &hosts[layout->example], &hosts[entry->host])) {
            whole = &hosts[layout->example];
            most = layout->hosts;
        }
    }
    for (size_t i = 0; whole && i < whole->rails.count; i++) {
        const uint32_t port = whole->rails.items[i];
        if (same_rail(topology, &hosts[entry->host], port) != NO_INDEX)
            continue;
        SAY_MORE(entry->lacks, "%s%s", *entry->lacks ? ", " : "",
                 node_device_name(node_of_port(topology, port)));
        if (node_of_port(topology, port)->port_count > 1 && !port_at(topology, port)->plane)
            SAY_MORE(entry->lacks, "/%u", port_at(topology, port)->number);
    }
    return whole;
}

/* A whole namesake on the leaf of its first rail. It shows where the others would be plugged in. */
static const struct host *find_neighbour(const struct cluster *cluster, const struct host *host,
                                         uint32_t norm)
{
    const uint32_t leaf = far_node(cluster->topology, host->rails.items[0]);
    if (leaf == NO_INDEX)
        return NULL;
    FOR_EACH_PORT (port, cluster->topology, leaf) {
        const struct host *other = cluster_host(cluster, far_node(cluster->topology, port));
        if (other && other->rails.count == norm && has_rails_of(cluster->topology, other, host))
            return other;
    }
    return NULL;
}

/* How many ports further on each leaf the host is than its neighbour, if all leaves agree. */
static bool find_offset(const struct topology *topology, const struct host *host,
                        const struct host *neighbour, int *offset)
{
    for (size_t i = 0; i < host->rails.count; i++) {
        const uint32_t own = far_end(topology, host->rails.items[i]);
        const uint32_t other =
            far_end(topology, same_rail(topology, neighbour, host->rails.items[i]));
        if (own == NO_INDEX || other == NO_INDEX)
            return false;
        const int distance = port_at(topology, own)->number - port_at(topology, other)->number;
        if (i && distance != *offset)
            return false;
        *offset = distance;
    }
    return true;
}

/* Returns whether an adapter that still has its factory name is on this port of a leaf. */
static bool look_at(const struct cluster *cluster, uint32_t port, struct short_host *entry)
{
    const uint32_t far = far_node(cluster->topology, port);
    entry->in_doubt |= port_may_hide_link(port_at(cluster->topology, port));
    return cluster_host(cluster, far) &&
           node_at(cluster->topology, far)->host_source == HOST_UNNAMED;
}

static bool look_on(const struct cluster *cluster, uint32_t leaf, struct short_host *entry)
{
    FOR_EACH_PORT (port, cluster->topology, leaf)
        if (look_at(cluster, port, entry))
            return true;
    return false;
}

/* Without a guide, it is on the leaf of all the others, or else on one that is not there. */
static bool look_alone(const struct cluster *cluster, struct short_host *entry)
{
    const struct topology *topology = cluster->topology;
    const index_list *rails = &cluster->hosts.items[entry->host].rails;
    const uint32_t leaf = far_node(topology, rails->items[0]);
    entry->in_doubt = topology_structure(topology)->has_unexplored;
    for (size_t i = 0; i < rails->count; i++)
        if (leaf == NO_INDEX ||
            box_of(topology, far_node(topology, rails->items[i])) != box_of(topology, leaf))
            return false;
    return look_on(cluster, leaf, entry);
}

/* Returns whether the rail may well be there, under another name. */
static bool look_for_rail(const struct cluster *cluster, struct short_host *entry)
{
    const struct topology *topology = cluster->topology;
    const struct host *host = &cluster->hosts.items[entry->host];
    const struct host *guide = find_neighbour(cluster, host, entry->norm);
    if (!guide)
        return look_alone(cluster, entry);
    int offset = 0;
    const bool is_exact = find_offset(topology, host, guide, &offset);
    for (size_t i = 0; i < guide->rails.count; i++) {
        const uint32_t end = far_end(topology, guide->rails.items[i]);
        if (end == NO_INDEX || same_rail(topology, host, guide->rails.items[i]) != NO_INDEX)
            continue;
        const struct port *near = port_at(topology, end);
        const uint32_t port =
            is_exact ? topology_port_of(topology, near->node, (unsigned)(near->number + offset))
                     : NO_INDEX;
        if (port == NO_INDEX ? look_on(cluster, near->node, entry) : look_at(cluster, port, entry))
            return true;
    }
    return false;
}

/* A host with half the rails or fewer is another kind of host, unless such hosts are rare. */
static void judge_host(const struct cluster *cluster, const struct namesakes *series,
                       uint32_t index, short_host_list *found)
{
    const size_t rails = cluster->hosts.items[index].rails.count;
    struct short_host entry = {index, series->norm, series->with_rails[series->norm]};
    const bool is_rare = 10 * series->with_rails[rails] <= LARGER(entry.at_norm, 10);
    const bool fits = name_lack(cluster, series, &entry);
    const bool is_short = 2 * rails > entry.norm ? fits || rails + 1 == entry.norm
                                                 : fits && is_rare && entry.at_norm > 2;
    if (is_short && !look_for_rail(cluster, &entry))
        VECTOR_PUSH(found, entry);
}

bool lack_the_same(const struct short_host *left, const struct short_host *right)
{
    return left->norm == right->norm && strcmp(left->lacks, right->lacks) == 0;
}

static int compare_short_hosts(const void *left, const void *right, void *context)
{
    const struct short_host *a = left, *b = right;
    const struct host *hosts = context;
    if (lack_the_same(a, b))
        return text_compare_natural(hosts[a->host].name, hosts[b->host].name);
    return a->norm != b->norm ? (int)a->norm - (int)b->norm : strcmp(a->lacks, b->lacks);
}

void find_short_hosts(const struct cluster *cluster, short_host_list *found)
{
    VECTOR(struct namesakes) all = {0};
    struct index_map by_key = {0};
    uint32_t *series_of = allocate(cluster->hosts.count, sizeof *series_of);
    for (uint32_t host = 0; host < cluster->hosts.count; host++) {
        const uint64_t key = series_key(cluster, &cluster->hosts.items[host]);
        if (key && index_map_get(&by_key, key) == NO_INDEX) {
            index_map_put(&by_key, key, (uint32_t)all.count);
            VECTOR_PUSH(&all, (struct namesakes){0});
        }
        series_of[host] = index_map_get(&by_key, key);
        if (series_of[host] >= all.count)
            continue;
        all.items[series_of[host]].hosts++;
        all.items[series_of[host]].with_rails[cluster->hosts.items[host].rails.count]++;
    }
    for (size_t i = 0; i < all.count; i++)
        for (uint32_t rails = 2; rails <= MOST_RAILS; rails++)
            if (2 * all.items[i].with_rails[rails] >= LARGER(all.items[i].hosts, 4))
                all.items[i].norm = rails;
    for (uint32_t host = 0; host < cluster->hosts.count; host++)
        if (series_of[host] < all.count &&
            cluster->hosts.items[host].rails.count == all.items[series_of[host]].norm)
            note_layout(cluster, &all.items[series_of[host]], host);
    found->count = 0;
    for (uint32_t host = 0; host < cluster->hosts.count; host++)
        if (series_of[host] < all.count &&
            cluster->hosts.items[host].rails.count < all.items[series_of[host]].norm)
            judge_host(cluster, &all.items[series_of[host]], host, found);
    if (found->count)
        qsort_r(found->items, found->count, sizeof(struct short_host), compare_short_hosts,
                cluster->hosts.items);
    free(series_of);
    free(all.items);
    index_map_free(&by_key);
}
