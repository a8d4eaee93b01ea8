/* The counters and the lanes of a cable's two ends, side by side. */
#include <math.h>

#include "ibtop/base/text.h"
#include "ibtop/table/port_columns.h"
#include "ibtop/table/zero.h"
#include "ibtop/ui/names.h"
#include "pages.h"

enum { NAME_WIDTH = 32, FIGURE_WIDTH = 7, END_WIDTH = 3 * FIGURE_WIDTH + 2, LEAST_MEANING = 40 };
enum { LANE_LABEL_WIDTH = 5, LANE_FIGURE_WIDTH = 9, LANE_END_WIDTH = 4 * LANE_FIGURE_WIDTH };

/* A lower bound if the counter filled meanwhile. */
static void cell_rise(struct cell *cell, const struct measure *measure, uint64_t scale)
{
    cell->kind = CELL_EMPTY;
    cell->status = measure->status;
    cell->at_least = !measure->delta.known;
    if (measure->at_least.known)
        cell_real(cell, (double)measure->at_least.value * (double)scale);
}

uint32_t lanes_that_counted(const struct model *model, uint32_t port)
{
    uint32_t lanes = BIT(0);
    for (enum counter counter = VL_PACKETS; port != NO_INDEX && counter < COUNTER_COUNT; counter++)
        if (model_measure(model, port, counter).total.value)
            lanes |= BIT((counter - VL_PACKETS) % VL_COUNT);
    return lanes;
}

uint32_t lanes_in_use(const struct model *model, uint32_t port)
{
    const unsigned count = port == NO_INDEX ? 0 : port_at(model->topology, port)->vl_count;
    return (BIT(SMALLER(count, VL_COUNT)) - 1) | lanes_that_counted(model, port);
}

/* An optional counter that has never been read is still to come, not stale. */
static struct measure measure_shown(const struct model *model, uint32_t port, unsigned counter)
{
    struct measure measure = model_measure(model, port, (enum counter)counter);
    if (measure.status == STATUS_STALE && model->stats[port].status != STATUS_STALE)
        measure.status = STATUS_FIRST;
    return measure;
}

/* Names each end above its figures, and has `put` write the headings of those. */
static void put_end_headings(struct pen *pen, const struct scene *scene, const uint32_t ends[2],
                             int start, int width, void (*put)(struct pen *pen, int start))
{
    char label[PORT_LABEL_SIZE];
    for (int end = 0; end < 2 && ends[end] != NO_INDEX; end++) {
        struct pen half = pen_column(pen, start + end * width, width);
        half.x = 2;
        port_label(label, scene->model->topology, ends[end]);
        put_field(&half, ROLE_TITLE, name_shortened(label, width - half.x, NULL).text,
                  width - half.x, ALIGN_RIGHT);
        end_line(&half);
        put(&half, 0);
    }
    pen->y += 2;
}

static void put_lane_headings(struct pen *pen, int start)
{
    pen->x = start;
    put_format(pen, ROLE_FAINT, "%*s%*s%*s%*s", LANE_FIGURE_WIDTH, "wait", LANE_FIGURE_WIDTH - 1,
               "filled", LANE_FIGURE_WIDTH, "packets", LANE_FIGURE_WIDTH + 1, "bytes");
}

static void put_lane(struct pen *pen, const struct model *model, uint32_t port, unsigned lane)
{
    const struct measure wait = measure_shown(model, port, VL_WAIT + lane);
    const struct measure packets = measure_shown(model, port, VL_PACKETS + lane);
    const struct measure data = measure_shown(model, port, VL_DATA + lane);
    struct cell cell = {0};
    cell_real(&cell, wait.full_share);
    struct cell rise = {0};
    cell_rise(&rise, &wait, 1);
    const double lost_gbps =
        (double)wait.delta.value * model_tick_bytes(model, port) * 8 / 1e9 / wait.seconds;
    const double share = lost_gbps / link_gbps(port_at(model->topology, port)->rate);
    const bool has_share = wait.delta.known && !isnan(share);
    if (has_share)
        cell_real(&rise, share);
    put_cell(pen, ROLE_WAIT, &rise, has_share ? UNIT_SHARE : UNIT_COUNT, LANE_FIGURE_WIDTH);
    put_cell(pen, ROLE_WAIT, &cell, UNIT_SHARE, LANE_FIGURE_WIDTH - 1);
    cell_rise(&rise, &packets, 1);
    put_cell(pen, ROLE_TEXT, &rise, UNIT_COUNT, LANE_FIGURE_WIDTH);
    cell_rise(&rise, &data, BYTES_PER_WORD);
    put_cell(pen, ROLE_TEXT, &rise, UNIT_BYTES, LANE_FIGURE_WIDTH + 1);
}

