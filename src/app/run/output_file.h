/* The file of a report or a trace. It replaces no program, and no other rank's file. */
#pragma once

#include <stdio.h>

#include "ibtop/app/file_pattern.h"
#include "ibtop/base/error.h"

/* Whether the text starts a file of its format. Fills in the job and rank that the text names. */
typedef bool author_reader(const char *text, struct launch *author);

struct output_file {
    const char *option;
    const char *pattern; /* NULL if it was not asked for */
    author_reader *read_author;

    char path[PATH_MAX];
    FILE *stream; /* or NULL */
    bool is_own;  /* as opposed to a pipe, a device, or the program's output */
};

/* Before the program starts. It creates and changes no file. */
bool output_file_check(struct output_file *file, const struct launch *launch, struct error *error);
/* Of two that were checked. */
bool output_files_coincide(const struct output_file *one, const struct output_file *other);
/*
 * Empties the file and locks it, or else takes another name and says so. A later call does that
 * again if the file has been removed or taken meanwhile, and carries over what was written.
 */
void output_file_take(struct output_file *file, const struct launch *launch);
/* False, after a message, if anything that it should hold is missing. */
bool output_file_close(struct output_file *file);
