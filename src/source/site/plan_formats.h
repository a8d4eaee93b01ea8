/* The readers behind read_plans. */
#pragma once

#include "ibtop/model/named_plan.h"

enum { MOST_PLAN_ROWS = 200000 };

struct plan_text {
    const char *path;
    char *text;
};

/* cabling.c: what ibnetdiscover or iblinkinfo printed, as one topology. */
struct topology *parse_cabling(const struct plan_text *files, size_t count, struct error *error);
/* plan_table.c: false if the text is no table with a plan's header. It stops past the limit. */
bool parse_plan_table(const struct plan_text *file, struct named_plan *plan);
