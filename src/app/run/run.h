/* The parts of `ibtop run`. */
#pragma once

#include <signal.h>
#include <stdio.h>

#include "ibtop/app/file_pattern.h"
#include "ibtop/source/tap_segments.h"
#include "witness.h"

/* As env has them. */
enum { EXIT_OWN_FAILURE = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

/* program.c */
struct program {
    pid_t pid;
    int status; /* as from waitpid */
    sigset_t awaited;
    struct witness witness;
};

/* Sets ibtop's own environment, which the program inherits. `work_events` is 0 for no trace. */
bool program_prepare(const char *run, uint64_t work_events, struct error *error);
/* Returns 0, or the status to exit with. */
int program_start(struct program *program, char **words, struct error *error);
/* Passes signals on meanwhile. True once the program has ended. */
bool program_await(struct program *program, nanoseconds patience);
/* Returns its exit status, or dies of the signal that it died of. */
int program_imitate_end(const struct program *program);

/* profile.c */
struct profile_pair {
    uint32_t pid;
    char command[COMMAND_SIZE];
    struct tap_pair_summary summary;
    struct count polls[TAP_SIDES], empty_polls[TAP_SIDES], shared_posts;
    struct run opcodes; /* in the profile's; none where the tap has stepped aside */
};

struct profile {
    VECTOR(struct profile_pair) pairs;
    VECTOR(struct tap_opcode_reading) opcodes;
    VECTOR(char *) remarks; /* about what it lacks */
};

void profile_add_segment(struct profile *profile, const struct tap_segment *segment);
void profile_remark(struct profile *profile, const char *format, ...) PRINTF_LIKE(2, 3);
void profile_print(const struct profile *profile, FILE *out);
void profile_free(struct profile *profile);

static inline enum tap_side side_of(const struct tap_opcode_reading *opcode)
{
    return opcode->figures.opcode == OPCODE_RECV ? TAP_RECEIVING : TAP_SENDING;
}

/* An empty message announces data that its sender has written, which no receiver's tap sees. */
static inline bool hides_bytes(const struct profile_pair *pair,
                               const struct tap_opcode_reading *opcode)
{
    return pair->summary.type != QP_UD && side_of(opcode) == TAP_RECEIVING &&
           opcode->figures.sizes[0];
}

static inline double to_microseconds(nanoseconds span)
{
    return (double)span / (double)MICROSECOND;
}

/* report.c */
void report_write(const struct profile *profile, const struct launch *launch, FILE *out);
bool report_read_author(const char *text, struct launch *author);

/* trace.c */
struct trace {
    FILE *out;
    nanoseconds start;
    uint64_t events, lost, transfers;
    uint32_t tracks;
};

/* `start` is on the monotonic clock. */
void trace_begin(struct trace *trace, FILE *out, const struct launch *launch, nanoseconds start);
bool trace_read_author(const char *text, struct launch *author);
/* Writes the segment's new events. It keeps notes on the segment, which free() releases. */
void trace_segment(struct trace *trace, struct tap_segment *segment);
void trace_end(struct trace *trace);
