#include "harness.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ibtop/base/text.h"
#include "ibtop/diagnose/diagnosis.h"
#include "ibtop/export/metrics.h"

enum { ROWS_SHOWN = 6 };

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer sets the types */
int LLVMFuzzerInitialize(int *argc __attribute__((unused)), char ***argv __attribute__((unused)))
{
    if (!getenv("FUZZ_SEED_FOLDER"))
        return 0;
    fuzz_write_seeds();
    exit(EXIT_SUCCESS);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_one((struct byte_cursor){data, size});
    return 0;
}

void fuzz_require(bool condition)
{
    if (!condition)
        abort();
}

void fuzz_require_printable(const char *text)
{
    const size_t size = strlen(text) + 1;
    char *clean = allocate(size, 1);
    text_clean(clean, size, text, size);
    fuzz_require(strcmp(clean, text) == 0);
    free(clean);
}

void fuzz_seed(const void *bytes, size_t size)
{
    static int count;
    char path[PATH_MAX];
    text_format(path, sizeof path, "%s/seed-%d", getenv("FUZZ_SEED_FOLDER"), ++count);
    FILE *file = fopen(path, "w");
    fuzz_require(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

void fuzz_text_seed(const char *text)
{
    fuzz_seed(text, strlen(text));
}

const char *fuzz_file(struct byte_cursor bytes)
{
    static char path[32];
    static int file = -1;
    if (file < 0)
        file = memfd_create("fuzz", 0);
    fuzz_require(ftruncate(file, 0) == 0 &&
                 pwrite(file, bytes.next, bytes.left, 0) == (ssize_t)bytes.left);
    return text_format(path, sizeof path, "/proc/self/fd/%d", file);
}

static void show_row(const struct view *view, const struct scene *scene, struct row row)
{
    for (size_t i = 0; i < view->column_count; i++) {
        struct cell cell;
        table_cell(&view->columns[i], scene, row, &cell);
        if (cell.kind == CELL_TEXT)
            fuzz_require_printable(cell.text);
    }
    if (view->badness)
        view->badness(scene, row);
    if (view->health)
        view->health(scene, row);
    const uint32_t port = view->port_of ? view->port_of(scene, row) : NO_INDEX;
    fuzz_require(port == NO_INDEX || port < scene->model->topology->ports.count);
}

void show_scene(const struct scene *scene)
{
    row_list rows = {0};
    for (const struct view *const *view = views; *view; view++) {
        table_select(*view, scene, &(struct query){0}, &rows);
        for (size_t i = 0; i < rows.count; i += 1 + rows.count / ROWS_SHOWN)
            show_row(*view, scene, rows.items[i]);
    }
    free(rows.items);
    struct metrics *metrics = metrics_create(true);
    metrics_observe(metrics, scene);
    free(metrics_render(metrics, scene, (struct collector_health){0}).items);
    metrics_free(metrics);
}

struct analysis analysis_create(const struct diagnosis_rules *rules)
{
    return (struct analysis){model_create(true), diagnosis_create(rules)};
}

void analysis_apply(struct analysis *analysis, struct sample *sample)
{
    model_advance(&analysis->model, sample);
    diagnosis_advance(&analysis->diagnosis, analysis->model);
    sample_free(sample);
}

void analysis_apply_host(struct analysis *analysis, const struct host_sample *host)
{
    fuzz_require(host_sample_is_sound(host));
    struct sample *sample = small_sample(analysis->model->samples + 1);
    sample->host = host;
    analysis_apply(analysis, sample);
}

void analysis_finish(struct analysis *analysis)
{
    show_scene(&(struct scene){analysis->model, analysis->diagnosis});
    diagnosis_release(analysis->diagnosis);
    model_release(analysis->model);
}

struct sample *small_sample(unsigned second)
{
    struct topology *topology = topology_create();
    topology_add_node(topology, &(struct node){0xa1, .kind = NODE_SWITCH, 2, .name = "leaf"});
    topology_add_node(topology, &(struct node){0xb1, .port_count = 1, .name = "gpu-01 mlx5_0"});
    topology_add_node(topology, &(struct node){0xb2, .port_count = 1, .name = "gpu-02 mlx5_0"});
    topology_connect(topology, 0, 2, (struct link_rate){4, SPEED_HDR});
    topology_connect(topology, 1, 3, (struct link_rate){4, SPEED_HDR});
    topology_finish(topology);
    struct sample *sample = sample_create(topology);
    topology_release(topology);
    sample->wall = sample->at = second * SECOND;
    for (uint32_t port = 0; port < sample->topology->ports.count; port++) {
        sample->facts[port].watched = true;
        sample_add_reading(
            sample,
            (struct reading){sample->at, port, BIT(CORE_COUNTERS) - 1, 0, ATTRIBUTE_EXTENDED},
            (uint64_t[MOST_FIELDS]){
                [SYMBOL_ERRORS] = port ? 0 : 500 * second, [XMIT_DATA] = second});
    }
    return sample;
}
