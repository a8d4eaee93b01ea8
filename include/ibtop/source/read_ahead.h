/* Runs a source on a thread of its own, so that it makes a sample while the last is analysed. */
#pragma once

#include "ibtop/model/source.h"

/*
 * Takes the source over, even when it fails. That source gets no progress, and must keep what it
 * delivers valid for one more call.
 */
struct source *read_ahead(struct source *source, struct error *error);
