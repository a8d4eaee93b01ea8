/* A site's list of cables, which knows devices and ports only by what people call them. */
#pragma once

#include "ibtop/model/topology.h"

enum { LOCATION_SIZE = 64, PLAN_PROBLEM_SIZE = 320, PLAN_PROBLEMS_KEPT = 16 };

struct plan_end {
    char device[NAME_SIZE];
    char port[NAME_SIZE]; /* "17", "Port 9/1", "Blade 16_Port 2/20", "mlx5_0" or "" */
    char location[LOCATION_SIZE];
};

struct plan_row {
    const char *path;
    size_t line;
    struct plan_end ends[2];
};

/* Rows that cannot be compared. All are counted, and the first few kept. */
struct plan_problems {
    size_t count;
    char texts[PLAN_PROBLEMS_KEPT][PLAN_PROBLEM_SIZE];
};

struct named_plan {
    VECTOR(struct plan_row) rows;
    struct plan_problems problems;
};

void plan_problem(struct plan_problems *problems, const struct plan_row *row, const char *text);
/* NULL is allowed. */
void named_plan_free(struct named_plan *plan);

struct directory_entry {
    uint32_t node;
    uint32_t earlier; /* the entry before it with the same name, or NO_INDEX */
};

/* The fabric's nodes, by every name that a plan may have for them. */
struct node_directory {
    const struct topology *fabric;
    struct index_map last_by_name;
    VECTOR(struct directory_entry) entries;
};

struct node_directory node_directory_of(const struct topology *fabric);
void node_directory_free(struct node_directory *directory);

/* The node and the port that an end speaks of, whether or not the fabric has them. */
struct plan_place {
    char node[NAME_SIZE]; /* "leaf12", "core1/L16/U2", "gpu-01 mlx5_0" */
    const char *panel;    /* unless a plain number is given; else NULL */
    unsigned number;      /* 0 when only the panel tells, or nothing */
    bool is_adapter;      /* for certain */
};

struct plan_place plan_place_of(const struct plan_end *end);
/* As port_label, for an end on an absent node. Returns the port's number, or 0 if none is given. */
uint8_t plan_end_label(char text[PORT_LABEL_SIZE], const struct plan_end *end,
                       const struct node *node);
/* Appends the ports that the place may mean, one for all planes. False if no node is so called. */
bool node_directory_find(const struct node_directory *directory, const struct plan_place *place,
                         index_list *ports);
bool node_directory_has_switch(const struct node_directory *directory, const char *name);
