/* Reads a recording, its rotated files included, while it grows and in spite of damage. */
#pragma once

#include "ibtop/record/codec.h"
#include "ibtop/record/moment.h"

struct recorder;

struct arrival {
    struct sample *sample; /* the caller's to free */
    struct moment moment;
    /* Whether it follows the one before. If not, it comes from a key frame. */
    bool continues;
    bool is_key;
};

enum read_result { READ_SAMPLE, READ_END, READ_FAILED };

bool path_is_recording(const char *path);

/* One that follows may be opened before the recording exists, and can go on after READ_END. */
struct reader *reader_open(const char *path, bool follows, struct error *error);
/* The recorder must outlive it. */
struct reader *reader_open_memory(const struct recorder *recorder);
/* NULL is allowed. */
void reader_close(struct reader *reader);

enum read_result reader_next(struct reader *reader, struct arrival *arrival, struct error *error);
/* Without them, totals start anew at a seek, however far back it goes. */
bool reader_has_checkpoints(const struct reader *reader);
/* These are about the sample that came last. One that continues has no checkpoint. */
bool reader_checkpoint(const struct reader *reader, struct archive *checkpoint);
/* Gives back its memory, which is several times that of any other frame. */
void reader_drop_checkpoint(struct reader *reader);
const struct provenance *reader_provenance(const struct reader *reader);
/* Something that has been skipped, as a sentence; NULL once all are taken. */
const char *reader_take_notice(struct reader *reader);

/* False while there are no samples. */
bool reader_extent(struct reader *reader, struct moment *first, struct moment *last);
/* The nearest sample at or before this time, by its own clock. False if there is none. */
bool reader_find_time(struct reader *reader, nanoseconds wall, struct moment *moment);
/* The last sample at or before this one, or the first of all. */
bool reader_find_sequence(struct reader *reader, uint64_t sequence, struct moment *moment);
/* The last sample at or before this one that ends an interval: it is not the first of a run. */
uint64_t reader_interval_before(struct reader *reader, uint64_t sequence);
/* The first sample that is left of the recorder's run which took this one. */
uint64_t reader_run_start(struct reader *reader, uint64_t sequence);
/* The last key frame at or before this sample, or the first of all. */
uint64_t reader_key_before(struct reader *reader, uint64_t sequence);
/* Goes on from that key frame. */
void reader_seek(struct reader *reader, uint64_t key);
