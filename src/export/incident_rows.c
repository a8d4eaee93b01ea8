#include "ibtop/export/incident_rows.h"

#include <string.h>

#include "ibtop/base/text.h"

enum field { KIND, SEVERITY, PEAK, WHY, ADVICE, ANSWER, START, END, COUNT, JOBS, MAYBE_JOBS };
enum end_field { END_GUID, END_NODE, END_PORT, AT_PEER = 4 };

/* A cell is filled from a scene, so the incidents lie behind one. */
struct scene_with_incidents {
    struct scene scene;
    const struct incident *incidents;
};

static const struct incident *incident_of(const struct scene *scene, struct row row)
{
    return &((const struct scene_with_incidents *)scene)->incidents[row.subject];
}

const char *job_names_text(char text[CELL_TEXT_SIZE], const struct job_names *names, size_t most)
{
    size_t shown = 0;
    *text = '\0';
    for (; shown < SMALLER(names->ids.count, most) &&
           strlen(text) < CELL_TEXT_SIZE - 2 * JOB_WORD_SIZE;
         shown++)
        text_append(text, CELL_TEXT_SIZE, "%s%s", shown ? " " : "", names->ids.items[shown]);
    return shown < names->ids.count || names->has_more
               ? text_append(text, CELL_TEXT_SIZE, " and more")
               : text;
}

static void fill_incident(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const struct incident *incident = incident_of(scene, row);
    const struct finding *peak = &incident->peak;
    const char *const texts[] = {
        [KIND] = peak->type->name,
        [SEVERITY] = severity_name(peak->severity),
        [PEAK] = peak->brief,
        [WHY] = peak->why,
        [ADVICE] = peak->advice,
        [ANSWER] = incident->bearing ? bearing_answer(incident->bearing) : ""};
    char jobs[CELL_TEXT_SIZE];
    if (field <= ANSWER)
        cell_text(cell, texts[field]);
    else if (field == COUNT)
        cell_integer(cell, incident->count);
    else if (field >= JOBS)
        cell_text(cell,
                  job_names_text(jobs, field == JOBS ? &incident->jobs : &incident->maybe_jobs,
                                 SIZE_MAX));
    else if (field == START || incident->end)
        cell_time(cell, field == START ? incident->start : incident->end);
}

static void fill_place(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const struct finding *peak = &incident_of(scene, row)->peak;
    const struct finding_end *end = field & AT_PEER ? &peak->peer : &peak->end;
    field &= ~AT_PEER;
    if (field == END_NODE)
        cell_text(cell, end->name);
    else if (field == END_PORT)
        cell_count(cell, (struct count){end->number, end->number != 0});
    else if (guid_is_real(end->guid))
        cell_guid(cell, end->guid);
}

static const struct column columns[] = {
    {"kind", .fill = fill_incident, KIND},
    {"severity", .fill = fill_incident, SEVERITY},
    {"guid", .fill = fill_place, END_GUID},
    {"node", .fill = fill_place, END_NODE},
    {"port", .fill = fill_place, END_PORT},
    {"peer_guid", .fill = fill_place, AT_PEER | END_GUID},
    {"peer_node", .fill = fill_place, AT_PEER | END_NODE},
    {"peer_port", .fill = fill_place, AT_PEER | END_PORT},
    {"start", .fill = fill_incident, START, UNIT_TIME},
    {"end", .fill = fill_incident, END, UNIT_TIME},
    {"count", .fill = fill_incident, COUNT},
    {"peak", .fill = fill_incident, PEAK},
    {"jobs", .fill = fill_incident, JOBS},
    {"why", .fill = fill_incident, WHY},
    {"maybe_jobs", .fill = fill_incident, MAYBE_JOBS},
    {"advice", .fill = fill_incident, ADVICE},
    {"slows_job", .fill = fill_incident, ANSWER},
};

void export_incidents(enum export_format format, const struct scene *scene,
                      const struct incidents *incidents)
{
    const struct scene_with_incidents with = {*scene, incidents->all.items};
    struct exporter exporter = {stdout, format};
    row_list rows = {0};
    for (size_t i = 0; i < COUNT_OF(columns) - !incidents->job; i++)
        VECTOR_PUSH(&exporter.columns, &columns[i]);
    for (uint32_t i = 0; i < incidents->all.count; i++)
        VECTOR_PUSH(&rows, (struct row){i, 0});
    export_rows(&exporter, &with.scene, &rows);
    free(rows.items);
    free((void *)exporter.columns.items);
}
