/* What a folder needs of the reader of one recording. */
#pragma once

#include "reader_kind.h"

#define NEVER INT64_MAX

/* Without `is_rotated` its folder is not searched, which costs much among thousands of files. */
struct reader *file_reader_open(const char *path, bool is_rotated, bool follows);
/* As reader_next, but ends before a sample that is later. `later` is its time, or NEVER. */
enum read_result file_reader_next_until(struct reader *base, nanoseconds until, nanoseconds *later,
                                        struct arrival *arrival, struct error *error);
/* Goes on from this very sample. */
void file_reader_go_to(struct reader *base, uint64_t sequence);
/* Gives back its descriptor and most of its memory, until it is next read. */
void file_reader_rest(struct reader *base);