void put_lanes(struct pen *pen, const struct scene *scene, uint32_t port, lane_chooser *choose)
{
    const uint32_t ends[] = {port, shown_peer(scene, port)};
    const uint32_t lanes = choose(scene->model, port) | choose(scene->model, ends[1]);
    put_end_headings(pen, scene, ends, LANE_LABEL_WIDTH, LANE_END_WIDTH, put_lane_headings);
    for (unsigned lane = 0; lane < VL_COUNT; lane++) {
        if (!(lanes & BIT(lane)))
            continue;
        put_format(pen, ROLE_TEXT, "VL%u", lane);
        pen->x = LANE_LABEL_WIDTH;
        for (int end = 0; end < 2 && ends[end] != NO_INDEX; end++)
            if (pen_room(pen) >= LANE_END_WIDTH)
                put_lane(pen, scene->model, ends[end], lane);
        end_line(pen);
    }
}

static enum role counter_role(enum counter counter, struct count new_count)
{
    if (counters[counter].group != GROUP_ERRORS)
        return counters[counter].group == GROUP_WAIT ? ROLE_WAIT : ROLE_TEXT;
    return new_count.value ? ROLE_CRITICAL : ROLE_WARNING;
}

void put_counter_headings(struct pen *pen, int start)
{
    static const char *const headings[] = {"held", "new", "last"};
    pen->x = start + END_WIDTH - 3 * FIGURE_WIDTH;
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        put_field(pen, ROLE_FAINT, headings[i], FIGURE_WIDTH, ALIGN_RIGHT);
    end_line(pen);
}

void put_counter_figures(struct pen *pen, enum role role, const struct measure *measure,
                         struct count new_count)
{
    struct cell held = {.status = measure->status}, fresh = {0}, rise = {0};
    if (pen_room(pen) < END_WIDTH)
        return;
    cell_count(&held, measure->value);
    cell_count(&fresh, new_count);
    fresh.at_least = measure->status == STATUS_FULL;
    cell_rise(&rise, measure, 1);
    pen->x += END_WIDTH - 3 * FIGURE_WIDTH;
    put_cell(pen, role, &held, UNIT_COUNT, FIGURE_WIDTH);
    put_cell(pen, role, &fresh, UNIT_COUNT, FIGURE_WIDTH);
    put_cell(pen, role, &rise, UNIT_COUNT, FIGURE_WIDTH);
}

void put_counter_meaning(struct pen *pen, const char *meaning)
{
    if (*meaning && pen_room(pen) < LEAST_MEANING)
        end_line(pen);
    pen->x += 3;
    put_paragraph(pen, ROLE_FAINT, meaning);
}

static void put_counter(struct pen *pen, const struct scene *scene, const uint32_t ends[2],
                        enum counter counter, bool with_meaning)
{
    put_field(pen, ROLE_TEXT, counters[counter].name, NAME_WIDTH, ALIGN_LEFT);
    for (int end = 0; end < 2 && ends[end] != NO_INDEX; end++) {
        const struct measure measure = measure_shown(scene->model, ends[end], counter);
        const struct count new_count = counter_since_zero(scene, ends[end], counter);
        put_counter_figures(pen, counter_role(counter, new_count), &measure, new_count);
    }
    put_counter_meaning(pen, with_meaning ? counters[counter].meaning : "");
}

/* NULL unless a section begins with this counter. */
static const char *section_at(enum counter counter)
{
    static const char *const titles[COUNTER_COUNT] = {
        [SYMBOL_ERRORS] = "Errors: held by the hardware, new since the start or z, last interval",
        [XMIT_WAIT] = "Wait and traffic",
        [RCV_PHYSICAL_ERRORS] = "Receive errors and discards in detail",
        [OP_RCV_PACKETS] = "Opcodes, flow control and lanes",
    };
    return titles[counter];
}

void put_counters(struct pen *pen, const struct scene *scene, uint32_t port)
{
    const uint32_t ends[] = {port, shown_peer(scene, port)};
    const uint32_t lanes = lanes_in_use(scene->model, port) | lanes_in_use(scene->model, ends[1]);
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
        if (section_at(counter)) {
            end_line(pen);
            put_rule(pen, section_at(counter));
            put_end_headings(pen, scene, ends, NAME_WIDTH, END_WIDTH, put_counter_headings);
        }
        const unsigned lane = counter < VL_PACKETS ? 0 : (counter - VL_PACKETS) % VL_COUNT;
        if (lanes & BIT(lane))
            put_counter(pen, scene, ends, counter, lane == 0);
    }
}
