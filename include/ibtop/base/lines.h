/* Reads the text files that people write. */
#pragma once

#include <stddef.h>

#include "ibtop/base/error.h"

#define MEBIBYTE ((size_t)1 << 20)

/* The whole file, without a byte-order mark and with "\n" for every line ending. Free it. */
char *read_text_file(const char *path, size_t size_limit, struct error *error);

/* Gets each line that is not blank and not a # comment, trimmed. It may change the line. */
typedef bool line_handler(void *context, char *line, struct error *error);

/* When the handler fails, the error starts with "PATH:LINE: ". */
bool read_lines(const char *path, size_t size_limit, line_handler *handle, void *context,
                struct error *error);
/* The same for text in memory, which it changes. */
bool split_lines(const char *path, char *text, line_handler *handle, void *context,
                 struct error *error);
