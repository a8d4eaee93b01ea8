/* The state that key frames carry, so that a jump lands where a replay from the start would. */
#pragma once

#include "ibtop/base/archive.h"
#include "ibtop/diagnose/diagnosis.h"
#include "ibtop/model/model.h"

void checkpoint_save(struct model *model, struct diagnosis *diagnosis, struct archive *archive);

enum restored {
    RESTORED_NOTHING, /* another version of ibtop wrote it */
    RESTORED_MODEL,   /* it was judged by other rules */
    RESTORED_ALL,
    RESTORED_RUBBISH, /* both are now only fit to be freed */
};

/* Both must have had just the key frame's sample. */
enum restored checkpoint_restore(struct model *model, struct diagnosis *diagnosis,
                                 struct archive *archive);
