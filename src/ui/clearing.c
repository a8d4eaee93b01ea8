/* Asks before hardware counters are cleared. */
#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/ui/actions.h"
#include "ibtop/ui/keys.h"
#include "pages.h"

enum scope { SCOPE_PORT, SCOPE_NODE, SCOPE_FABRIC, SCOPES };
enum { CHOICE_INDENT = 14 };

static const enum counter_group group_choices[] = {GROUP_ERRORS, GROUP_WAIT, GROUP_TRAFFIC,
                                                   GROUP_ALL};

bool may_write(struct ui *ui)
{
    const struct circumstances *now = &ui->circumstances;
    if (now->replaying)
        ui_say(ui, ROLE_WARNING, "A replay has no hardware to write to.");
    else if (now->readonly)
        ui_say(ui, ROLE_WARNING, "--readonly forbids every write to hardware.");
    else if (now->paused || now->in_past)
        ui_say(ui, ROLE_WARNING, "This is not the present. Press L to go there first.");
    return !now->replaying && !now->readonly && !now->paused && !now->in_past;
}

bool is_confirmed(struct ui *ui, int key)
{
    const bool yes = (key == 'y' || key == 'Y') && ui->dialog_was_read;
    if (yes || key == PRESS_ESCAPE || key == 'n' || key == 'N' || key == 'q')
        ui->dialog = NULL;
    return yes;
}

static enum scope narrowest_scope(struct spot target)
{
    return target.port != NO_INDEX   ? SCOPE_PORT
           : target.node != NO_INDEX ? SCOPE_NODE
                                     : SCOPE_FABRIC;
}

static bool shows_everything(const struct model *model)
{
    for (uint32_t port = 0; port < model->topology->ports.count; port++)
        if (port_at(model->topology, port)->cabled && !model_shows(model, port))
            return false;
    return true;
}

static bool is_in_scope(const struct ui *ui, uint32_t port)
{
    const struct topology *topology = ui->scene->model->topology;
    if (ui->scope == SCOPE_PORT)
        return port == ui->target.port;
    return port_can_be_cleared(topology, port) &&
           (ui->scope == SCOPE_FABRIC || port_at(topology, port)->node == ui->target.node);
}

/* The list is made here, so a port that appears while the question stands is not cleared. */
static void set_scope(struct ui *ui, int wanted)
{
    const struct model *model = ui->scene->model;
    struct clear_order *order = &ui->order;
    ui->scope = SMALLER(LARGER(wanted, (int)narrowest_scope(ui->target)), SCOPE_FABRIC);
    order->ports.count = 0;
    for (uint32_t port = 0; port < model->topology->ports.count; port++)
        if (model_shows(model, port) && is_in_scope(ui, port))
            VECTOR_PUSH(&order->ports, port);
    if (ui->scope == SCOPE_PORT)
        port_label(order->scope, model->topology, ui->target.port);
    else
        text_format(order->scope, sizeof order->scope, "every cabled port of %s",
                    ui->scope == SCOPE_NODE   ? node_at(model->topology, ui->target.node)->label
                    : shows_everything(model) ? "the fabric"
                                              : "the nodes that --node names");
}

static void put_choice(struct pen *pen, const char *text, bool chosen)
{
    put_format(pen, chosen ? ROLE_TAB : ROLE_TEXT, chosen ? "[%s]" : " %s ", text);
    pen->x++;
}

static void put_choices(struct pen *pen, const struct ui *ui)
{
    const char *const scopes[] = {"this port", "this node",
                                  shows_everything(ui->scene->model) ? "the whole fabric"
                                                                     : "all nodes shown"};
    static const char *const groups[] = {"errors", "wait", "traffic", "all"};
    put_key(pen, "← →", "Where");
    pen->x = CHOICE_INDENT;
    for (enum scope scope = narrowest_scope(ui->target); scope < SCOPES; scope++)
        put_choice(pen, scopes[scope], (int)scope == ui->scope);
    end_line(pen);
    put_key(pen, "↑ ↓", "Which");
    pen->x = CHOICE_INDENT;
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        put_choice(pen, groups[i], i == ui->choice);
    end_line(pen);
    end_line(pen);
}

static void put_counter_names(struct pen *pen, enum counter_group groups)
{
    char text[2048] = "";
    for (enum counter counter = 0; counter < COUNTER_COUNT;
         counter += counter < VL_PACKETS ? 1 : VL_COUNT)
        if (counters[counter].group & groups)
            text_append(text, sizeof text, "%s%s%s", *text ? " " : "", counters[counter].name,
                        counter < VL_PACKETS ? "" : "-15");
    put_paragraph(pen, ROLE_FAINT, text);
}

