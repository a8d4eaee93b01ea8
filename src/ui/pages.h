/* The pages there are, and the pieces that several of them draw. */
#pragma once

#include "ibtop/diagnose/diagnosis.h"
#include "ibtop/model/host_model.h"
#include "ibtop/ui/keys.h"
#include "ibtop/ui/page.h"

enum { PAGE_NAME_SIZE = 160, MARGIN_WIDTH = 10 };

/* In the order of their digits; NULL-terminated. */
extern const struct page_kind *const panes[];

enum pane_group { PANES_OF_HEALTH, PANES_OF_HOSTS, PANES_OF_FABRIC, PANE_GROUPS };

enum pane_group group_of_pane(const struct page_kind *pane);

extern const struct page_kind findings_pane, lanes_pane, nodes_pane, hosts_pane, jobs_pane;
extern const struct page_kind queue_pairs_pane, local_pane, quality_pane, map_pane;
extern const struct page_kind node_page, port_page, tree_page, queue_pair_page, job_page;
extern const struct page_kind local_page, help_page, hidden_page, outcomes_page;

/* The port's page, else the node's, else nowhere. */
struct place place_of_spot(struct spot spot);
/* The page of the host that has this adapter, or nowhere. The node may be NO_INDEX. */
struct place place_of_host(const struct scene *scene, uint32_t node);
/* The page of the route between the holders of two LIDs, or nowhere. */
struct place place_of_path(uint16_t from, uint16_t to);
/* What the subject of such a page stands for: one pair of ports, or all rails of their hosts. */
struct path_interest port_path(uint32_t subject);
struct path_interest host_path(uint32_t subject);
/* A label and its value, on this line if they fit. */
void put_fact(struct pen *pen, const char *label, const char *value);

/* The evidence, since when, who suffers, and what to do. NULL draws nothing. */
void put_finding(struct pen *pen, const struct scene *scene, const struct finding *finding);
void put_finding_group(struct pen *pen, const struct scene *scene,
                       const struct finding_group *group);
void put_ends(struct pen *pen, const struct scene *scene, uint32_t port);
/* Nothing unless an end of the cable has been read. */
void put_quality(struct pen *pen, const struct scene *scene, uint32_t port);
void put_port_history(struct pen *pen, const struct model *model, uint32_t port);
/* As much as fits below a table of: the port's finding, both ends of its cable, its history. */
void put_port_preview(struct pen *pen, const struct scene *scene, const struct finding *finding,
                      uint32_t port);
/* The same for a row whose subject is a port. */
void put_port_detail(struct pen *pen, const struct scene *scene, struct row row);

/* Gives a set of a port's lanes. The port may be NO_INDEX. */
typedef uint32_t lane_chooser(const struct model *model, uint32_t port);
lane_chooser lanes_that_counted;
/* Those, and the ones in operation. */
lane_chooser lanes_in_use;
/* Wait, packets and data for each lane at both ends. */
void put_lanes(struct pen *pen, const struct scene *scene, uint32_t port, lane_chooser *choose);
void put_counters(struct pen *pen, const struct scene *scene, uint32_t port);

/* The parts of a table of counters: held, new and in the last interval, then the meaning. */
void put_counter_headings(struct pen *pen, int start);
void put_counter_figures(struct pen *pen, enum role role, const struct measure *measure,
                         struct count new_count);
void put_counter_meaning(struct pen *pen, const char *meaning);
void put_named_counters(struct pen *pen, const counter_stats_list *list,
                        const counter_stats_list *at_zero, bool only_errors);

/* For tables of ports that wait. */
/* clang-format off */
#define WAIT_COLUMNS \
    {"wait_share", "WAIT", "the share of time spent waiting, where the tick is known", \
     fill_figure, FIGURE_WAIT_SHARE, UNIT_SHARE, true, 1, 4}, \
    {"wait_rate", "TICKS/s", "ticks of wait a second", fill_figure, FIGURE_WAIT_RATE, UNIT_COUNT, \
     true, 3, 7}, \
    {"lost_gbps", "LOST Gb/s", "gigabits a second lost to wait", fill_figure, FIGURE_LOST_GBPS, \
     UNIT_GBPS, true, 4, 9}, \
    {"tx_gbps", "TX Gb/s", "gigabits a second sent", fill_figure, FIGURE_TX_GBPS, UNIT_GBPS, \
     true, 4, 7}, \
    {"tx_share", "USE", "sent, as a share of the link's rate", fill_figure, FIGURE_TX_SHARE, \
     UNIT_SHARE, true, 3, 4}
/* clang-format on */
