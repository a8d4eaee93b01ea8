/* The bar of tabs. Panes stand in groups, and a group without room shows only its name and keys. */
#include "tabs.h"
#include "ibtop/ui/actions.h"
#include "pages.h"

enum { ENDLESS = 10000 };

enum detail { ALL_TITLES, OWN_GROUP, OWN_TITLE };

static const char *const group_names[PANE_GROUPS] = {"Health", "Hosts", "Fabric"};

static enum pane_group group_at(const struct ui *ui, size_t pane)
{
    return group_of_pane(ui->panes[pane].kind);
}

/* Or 0. */
static int key_of(const struct ui *ui, size_t pane)
{
    if (pane < NUMBERED_PANES)
        return '0' + (int)(pane + 1) % NUMBERED_PANES;
    return ui->panes[pane].kind == &map_pane ? 'm' : 0;
}

static void put_tab(struct pen *pen, const struct ui *ui, size_t pane, bool titled)
{
    const bool active = pane == ui->pane;
    if (key_of(ui, pane))
        put_format(pen, active ? ROLE_TAB : ROLE_KEY, " %c", key_of(ui, pane));
    if (titled || active)
        put_format(pen, active ? ROLE_TAB : ROLE_TEXT, " %s ", ui->panes[pane].kind->title);
}

static void put_groups(struct pen *pen, const struct ui *ui, enum detail detail)
{
    for (enum pane_group group = 0; group < PANE_GROUPS; group++) {
        const bool is_own = group == group_at(ui, ui->pane);
        const bool titled = detail == ALL_TITLES || (detail == OWN_GROUP && is_own);
        if (group && detail != OWN_TITLE)
            put_text(pen, ROLE_BORDER, "│");
        if (detail == OWN_GROUP && !is_own)
            put_format(pen, ROLE_FAINT, " %s", group_names[group]);
        for (size_t pane = 0; pane < ui->pane_count; pane++)
            if (group_at(ui, pane) == group)
                put_tab(pen, ui, pane, titled);
        pen->x += !titled;
    }
}

void draw_tabs(struct pen *pen, const struct ui *ui)
{
    enum detail detail = ALL_TITLES;
    for (; detail < OWN_TITLE; detail++) {
        struct pen ruler = {.grid = pen->grid, .width = ENDLESS};
        put_groups(&ruler, ui, detail);
        if (ruler.x <= pen->width)
            break;
    }
    put_groups(pen, ui, detail);
    end_line(pen);
}

/* In the order of the bar. */
void go_to_next_pane(struct ui *ui, int step)
{
    const size_t places = PANE_GROUPS * ui->pane_count;
    size_t place = group_at(ui, ui->pane) * ui->pane_count + ui->pane;
    do
        place = (place + (step > 0 ? 1 : places - 1)) % places;
    while (group_at(ui, place % ui->pane_count) != place / ui->pane_count);
    ui_show_pane(ui, place % ui->pane_count);
}