static void put_nearly_full(struct pen *pen, const struct model *model, uint32_t port)
{
    char text[4096] = "Those past three quarters of their range. At the last reading:";
    const size_t opening = strlen(text);
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
        const struct measure measure = model_measure(model, port, counter);
        if (measure.value.known && counter_is_nearly_full(measure.value.value, measure.bits))
            text_append(text, sizeof text, " %s", counters[counter].name);
    }
    put_paragraph(pen, ROLE_FAINT,
                  text_append(text, sizeof text, "%s", text[opening] ? "" : " none"));
}

static void draw_confirmation(struct pen *pen, const struct ui *ui)
{
    const struct model *model = ui->scene->model;
    const size_t ports = ui->order.ports.count;
    char what[2 * CLEAR_SCOPE_SIZE], text[3 * CLEAR_SCOPE_SIZE];
    if (!ui->order.only_full)
        put_choices(pen, ui);
    clear_order_describe(what, sizeof what, &ui->order);
    put_paragraph(pen, ROLE_WARNING, text_format(text, sizeof text, "This clears %s.", what));
    if (ui->order.only_full)
        put_nearly_full(pen, model, ui->target.port);
    else
        put_counter_names(pen, ui->order.groups);
    put_paragraph(pen, ROLE_TEXT, "Other tools read the same counters. z zeroes only the screen.");
    end_line(pen);
    put_key(pen, "y",
            text_format(text, sizeof text, "Clear them on %s port%s", figure_grouped(ports).text,
                        plural(ports)));
    put_key(pen, "Esc", "Leave them");
    end_line(pen);
}

static void press_in_confirmation(struct ui *ui, int key)
{
    const size_t choices = COUNT_OF(group_choices);
    if (is_confirmed(ui, key))
        ui->request = (struct ui_request){REQUEST_CLEAR, .order = ui->order};
    if (!ui->dialog || ui->order.only_full)
        return;
    if (key == PRESS_LEFT || key == 'h' || key == PRESS_RIGHT || key == 'l')
        set_scope(ui, ui->scope + (key == PRESS_LEFT || key == 'h' ? -1 : 1));
    else if (key == PRESS_DOWN || key == 'j' || key == PRESS_TAB)
        ui->choice = (ui->choice + 1) % choices;
    else if (key == PRESS_UP || key == 'k')
        ui->choice = (ui->choice + choices - 1) % choices;
    else
        return;
    ui->order.groups = group_choices[ui->choice];
    ui->dialog_was_read = false;
}

void ask_to_clear(struct ui *ui, int only_full)
{
    static const struct dialog_kind dialog = {"Clear hardware counters", draw_confirmation,
                                              press_in_confirmation};
    if (!may_write(ui))
        return;
    if (!ui->scene->model->topology->ports.count) {
        ui_say(ui, ROLE_WARNING, "There is no fabric whose counters could be cleared.");
        return;
    }
    ui->target = page_spot(ui_page(ui), ui->scene);
    ui->choice = 0;
    ui->order.groups = only_full ? GROUP_ALL : GROUP_ERRORS;
    ui->order.only_full = only_full;
    set_scope(ui, SCOPE_PORT);
    ui_open_dialog(ui, &dialog);
}

static void draw_lanes_question(struct pen *pen, const struct ui *ui)
{
    (void)ui;
    char text[320];
    put_paragraph(
        pen, ROLE_WARNING,
        text_format(text, sizeof text,
                    "This clears the lane wait counters again after every reading, on "
                    "whichever ports this pane then shows, up to %d. Those change as rows "
                    "come, go and scroll, and you are not asked again.",
                    MOST_LANE_PORTS));
    put_paragraph(pen, ROLE_FAINT, "PortVLXmitWait0-15, and no other counter");
    put_paragraph(pen, ROLE_TEXT,
                  "Other tools read the same counters. W, or leaving the pane, ends it.");
    end_line(pen);
    put_key(pen, "y", "Keep clearing them");
    put_key(pen, "Esc", "Leave them");
    end_line(pen);
}

/* The outcomes of another clear may have come up behind the question. */
static void press_in_lanes_question(struct ui *ui, int key)
{
    ui->clears_lanes = is_confirmed(ui, key) && has_lanes(ui);
}

bool has_lanes(struct ui *ui)
{
    return ui_page_as_is(ui)->kind->reads_lanes;
}

void ask_to_clear_lanes(struct ui *ui, int unused)
{
    static const struct dialog_kind dialog = {"Which lane waits?", draw_lanes_question,
                                              press_in_lanes_question};
    (void)unused;
    if (ui->clears_lanes)
        ui->clears_lanes = false;
    else if (may_write(ui))
        ui_open_dialog(ui, &dialog);
}
