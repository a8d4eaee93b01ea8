/* Commands and their options, as tables. They drive parsing, --help and the configuration file. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "ibtop/base/error.h"
#include "ibtop/base/memory.h"

enum { EXIT_USAGE = 2 };

typedef VECTOR(const char *) word_list;

/* Each names the type that `target` points to. */
enum option_type {
    OPTION_FLAG,    /* bool */
    OPTION_NUMBER,  /* uint64_t, from `least` to `most` */
    OPTION_SECRET,  /* uint64_t that no message repeats */
    OPTION_SECONDS, /* nanoseconds; takes 1.5, 90s, 10m, 2h and 7d */
    OPTION_SIZE,    /* uint64_t bytes, from `least` to `most`; takes 4096, 64K, 10M and 1G */
    OPTION_TEXT,    /* const char * */
    OPTION_MAYBE,   /* const char *; "" when no value is given */
    OPTION_LIST,    /* word_list; may be repeated */
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order that its rows read
struct option_spec {
    const char *name;
    char letter; /* 0 for none */
    enum option_type type;
    void *target;
    const char *value_name; /* "FILE"; NULL for a flag */
    const char *help;
    uint64_t least, most;
    bool configurable; /* the configuration file may set it */
};

struct option_group {
    const char *title;
    const struct option_spec *options; /* ends with a NULL name */
};

struct settings;

struct command {
    const char *name;     /* "" for the live view and batch */
    const char *operands; /* "FILE", or "" when it takes none */
    const char *summary;
    const struct option_group *const *groups; /* NULL-terminated */
    /* Gets the operands, NULL-terminated. Returns the exit status. */
    int (*run)(const struct settings *settings, char **operands);
    int usage_status;      /* 0 for EXIT_USAGE */
    bool stops_at_operand; /* what follows the first operand is not for ibtop */
    bool reads_configuration;
};

/* NULL-terminated. */
extern const struct command *const commands[];

bool option_set(const struct option_spec *option, const char *value, struct error *error);
/* NULL if the command has no such option. */
const struct option_spec *option_named(const struct command *command, const char *name);
/* Whether the command line gave the option that sets this variable. */
bool option_was_given(const void *target);
/* The first of the group that the command line gave, or NULL. */
const struct option_spec *option_first_given(const struct option_group *group);
/* Returns the operands, or NULL. `help` tells whether --help was among the options. */
char **options_parse(const struct command *command, int argc, char **argv, bool *help,
                     struct error *error);
void options_print_help(FILE *out, const struct command *command);

/* Prints the error, and returns the exit status that goes with it. */
int report_failure(const struct error *error);
