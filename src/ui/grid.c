#include "ibtop/ui/grid.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "ibtop/base/memory.h"
#include "ibtop/base/text.h"

static const struct glyph blank = {.character = ' '};

void grid_reset(struct grid *grid, int width, int height)
{
    if (!grid->glyphs || width != grid->width || height != grid->height) {
        free(grid->glyphs);
        grid->glyphs = allocate((size_t)width * (size_t)height, sizeof *grid->glyphs);
        grid->width = width;
        grid->height = height;
    }
    for (int i = 0; i < width * height; i++)
        grid->glyphs[i] = blank;
}

struct pen pen_on(struct grid *grid)
{
    return (struct pen){.grid = grid, .width = grid->width, .height = grid->height};
}

struct pen pen_column(const struct pen *pen, int x, int width)
{
    struct pen column = *pen;
    x = LARGER(x, 0);
    column.left += x;
    column.width = LARGER(SMALLER(width, pen->width - x), 0);
    column.x = 0;
    return column;
}

struct pen pen_within(const struct pen *pen, int x, int y, int width, int height)
{
    struct pen part = pen_column(pen, x, width);
    y = LARGER(y, 0);
    part.top += y;
    part.height = LARGER(SMALLER(height, pen->height - y), 0);
    part.y = 0;
    return part;
}

static wchar_t nearest_ascii(wchar_t character)
{
    static const wchar_t fancy[] = L"▁▂▃▄▅▆▇█░▒▓●▲◆■▼▴▾·…─│╭╮╰╯├└→←↑↓↔›≥≤µ×━–□";
    static const char plain[] = "_.,-=+*#.:%X!i#v^v.~-|+++++`><^v=>><ux=-o";
    _Static_assert(COUNT_OF(fancy) == COUNT_OF(plain), "each character needs a stand-in");
    if (character <= '~')
        return character;
    const wchar_t *found = wcschr(fancy, character);
    return found ? (unsigned char)plain[found - fancy] : '?';
}

/* Writing over half of a wide character removes the other half. */
static void set_glyph(struct grid *grid, int x, int y, struct glyph glyph)
{
    struct glyph *old = grid_at(grid, x, y);
    if (!old->character && glyph.character)
        old[-1].character = ' ';
    if (x + 1 < grid->width && !old[1].character)
        old[1].character = ' ';
    *old = glyph;
}

void put_character(struct pen *pen, enum role role, wchar_t character)
{
    const int width = text_character_width(character);
    const bool inside =
        pen->x >= 0 && pen->x + width <= pen->width && pen->y >= 0 && pen->y < pen->height;
    for (int half = 0; inside && half < width; half++) {
        const wchar_t shown = pen->grid->ascii ? nearest_ascii(character) : half ? 0 : character;
        set_glyph(pen->grid, pen->left + pen->x + half, pen->top + pen->y,
                  (struct glyph){shown, (uint8_t)role, pen->selected});
    }
    pen->x += width;
}

void put_repeated(struct pen *pen, enum role role, wchar_t character, int count)
{
    for (int i = 0; i < count; i++)
        put_character(pen, role, character);
}

static void put_cut(struct pen *pen, enum role role, const char *text, int room)
{
    const bool cut = text_width(text) > room;
    const int end = pen->x + room - cut;
    while (*text) {
        const wchar_t character = text_next(&text);
        if (pen->x + text_character_width(character) > end)
            break;
        put_character(pen, role, character);
    }
    if (cut && room > 0)
        put_character(pen, role, L'…');
}

void put_text(struct pen *pen, enum role role, const char *text)
{
    put_cut(pen, role, text, pen_room(pen));
}

void put_format(struct pen *pen, enum role role, const char *format, ...)
{
    char text[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    put_text(pen, role, text);
}

void put_field(struct pen *pen, enum role role, const char *text, int width,
               enum alignment alignment)
{
    const int end = pen->x + width;
    if (alignment == ALIGN_RIGHT)
        put_repeated(pen, role, ' ', width - text_width(text));
    put_cut(pen, role, text, SMALLER(end, pen->width) - pen->x);
    put_repeated(pen, role, ' ', end - pen->x);
}

/* Where a line of this width ends: at a blank if there is one, and after one character at least. */
static const char *line_end(const char *text, int width)
{
    const char *last_blank = NULL;
    for (const char *next = text; *next;) {
        const char *here = next;
        if (*here == ' ' && here != text)
            last_blank = here;
        width -= text_character_width(text_next(&next));
        if (width < 0 && here != text)
            return last_blank ? last_blank : here;
    }
    return text + strlen(text);
}

void put_paragraph(struct pen *pen, enum role role, const char *text)
{
    const int margin = pen->x;
    do {
        pen->x = margin;
        for (const char *end = line_end(text, pen_room(pen)); text < end;)
            put_character(pen, role, text_next(&text));
        text += strspn(text, " ");
        end_line(pen);
    } while (*text);
}

void end_line(struct pen *pen)
{
    pen->x = 0;
    pen->y++;
}

void put_rule(struct pen *pen, const char *title)
{
    put_repeated(pen, ROLE_BORDER, L'─', 2);
    if (*title)
        put_format(pen, ROLE_TITLE, " %s ", title);
    put_repeated(pen, ROLE_BORDER, L'─', pen_room(pen));
    end_line(pen);
}

struct pen put_frame(const struct pen *pen, const char *title)
{
    struct pen frame = *pen;
    for (frame.y = 0; frame.y < pen->height; end_line(&frame)) {
        const wchar_t *edge = frame.y == 0 ? L"╭─╮" : frame.y == pen->height - 1 ? L"╰─╯" : L"│ │";
        put_character(&frame, ROLE_BORDER, edge[0]);
        put_repeated(&frame, ROLE_BORDER, edge[1], pen->width - 2);
        put_character(&frame, ROLE_BORDER, edge[2]);
    }
    struct pen top = pen_within(pen, 2, 0, pen->width - 4, 1);
    put_format(&top, ROLE_TITLE, " %s ", title);
    return pen_within(pen, 2, 1, pen->width - 4, pen->height - 2);
}
