/*
 * What a model remembers from before its last sample: totals, events and ids. After rotation it is
 * the only record of them, so it is data that every later release reads.
 */
#pragma once

#include "ibtop/base/archive.h"
#include "ibtop/model/model.h"

void model_save(const struct model *model, struct archive *archive);
/*
 * The model must have had only the saved model's last sample, as its baseline. From the next sample
 * on it then agrees with the saved one in all but the history for graphs. The archive may hold the
 * tables of schema.h, if the saved model numbered its counters otherwise. After a failure the model
 * is only fit to be released. `narrowed` says that --node has left some ports out of that sample.
 */
bool model_restore(struct model *model, struct archive *archive, bool narrowed);
