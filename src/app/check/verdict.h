/* What `ibtop check` prints and returns, in the manner of a monitoring plugin. */
#pragma once

#include "ibtop/app/options.h"
#include "ibtop/app/session.h"
#include "ibtop/app/settings.h"
#include "ibtop/diagnose/diagnosis.h"
#include "ibtop/source/local_ports.h"

enum verdict { VERDICT_CLEAN, VERDICT_WARNING, VERDICT_CRITICAL, VERDICT_UNKNOWN };

/* What was judged, beside the findings. */
struct coverage {
    uint32_t ports, ports_read;
    char extent[384];     /* the time and scope, to follow "read 8 of 8 ports" */
    char doubt[1024];     /* all that could not be told, or "" */
    VECTOR(char *) notes; /* lines that follow the findings; answer_print frees them */
    uint32_t note_count;  /* of the things that they are about */
};

void coverage_doubt(struct coverage *coverage, const char *format, ...) PRINTF_LIKE(2, 3);
/* Appends "leaf1/3 <-> gpu1 mlx5_0: " and the evidence. */
void append_evidence(char *text, size_t size, const struct finding *finding);

/* Without a bar, which a monitoring system takes for the start of figures. */
void print_line(const char *text);

/* These take the number of findings of each severity. */
enum verdict verdict_of(const uint32_t *counts, const struct coverage *coverage);
void verdict_print_heading(const char *answer, const uint32_t *counts, uint32_t silenced,
                           const struct coverage *coverage);
void verdict_print(const struct diagnosis *diagnosis, const struct coverage *coverage);
const char *verdict_word(enum verdict verdict);
