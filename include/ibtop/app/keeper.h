/* Keeps a live session's samples: in a file if asked, and in memory for stepping back. */
#pragma once

#include "ibtop/app/options.h"
#include "ibtop/diagnose/diagnosis.h"
#include "ibtop/record/recorder.h"

extern struct recorder_plan recording; /* its path is NULL unless there is to be a file */
extern const struct option_group keeping_options;   /* --record, --rewind */
extern const struct option_group recording_options; /* what happens to the file */

struct keeper *keeper_open(bool interactive, bool demo, struct error *error);
/* NULL is allowed. */
bool keeper_close(struct keeper *keeper, struct error *error);

/* Call it before the model gets the sample, whether or not anything is kept. */
void keeper_prepare(struct keeper *keeper, struct sample *sample);
/* Call it once the model and the diagnosis have had the sample. */
bool keeper_store(struct keeper *keeper, const struct sample *sample, struct model *model,
                  struct diagnosis *diagnosis, struct error *error);
/* NULL if nothing is kept in memory. */
struct recorder *keeper_memory(const struct keeper *keeper);
