/* The port that --device names, and the way from it to the peer's. */
#include <errno.h>
#include <netinet/in.h>
#include <string.h>

#include "ibtop/base/memory.h"
#include "ibtop/base/text.h"
#include "link.h"

enum { HOP_LIMIT = 64, PREFIX_BYTES = 8 };

enum gid_kind { GID_NONE, GID_LINK_LOCAL, GID_IPV6, GID_IPV4 };

static enum gid_kind kind_of(const uint8_t gid[GID_SIZE])
{
    struct in6_addr address;
    memcpy(&address, gid, sizeof address);
    if (IN6_IS_ADDR_UNSPECIFIED(&address))
        return GID_NONE;
    if (IN6_IS_ADDR_LINKLOCAL(&address))
        return GID_LINK_LOCAL;
    return IN6_IS_ADDR_V4MAPPED(&address) ? GID_IPV4 : GID_IPV6;
}

static struct ibv_context *open_device(const char *name, struct error *error)
{
    char others[256] = "";
    struct ibv_device **list = ibv_get_device_list(NULL), **device = list;
    for (; device && *device && strcmp(ibv_get_device_name(*device), name) != 0; device++)
        text_append(others, sizeof others, " %s", ibv_get_device_name(*device));
    struct ibv_context *context = device && *device ? ibv_open_device(*device) : NULL;
    if (!device || !*device)
        error_set(error, false, "this host has no RDMA device '%s'; it has%s", name,
                  *others ? others : " none");
    else if (!context)
        error_set(error, false, "cannot open %s: %s", name, strerror(errno));
    if (list)
        ibv_free_device_list(list);
    return context;
}

static void offer_gid(struct rail *rail, enum rail_gid place, const struct ibv_gid_entry *entry)
{
    memcpy(rail->end.gids[place], entry->gid.raw, GID_SIZE);
    rail->gid_indices[place] = (uint8_t)entry->gid_index;
}

/* On RoCE the first of version 2 with an IPv4 address, else IPv6, else the link-local one. */
static bool choose_gids(struct rail *rail, const struct ibv_port_attr *port, int asked,
                        struct error *error)
{
    const int fixed = asked < 0 && !rail->end.is_ethernet ? 0 : asked;
    for (int index = 0; index < SMALLER(port->gid_tbl_len, UINT8_MAX + 1); index++) {
        struct ibv_gid_entry entry;
        if ((fixed >= 0 && index != fixed) ||
            ibv_query_gid_ex(rail->context, rail->port, (uint32_t)index, &entry, 0) != 0 ||
            (fixed < 0 && entry.gid_type != IBV_GID_TYPE_ROCE_V2))
            continue;
        if (kind_of(entry.gid.raw) > kind_of(rail->end.gids[BEST_GID]))
            offer_gid(rail, BEST_GID, &entry);
        if (kind_of(entry.gid.raw) == GID_LINK_LOCAL)
            offer_gid(rail, LINK_LOCAL_GID, &entry);
    }
    return kind_of(rail->end.gids[BEST_GID]) ||
           FAIL(error, "it has no GID %s",
                asked < 0 ? "for RoCE v2: give its interface an address, or turn IPv6 on"
                          : "at that --gid-index");
}

static bool choose_port(struct rail *rail, uint64_t asked, int gid_index, struct error *error)
{
    struct ibv_port_attr port;
    for (unsigned number = asked ? (unsigned)asked : 1;
         number <= UINT8_MAX && ibv_query_port(rail->context, (uint8_t)number, &port) == 0;
         number++) {
        if (port.state >= IBV_PORT_ACTIVE) {
            rail->port = (uint8_t)number;
            rail->end = (struct rail_end){.lid = port.lid,
                                          .mtu = (uint8_t)port.active_mtu,
                                          .is_ethernet = port.link_layer == IBV_LINK_LAYER_ETHERNET,
                                          .needs_header = port.flags & IBV_QPF_GRH_REQUIRED};
            return choose_gids(rail, &port, gid_index, error);
        }
        if (asked)
            break;
    }
    return FAIL(error, "it has no %s", asked ? "such port that is active" : "active port");
}

struct rail rail_open(const struct bw_side *side, struct error *error)
{
    char name[IBV_SYSFS_NAME_MAX];
    const size_t length = strcspn(side->device, "/:");
    uint64_t port = 0;
    text_clean(name, sizeof name, side->device, length);
    if (side->device[length] &&
        (!parse_unsigned(side->device + length + 1, &port) || !port || port > UINT8_MAX)) {
        error_set(error, true, "--device takes a name such as mlx5_0, or mlx5_0/1 with its port");
        return (struct rail){0};
    }
    struct rail rail = {open_device(name, error)};
    if (!rail.context || choose_port(&rail, port, side->gid_index, error))
        return rail;
    error_prefix(error, "%s", side->device);
    ibv_close_device(rail.context);
    return (struct rail){0};
}

bool rail_way_to(const struct rail *rail, const struct rail_end *far, struct ibv_qp_attr *way,
                 struct error *error)
{
    const struct rail_end *near = &rail->end;
    if (near->is_ethernet != far->is_ethernet)
        return FAIL(error, "one port is InfiniBand, and the other Ethernet");
    const bool are_alike =
        !near->is_ethernet || kind_of(near->gids[BEST_GID]) == kind_of(far->gids[BEST_GID]);
    const enum rail_gid place = are_alike ? BEST_GID : LINK_LOCAL_GID;
    if (!kind_of(near->gids[place]) || !kind_of(far->gids[place]))
        return FAIL(error, "the two ports have no kind of address in common: see --gid-index");
    const uint8_t tos = near->tos | far->tos; /* the server's is 0 */
    *way = (struct ibv_qp_attr){
        .path_mtu = SMALLER(near->mtu, far->mtu),
        .ah_attr = {.grh = {.sgid_index = rail->gid_indices[place],
                            .hop_limit = HOP_LIMIT,
                            .traffic_class = tos},
                    .dlid = far->lid,
                    .is_global = near->is_ethernet || near->needs_header || far->needs_header ||
                                 tos || memcmp(near->gids, far->gids, PREFIX_BYTES) != 0,
                    .port_num = rail->port}};
    memcpy(way->ah_attr.grh.dgid.raw, far->gids[place], GID_SIZE);
    return true;
}
