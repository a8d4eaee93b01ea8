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
    VECTOR(char *) notes; /* lines that follow the findings; verdict_print frees them */
    uint32_t note_count;  /* of the things that they are about */
};

void coverage_doubt(struct coverage *coverage, const char *format, ...) PRINTF_LIKE(2, 3);
/* Appends "leaf1/3 <-> gpu1 mlx5_0: " and the evidence. */
void append_evidence(char *text, size_t size, const struct finding *finding);

enum verdict verdict_print(const struct diagnosis *diagnosis, struct coverage *coverage);
enum verdict verdict_unknown(const struct error *error);

/* Judges a fabric or a recording. Without a number of samples, it watches until it can tell. */
enum verdict watch_fabric(const struct session_plan *plan, const word_list *nodes);

enum verdict check_local_ports(const struct settings *settings, const struct local_scope *scope);
