/* The screen names what a thing is, its role. A theme says how each role looks. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "ibtop/base/error.h"

enum role {
    ROLE_TEXT,
    ROLE_FAINT,
    ROLE_STRONG,
    ROLE_TITLE,
    ROLE_BORDER,
    ROLE_BADGE,
    ROLE_NOTICE,
    ROLE_KEY,
    ROLE_TAB,
    ROLE_HEADING,
    ROLE_SORTED,
    ROLE_SELECTED,
    ROLE_FINE,
    ROLE_UNKNOWN,
    ROLE_NOTE,
    ROLE_WARNING,
    ROLE_CRITICAL,
    ROLE_TRANSMIT,
    ROLE_RECEIVE,
    ROLE_WAIT,
    ROLE_COUNT,
};

enum { COLOUR_DEFAULT = -1, BASIC_COLOURS = 8, ALL_COLOURS = 256 };

enum emphasis { EMPHASIS_BOLD = 1, EMPHASIS_DIM = 2, EMPHASIS_UNDERLINE = 4, EMPHASIS_REVERSE = 8 };

struct style {
    int16_t foreground, background;
    uint8_t emphasis;
};

struct theme {
    struct style styles[ROLE_COUNT];
};

void theme_default(struct theme *theme);
/* Roles that the file leaves out keep their styles. */
bool theme_read(struct theme *theme, const char *path, struct error *error);
/* A file's path, or a name to look for in the folders, which are NULL-terminated. */
bool theme_load(struct theme *theme, const char *name, const char *const *folders,
                struct error *error);
/* How a role looks on a terminal with this many colours, which may be 0. */
struct style theme_style(const struct theme *theme, enum role role, bool selected, int colours);
