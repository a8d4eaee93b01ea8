/* What `ibtop bw` prints. */
#pragma once

#include "ibtop/bw/bw.h"
#include "ibtop/export/export.h"
#include "ibtop/model/host_model.h"

struct bw_report {
    struct bw_path path;
    struct bw_result result;
    const struct local_stats *port; /* over the test; NULL if it could not be read */
};

/* For its columns alone: it is no view of the fabric. */
extern const struct view bw_view;

/* Text is a few paragraphs, and the other formats have a row for each direction. */
void bw_report_print(const struct bw_report *report, struct exporter *exporter);
