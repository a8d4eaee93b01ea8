/* Subnet management: who the device is, its link, and a switch's routes. */
#include "ibtop/source/port_info.h"
#include "trial.h"

static void try_link(struct trial *trial, uint32_t port)
{
    const struct port *known = port_at(trial->topology, port);
    const struct node *node = node_of_port(trial->topology, port);
    const struct mad_request request = {&mad_port_info, .modifier = known->number};
    if (!trial_try(trial, port, "PortInfo",
                   node->kind == NODE_SWITCH ? (struct mad_request){&mad_port_info} : request))
        return;
    const struct port_masks masks = port_info_masks(mad_data(trial->mad));
    struct port seen = {0};
    if (!trial_ask(trial, port, request))
        return;
    port_info_decode(&seen, mad_data(trial->mad), masks);
    if (node->vendor_id == NVIDIA_VENDOR && !trial->access->fabric.skip_vendor_info &&
        trial_try(trial, port, "MlnxExtPortInfo",
                  (struct mad_request){&mad_vendor_port_info, .modifier = known->number}) &&
        seen.rate.speed == SPEED_QDR && port_info_is_fdr10(mad_data(trial->mad)))
        seen.rate.speed = SPEED_FDR10;
    if (known->peer == NO_INDEX)
        return;
    const struct link_rate far = port_at(trial->topology, known->peer)->rate;
    char here[RATE_TEXT_SIZE], there[RATE_TEXT_SIZE];
    trial_judge(trial, "rate = far end's", agrees_if(link_rates_equal(seen.rate, far)), "%s, %s",
                link_rate_text(here, seen.rate), link_rate_text(there, far));
}

static void try_routes(struct trial *trial, uint32_t port)
{
    const uint16_t lid = port_at(trial->topology, port)->lid;
    trial_try(trial, port, "SwitchInfo", (struct mad_request){&mad_switch_info});
    if (trial_try(trial, port, "LinearForwardingTable",
                  (struct mad_request){&mad_forwarding_block, .modifier = lid / 64U}) &&
        lid) {
        const unsigned exit = mad_data(trial->mad)[lid % 64];
        trial_judge(trial, "route to itself = port 0", agrees_if(!exit), "port %u", exit);
    }
    if (node_of_port(trial->topology, port)->vendor_id == NVIDIA_VENDOR &&
        !trial->access->fabric.skip_vendor_info &&
        trial_try(trial, port, "ARInfo", (struct mad_request){&mad_adaptive_routing_info}))
        trial_say("adaptive routing", "%s", adaptive_routing_is_on(trial->mad) ? "on" : "off");
}

void try_subnet(struct trial *trial, uint32_t port)
{
    const struct port *at = port_at(trial->topology, port);
    const struct node *node = node_at(trial->topology, at->node);
    if (trial_try(trial, port, "NodeInfo", (struct mad_request){&mad_node_info}))
        trial_judge(trial, "identity = discovery's",
                    agrees_if(node_info_is_from(trial->mad, node, at->number)), "port %u",
                    at->number);
    if (at->lid)
        trial_try(trial, port, "NodeInfo, routed by LID",
                  (struct mad_request){&mad_node_info, .to.lid = at->lid});
    trial_try(trial, port, "NodeDescription", (struct mad_request){&mad_node_description});
    try_link(trial, port);
    if (node->kind == NODE_SWITCH)
        try_routes(trial, port);
}
