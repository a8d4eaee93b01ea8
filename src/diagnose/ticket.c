#include "ibtop/diagnose/ticket.h"

#include <inttypes.h>

#include "detection.h"
#include "ibtop/model/directed_route.h"
#include "ibtop/model/planes.h"
#include "ibtop/model/quality.h"

enum { MOST_JOBS_NAMED = 8 };

#define ADD(text, ...) text_append(text, TICKET_LINE_SIZE, __VA_ARGS__)

static char *add_line(struct ticket *ticket, const char *label)
{
    struct ticket_line *line = &ticket->lines[SMALLER(ticket->count, TICKET_LINES - 1)];
    ticket->count = (size_t)(line - ticket->lines) + 1;
    *line = (struct ticket_line){label};
    return line->text;
}

static void add_module(struct ticket *ticket, const struct module *module)
{
    if (!*module->serial)
        return;
    char *text = add_line(ticket, "");
    ADD(text, "%s %s, serial %s", module->vendor, module->part, module->serial);
    if (*module_type_name(module->type))
        ADD(text, ", %s", module_type_name(module->type));
    if (module->metres > 0)
        ADD(text, ", %g m", module->metres);
}

static void add_readings(struct ticket *ticket, const struct port_quality *quality)
{
    char text[TICKET_LINE_SIZE] = "", ber[BER_TEXT_SIZE];
    if (*ber_text(ber, quality_ber(quality, BER_RAW)))
        ADD(text, ", raw BER %s", ber);
    if (*ber_text(ber, quality_ber(quality, BER_SYMBOL)))
        ADD(text, ", symbol BER %s", ber);
    if (quality->module.celsius != 0)
        ADD(text, ", %.0f C", quality->module.celsius);
    if (dimmest_lane(quality->module.rx) < QUALITY_LANES) {
        ADD(text, ", rx");
        for (unsigned lane = 0; lane < QUALITY_LANES; lane++)
            if (quality->module.rx[lane] > 0)
                ADD(text, " %.1f", to_dbm(quality->module.rx[lane]));
        ADD(text, " dBm");
    }
    if (*text)
        ADD(add_line(ticket, ""), "%s", text + 2);
}

static void add_end(struct ticket *ticket, const char *label, const struct diagnosis *diagnosis,
                    const struct finding_end *end)
{
    const struct model *model = diagnosis->model;
    char *text = add_line(ticket, label);
    if (!end->guid) {
        ADD(text, "not known");
        return;
    }
    ADD(text, "%s", end->name);
    if (end->number)
        ADD(text, ", port %u", end->number);
    if (*end->panel)
        ADD(text, ", panel %s", end->panel);
    if (guid_is_real(end->guid))
        ADD(text, ", GUID 0x%016" PRIx64, end->guid);
    if (*plan_location(diagnosis->plan, end->guid))
        ADD(add_line(ticket, ""), "at %s", plan_location(diagnosis->plan, end->guid));
    add_module(ticket, &quality_of(model, end->port)->module);
    add_readings(ticket, quality_of(model, end->port));
}

static void add_jobs(struct ticket *ticket, const struct diagnosis *diagnosis,
                     const struct finding *finding)
{
    index_list jobs = {0};
    diagnosis_jobs_touched(diagnosis, finding, &jobs);
    char *text = jobs.count ? add_line(ticket, "Jobs") : NULL;
    for (size_t i = 0; i < SMALLER(jobs.count, MOST_JOBS_NAMED); i++) {
        const struct job *job = diagnosis->cluster.jobs.items[jobs.items[i]].job;
        ADD(text, "%s%s (%s)", i ? ", " : "", job->id, job->user);
    }
    if (jobs.count > MOST_JOBS_NAMED)
        ADD(text, " and %zu more", jobs.count - MOST_JOBS_NAMED);
    free(jobs.items);
}

/*
 * A GUID outlasts a LID. A fabric with planes takes only directed routes, which lead elsewhere from
 * another host, so there the command first makes sure of who answers.
 */
static void write_command(char *text, const struct topology *topology, uint32_t port)
{
    const struct port *at = port_at(topology, port);
    const uint64_t guid = at->guid ? at->guid : node_at(topology, at->node)->guid;
    struct directed_route route;
    if (!topology->chips.count || !topology_route_to(topology, port, &route)) {
        ADD(text, "ibportstate -G 0x%016" PRIx64 " %u disable", guid, at->number);
        return;
    }
    char way[TICKET_LINE_SIZE] = "0";
    for (unsigned hop = 0; hop < route.hops; hop++)
        ADD(way, ",%u", route.exits[hop]);
    ADD(text,
        "case $(smpquery -D nodeinfo %s) in *PortGuid*%016" PRIx64
        "*) ibportstate -D %s %u disable;; esac",
        way, guid, way, at->number);
}

/* A switch's port can be enabled again through the fabric. */
static void add_command(struct ticket *ticket, const struct topology *topology, uint32_t port)
{
    if (!is_switch_port(topology, port) && is_switch(topology, far_node(topology, port)))
        port = far_end(topology, port);
    const struct port *own = port_at(topology, port);
    const char *label = "Disable";
    /* Also a plane that has been down all along. Ways to the others may cross the first. */
    for (unsigned plane = MOST_PLANES + 1; plane-- > 0;) {
        FOR_EACH_CHIP (chip, topology, own->node) {
            const uint32_t each = topology_port_of(topology, chip, own->number);
            if (each == NO_INDEX || chip_plane(topology, chip) != plane ||
                (each != port && !own->plane) ||
                !(port_at(topology, each)->guid || is_switch(topology, chip)))
                continue;
            write_command(add_line(ticket, label), topology, each);
            label = "";
        }
    }
}

bool finding_has_ticket(const struct finding *finding)
{
    return finding && finding->type->has_ticket && finding->severity > SEVERITY_NOTE &&
           finding->end.port != NO_INDEX;
}

void ticket_write(struct ticket *ticket, const struct diagnosis *diagnosis,
                  const struct finding *finding)
{
    const struct model *model = diagnosis->model;
    char rate[RATE_TEXT_SIZE];
    const struct port port = cable_end(model->topology, finding->end.port);
    ticket->count = 0;
    ADD(add_line(ticket, "Ticket"), "%s at %s", finding->type->name, finding->end.label);
    if (port.rate.lanes)
        ADD(add_line(ticket, "Link"), "%s, %s", link_rate_text(rate, port.rate),
            link_state_name(port.state));
    add_end(ticket, "This end", diagnosis, &finding->end);
    add_end(ticket, "Far end", diagnosis, &finding->peer);
    ADD(add_line(ticket, "Evidence"), "%s", finding->why);
    add_jobs(ticket, diagnosis, finding);
    ADD(add_line(ticket, "Remedy"), "%s", finding->advice);
    add_command(ticket, model->topology, finding->end.port);
}
