/* Slurm host lists. Every name that a pattern gives must match it, unless it is too long. */
#include <string.h>

#include "harness.h"
#include "ibtop/model/hostlist.h"

static void check_pattern(void *context __attribute__((unused)), const struct host_pattern *pattern)
{
    const uint64_t places[] = {0, pattern->count / 2, pattern->count - 1};
    for (size_t i = 0; pattern->count && i < COUNT_OF(places); i++) {
        char name[HOST_NAME_SIZE];
        const bool is_cut =
            strlen(host_pattern_name(name, pattern, places[i])) > HOST_NAME_SIZE / 2;
        fuzz_require(host_pattern_matches(pattern, name) || is_cut);
    }
    host_pattern_matches(pattern, "gpu-0000000000000000000000000000000000000001");
}

void fuzz_one(struct byte_cursor input)
{
    struct error error;
    char *list = strndup((const char *)input.next, input.left);
    if (!hostlist_each(list, check_pattern, NULL, &error))
        fuzz_require_printable(error.text);
    free(list);
}

void fuzz_write_seeds(void)
{
    fuzz_text_seed("gpu-[001-004,009],r[1-2]n[1-8]-ib,login1");
    fuzz_text_seed("n[1-999999999]");
    fuzz_text_seed("[1-20][0-15][007,8-12]");
}
