/* The one table of actions. It drives the keys, the help page and the key bar. */
#pragma once

#include "ibtop/ui/keys.h"
#include "ibtop/ui/ui.h"

enum { MOST_KEYS = 4, MOST_ACTIONS = 64 };

struct action { // NOLINT(clang-analyzer-optin.performance.Padding): the order suits the table
    int keys[MOST_KEYS]; /* the key bar shows the first */
    const char *help;
    void (*perform)(struct ui *ui, int argument);
    int argument;
    bool (*applies)(struct ui *ui); /* NULL for always */
    const char *label;              /* in the key bar; NULL for none */
    int priority;                   /* there, as in struct claim */
};

struct action_group {
    const char *title;
    const struct action *actions; /* ends with a NULL `help` */
};

/* Ends with a NULL title. */
extern const struct action_group action_groups[];

void action_perform(struct ui *ui, int key);
void draw_key_bar(struct pen *pen, struct ui *ui);

/* What the actions do. */
void go_by_line(struct ui *ui, int step);
void go_by_page(struct ui *ui, int step);
void go_to_end(struct ui *ui, int step);
void go_sideways(struct ui *ui, int step);
void go_to_next_pane(struct ui *ui, int step);
void go_onward(struct ui *ui, int unused);
void go_back(struct ui *ui, int unused);
void go_to_far_end(struct ui *ui, int unused);
void go_to_node(struct ui *ui, int unused);
void go_to_host(struct ui *ui, int unused);
void go_to_queue_pairs(struct ui *ui, int unused);
void go_to_path(struct ui *ui, int unused);
void go_to_ticket(struct ui *ui, int unused);
void go_to_hidden(struct ui *ui, int unused);
void go_to_map(struct ui *ui, int unused);
void colour_map(struct ui *ui, int unused);
void go_to_help(struct ui *ui, int unused);

void rows_search(struct ui *ui, int unused);
void rows_search_again(struct ui *ui, int step);
void rows_filter(struct ui *ui, int unused);
void rows_toggle_nonzero(struct ui *ui, int unused);
void rows_choose_sort(struct ui *ui, int unused);
void rows_sort_beside(struct ui *ui, int step);
void rows_invert(struct ui *ui, int unused);
void rows_regroup(struct ui *ui, int unused);

void ask_to_clear(struct ui *ui, int only_full);
void ask_to_clear_lanes(struct ui *ui, int unused);
void ask_to_bind(struct ui *ui, int unused);
void acknowledge_finding(struct ui *ui, int unused);
/* Whether hardware may be written to. If not, it says why. */
bool may_write(struct ui *ui);
/* Closes the dialog on a yes or a no. True for a yes to a dialog that was on screen in full. */
bool is_confirmed(struct ui *ui, int key);

/* When they apply. */
bool has_table(struct ui *ui);
bool has_onward(struct ui *ui);
bool has_way_back(struct ui *ui);
bool has_far_end(struct ui *ui);
bool has_node(struct ui *ui);
bool has_port(struct ui *ui);
bool has_host(struct ui *ui);
bool has_map(struct ui *ui);
bool has_lanes(struct ui *ui);
bool has_path(struct ui *ui);
bool has_own_host(struct ui *ui);
bool has_finding(struct ui *ui);
bool has_ticket(struct ui *ui);
bool has_queue_pair(struct ui *ui);
bool has_groups(struct ui *ui);
bool has_nonzero_filter(struct ui *ui);

extern const struct dialog_kind sort_dialog;
