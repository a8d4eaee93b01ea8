/* Keeps a live session's samples: in a file if asked, and in memory for stepping back. */
#pragma once

#include "ibtop/app/options.h"
#include "ibtop/diagnose/diagnosis.h"
#include "ibtop/record/recorder.h"

extern struct recorder_plan recording_plan; /* its path is NULL unless there is to be a file */
extern const struct option_group keeping_options;   /* --record, --rewind */
extern const struct option_group recording_options; /* what happens to the file */

struct recording *recording_open(bool interactive, bool demo, struct error *error);
/* Fails if another output's path, by whatever name, leads to the recording's file. */
bool recording_allows_output(const struct recording *recording, const char *path, const char *what,
                             struct error *error);
/* NULL is allowed. */
bool recording_close(struct recording *recording, struct error *error);

/* Call it once the model and the diagnosis have had the sample. */
bool recording_store(struct recording *recording, const struct sample *sample, struct model *model,
                     struct diagnosis *diagnosis, struct error *error);
/* NULL if nothing is kept in memory. */
struct recorder *recording_memory(const struct recording *recording);
