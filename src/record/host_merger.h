/* Joins the host samples of many recordings into one, whose times are those of the wall clock. */
#pragma once

#include "ibtop/model/host_sample.h"

/* A merged sample, and the file that each of its queue pairs and ranks came from. */
struct merged {
    struct host_sample *sample; /* or NULL */
    index_list pair_files, rank_files;
};

/* All zeros is a new one. */
struct host_merger {
    VECTOR(struct sampled_host) hosts;
    struct index_map host_by_name;
    struct merged last, next;
    struct index_map port_by_key, rank_by_key, read_files; /* of `next` */
};

struct contribution {
    const struct host_sample *sample;
    uint32_t file;
    const char *name; /* for a host that has none */
    nanoseconds shift, listed_before;
    bool only_ended; /* a later sample of the file will bring the rest */
};

void host_merger_begin(struct host_merger *merger, nanoseconds wall);
void host_merger_add(struct host_merger *merger, const struct contribution *from);
/* Repeats what the other files last gave. The sample is the merger's, and may still be changed. */
const struct merged *host_merger_end(struct host_merger *merger);
/* Nothing is repeated from before. */
void host_merger_forget(struct host_merger *merger);
void host_merger_free(struct host_merger *merger);
