/* Theme files. */
#include "harness.h"
#include "ibtop/ui/theme.h"

void fuzz_one(struct byte_cursor input)
{
    static const int terminals[] = {0, BASIC_COLOURS, 16, ALL_COLOURS};
    struct error error;
    struct theme theme = {0};
    if (!theme_read(&theme, fuzz_file(input), &error))
        fuzz_require_printable(error.text);
    for (size_t i = 0; i < COUNT_OF(terminals); i++) {
        for (enum role role = 0; role < ROLE_COUNT; role++) {
            const struct style style = theme_style(&theme, role, role % 2, terminals[i]);
            fuzz_require(style.foreground >= COLOUR_DEFAULT && style.foreground < terminals[i]);
            fuzz_require(style.background >= COLOUR_DEFAULT && style.background < terminals[i]);
        }
    }
}

void fuzz_write_seeds(void)
{
    fuzz_text_seed("; dark\n[roles]\ntext = default\nbadge = 16 on 177 bold\r\n"
                   "selected = on blue\ncritical = red underline reverse dim");
}
