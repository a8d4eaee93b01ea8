/* Where the files are that come with the program: its themes and its tap. */
#pragma once

#include <limits.h>

struct own_folders {
    char built[PATH_MAX];     /* in a build */
    char installed[PATH_MAX]; /* once the program is in PREFIX/bin */
};

/* Takes the folder's place beside the program, and its place below PREFIX. */
struct own_folders own_folders(const char *beside_program, const char *below_prefix);
