/* A view, narrowed to one job. */
#pragma once

#include "ibtop/diagnose/one_job.h"
#include "ibtop/table/table.h"

bool view_fits_a_job(const struct view *view);
/* Keeps the rows of the job's hosts, of its links, or of the findings that bear on it. */
void keep_rows_of_job(const struct view *view, const struct scene *scene,
                      const struct job_figures *job, struct job_links *links, row_list *rows);
