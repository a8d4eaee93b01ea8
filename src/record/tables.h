/* The tables that hold all of a sample but its readings. What is loaded may be unsound. */
#pragma once

#include "ibtop/model/host_sample.h"
#include "ibtop/model/schema.h"
#include "ibtop/record/codec.h"

void provenance_archive(struct provenance *provenance, struct archive *archive);
/* The times, the count of requests and the problem. */
void sweep_archive(struct sample *sample, struct archive *archive);

void topology_save_tables(const struct topology *topology, struct archive *archive);
struct topology *topology_load_tables(struct archive *archive);

/* A speed that a later version added is one that we do not know. */
void forget_newer_speed(struct link_rate *rate);

void facts_save(const struct sample *sample, struct archive *archive);
void facts_load(struct port_facts *facts, size_t ports, const struct schema *schema,
                struct archive *archive);

/* fact_tables.c. Saving takes the rows that differ from `before`, and loading adds them. */
void fact_table_save(enum fact_kind kind, const struct sample *sample,
                     const struct fact_table *before, struct archive *archive);
void fact_table_load(enum fact_kind kind, const struct fact_table **table,
                     const struct topology *topology, struct archive *archive);
/* The set of enum fact_kind that a column belongs to. */
uint32_t fact_kinds_in(const char *column);

/* NULL stands for a sample without these. */
void jobs_save(const struct job_list *jobs, struct archive *archive);
struct job_list *jobs_load(struct archive *archive);
void host_save(const struct host_sample *host, struct archive *archive);
struct host_sample *host_load(struct archive *archive);
