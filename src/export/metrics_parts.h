#pragma once

#include "exposition.h"
#include "ibtop/table/table.h"

#define GIGABIT_BYTES (1e9 / 8)

/* Numbers kept from one sample to the next. One that a sample does not keep is forgotten. */
struct tallies {
    struct tally_set {
        VECTOR(uint64_t) values;
        struct index_map by_key;
    } now, before;
};

void tallies_next_sample(struct tallies *tallies);
/* Keeps the key's number, which starts as `first`, and adds to it. */
void tally_keep(struct tallies *tallies, uint64_t key, uint64_t first, uint64_t more);
struct count tally_of(const struct tallies *tallies, uint64_t key);
void tallies_free(struct tallies *tallies);
/* A key for something of a subject's. */
uint64_t tally_key(uint64_t subject, uint64_t part);

void expose_ports(struct exposition *out, const struct model *model);

void expose_findings(struct exposition *out, const struct scene *scene);
void observe_jobs(struct tallies *tallies, const struct scene *scene);
void expose_jobs(struct exposition *out, const struct tallies *tallies, const struct scene *scene);

void observe_host(struct tallies *tallies, const struct model *model);
void expose_host(struct exposition *out, const struct tallies *tallies, const struct model *model);
