/* What stands behind reader.h: one recording, or a folder of them. */
#pragma once

#include "ibtop/record/reader.h"

/* The first member of each kind's own struct. */
struct reader {
    const struct reader_kind *kind;
};

/* Each is the function of reader.h with its name. */
struct reader_kind {
    void (*close)(struct reader *reader);
    enum read_result (*next)(struct reader *reader, struct arrival *arrival, struct error *error);
    const struct provenance *(*provenance)(const struct reader *reader);
    const char *(*take_notice)(struct reader *reader);
    bool (*find_time)(struct reader *reader, nanoseconds wall, struct moment *moment);
    bool (*find_sequence)(struct reader *reader, uint64_t sequence, struct moment *moment);
    uint64_t (*interval_before)(struct reader *reader, uint64_t sequence);
    uint64_t (*run_start)(struct reader *reader, uint64_t sequence);
    uint64_t (*key_before)(struct reader *reader, uint64_t sequence);
    void (*seek)(struct reader *reader, uint64_t key);
    /* Both may be NULL. */
    bool (*checkpoint)(const struct reader *reader, struct archive *checkpoint);
    void (*drop_checkpoint)(struct reader *reader);
};
