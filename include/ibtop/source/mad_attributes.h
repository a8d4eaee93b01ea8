/* The attributes that ibtop asks for, and what their answers say. port_info.h reads PortInfo. */
#pragma once

#include "ibtop/source/mad.h"

extern const struct mad_attribute mad_node_info, mad_port_info, mad_vendor_port_info;
extern const struct mad_attribute mad_node_description, mad_sm_info;
extern const struct mad_attribute mad_switch_info, mad_forwarding_block;
extern const struct mad_attribute mad_adaptive_routing_info; /* NVIDIA's ARInfo */
extern const struct mad_attribute mad_class_port_info, mad_samples_control;
const struct mad_attribute *mad_counters(enum attribute attribute);

/* For a request whose attribute holds counters. */
static inline enum attribute counters_asked(const struct mad_request *request)
{
    return (enum attribute)(request->attribute->counters - attributes);
}

/* The fields that a performance agent fills in. */
struct capabilities {
    uint32_t fields[CORE_ATTRIBUTES];
    bool only_core;        /* it answers attributes that it does not know with the wrong bytes */
    bool has_fec_counters; /* PortExtendedSpeedsCounters */
};

struct samples_control {
    uint8_t tick;
    uint32_t fields[ATTRIBUTE_COUNT]; /* of the optional attributes: those that it has */
};

void decode_counters(uint8_t mad[MAD_BYTES], enum attribute attribute, uint32_t fields,
                     uint64_t values[MOST_FIELDS]);
/* What an agent without ClassPortInfo must still have. */
struct capabilities basic_capabilities(void);
struct capabilities decode_capabilities(uint8_t mad[MAD_BYTES]);
struct samples_control decode_samples_control(uint8_t mad[MAD_BYTES]);
bool adaptive_routing_is_on(uint8_t mad[MAD_BYTES]);
bool node_info_is_from(uint8_t mad[MAD_BYTES], const struct node *node, uint8_t port);
