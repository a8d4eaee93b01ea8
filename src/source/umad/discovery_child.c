#include "discovery_child.h"

#include <infiniband/ibnetdisc.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "ibtop/source/port_info.h"
#include "spreader.h"

enum { PATIENCE_MS = 1000, FEWEST_RETRIES = 2, MOST_RETRIES = 9 };
enum { LAST_UNICAST_LID = 0xbfff };

#define REPORT_PERIOD (20 * MILLISECOND)

static FILE *to_parent;
static struct discovery_report report;

static void copy_node(struct topology *topology, ibnd_node_t *found)
{
    struct node node = node_info_decode(found->info);
    node.guid = found->guid;
    node.port_count = (uint8_t)found->numports;
    node_take_description(&node, found->nodedesc, DESCRIPTION_BYTES);
    if (topology_find_node(topology, node.guid) == NO_INDEX)
        topology_add_node(topology, &node);
}

static uint32_t index_of(const struct topology *topology, const ibnd_port_t *port)
{
    return port ? topology_port_of(topology, topology_find_node(topology, port->node->guid),
                                   (unsigned)port->portnum)
                : NO_INDEX;
}

/* Where a request was lost the library has no port, or one of zeros, which is no state. */
static bool has_answered(ibnd_port_t *found)
{
    return found && mad_get_field(found->info, 0, IB_PORT_STATE_F);
}

static bool is_fdr10(ibnd_port_t *found)
{
    return found && port_info_is_fdr10(found->ext_info);
}

/* A switch's port 0 says which of the speed fields count, and is asked before the others. */
static void decode_link(struct port *port, ibnd_port_t *found)
{
    ibnd_port_t *zero = found->node->type == IB_NODE_SWITCH ? found->node->ports[0] : NULL;
    port_info_decode(port, found->info, port_info_masks((zero ? zero : found)->info));
    if (port->rate.speed == SPEED_QDR && (is_fdr10(found) || is_fdr10(found->remoteport)))
        port->rate.speed = SPEED_FDR10;
}

static void copy_port(struct topology *topology, ibnd_node_t *node, int number)
{
    const uint32_t index =
        topology_port_of(topology, topology_find_node(topology, node->guid), (unsigned)number);
    if (index == NO_INDEX)
        return;
    struct port *port = &topology->ports.items[index];
    ibnd_port_t *found = node->ports[number];
    const bool on_switch = node->type == IB_NODE_SWITCH;
    if (on_switch) {
        port->guid = mad_get_field64(node->info, 0, IB_NODE_PORT_GUID_F);
        port->lid = node->smalid;
        port->lmc = node->smalmc;
    } else if (found) {
        port->guid = found->guid;
        port->lid = found->base_lid;
        port->lmc = found->lmc;
    } else {
        return; /* an adapter is asked only about the ports that it is reached by */
    }
    port->lid = port->lid <= LAST_UNICAST_LID ? port->lid : 0;
    ibnd_port_t *addressed = on_switch ? node->ports[0] : found;
    port->has_manager = addressed && port_info_masks(addressed->info).first & ANNOUNCES_MANAGER;
    if (has_answered(found)) {
        decode_link(port, found);
    } else if (found && has_answered(found->remoteport)) {
        decode_link(port, found->remoteport); /* both ends of a link are in one state */
        port->enabled = (struct link_rate){0};
    }
    port->cabled = port_is_up(port);
    port->peer = port->cabled && found ? index_of(topology, found->remoteport) : NO_INDEX;
    port->unexplored = on_switch && !has_answered(found) && !port->cabled;
}

/* The parent finishes it. */
static struct topology *topology_of(const ibnd_fabric_t *fabric)
{
    struct topology *topology = topology_create();
    for (ibnd_node_t *node = fabric->nodes; node; node = node->next)
        copy_node(topology, node);
    for (ibnd_node_t *node = fabric->nodes; node; node = node->next)
        for (int number = 1; node->ports && number <= node->numports; number++)
            copy_port(topology, node, number);
    if (fabric->from_node)
        topology->origin =
            topology_port_of(topology, topology_find_node(topology, fabric->from_node->guid),
                             (unsigned)fabric->from_portnum);
    return topology;
}

/* False once the parent has stopped listening. */
static bool count_packet(void)
{
    static nanoseconds next_report;
    report.packets++;
    if (clock_monotonic() < next_report)
        return true;
    next_report = clock_monotonic() + REPORT_PERIOD;
    fwrite(&report, sizeof report, 1, to_parent);
    report.packets = 0;
    return fflush(to_parent) == 0;
}

static ibnd_fabric_t *discover(struct discovery_request *request)
{
    /* The kernel takes a late answer to any try, so together they wait as long as perfquery. */
    const unsigned retries = (PATIENCE_MS - 1) / LARGER(request->timeout_ms, 1);
    ibnd_config_t config = {
        .max_smps = SPREADER_CAPACITY,
        .timeout_ms = request->timeout_ms,
        .retries = SMALLER(LARGER(retries, FEWEST_RETRIES), MOST_RETRIES),
        .flags = request->skip_vendor_info ? 0 : IBND_CONFIG_MLX_EPI,
        .mkey = request->m_key,
    };
    spreader_start(request->gently ? SPREADER_WINDOW / 2 : SPREADER_WINDOW,
                   request->max_rate ? SECOND / request->max_rate : 0, count_packet);
    return ibnd_discover_fabric(request->from.device, request->from.number, NULL, &config);
}

static bool send_topology(const ibnd_fabric_t *fabric)
{
    const struct topology *topology = topology_of(fabric);
    report.nodes = (uint32_t)topology->nodes.count;
    report.ports = (uint32_t)topology->ports.count;
    report.origin = topology->origin;
    if (report.ports) {
        fwrite(&report, sizeof report, 1, to_parent);
        fwrite(topology->nodes.items, sizeof(struct node), report.nodes, to_parent);
        fwrite(topology->ports.items, sizeof(struct port), report.ports, to_parent);
    }
    topology_release(topology);
    return fflush(to_parent) == 0;
}

bool discovery_is_asked_for(int argc, char *const *argv)
{
    return argc == 2 && strcmp(argv[1], DISCOVERY_ARGUMENT) == 0;
}

int discovery_child_main(void)
{
    struct discovery_request request;
    prctl(PR_SET_NAME, "ibtop-discovery");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGPIPE, SIG_IGN);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0}); /* a core would hold the M_Key */
    if (fread(&request, sizeof request, 1, stdin) != 1 || request.parent != getppid())
        return EXIT_FAILURE;
    request.cache[sizeof request.cache - 1] = '\0';
    request.from.device[sizeof request.from.device - 1] = '\0';

    /* What a library prints must not pass for a report. */
    to_parent = fdopen(dup(STDOUT_FILENO), "w");
    if (!to_parent || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return EXIT_FAILURE;
    ibnd_fabric_t *fabric =
        *request.cache ? ibnd_load_fabric(request.cache, 0) : discover(&request);
    const bool sent = fabric && send_topology(fabric);
    ibnd_destroy_fabric(fabric);
    return sent ? EXIT_SUCCESS : EXIT_FAILURE;
}
