/* The screen as an array of cells. Everything is drawn here, and terminal.c shows the result. */
#pragma once

#include <wchar.h>

#include "ibtop/ui/theme.h"

struct glyph {
    wchar_t character; /* 0 in the right half of a wide one */
    uint8_t role;      /* enum role */
    bool selected;
};

struct grid {
    int width, height;
    struct glyph *glyphs;
    bool ascii; /* every character is replaced by its nearest in ASCII */
};

/* Makes it blank, at this size. All zeros is an empty grid, and free(glyphs) releases one. */
void grid_reset(struct grid *grid, int width, int height);

static inline struct glyph *grid_at(const struct grid *grid, int x, int y)
{
    return &grid->glyphs[y * grid->width + x];
}

/* A part of the grid, and a position in it. What falls outside the part is dropped. */
struct pen {
    struct grid *grid;
    int left, top, width, height;
    int x, y; /* from the part's corner; a negative y is scrolled out of sight */
    bool selected;
};

enum alignment { ALIGN_LEFT, ALIGN_RIGHT };

struct pen pen_on(struct grid *grid);
/* A pen for a rectangle of the pen's part, at its corner. */
struct pen pen_within(const struct pen *pen, int x, int y, int width, int height);
/* A pen for some of the pen's columns, on the pen's line. */
struct pen pen_column(const struct pen *pen, int x, int width);

static inline int pen_room(const struct pen *pen)
{
    return pen->width - pen->x;
}

void put_character(struct pen *pen, enum role role, wchar_t character);
void put_repeated(struct pen *pen, enum role role, wchar_t character, int count);
/* Ends with an ellipsis where the line is too short. */
void put_text(struct pen *pen, enum role role, const char *text);
void put_format(struct pen *pen, enum role role, const char *format, ...) PRINTF_LIKE(3, 4);
/* Takes exactly `width` cells. */
void put_field(struct pen *pen, enum role role, const char *text, int width,
               enum alignment alignment);
/* Breaks between words, goes on in the column where it began, and ends the line. */
void put_paragraph(struct pen *pen, enum role role, const char *text);
void end_line(struct pen *pen);
/* A line that opens a section: "── Title ─────". */
void put_rule(struct pen *pen, const char *title);
/* Blanks the pen's part and draws a frame around it. Returns a pen for the inside. */
struct pen put_frame(const struct pen *pen, const char *title);
