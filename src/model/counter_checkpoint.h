/* The ports' totals in a checkpoint: see docs/recording-format.md. */
#pragma once

#include "ibtop/base/archive.h"
#include "ibtop/model/model.h"

void counters_save(const struct model *model, struct archive *archive);
/* Replaces the model's counters. `interleaved` is for schema 1. */
void counters_restore(struct model *model, struct archive *archive, bool interleaved);
