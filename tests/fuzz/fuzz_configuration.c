/* ibtop.ini and ibdiag.conf, and a diagnosis under the limits and silences that they set. */
#include "harness.h"
#include "ibtop/app/configuration.h"
#include "ibtop/app/settings.h"

/* The first byte chooses which of the two files the rest is. */
void fuzz_one(struct byte_cursor input)
{
    const bool is_ours = cursor_byte(&input) != 'd';
    const char *path = fuzz_file(input);
    struct settings *settings = settings_of_options();
    settings->configuration = is_ours ? path : "/dev/null";
    settings->diags_configuration = is_ours ? "/dev/null" : path;
    struct error error;
    if (configuration_load(settings, commands, &error)) {
        struct analysis analysis = analysis_create(&settings->rules);
        for (unsigned second = 1; second <= 3; second++)
            analysis_apply(&analysis, small_sample(second));
        analysis_finish(&analysis);
    } else {
        fuzz_require_printable(error.text);
    }
    rules_free(&settings->rules);
}

void fuzz_write_seeds(void)
{
    fuzz_text_seed("i[defaults]\ndelay = 2m\nreadonly = yes\nCa = \"mlx5_1\"\nrewind = 4M\n"
                   "[limits]\nwindow = 60\nflaps = 3\n[silence]\nbad-cable = leaf/* gpu-0?\n");
    fuzz_text_seed("d# tools\nCA=mlx5_0\nPort=1\ntimeout=50\nMLX_EPI=false\nm_key=0x1\n");
}
