#pragma once

#include "ibtop/diagnose/diagnosis.h"
#include "ibtop/table/table.h"

/* The subject is the id of a finding, of a host, or of a job. */
extern const struct view findings_view, hosts_view, jobs_view;
/* The subject is the index of a rule. */
extern const struct view silenced_view;
/* The subject is a port, and the part its depth in a congestion tree. */
extern const struct view tree_view;
/* Appends the rows of one finding's tree. */
void tree_list(const struct scene *scene, const struct finding *finding, row_list *rows);

/* The part of a row of findings on screen whose subject is the id of a group. */
enum { FOLDED = 1 };

/* HEALTH_FINE for NULL. */
enum health finding_health(const struct finding *finding);

/* For rows whose subject is a port: the finding about its cable, or the root that it waits on. */
void fill_why(const struct scene *scene, struct row row, int unused, struct cell *cell);
bool why_may_contain(const struct scene *scene, const char *text);
/* Lists jobs by their indices in the cluster, and ends with a count of those that do not fit. */
void cell_jobs(struct cell *cell, const struct cluster *cluster, const index_list *jobs);
