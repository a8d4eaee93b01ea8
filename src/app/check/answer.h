/* The forms that a check's result takes: a plugin's text, a job's causes, JSON, hosts to drain. */
#pragma once

#include "ibtop/diagnose/incidents.h"
#include "verdict.h"

enum answer_form { ANSWER_TEXT, ANSWER_JSON, ANSWER_DRAIN_LIST };

/* `causes` is NULL, or those of one job, which the diagnosis has. Frees the coverage's notes. */
enum verdict answer_print(enum answer_form form, const struct diagnosis *diagnosis,
                          struct coverage *coverage, const struct incidents *causes);
enum verdict answer_unknown(enum answer_form form, const struct error *error);

/* Judges a fabric or a recording. Without a number of samples, it watches until it can tell. */
enum verdict watch_fabric(const struct session_plan *plan, enum answer_form form);

enum verdict check_local_ports(const struct settings *settings, const struct local_scope *scope,
                               enum answer_form form);
