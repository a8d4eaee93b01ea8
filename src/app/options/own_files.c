#include "ibtop/app/own_files.h"

#include <libgen.h>
#include <unistd.h>

#include "ibtop/base/text.h"

#define OWN_PROGRAM "/proc/self/exe"

struct own_folders own_folders(const char *beside_program, const char *below_prefix)
{
    char program[PATH_MAX] = "";
    /* Without /proc nothing is found, and the message that follows shows why. */
    const char *folder =
        readlink(OWN_PROGRAM, program, sizeof program - 1) > 0 ? dirname(program) : OWN_PROGRAM;
    struct own_folders folders;
    text_format(folders.built, sizeof folders.built, "%s/%s", folder, beside_program);
    text_format(folders.installed, sizeof folders.installed, "%s/../%s", folder, below_prefix);
    return folders;
}
