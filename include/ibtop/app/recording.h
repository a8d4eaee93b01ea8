/* Keeps a live session's samples: in a file if asked, and in memory for stepping back. */
#pragma once

#include "ibtop/app/settings.h"
#include "ibtop/diagnose/diagnosis.h"
#include "ibtop/record/recorder.h"

/* The path takes the place of --record's. With neither, there is no file. */
struct recording *recording_open(const struct settings *settings, const char *path,
                                 bool interactive, struct error *error);
/* Fails if two outputs, by whatever names, are one file. `event_log` may be NULL. */
bool recording_check_outputs(const struct recording *recording, const char *event_log, bool prints,
                             struct error *error);
/* NULL is allowed. */
bool recording_close(struct recording *recording, struct error *error);

/* Call it once the model and the diagnosis have had the sample. */
bool recording_store(struct recording *recording, const struct sample *sample, struct model *model,
                     struct diagnosis *diagnosis, struct error *error);
/* NULL if nothing is kept in memory. */
struct recorder *recording_memory(const struct recording *recording);
