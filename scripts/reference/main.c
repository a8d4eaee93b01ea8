/*
 * Copies its input, and writes anew what lies between each line that ends in "BEGIN GENERATED PART"
 * and the next that ends in "END GENERATED".
 */
#include <stdio.h>
#include <string.h>

#include "ibtop/base/memory.h"
#include "ibtop/base/text.h"
#include "reference.h"

static const char begin[] = "BEGIN GENERATED ";
static const char end[] = "END GENERATED";

static const struct {
    const char *name;
    void (*print)(void);
} parts[] = {
    {"synopsis", print_synopsis}, {"options", print_options},   {"keys", print_keys},
    {"views", print_views},       {"counters", print_counters}, {"words", print_completion_words},
};

static bool print_part(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (strcmp(parts[i].name, name) == 0) {
            parts[i].print();
            return true;
        }
    }
    complain("there is no generated part '%s'", name);
    return false;
}

int main(void)
{
    char *line = NULL;
    size_t room = 0;
    bool ok = true, is_inside = false;
    while (ok && getline(&line, &room, stdin) >= 0) {
        if (is_inside && !strstr(line, end))
            continue;
        fputs(line, stdout);
        char *marker = strstr(line, begin);
        is_inside = marker;
        ok = !marker || print_part(text_trim(marker + strlen(begin)));
    }
    free(line);
    if (ok && is_inside)
        complain("'%s' is missing", end);
    return ok && !is_inside && fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
