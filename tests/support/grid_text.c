#include "support/grid_text.h"

#include "ibtop/base/text.h"

const char *grid_line(const struct grid *grid, int y, char *text, size_t size)
{
    int end = grid->width;
    while (end > 0 && grid_at(grid, end - 1, y)->character == ' ')
        end--;
    *text = '\0';
    for (int x = 0; x < end; x++)
        if (grid_at(grid, x, y)->character)
            text_append_character(text, size, grid_at(grid, x, y)->character);
    return text;
}
