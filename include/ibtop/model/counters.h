/* The one table of counters, and of the attributes that carry them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { VL_COUNT = 16, MOST_FIELDS = 22, BYTES_PER_WORD = 4 };

enum counter {
    /* The errors of PortCounters. */
    SYMBOL_ERRORS,
    LINK_RECOVERIES,
    LINK_DOWNED,
    RCV_ERRORS,
    RCV_REMOTE_ERRORS,
    RCV_RELAY_ERRORS,
    XMIT_DISCARDS,
    XMIT_CONSTRAINT_ERRORS,
    RCV_CONSTRAINT_ERRORS,
    LINK_INTEGRITY_ERRORS,
    BUFFER_OVERRUNS,
    VL15_DROPPED,
    QP1_DROPPED,
    ERROR_COUNTERS,

    XMIT_WAIT = ERROR_COUNTERS,
    XMIT_DATA,
    RCV_DATA,
    XMIT_PACKETS,
    RCV_PACKETS,
    XMIT_UNICAST,
    RCV_UNICAST,
    XMIT_MULTICAST,
    RCV_MULTICAST,
    CORE_COUNTERS, /* those before are read in every sweep */

    RCV_PHYSICAL_ERRORS = CORE_COUNTERS,
    RCV_MALFORMED,
    RCV_OVERRUNS,
    RCV_DLID_MAPPING_ERRORS,
    RCV_VL_MAPPING_ERRORS,
    RCV_LOOPING_ERRORS,
    INACTIVE_DISCARDS,
    MTU_DISCARDS,
    LIFETIME_DISCARDS,
    HEAD_OF_QUEUE_DISCARDS,
    OP_RCV_PACKETS,
    OP_RCV_DATA,
    XMIT_FLOW_PACKETS,
    RCV_FLOW_PACKETS,
    /* Add the lane's number to these. */
    VL_PACKETS,
    VL_DATA = VL_PACKETS + VL_COUNT,
    VL_FLOW_ERRORS = VL_DATA + VL_COUNT,
    VL_WAIT = VL_FLOW_ERRORS + VL_COUNT,
    COUNTER_COUNT = VL_WAIT + VL_COUNT,
};

enum attribute {
    ATTRIBUTE_COUNTERS,
    ATTRIBUTE_EXTENDED,
    CORE_ATTRIBUTES,
    ATTRIBUTE_RCV_DETAILS = CORE_ATTRIBUTES,
    ATTRIBUTE_DISCARD_DETAILS,
    ATTRIBUTE_OP_RCV,
    ATTRIBUTE_FLOW_CONTROL,
    ATTRIBUTE_VL_PACKETS,
    ATTRIBUTE_VL_DATA,
    ATTRIBUTE_VL_FLOW_ERRORS,
    ATTRIBUTE_VL_WAIT,
    ATTRIBUTE_COUNT,
};

/* A set of attributes, or of one attribute's fields. */
#define BIT(number) ((uint32_t)1 << (number))
#define FOR_EACH_BIT(bit, set)                                              \
    for (uint32_t bit##_left = (set), bit;                                  \
         bit##_left && ((bit) = (uint32_t)__builtin_ctz(bit##_left), true); \
         bit##_left &= bit##_left - 1)
#define OPTIONAL_ATTRIBUTES (BIT(ATTRIBUTE_COUNT) - BIT(CORE_ATTRIBUTES))

/* What `ibtop reset --counters` chooses between. */
enum counter_group { GROUP_ERRORS = 1, GROUP_WAIT = 2, GROUP_TRAFFIC = 4, GROUP_ALL = 7 };

struct counter_info {
    const char *name;    /* as perfquery prints it */
    const char *brief;   /* a few words for a sentence: "symbol errors" */
    const char *meaning; /* in plain words */
    enum counter_group group;
};

struct field_info {
    uint8_t counter; /* enum counter */
    uint8_t bits;
    uint8_t select;     /* its bit in CounterSelect, or 16 + its bit in CounterSelect2 */
    uint16_t mad_field; /* libibmad's enum MAD_FIELDS */
};

struct attribute_info {
    const char *name;
    uint16_t id;
    uint8_t field_count;
    const struct field_info *fields;
};

extern const struct counter_info counters[COUNTER_COUNT];
extern const struct attribute_info attributes[ATTRIBUTE_COUNT];

/* In either letter case; COUNTER_COUNT for an unknown name. */
enum counter counter_named(const char *name);
/* For a counter from CORE_COUNTERS on. */
enum attribute optional_attribute_of(enum counter counter);
/* The attribute's fields whose counters are in these groups. */
uint32_t attribute_fields_in(enum attribute attribute, enum counter_group groups);

/* Where a counter of this width sticks. */
static inline uint64_t counter_limit(unsigned bits)
{
    return UINT64_MAX >> (64 - bits);
}

/* Past three quarters of its range. */
static inline bool counter_is_nearly_full(uint64_t value, unsigned bits)
{
    return value >> (bits - 2) == 3;
}
