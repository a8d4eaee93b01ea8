#include "readings.h"
#include "route_record.h"
#include "tables.h"

struct encoder {
    struct provenance provenance;
    struct forecast forecast;
    struct archive known; /* the columns as a reader has them */
    /* Held, so that a table whose source is the same object need not be built again. */
    const struct topology *topology;
    const struct job_list *jobs;
    const struct routes *routes;
    const struct fact_table *tables[FACT_KINDS];
};

struct encoder *encoder_create(const struct provenance *provenance)
{
    struct encoder *encoder = allocate(1, sizeof *encoder);
    encoder->provenance = *provenance;
    schema_describe_ours(&encoder->forecast.schema);
    return encoder;
}

static void save_tables(struct encoder *encoder, const struct sample *sample, bool key,
                        struct archive *fresh)
{
    if (key) {
        provenance_archive(&encoder->provenance, fresh);
        schema_archive(&encoder->forecast.schema, fresh);
    }
    if (key || sample->topology != encoder->topology) {
        topology_save_tables(sample->topology, fresh);
        topology_release(encoder->topology);
        encoder->topology = topology_hold(sample->topology);
    }
    if (key || sample->jobs != encoder->jobs) {
        jobs_save(sample->jobs, fresh);
        job_list_assign(&encoder->jobs, sample->jobs);
    }
    for (enum fact_kind kind = 0; kind < FACT_KINDS; kind++) {
        fact_table_save(kind, sample, encoder->tables[kind], fresh);
        fact_table_assign(&encoder->tables[kind], sample->tables[kind]);
    }
    facts_save(sample, fresh);
    sweep_archive(without_const(sample), fresh);
    host_save(sample->host, fresh);
}

void encoder_forget(struct encoder *encoder)
{
    archive_free(&encoder->known);
    routes_release(encoder->routes);
    encoder->routes = NULL;
    for (enum fact_kind kind = 0; kind < FACT_KINDS; kind++)
        fact_table_assign(&encoder->tables[kind], NULL);
    forecast_reset(&encoder->forecast);
}

void encoder_write(struct encoder *encoder, const struct sample *sample, bool key,
                   struct body *body)
{
    body->bytes.count = body->cuts.count = 0;
    if (key)
        encoder_forget(encoder);
    struct archive fresh = {0};
    save_tables(encoder, sample, key, &fresh);
    body_add_changes(body, &fresh, &encoder->known);
    archive_free(&fresh);
    if (sample->routes && sample->routes != encoder->routes) {
        routes_write(sample->routes, encoder->routes, body);
        routes_release(encoder->routes);
        encoder->routes = routes_hold(sample->routes);
    }
    readings_write(&encoder->forecast, sample, body);
}

void encoder_free(struct encoder *encoder)
{
    if (!encoder)
        return;
    encoder_forget(encoder);
    topology_release(encoder->topology);
    job_list_release(encoder->jobs);
    free(encoder);
}
