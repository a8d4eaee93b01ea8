/* The files of a folder of recordings, and what is said of those that cannot be used. */
#pragma once

#include "file_reader.h"

struct folder_file {
    char *path;
    struct reader *reader; /* NULL if it cannot be used */
    bool has_samples;
    struct moment first, last; /* as last measured */

    nanoseconds next_wall; /* of its next sample: 0 if it must be tried, or NEVER */
    nanoseconds read_wall; /* of the last one that was taken, or 0 */
    nanoseconds shift;     /* from its monotonic clock to the wall clock */
    nanoseconds listed_at; /* its last whole listing of queue pairs, on the wall clock; or 0 */
    bool is_late, has_ended;
};

struct folder_files {
    char *path;
    bool follows;
    VECTOR(struct folder_file) all; /* only grows */
    struct index_map by_name;
    VECTOR(char *) notices;
    size_t notices_taken;
};

/* Takes in the files that are new. */
bool folder_files_list(struct folder_files *files, struct error *error);
/* Finds each one's first and last sample. */
void folder_files_measure(struct folder_files *files);
void folder_files_notify(struct folder_files *files, const char *format, ...) PRINTF_LIKE(2, 3);
/* Says why, in words that follow its name, and reads it no more. */
void folder_files_give_up(struct folder_files *files, struct folder_file *file, const char *why);
/* NULL if there is no more. Valid until the next call. */
const char *folder_files_take_notice(struct folder_files *files);
void folder_files_free(struct folder_files *files);
