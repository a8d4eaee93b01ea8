/* Reads NodeInfo and PortInfo. The buffers are not const because libibmad takes none that are. */
#pragma once

#include "ibtop/model/topology.h"

/* In the first mask. The general half of a split adapter has it, and so has a virtual function. */
enum { SUBNET_MANAGEMENT_DISABLED = 0x400 };
/* Likewise: IsSM. The kernel clears it when the manager's process ends. */
enum { ANNOUNCES_MANAGER = 0x2 };

/* They say which speed fields count. A switch keeps them on port 0. */
struct port_masks {
    uint32_t first;
    uint16_t second;
};

/* It has no name yet. */
struct node node_info_decode(uint8_t *info);

/* Sets the LID, the LMC and `has_manager`. A switch keeps them on port 0. */
void port_info_address(struct port *port, uint8_t *info);
uint16_t port_info_lid(uint8_t *info);
struct port_masks port_info_masks(uint8_t *info);
/* Sets the state, and while the link is up also the rates, the MTU and the lanes. */
void port_info_decode(struct port *port, uint8_t *info, struct port_masks masks);
/* FDR10 looks like QDR everywhere but in Mellanox's extended port info. */
bool port_info_is_fdr10(uint8_t *vendor_info);
