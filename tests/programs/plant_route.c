/* Rewrites one entry of the table of the switch at a directed route, in ibsim. */
#include <infiniband/mad.h>
#include <stdlib.h>

#include "ibtop/base/error.h"
#include "ibtop/base/text.h"

int main(int argc, char **argv)
{
    uint64_t lid, exit;
    ib_portid_t to = {0};
    if (argc != 4 || !getenv("IBSIM_SOCKNAME") || !parse_unsigned(argv[2], &lid) ||
        !parse_unsigned(argv[3], &exit) || str2drpath(&to.drpath, argv[1], 0, 0) < 0) {
        complain("usage, only in ibsim: plant_route DIRECTED_ROUTE LID EXIT");
        return 2;
    }
    struct ibmad_port *port =
        mad_rpc_open_port(NULL, 0, (int[]){IB_SMI_CLASS, IB_SMI_DIRECT_CLASS}, 2);
    uint8_t exits[IB_SMP_DATA_SIZE] = {0};
    const unsigned number = (unsigned)(lid / sizeof exits);
    bool planted = port && smp_query_via(exits, &to, IB_ATTR_LINEARFORWTBL, number, 0, port);
    exits[lid % sizeof exits] = (uint8_t)exit;
    planted = planted && smp_set_via(exits, &to, IB_ATTR_LINEARFORWTBL, number, 0, port);
    if (port)
        mad_rpc_close_port(port);
    return !planted;
}
