/* The pages and keys that lead from one rank's queue pairs to another's. */
#pragma once

#include "ibtop/ui/page.h"

extern const struct page_kind ranks_pane, rank_page;

/* The id of the queue pair that is selected, or 0. */
uint32_t queue_pair_here(struct ui *ui);
bool has_peer(struct ui *ui);
void go_to_peer(struct ui *ui, int unused);
/* A queue pair's own path, and elsewhere one that the user chooses. */
bool has_either_path(struct ui *ui);
void go_to_either_path(struct ui *ui, int unused);
