/* Each case does a known amount of work, and checks that verbs behaves as it would untapped. */
#pragma once

#include "tap/link.h"

/* The words are: load, this library, the case, the device, and the link's style as a number. */
typedef void verbs_case(const struct link *link, char **words);

verbs_case case_threads, case_migrating, case_fork, case_exec, case_hold, case_crowd,
    case_no_system_calls, case_contended;
