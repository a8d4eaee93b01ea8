#include "ibtop/ui/actions.h"

#include "ibtop/base/text.h"
#include "ibtop/ui/fit.h"
#include "ibtop/ui/keys.h"
#include "pane_ranks.h"

static void request(struct ui *ui, int kind)
{
    ui->request.kind = (enum ui_request_kind)kind;
}

static void change_delay(struct ui *ui, int step)
{
    static const int tenths[] = {1, 2, 5, 10, 20, 50, 100, 300, 600};
    const nanoseconds now = ui->circumstances.delay;
    if (ui->circumstances.replaying || ui->circumstances.in_past)
        ui->request = (struct ui_request){REQUEST_SPEED, step > 0};
    for (size_t i = 0; i < COUNT_OF(tenths) && !ui->request.kind; i++) {
        const nanoseconds delay = tenths[step > 0 ? i : COUNT_OF(tenths) - 1 - i] * SECOND / 10;
        if (step > 0 ? delay > now : delay < now)
            ui->request = (struct ui_request){REQUEST_DELAY, delay};
    }
}

static void toggle_pause(struct ui *ui, int unused)
{
    (void)unused;
    ui->request = (struct ui_request){REQUEST_PAUSE, !ui->circumstances.paused};
}

static void step_in_time(struct ui *ui, int samples)
{
    ui->request = (struct ui_request){REQUEST_STEP, samples};
}

static void jump_in_time(struct ui *ui, int seconds)
{
    ui->request = (struct ui_request){REQUEST_JUMP_BY, seconds * SECOND};
}

static void seek_typed_time(struct ui *ui)
{
    if (*ui->typed)
        ui->request = (struct ui_request){REQUEST_JUMP_TO, .text = ui->typed};
}

static void ask_for_time(struct ui *ui, int unused)
{
    static const struct prompt_kind prompt = {"Go to (03:00, -1h, start, end)",
                                              .accept = seek_typed_time};
    (void)unused;
    ui_ask(ui, &prompt, "");
}

static bool is_in_past(struct ui *ui)
{
    return ui->circumstances.paused || ui->circumstances.replaying || ui->circumstances.in_past;
}

/* clang-format off */
static const struct action moving[] = {
    {{PRESS_F(1), '?'}, "this help", go_to_help, .label = "Help", .priority = 1},
    {{PRESS_UP, 'k'}, "up a line", go_by_line, -1},
    {{PRESS_DOWN, 'j'}, "down a line", go_by_line, 1},
    {{PRESS_PAGE_UP, CONTROL('B')}, "up a screen", go_by_page, -1},
    {{PRESS_PAGE_DOWN, CONTROL('F')}, "down a screen", go_by_page, 1},
    {{PRESS_HOME, 'g'}, "to the top, and stay there", go_to_end, -1},
    {{PRESS_END, 'G'}, "to the bottom", go_to_end, 1},
    {{PRESS_RIGHT, 'l'}, "on to columns that do not fit", go_sideways, 1, has_table},
    {{PRESS_LEFT, 'h'}, "back to the first columns", go_sideways, -1, has_table},
    {{PRESS_TAB}, "the next pane; a digit chooses one", go_to_next_pane, 1},
    {{PRESS_BACK_TAB}, "the pane before", go_to_next_pane, -1},
    {.help = NULL},
};

static const struct action walking[] = {
    {{PRESS_ENTER}, "open what is selected", go_onward, 0, has_onward, "Open", 2},
    {{PRESS_ESCAPE, PRESS_BACKSPACE}, "drop the filter, or go back", go_back, 0, has_way_back, "Back", 2},
    {{'f'}, "to the far end of the cable", go_to_far_end, 0, has_far_end, "Far end", 7},
    {{'o'}, "to the port's own node", go_to_node, 0, has_node, "Node", 8},
    {{'H'}, "to the host, with all its rails", go_to_host, 0, has_host, "Host", 8},
    {{'P'}, "a queue pair's path, or one from here", go_to_either_path, 0, has_either_path, "Path", 8},
    {{'Q'}, "from this host to its queue pairs", go_to_queue_pairs, 0, has_own_host, "QPs", 8},
    {{'O'}, "to a queue pair's other end", go_to_peer, 0, has_peer, "Peer", 3},
    {{'m'}, "the map; from a job or a path, lit", go_to_map, 0, NULL, "Map", 7},
    {{'T'}, "the cable's ticket, to copy", go_to_ticket, 0, has_ticket, "Ticket", 6},
    {{'a'}, "acknowledge the finding: hide it", acknowledge_finding, 0, has_finding, "Ack", 5},
    {{'A'}, "list what is acknowledged or silenced", go_to_hidden},
    {.help = NULL},
};

