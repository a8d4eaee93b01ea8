/* Conditions of --where and the screen's filter, read and then tried on a small fabric. */
#include <string.h>

#include "harness.h"
#include "ibtop/diagnose/diagnosis.h"
#include "ibtop/table/condition.h"
#include "ibtop/table/fabric_views.h"

void fuzz_one(struct byte_cursor input)
{
    struct error error;
    char *text = strndup((const char *)input.next, input.left);
    struct condition *condition = condition_parse(&ports_view, text, &error);
    free(text);
    if (!condition) {
        fuzz_require_printable(error.text);
        return;
    }
    struct analysis analysis = analysis_create(NULL);
    analysis_apply(&analysis, small_sample(1));
    analysis_apply(&analysis, small_sample(2));
    row_list rows = {0};
    table_select(&ports_view, &(struct scene){analysis.model, analysis.diagnosis},
                 &(struct query){.where = condition}, &rows);
    free(rows.items);
    condition_free(condition);
    diagnosis_release(analysis.diagnosis);
    model_release(analysis.model);
}

void fuzz_write_seeds(void)
{
    fuzz_text_seed("errors > 0 and speed != NDR");
    fuzz_text_seed("not (node = 'gpu* mlx5_0' or (port<=0x10 and tx_gbps >= 1e-3))");
}
