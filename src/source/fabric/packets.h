/* Management packets: what ibtop asks, and how to read the answers. */
#pragma once

#include "ibtop/model/counters.h"
#include "ibtop/source/transport.h"

/* What a request is about: an enum attribute, or one of these. */
enum topic {
    TOPIC_CAPABILITIES = ATTRIBUTE_COUNT,
    TOPIC_SAMPLES_CONTROL,
    TOPIC_NODE_INFO, /* from here on, subnet management */
    TOPIC_PORT_INFO,
    TOPIC_VENDOR_PORT_INFO,
};

_Static_assert(TOPIC_VENDOR_PORT_INFO < 16, "sets of topics are kept in 16 bits");

enum verdict {
    VERDICT_GOOD,
    VERDICT_BUSY,
    VERDICT_REDIRECT,
    VERDICT_UNSUPPORTED,
    VERDICT_REFUSED,
    VERDICT_LOST
};

/* The fields that an agent fills in. */
struct capabilities {
    uint32_t fields[CORE_ATTRIBUTES];
    bool only_core; /* it answers attributes that it does not know with the wrong bytes */
};

struct samples_control {
    uint8_t tick;
    uint32_t fields[ATTRIBUTE_COUNT]; /* of the optional attributes: those that it has */
};

/* libibmad takes no const buffers, so neither do these. */
void packet_get(uint8_t mad[MAD_BYTES], unsigned topic, uint8_t port, uint64_t m_key);
void packet_clear(uint8_t mad[MAD_BYTES], enum attribute attribute, uint8_t port, uint32_t fields);
void packet_set_id(uint8_t mad[MAD_BYTES], uint32_t id);
uint32_t packet_id(uint8_t mad[MAD_BYTES]);

enum verdict packet_verdict(uint8_t mad[MAD_BYTES], unsigned topic);
/* The attribute's own bytes. */
uint8_t *packet_data(uint8_t mad[MAD_BYTES]);
void packet_values(uint8_t mad[MAD_BYTES], enum attribute attribute, uint32_t fields,
                   uint64_t values[MOST_FIELDS]);
struct capabilities packet_capabilities(uint8_t mad[MAD_BYTES]);
struct samples_control packet_samples_control(uint8_t mad[MAD_BYTES]);
struct mad_address packet_redirect(uint8_t mad[MAD_BYTES]);
bool packet_is_from(uint8_t node_info[MAD_BYTES], const struct node *node, uint8_t port);

/* What an agent without ClassPortInfo must still have. */
struct capabilities basic_capabilities(void);

static inline bool is_subnet_topic(unsigned topic)
{
    return topic >= TOPIC_NODE_INFO;
}
