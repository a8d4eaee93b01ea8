/* The live view without terminal or session: keys go in, and a grid and requests come out. */
#pragma once

#include "ibtop/model/clear.h"
#include "ibtop/ui/page.h"

/* A digit chooses one of the first ten panes, and Tab reaches them all. */
enum { MOST_PANES = 16, NUMBERED_PANES = 10, MOST_TRAIL = 32 };

/* What the header says beyond the scene. */
struct circumstances {
    bool demo, readonly;
    bool discovering, late;
    unsigned discovery_packets;
    uint64_t events_dropped;
    nanoseconds delay;
    bool paused, replaying, in_past, searching;
    unsigned speed;        /* of playing the past */
    nanoseconds last_wall; /* the latest moment that can be shown */
};

enum ui_request_kind {
    REQUEST_NONE,
    REQUEST_QUIT,
    REQUEST_REDRAW,
    REQUEST_ZERO,
    REQUEST_RECHECK,
    REQUEST_DELAY,       /* `number` nanoseconds */
    REQUEST_CLEAR,       /* `order`, whose list of ports stays the screen's */
    REQUEST_ACKNOWLEDGE, /* the finding or the group `number` */
    REQUEST_BIND,        /* the queue pair `number` */
    REQUEST_PAUSE,       /* or go on, when `number` is 0 */
    REQUEST_STEP,        /* by `number` samples */
    REQUEST_JUMP_BY,     /* `number` nanoseconds */
    REQUEST_JUMP_TO,     /* the time in `text` */
    REQUEST_SPEED,       /* faster, or slower when `number` is 0 */
    REQUEST_NEXT_FINDING,
    REQUEST_PRESENT,
    REQUEST_SNAPSHOT,
};

/* What a key asks of the session. */
struct ui_request {
    enum ui_request_kind kind;
    int64_t number;
    struct clear_order order;
    const char *text; /* valid until the next key */
};

/* A line of text that is being typed. */
struct prompt_kind {
    const char *label;
    void (*change)(struct ui *ui); /* may be NULL */
    void (*accept)(struct ui *ui); /* may be NULL */
};

/* A box over the page, which takes every key. */
struct dialog_kind {
    const char *title;
    void (*draw)(struct pen *pen, const struct ui *ui);
    void (*press)(struct ui *ui, int key);
};

struct ui {
    const struct scene *scene;
    struct circumstances circumstances;
    const struct action_group *actions; /* for the help, which is one of them */

    struct page panes[MOST_PANES];
    size_t pane_count, pane;
    bool pane_was_chosen;
    bool clears_lanes;             /* confirmed, for as long as the page stays on screen */
    struct page trail[MOST_TRAIL]; /* the drill-downs that Esc leads back through */
    size_t depth;
    size_t colouring; /* of the map */

    const struct prompt_kind *prompt;
    char typed[TYPED_SIZE], sought[TYPED_SIZE];
    bool search_failed;

    const struct dialog_kind *dialog;
    bool dialog_was_read; /* it was on screen in full */
    size_t choice;        /* what the dialog is about, or its cursor */
    struct spot target;   /* of a clear: fixed when the dialog opens */
    int scope;            /* the target's port, its node, or everything */
    struct clear_order order;
    clear_results outcomes;

    char message[512];
    enum role message_role;
    nanoseconds message_at;
    struct ui_request request;
};

struct ui *ui_create(const struct scene *scene);
void ui_free(struct ui *ui);
/* Call it whenever the scene has changed. */
void ui_set_scene(struct ui *ui, const struct scene *scene);
struct ui_request ui_press(struct ui *ui, int key);
/* The grid must be blank. */
void ui_draw(struct ui *ui, struct grid *grid);
struct interest ui_interest(struct ui *ui);
/* A line for the user, until the next key or for a few seconds. */
void ui_say(struct ui *ui, enum role role, const char *format, ...) PRINTF_LIKE(3, 4);
/* Shows each port's outcome, and takes the list over. */
void ui_show_outcomes(struct ui *ui, clear_results results);

/* The page on screen. Its rows may be those of an earlier scene or query: do not look at them. */
struct page *ui_page_as_is(struct ui *ui);
/* The same, with current rows. */
struct page *ui_page(struct ui *ui);
void ui_show_pane(struct ui *ui, size_t pane);
void ui_open(struct ui *ui, struct place place);
void ui_back(struct ui *ui);
void ui_ask(struct ui *ui, const struct prompt_kind *prompt, const char *text);
void ui_open_dialog(struct ui *ui, const struct dialog_kind *dialog);
