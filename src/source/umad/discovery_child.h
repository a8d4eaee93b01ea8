/*
 * libibnetdisc blocks for seconds, cannot be cancelled, prints a line for each lost packet, and
 * frees its result twice when it fails. So it runs in a child: this same program, started again.
 *
 * The child's standard input and output are one socket. It reads a request, which keeps the M_Key
 * off its command line, and writes reports. The last report has nodes, and they and their ports
 * follow.
 */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "adapters.h"

#define DISCOVERY_ARGUMENT "--internal-discovery"

struct discovery_request {
    pid_t parent;
    char cache[PATH_MAX]; /* a file to load in place of discovering, or "" */
    struct adapter_port from;
    unsigned timeout_ms, max_rate;
    uint64_t m_key;
    bool skip_vendor_info, gently;
};

struct discovery_report {
    uint32_t packets; /* sent since the report before */
    uint32_t nodes, ports, origin;
};
