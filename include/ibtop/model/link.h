/* The state, width and speed of a link. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* PortInfo's values. */
enum link_state { LINK_DOWN = 1, LINK_INIT, LINK_ARMED, LINK_ACTIVE };

/* Slowest first. */
enum link_speed {
    SPEED_UNKNOWN,
    SPEED_SDR,
    SPEED_DDR,
    SPEED_QDR,
    SPEED_FDR10,
    SPEED_FDR,
    SPEED_EDR,
    SPEED_HDR,
    SPEED_NDR,
    SPEED_XDR,
    SPEED_COUNT,
};

struct link_rate {
    uint8_t lanes; /* 0 when unknown */
    uint8_t speed; /* enum link_speed */
};

enum { RATE_TEXT_SIZE = 16 };

/* "4x HDR". Returns `text`. */
const char *link_rate_text(char text[RATE_TEXT_SIZE], struct link_rate rate);
const char *link_state_name(enum link_state state);
/* "HDR", or "" when unknown. */
const char *link_speed_name(enum link_speed speed);
/* In either letter case; SPEED_UNKNOWN for anything else. */
enum link_speed link_speed_named(const char *name);
/* The widest width in a PortInfo width mask; 0 for none. */
uint8_t link_lanes(unsigned width_mask);
/* The data rate in one direction, or NAN. */
double link_gbps(struct link_rate rate);
/* On the wire, with the bits of its encoding and error correction; or NAN. */
double lane_signalling_gbps(enum link_speed speed);

static inline bool link_rates_equal(struct link_rate left, struct link_rate right)
{
    return left.lanes == right.lanes && left.speed == right.speed;
}
