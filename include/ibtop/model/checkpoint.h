/* What a model remembers from before its last sample, so that a replay can start in the middle. */
#pragma once

#include "ibtop/base/archive.h"
#include "ibtop/model/model.h"

/*
 * To load, the model must have had only the saved model's last sample, as its baseline. From the
 * next sample on it then agrees with the saved one in all but the history for graphs. If the
 * archive turns out unsound, the model is only fit to be freed.
 */
void model_archive(struct model *model, struct archive *archive);
