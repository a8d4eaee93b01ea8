#pragma once

#include "exposition.h"
#include "ibtop/table/table.h"

#define GIGABIT_BYTES (1e9 / 8)

/* Numbers kept from one sample to the next. One that a sample does not keep is forgotten. */
struct carried_counts {
    struct count_set {
        VECTOR(uint64_t) values;
        struct index_map by_key;
    } now, before;
};

void carried_counts_next_sample(struct carried_counts *carried);
/* Keeps the key's number, which starts as `first`, and adds to it. */
void carried_count_keep(struct carried_counts *carried, uint64_t key, uint64_t first,
                        uint64_t more);
struct count carried_count_of(const struct carried_counts *carried, uint64_t key);
void carried_counts_free(struct carried_counts *carried);
/* A key for something of a subject's. */
uint64_t carried_count_key(uint64_t subject, uint64_t part);

void expose_ports(struct exposition *out, const struct model *model);

void expose_managers(struct exposition *out, const struct model *model);
void expose_quality(struct exposition *out, const struct model *model);

void expose_findings(struct exposition *out, const struct scene *scene);
void observe_jobs(struct carried_counts *carried, const struct scene *scene);
void expose_jobs(struct exposition *out, const struct carried_counts *carried,
                 const struct scene *scene);

void observe_host(struct carried_counts *carried, const struct model *model);
void expose_host(struct exposition *out, const struct carried_counts *carried,
                 const struct model *model);
