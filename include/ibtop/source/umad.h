/* The transport to a real subnet, through libibumad and libibnetdisc. */
#pragma once

#include "ibtop/source/local_ports.h"
#include "ibtop/source/transport.h"

struct umad_settings {
    const char *device; /* NULL for the first that has an active InfiniBand port */
    unsigned port;      /* 0 for the first active one */
    nanoseconds timeout;
    unsigned max_rate;     /* packets a second in discovery; 0 for no limit */
    bool skip_vendor_info; /* MLX_EPI=false, which makes FDR10 look like QDR */
    struct device_patterns excluded;
};

/* Its `close` frees it. */
struct transport *umad_transport_open(const struct umad_settings *settings, struct error *error);
/* Reads what `ibnetdiscover --cache` wrote. */
struct topology *topology_load_cache(const char *path, struct error *error);

/* Those two start the running program again as a child, so its `main` must begin with these. */
bool discovery_is_asked_for(int argc, char *const *argv);
int discovery_child_main(void);
