#pragma once

#include "ibtop/diagnose/hosts.h"

/* Sets the usage of every host and job. */
void cluster_measure(struct cluster *cluster, const struct model *model);
