#include "like_links.h"

#include "detection.h"
#include "ibtop/base/random.h"
#include "ibtop/model/structure.h"

/* Further rates are left uncounted. */
enum { MOST_RATES = 8 };

struct rate_counts {
    struct link_rate rates[MOST_RATES];
    uint32_t counts[MOST_RATES];
};

/* The sets of like links that a link is in. A group is those between the same two roles, or to
 * hosts of one series of names. */
enum like_set { IN_FABRIC, IN_GROUP, ON_SWITCH, IN_GROUP_ON_SWITCH, LIKE_SETS };

bool rate_is_below(struct link_rate rate, struct link_rate other)
{
    return !link_rates_equal(rate, other) && link_gbps(rate) < link_gbps(other);
}

bool is_real_cable(const struct topology *topology, uint32_t port)
{
    const uint32_t far = far_node(topology, port);
    return far != NO_INDEX && port_is_up(port_at(topology, port)) &&
           node_at(topology, far)->kind != NODE_AGGREGATION && !link_is_in_box(topology, port);
}

static uint64_t model_of(const struct node *node)
{
    return scramble((uint64_t)node->vendor_id << 32 | (uint64_t)node->device_id << 8 | node->kind);
}

/* The same from either end. */
static uint64_t kind_of(const struct topology *topology, uint32_t port)
{
    return model_of(node_of_port(topology, port)) +
           model_of(node_at(topology, far_node(topology, port))) +
           (port_at(topology, port)->plane != 0);
}

static void keys_of(const struct topology *topology, uint32_t port, uint64_t keys[LIKE_SETS])
{
    const uint32_t near = port_at(topology, port)->node, far = far_node(topology, port);
    uint64_t group = node_host_series(node_at(topology, far));
    if (is_switch(topology, far))
        group = scramble(place_of(topology, near)->role + 1ULL) +
                scramble(place_of(topology, far)->role + 1ULL);
    else if (!group) /* nothing sets an adapter without a name apart */
        group = scramble(node_at(topology, far)->guid);
    keys[IN_FABRIC] = kind_of(topology, port);
    keys[IN_GROUP] = scramble(keys[IN_FABRIC] + group);
    keys[ON_SWITCH] = scramble(keys[IN_FABRIC] + near);
    keys[IN_GROUP_ON_SWITCH] = scramble(keys[IN_GROUP] + near);
}

static void add_rate(struct like_links *like, uint64_t key, struct link_rate rate)
{
    if (index_map_get(&like->by_key, key) == NO_INDEX) {
        index_map_put(&like->by_key, key, (uint32_t)like->counts.count);
        VECTOR_PUSH(&like->counts, (struct rate_counts){0});
    }
    struct rate_counts *set = &like->counts.items[index_map_get(&like->by_key, key)];
    for (size_t i = 0; i < MOST_RATES; i++) {
        if (!set->counts[i] || link_rates_equal(set->rates[i], rate)) {
            set->rates[i] = rate;
            set->counts[i]++;
            return;
        }
    }
}

static bool has_mixed_rates(const struct like_links *like, uint64_t key)
{
    const uint32_t set = index_map_get(&like->by_key, key);
    return set != NO_INDEX && like->counts.items[set].counts[1];
}

static bool is_counted(const struct topology *topology, uint32_t port)
{
    return is_switch_port(topology, port) && is_real_cable(topology, port);
}

void like_links_count(struct like_links *like, const struct topology *topology)
{
    like_links_free(like);
    like->fastest = allocate(topology->nodes.count, sizeof *like->fastest);
    for (uint32_t index = 0; index < topology->ports.count; index++) {
        const struct port *port = port_at(topology, index);
        struct link_rate *fastest = &like->fastest[port->node];
        if (!is_counted(topology, index))
            continue;
        if (!fastest->lanes || rate_is_below(*fastest, port->rate))
            *fastest = port->rate;
        if (cable_of(topology, index) == index)
            add_rate(like, kind_of(topology, index), port->rate);
    }
    for (uint32_t index = 0; index < topology->ports.count; index++) {
        const struct port *port = port_at(topology, index);
        if (!is_counted(topology, index) || !has_mixed_rates(like, kind_of(topology, index)))
            continue;
        uint64_t keys[LIKE_SETS];
        keys_of(topology, index, keys);
        const bool is_first_end = cable_of(topology, index) == index;
        if (is_first_end)
            add_rate(like, keys[IN_GROUP], port->rate);
        if (is_first_end || far_node(topology, index) != port->node) {
            add_rate(like, keys[ON_SWITCH], port->rate);
            add_rate(like, keys[IN_GROUP_ON_SWITCH], port->rate);
        }
    }
}

void like_links_free(struct like_links *like)
{
    free(like->counts.items);
    index_map_free(&like->by_key);
    free(like->fastest);
    *like = (struct like_links){0};
}

static struct faster_links compare(const struct like_links *like, uint64_t key,
                                   struct link_rate rate)
{
    struct faster_links links = {.best = rate};
    const uint32_t index = index_map_get(&like->by_key, key);
    for (size_t i = 0; index != NO_INDEX && i < MOST_RATES; i++) {
        const struct rate_counts *set = &like->counts.items[index];
        if (set->counts[i] && link_rates_equal(rate, set->rates[i]))
            links.equal = set->counts[i] - 1;
        if (set->counts[i] > links.faster && rate_is_below(rate, set->rates[i])) {
            links.best = set->rates[i];
            links.faster = set->counts[i];
        }
    }
    return links;
}

static bool outnumber(const struct faster_links *links)
{
    return links->faster >= links->equal + 2;
}

bool like_links_outrun(const struct like_links *like, const struct topology *topology,
                       uint32_t port, struct faster_links *evidence)
{
    const struct port *own = port_at(topology, port);
    if (!is_counted(topology, port) || !rate_is_below(own->rate, like->fastest[own->node]) ||
        !has_mixed_rates(like, kind_of(topology, port)))
        return false;
    uint64_t keys[LIKE_SETS];
    struct faster_links sets[LIKE_SETS];
    keys_of(topology, port, keys);
    for (enum like_set set = 0; set < LIKE_SETS; set++) {
        sets[set] = compare(like, keys[set], own->rate);
        sets[set].on_its_switch = set >= ON_SWITCH;
    }
    /* A group that mostly runs at this rate was built so, but a single lane suits none. */
    const bool is_apart = sets[IN_GROUP].equal && sets[IN_GROUP].faster <= sets[IN_GROUP].equal;
    if (outnumber(&sets[IN_GROUP_ON_SWITCH]))
        *evidence = sets[IN_GROUP_ON_SWITCH];
    else if (own->rate.lanes == 1 ? sets[ON_SWITCH].faster > 0
                                  : !is_apart && outnumber(&sets[ON_SWITCH]))
        *evidence = sets[ON_SWITCH];
    else if (!is_apart && !sets[ON_SWITCH].equal &&
             sets[IN_FABRIC].faster >= 4 * sets[IN_FABRIC].equal + 2)
        *evidence = sets[IN_FABRIC];
    else
        return false;
    return true;
}
