#include "support/tiny_screen.h"

#include <string.h>

#include "ibtop/diagnose/diagnosis.h"
#include "support/grid_text.h"

int tiny_screen_set_up(void **state)
{
    struct tiny_screen *screen = *state = allocate(1, sizeof *screen);
    screen->tiny = tiny_scene_create(NULL);
    screen->tiny->model->keeps_history = true;
    screen->tiny->scene.diagnosis = screen->diagnosis = diagnosis_create(NULL);
    screen->ui = ui_create(&screen->tiny->scene);
    screen->ui->circumstances.delay = SECOND;
    screen->width = 80;
    screen->height = 24;
    return 0;
}

int tiny_screen_tear_down(void **state)
{
    struct tiny_screen *screen = *state;
    ui_free(screen->ui);
    diagnosis_release(screen->diagnosis);
    tiny_scene_free(screen->tiny);
    free(screen->grid.glyphs);
    free(screen);
    return 0;
}

void tiny_screen_sweep(struct tiny_screen *screen)
{
    tiny_scene_sweep(screen->tiny);
    diagnosis_advance(&screen->diagnosis, screen->tiny->model);
    screen->tiny->scene.diagnosis = screen->diagnosis;
    ui_set_scene(screen->ui, &screen->tiny->scene);
}

static void draw(struct tiny_screen *screen)
{
    grid_reset(&screen->grid, screen->width, screen->height);
    ui_draw(screen->ui, &screen->grid);
}

struct ui_request tiny_screen_press(struct tiny_screen *screen, int key)
{
    const struct ui_request request = ui_press(screen->ui, key);
    draw(screen);
    return request;
}

struct ui_request tiny_screen_type(struct tiny_screen *screen, const char *keys)
{
    struct ui_request request = {0};
    for (; *keys; keys++)
        request = tiny_screen_press(screen, *keys);
    return request;
}

const char *tiny_screen_text(struct tiny_screen *screen)
{
    char line[2048], *end = screen->text;
    draw(screen);
    for (int y = 0; y < screen->height; y++) {
        for (const char *byte = grid_line(&screen->grid, y, line, sizeof line); *byte; byte++)
            if (byte[0] != ' ' || byte[1] != ' ')
                *end++ = *byte;
        *end++ = '\n';
    }
    *end = '\0';
    return screen->text;
}

const char *tiny_screen_selection(struct tiny_screen *screen)
{
    char *row = strstr(tiny_screen_text(screen), "\n›");
    return row ? strtok(row, "\n") : "";
}
