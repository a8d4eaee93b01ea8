/* A function that can fail takes a struct error last, and returns false or NULL. */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/* One line for the user: the cause, then the remedy if there is one. */
struct error {
    char text[512];
    bool usage; /* the command line is at fault */
};

void error_set(struct error *error, bool usage, const char *format, ...) PRINTF_LIKE(3, 4);
/* Puts "CONTEXT: " before the text. */
void error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Macros, so that static analysis sees that they are false. */
#define FAIL(error, ...) (error_set(error, false, __VA_ARGS__), false)
#define FAIL_USAGE(error, ...) (error_set(error, true, __VA_ARGS__), false)

/* Prints "ibtop: TEXT" to standard error, as one line without control codes. */
void complain(const char *format, ...) PRINTF_LIKE(1, 2);
