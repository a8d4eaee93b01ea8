/*
 * The state that key frames carry, so that a jump lands where a replay from the start would. The
 * model's part is data. The diagnosis's part is a cache, for the same detectors under the same
 * rules.
 */
#pragma once

#include "ibtop/base/archive.h"
#include "ibtop/diagnose/diagnosis.h"
#include "ibtop/model/model.h"

void checkpoint_save(const struct model *model, const struct diagnosis *diagnosis,
                     struct archive *archive);

enum restored {
    RESTORED_MODEL,
    RESTORED_ALL,
    RESTORED_RUBBISH, /* both are now only fit to be released */
};

/* Both must have had just the key frame's sample, which --node may have `narrowed`. */
enum restored checkpoint_restore(struct model *model, struct diagnosis *diagnosis,
                                 struct archive *archive, bool narrowed);
