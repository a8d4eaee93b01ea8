/* What the fuzz targets share. Each defines fuzz_one and fuzz_write_seeds. */
#pragma once

#include "ibtop/base/bytes.h"
#include "ibtop/diagnose/rules.h"
#include "ibtop/table/table.h"

void fuzz_one(struct byte_cursor input);
/* Calls fuzz_seed or fuzz_text_seed for each of a few sound inputs. */
void fuzz_write_seeds(void);

void fuzz_seed(const void *bytes, size_t size);
void fuzz_text_seed(const char *text);

/* A path to these bytes, valid until the next call. */
const char *fuzz_file(struct byte_cursor bytes);

/* Both end the program if the condition fails. */
void fuzz_require(bool condition);
void fuzz_require_printable(const char *text);

/* A model and its diagnosis, to which what was parsed is passed on. */
struct analysis {
    struct model *model;
    struct diagnosis *diagnosis;
};

/* NULL stands for the default rules. */
struct analysis analysis_create(const struct diagnosis_rules *rules);
/* Frees the sample. */
void analysis_apply(struct analysis *analysis, struct sample *sample);
void analysis_apply_host(struct analysis *analysis, const struct host_sample *host);
/* Shows the scene, and frees all. */
void analysis_finish(struct analysis *analysis);

/* A leaf, GUID 0xa1, with gpu-01 and gpu-02, 0xb1 and 0xb2, on ports 1 and 2; and errors. */
struct sample *small_sample(unsigned second);
/* Fills every column of a few rows of every view, and renders the metrics. */
void show_scene(const struct scene *scene);
