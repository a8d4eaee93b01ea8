#include "ibtop/table/job_rows.h"

#include "ibtop/table/diagnosis_views.h"
#include "ibtop/table/fabric_views.h"

bool view_fits_a_job(const struct view *view)
{
    return view == &jobs_view || view == &hosts_view || (view->port_of && !view->is_local);
}

static bool has_node(const struct job_links *links, uint32_t node)
{
    FOR_EACH_PORT (port, links->model->topology, node)
        if (links->has_port[port])
            return true;
    return false;
}

static bool has_row(const struct view *view, const struct scene *scene,
                    const struct job_figures *job, const struct job_links *links, struct row row)
{
    if (view == &jobs_view)
        return row.subject == job->id;
    if (view == &findings_view)
        return bearing_on_job(scene->diagnosis, diagnosis_finding(scene->diagnosis, row.subject),
                              job);
    if (view == &hosts_view || view == &nodes_view)
        return has_node(links, row.subject);
    const uint32_t port = view->port_of(scene, row);
    return port != NO_INDEX && links->has_port[port];
}

void keep_rows_of_job(const struct view *view, const struct scene *scene,
                      const struct job_figures *job, struct job_links *links, row_list *rows)
{
    size_t kept = 0;
    job_links_update(links, scene->diagnosis, job);
    for (size_t i = 0; i < rows->count; i++)
        if (has_row(view, scene, job, links, rows->items[i]))
            rows->items[kept++] = rows->items[i];
    rows->count = kept;
}
