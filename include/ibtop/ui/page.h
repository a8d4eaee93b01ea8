/*
 * What fills the middle of the screen. A pane is a page that has a tab, and a drill-down is a page
 * about one subject. A page is a table with something above and below it, or else a text to scroll.
 */
#pragma once

#include "ibtop/diagnose/one_job.h"
#include "ibtop/table/tiers.h"
#include "ibtop/ui/listing.h"

struct ui;
struct page;

/* A page to go to. */
struct place {
    const struct page_kind *kind; /* NULL for nowhere */
    uint32_t subject;
};

/* The part of the fabric that keys act on. Either may be NO_INDEX. */
struct spot {
    uint32_t node, port;
};

#define NOWHERE ((struct place){0})
#define NO_SPOT ((struct spot){NO_INDEX, NO_INDEX})

/* A pane needs only a title and a view. */
struct page_kind {
    const char *title;
    const struct view *view; /* NULL for a text */
    /* Names the subject. False when it is not in the scene: then nothing below is called. */
    bool (*name)(const struct scene *scene, uint32_t subject, char *text, size_t size);
    /* The rows, if not all of the view's. */
    void (*list)(const struct ui *ui, uint32_t subject, row_list *rows);
    /* Puts one row in the place of several, unless the user is looking for one of them. */
    void (*fold)(const struct scene *scene, row_list *rows);
    bool keeps_order; /* as listed, instead of worst first */
    /* The text, or what stands above the table. */
    void (*draw)(struct pen *pen, const struct ui *ui, const struct page *page);
    /* More about the selected row, below the table. */
    void (*detail)(struct pen *pen, const struct scene *scene, struct row row);
    int detail_lines; /* that it keeps when the table is long */
    cell_painter *paint;
    /* For rows that are no table: draws them, if there are any, and moves among them. */
    void (*draw_rows)(struct page *page, const struct ui *ui, const struct pen *pen);
    void (*move)(struct page *page, long right, long down);
    /* Marks in the page's `lit` the switches that its subject crosses. */
    void (*light)(struct page *page, const struct scene *scene);
    bool only_nonzero; /* rows without errors or wait are never listed */
    /* Why there are no rows: what `why_empty` gives unless that is NULL or "", else `if_empty`. */
    const char *(*why_empty)(const struct scene *scene);
    const char *if_empty;
    /* Where Enter leads, if not to the row's port. A text's row is its subject. */
    struct place (*open)(const struct scene *scene, struct row row);
    /* What the row is about, if not its view's `port_of`. */
    struct spot (*locate)(const struct scene *scene, struct row row);
    /* What the sweep should read beyond the usual, for the selected spot. */
    bool reads_node, reads_port;
    struct path_interest (*path)(uint32_t subject);
    bool reads_lanes;                  /* of each row on screen */
    bool hurries_quality;              /* of the ports that have no reading yet */
    bool filters_errors;               /* a text that heeds `listing.nonzero` */
    const struct page_kind *regrouped; /* the same pane, grouped in the next way */
};

struct page {
    const struct page_kind *kind;
    uint32_t subject;
    struct listing listing;
    bool is_current;           /* the rows are those of the present scene and query */
    int scroll;                /* of a text */
    int lines;                 /* a screenful, as last drawn */
    int length;                /* of a text, as last drawn */
    int across;                /* cells in a line of the map, as last drawn */
    bool *lit;                 /* for each node; NULL without `light` */
    bool lights_leaves;        /* only: the job is too large to follow */
    struct job_links links;    /* of a job that is lit */
    VECTOR(struct tier) tiers; /* of the map, by number; empty until it is drawn for this scene */
};

struct page page_at(struct place place);
void page_free(struct page *page);
/* Selects the rows again, unless they are current. */
void page_refresh(struct page *page, const struct ui *ui);
void page_draw(struct page *page, const struct ui *ui, const struct pen *pen);
/* Moves the selection, or scrolls the text. */
void page_move(struct page *page, long lines);
/* The selected row, or a text's subject. False if there is none. */
bool page_row(const struct page *page, const struct scene *scene, struct row *row);
struct spot page_spot(const struct page *page, const struct scene *scene);

struct spot spot_of_port(const struct scene *scene, uint32_t port);
