#include <string.h>
#include <zstd.h>

#include "readings.h"
#include "route_record.h"
#include "tables.h"

struct decoder {
    bool in_step; /* it has read every frame since a key frame */
    bool skips_hosts;
    struct provenance provenance;
    struct forecast forecast;
    struct archive known;
    byte_list packed; /* those columns, while it rests */
    /* What the columns last gave. Each is loaded again only when one of its columns changes. */
    const struct topology *topology;
    const struct job_list *jobs;
    const struct routes *routes;
    const struct fact_table *tables[FACT_KINDS];
    struct port_facts *facts;
    struct byte_cursor checkpoint;
};

/* What a frame brings. */
struct news {
    bool topology, facts, jobs;
    uint32_t tables; /* a set of enum fact_kind */
    struct byte_cursor routes, streams[STREAM_COUNT];
};

struct decoder *decoder_create(void)
{
    struct decoder *decoder = allocate(1, sizeof *decoder);
    decoder->known.loading = true;
    return decoder;
}

static bool starts_with(const char *name, const char *prefix)
{
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

static void note_record(struct decoder *decoder, const struct record *record, struct news *news)
{
    const char *name = record->name;
    if (record->form != FORM_PASSING) {
        news->topology |=
            starts_with(name, "node") || starts_with(name, "port") || starts_with(name, "origin");
        news->facts |= starts_with(name, "agent");
        news->tables |= fact_kinds_in(name);
        news->jobs |= starts_with(name, "job");
    } else if (strcmp(name, CHECKPOINT_RECORD) == 0) {
        decoder->checkpoint = record->payload;
    } else if (strcmp(name, ROUTES_RECORD) == 0) {
        news->routes = record->payload;
    } else if (stream_named(name) != STREAM_COUNT) {
        news->streams[stream_named(name)] = record->payload;
    }
}

static bool take_records(struct decoder *decoder, struct byte_cursor body, struct news *news)
{
    for (struct record record; record_next(&body, &record);) {
        if (!record_apply(&record, &decoder->known))
            return false;
        note_record(decoder, &record, news);
    }
    return !body.overrun;
}

/* What is equal stays the same object, as in a live run: that spares the layers above some work. */
static void load_topology(struct decoder *decoder, bool key)
{
    const struct topology *loaded = topology_load_tables(&decoder->known);
    const struct topology *before = decoder->topology;
    if (!archive_require(&decoder->known, key || topology_extends(loaded, before)) ||
        (before && topology_equal(before, loaded))) {
        topology_release(loaded);
        return;
    }
    topology_release(before);
    decoder->topology = loaded;
}

static void load_jobs(struct decoder *decoder)
{
    const struct job_list *loaded = jobs_load(&decoder->known);
    if (!job_list_equal(loaded, decoder->jobs))
        job_list_assign(&decoder->jobs, loaded);
    job_list_release(loaded);
}

static void load_routes(struct decoder *decoder, struct byte_cursor record)
{
    const struct routes *before = decoder->routes;
    decoder->routes = routes_read(record, before, decoder->topology->nodes.count);
    archive_require(&decoder->known, decoder->routes);
    routes_release(before);
}

static bool load_lasting_tables(struct decoder *decoder, const struct news *news, bool key)
{
    struct archive *known = &decoder->known;
    if (key) {
        provenance_archive(&decoder->provenance, known);
        schema_archive(&decoder->forecast.schema, known);
    }
    if (key || news->topology)
        load_topology(decoder, key);
    if (key || news->jobs)
        load_jobs(decoder);
    FOR_EACH_BIT (kind, known->unsound ? 0 : news->tables)
        fact_table_load(kind, &decoder->tables[kind], decoder->topology, known);
    if (!known->unsound && news->routes.left)
        load_routes(decoder, news->routes);
    if (!known->unsound && (key || news->topology || news->facts)) {
        const size_t ports = decoder->topology->ports.count;
        free(decoder->facts);
        decoder->facts = allocate(ports, sizeof *decoder->facts);
        facts_load(decoder->facts, ports, &decoder->forecast.schema, known);
    }
    return !known->unsound;
}

static struct sample *build_sample(struct decoder *decoder, struct news *news)
{
    struct sample *sample = sample_create(decoder->topology);
    memcpy(sample->facts, decoder->facts, decoder->topology->ports.count * sizeof *sample->facts);
    sample->routes = routes_hold(decoder->routes);
    job_list_assign(&sample->jobs, decoder->jobs);
    for (enum fact_kind kind = 0; kind < FACT_KINDS; kind++)
        fact_table_assign(&sample->tables[kind], decoder->tables[kind]);
    sweep_archive(sample, &decoder->known);
    sample->host = decoder->skips_hosts ? NULL : host_load(&decoder->known);
    if (!decoder->known.unsound && readings_read(&decoder->forecast, news->streams, sample))
        return sample;
    sample_free(sample);
    return NULL;
}

void decoder_skip_hosts(struct decoder *decoder, bool skips)
{
    decoder->skips_hosts = skips;
}

void decoder_rest(struct decoder *decoder)
{
    if (!decoder->in_step || decoder->packed.count)
        return;
    struct body body = {0};
    for (size_t i = 0; i < decoder->known.columns.count; i++) {
        const struct archive_column *column = &decoder->known.columns.items[i];
        if (column->bytes.count)
            body_add(&body, column->name, FORM_WHOLE, &column->bytes);
    }
    const size_t room = ZSTD_compressBound(body.bytes.count);
    uint8_t *packed = allocate(room, 1);
    const size_t size = ZSTD_compress(packed, room, body.bytes.items, body.bytes.count, 1);
    if (!ZSTD_isError(size)) {
        decoder->packed = (byte_list){duplicate(packed, size, 1), size, size};
        archive_free(&decoder->known);
    }
    free(packed);
    body_free(&body);
}

static void wake(struct decoder *decoder)
{
    const byte_list *packed = &decoder->packed;
    const size_t size = ZSTD_getFrameContentSize(packed->items, packed->count);
    const byte_list bytes = {allocate(size, 1), size, size};
    decoder->in_step = ZSTD_decompress(bytes.items, size, packed->items, packed->count) == size &&
                       take_records(decoder, cursor_over(&bytes), &(struct news){0});
    free(bytes.items);
    free(packed->items);
    decoder->packed = (byte_list){0};
}

void decoder_forget(struct decoder *decoder)
{
    free(decoder->packed.items);
    decoder->packed = (byte_list){0};
    archive_free(&decoder->known);
    routes_release(decoder->routes);
    decoder->routes = NULL;
    for (enum fact_kind kind = 0; kind < FACT_KINDS; kind++)
        fact_table_assign(&decoder->tables[kind], NULL);
    forecast_reset(&decoder->forecast);
    decoder->in_step = false;
}

struct sample *decoder_read(struct decoder *decoder, struct byte_cursor body, bool key)
{
    if (key)
        decoder_forget(decoder);
    else if (decoder->packed.count)
        wake(decoder);
    decoder->checkpoint = (struct byte_cursor){0};
    struct news news = {0};
    struct sample *sample = NULL;
    if ((key || decoder->in_step) && take_records(decoder, body, &news) &&
        load_lasting_tables(decoder, &news, key))
        sample = build_sample(decoder, &news);
    decoder->in_step = sample != NULL;
    return sample;
}

bool decoder_checkpoint(const struct decoder *decoder, struct archive *checkpoint)
{
    /* It numbers attributes and counters as its frame does. */
    checkpoint->loading = false;
    schema_archive(without_const(&decoder->forecast.schema), checkpoint);
    checkpoint->loading = true;
    struct byte_cursor body = decoder->checkpoint;
    for (struct record record; record_next(&body, &record);)
        if (!record_apply(&record, checkpoint))
            return false;
    return decoder->checkpoint.left && !body.overrun;
}

const struct provenance *decoder_provenance(const struct decoder *decoder)
{
    return &decoder->provenance;
}

void decoder_free(struct decoder *decoder)
{
    if (!decoder)
        return;
    decoder_forget(decoder);
    topology_release(decoder->topology);
    job_list_release(decoder->jobs);
    free(decoder->facts);
    free(decoder);
}
