#pragma once

#include <stdint.h>

enum { MOST_LANE_PORTS = 64 };

/* Whether the first sample waits for the forwarding tables. */
enum route_need { ROUTES_IN_TURN, ROUTES_JUDGED, ROUTES_SHOWN };

struct path_interest {
    uint16_t from, to;    /* LIDs; 0 for no path */
    uint32_t whole_hosts; /* a flag: every rail between their hosts */
};

/* How soon ports get their first reading of link quality. */
enum quality_need { QUALITY_IN_TURN, QUALITY_ON_SCREEN, QUALITY_AWAITED };

/* What is being looked at, and so what a sweep reads beyond the core counters. */
struct interest {
    uint32_t attributes; /* optional attributes to read on every port */
    uint32_t node;       /* read first and in full; or NO_INDEX */
    uint32_t port;       /* this port and its far end are read in full; or NO_INDEX */
    uint32_t lane_ports[MOST_LANE_PORTS]; /* their lane wait is on screen */
    uint32_t lane_port_count;
    uint32_t
        clears_lanes; /* a flag: the user has confirmed that it is cleared after each reading */
    enum quality_need quality;
    struct path_interest path; /* its switches' tables are kept fresh */
};

#define NO_INTEREST ((struct interest){.node = UINT32_MAX, .port = UINT32_MAX})
