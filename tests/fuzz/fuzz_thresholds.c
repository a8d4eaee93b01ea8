/* The threshold file, and the findings that rest on it. */
#include "harness.h"
#include "ibtop/source/site_files.h"

void fuzz_one(struct byte_cursor input)
{
    struct error error;
    struct diagnosis_rules rules = default_rules;
    if (!read_thresholds(fuzz_file(input), rules.thresholds, &error)) {
        fuzz_require_printable(error.text);
        return;
    }
    struct analysis analysis = analysis_create(&rules);
    analysis_apply(&analysis, small_sample(1));
    analysis_apply(&analysis, small_sample(2));
    analysis_finish(&analysis);
}

void fuzz_write_seeds(void)
{
    fuzz_text_seed(
        "# limits\nSymbolErrorCounter=10\r\nPortXmitWait = 0x1000 # busy\nVL15Dropped=0");
}