static const struct action choosing[] = {
    {{PRESS_F(3), '/'}, "search", rows_search, 0, has_table, "Search", 4},
    {{'n'}, "the next match", rows_search_again, 1, has_table},
    {{'N'}, "the match before", rows_search_again, -1, has_table},
    {{PRESS_F(4), '\\'}, "only rows with a text, or: errors > 0", rows_filter, 0, has_table, "Filter", 4},
    {{'e'}, "only errors, wait or other non-zero rows", rows_toggle_nonzero, 0, has_nonzero_filter, "Non-zero", 7},
    {{PRESS_F(6), 's'}, "choose the column to sort by", rows_choose_sort, 0, has_table, "Sort", 4},
    {{'>'}, "sort by the next column", rows_sort_beside, 1, has_table},
    {{'<'}, "sort by the column before", rows_sort_beside, -1, has_table},
    {{'I'}, "invert the order", rows_invert, 0, has_table},
    {{'c'}, "map by findings, load, wait or errors", colour_map, 0, has_map, "Colour", 2},
    {{'p'}, "group queue pairs by process or peer", rows_regroup, 0, has_groups, "Group", 3},
    {.help = NULL},
};

static const struct action in_time[] = {
    {{'Z'}, "pause, or go on", toggle_pause, .label = "Pause", .priority = 9},
    {{' '}, "play the past, or stop", toggle_pause, 0, is_in_past, "Play", 2},
    {{','}, "one sample back", step_in_time, -1},
    {{'.'}, "one sample on", step_in_time, 1, is_in_past, "Step (, back)", 3},
    {{'['}, "a minute back", jump_in_time, -60},
    {{']'}, "a minute on", jump_in_time, 60, is_in_past},
    {{'t'}, "go to a time", ask_for_time},
    {{'F'}, "on until a finding opens", request, REQUEST_NEXT_FINDING, is_in_past, "Finding", 3},
    {{'L'}, "to the present", request, REQUEST_PRESENT, is_in_past, "Present", 2},
    {{'+', '='}, "a longer interval, or faster play", change_delay, 1},
    {{'-'}, "a shorter interval, or slower play", change_delay, -1},
    {.help = NULL},
};

static const struct action acting[] = {
    {{'z'}, "zero the totals on screen only", request, REQUEST_ZERO, NULL, "Zero", 6},
    {{PRESS_F(9), 'X'}, "clear hardware counters; asks first", ask_to_clear, false, NULL, "Clear", 6},
    {{'C'}, "clear this port's full counters; asks", ask_to_clear, true, has_port},
    {{'W'}, "keep clearing lane wait on screen; asks", ask_to_clear_lanes, 0, has_lanes, "Lanes", 2},
    {{'B'}, "give a queue pair a counter set; asks", ask_to_bind, 0, has_queue_pair, "Bind", 7},
    {{'S'}, "save these rows in a new CSV file", request, REQUEST_SNAPSHOT, has_table},
    {{PRESS_F(5)}, "look for changes in the cabling now", request, REQUEST_RECHECK},
    {{CONTROL('L')}, "draw the screen again", request, REQUEST_REDRAW},
    {{'q', PRESS_F(10)}, "quit", request, REQUEST_QUIT, NULL, "Quit", 1},
    {.help = NULL},
};
/* clang-format on */

const struct action_group action_groups[] = {
    {"Moving", moving}, {"Walking the fabric", walking},
    {"Rows", choosing}, {"Time", in_time},
    {"Acting", acting}, {0},
};

static bool applies(const struct action *action, struct ui *ui)
{
    return !action->applies || action->applies(ui);
}

static const struct action *action_of_key(int key)
{
    for (const struct action_group *group = action_groups; group->title; group++)
        for (const struct action *action = group->actions; action->help; action++)
            for (size_t i = 0; i < MOST_KEYS && action->keys[i]; i++)
                if (action->keys[i] == key)
                    return action;
    return NULL;
}

void action_perform(struct ui *ui, int key)
{
    const struct action *action = action_of_key(key);
    const size_t pane = (size_t)(key - '1' + NUMBERED_PANES) % NUMBERED_PANES;
    if (key >= '0' && key <= '9' && pane < ui->pane_count)
        ui_show_pane(ui, pane);
    else if (action && applies(action, ui))
        action->perform(ui, action->argument);
    else if (action && key != PRESS_ESCAPE)
        ui_say(ui, ROLE_FAINT, "%s (%s) does not apply here.", key_label(key).text, action->help);
}

void draw_key_bar(struct pen *pen, struct ui *ui)
{
    const struct action *shown[MOST_ACTIONS];
    struct claim claims[MOST_ACTIONS];
    size_t count = 0;
    for (const struct action_group *group = action_groups; group->title; group++)
        for (const struct action *action = group->actions; action->help; action++)
            if (action->label && applies(action, ui)) {
                const int width =
                    text_width(key_label(*action->keys).text) + 1 + text_width(action->label) + 2;
                claims[count] = (struct claim){width, action->priority};
                shown[count++] = action;
            }
    fit_claims(claims, count, pen_room(pen) + 2);
    for (size_t i = 0; i < count; i++)
        if (claims[i].width)
            put_key(pen, key_label(*shown[i]->keys).text, shown[i]->label);
}
