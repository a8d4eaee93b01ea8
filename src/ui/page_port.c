/* One cable: both ends side by side, their history, lanes and counters. */
#include "ibtop/base/text.h"
#include "ibtop/diagnose/diagnosis.h"
#include "ibtop/table/port_columns.h"
#include "ibtop/ui/ui.h"
#include "pages.h"
#include "plane_table.h"

static bool name_port(const struct scene *scene, uint32_t port, char *text, size_t size)
{
    char label[PORT_LABEL_SIZE];
    const struct topology *topology = scene->model->topology;
    return port < topology->ports.count &&
           text_format(text, size, "%s", port_label(label, topology, port));
}

static bool has_full_counter(const struct model *model, uint32_t port, enum counter first,
                             enum counter end)
{
    for (enum counter counter = first; port != NO_INDEX && counter < end; counter++)
        if (model_measure(model, port, counter).status == STATUS_FULL)
            return true;
    return false;
}

/* About the counters from `first` up to `end`. */
static void put_full_advice(struct pen *pen, const struct ui *ui, uint32_t port, enum counter first,
                            enum counter end)
{
    const struct model *model = ui->scene->model;
    const bool here = has_full_counter(model, port, first, end);
    if (!here && !has_full_counter(model, shown_peer(ui->scene, port), first, end))
        return;
    char text[256];
    text_format(text, sizeof text, "A counter %s is stuck at its limit. For a reading, ",
                here ? "of this port" : "at the far end");
    if (!ui->circumstances.readonly && !ui->circumstances.replaying)
        text_append(text, sizeof text, "clear the full ones with %s, or ", here ? "C" : "f then C");
    text_append(text, sizeof text, "collect with --clear-full.");
    put_field(pen, ROLE_UNKNOWN, "Full", MARGIN_WIDTH, ALIGN_LEFT);
    put_paragraph(pen, ROLE_FAINT, text);
}

/* The finding about the cable, or else the one that explains its wait. */
static void put_verdict(struct pen *pen, const struct scene *scene, uint32_t port)
{
    const struct finding *own = diagnosis_of_cable(scene->diagnosis, port);
    const struct finding *cause = diagnosis_cause_of_wait(scene->diagnosis, port);
    put_finding(pen, scene, own);
    if (cause && cause != own) {
        put_format(pen, ROLE_WAIT, "It waits because of %s: %s", cause->end.label, cause->brief);
        end_line(pen);
    }
    if (own || cause)
        put_rule(pen, "");
}

static void draw_port(struct pen *pen, const struct ui *ui, const struct page *page)
{
    const struct scene *scene = ui->scene;
    const uint32_t port = page->subject;
    put_verdict(pen, scene, port);
    put_ends(pen, scene, port);
    put_planes(pen, scene, port);
    put_full_advice(pen, ui, port, 0, CORE_COUNTERS);
    pen->y += pen->height > 30;
    put_port_history(pen, scene->model, port);
    end_line(pen);
    put_quality(pen, scene, port);
    put_rule(pen, "Virtual lanes, in the last interval");
    put_lanes(pen, scene, port, lanes_in_use);
    put_paragraph(pen, ROLE_FAINT,
                  "Wait is a share of time, or else ticks. 'filled' is the share of intervals that "
                  "ended with that "
                  "counter at its limit. ≥ marks one that reached its limit meanwhile.");
    put_full_advice(pen, ui, port, CORE_COUNTERS, COUNTER_COUNT);
    put_counters(pen, scene, port);
}

static struct spot locate_port(const struct scene *scene, struct row row)
{
    return spot_of_port(scene, row.subject);
}

static struct place open_from_port(const struct scene *scene, struct row row)
{
    const struct finding *cause = diagnosis_cause_of_wait(scene->diagnosis, row.subject);
    return cause ? (struct place){&tree_page, cause->id}
                 : (struct place){&node_page, locate_port(scene, row).node};
}

const struct page_kind port_page = {
    "Port",
    .name = name_port,
    .draw = draw_port,
    .open = open_from_port,
    .locate = locate_port,
    .reads_port = true,
};

struct place place_of_spot(struct spot spot)
{
    if (spot.port != NO_INDEX)
        return (struct place){&port_page, spot.port};
    return spot.node == NO_INDEX ? NOWHERE : (struct place){&node_page, spot.node};
}
