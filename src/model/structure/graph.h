/* The switches and the trunks between them. A trunk is all the cables between two switches. */
#pragma once

#include "ibtop/model/structure.h"

/* So many switches that agree make a pattern by themselves. */
enum { FEWEST_WHOLE = 3 };
/* Among so few switches, so few cables that were laid as need arose can look like a pattern. */
enum { MOST_AD_HOC_SWITCHES = 16, MOST_AD_HOC_CABLES = 7 };

struct trunk {
    uint32_t far, cables;
};

struct vertex {
    uint32_t first_trunk, trunks;
    uint32_t cables; /* in those */
    bool has_free_port;
    uint32_t subnet; /* the first switch that it can reach */
};

/* Counts by node. Clearing it costs only as much as was counted. */
struct node_counts {
    uint32_t *counts;
    index_list nodes; /* those above 0 */
};

struct graph {
    const struct topology *topology;
    struct structure *structure;
    struct place *places;    /* the structure's */
    struct vertex *vertices; /* for each node */
    VECTOR(struct trunk) trunks;
    index_list switches;
    bool *is_mesh; /* for each subnet */
    struct node_counts counted;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `each` is declared here. */
#define FOR_EACH_TRUNK(each, graph, node)                                                        \
    for (const struct trunk *each = (graph)->trunks.items + (graph)->vertices[node].first_trunk, \
                            *each##_end = (each) + (graph)->vertices[node].trunks;               \
         (each) < each##_end; (each)++)
/* NOLINTEND(bugprone-macro-parentheses) */

#define FOR_EACH_NODE(node, list)                                                    \
    for (uint32_t node##_step = 0, node;                                             \
         node##_step < (list)->count && ((node) = (list)->items[node##_step], true); \
         node##_step++)

/* graph.c */

/* Also fills in the places' `hosts` and `unexplored`. */
struct graph graph_of(const struct topology *topology, struct structure *structure);
void graph_free(struct graph *graph);
uint32_t cables_between(const struct graph *graph, uint32_t node, uint32_t far);
uint32_t cables_to_tier(const struct graph *graph, uint32_t node, uint32_t tier);
/* Those that do not lead down. A leaf's cables to other leaves count only in a mesh. */
uint32_t outward_cables(const struct graph *graph, uint32_t node);
/* Leaves in `counted`, for each switch two hops away, how many neighbours it shares with this. */
void count_common_neighbours(struct graph *graph, uint32_t node);
/* For each switch of these tiers, the first that it reaches by going up and down between them.
 * With tier 0, which all have at first, any trunk will do. Free it. */
uint32_t *group_tiers(const struct graph *graph, uint32_t lowest, uint32_t highest);

void node_counts_add(struct node_counts *counted, uint32_t node, uint32_t count);
void node_counts_clear(struct node_counts *counted);

/* What a third of some switches reach, so that a spare cable does not set it. */
struct norm {
    uint32_t value, count; /* and how many have just that */
};

/* `values` has a number of cables for each node. The list must not be empty. */
struct norm norm_of(const index_list *nodes, const uint32_t *values);

/* tiers.c */
void assign_tiers(struct graph *graph);
/* uplinks.c and mesh.c add the shortfalls of one role. `outward` has outward_cables by node. */
void find_short_uplinks(struct graph *graph, const index_list *role, const uint32_t *outward);
void find_mesh_gaps(struct graph *graph, const index_list *role, const uint32_t *outward);
