#include "ibtop/source/counter_sets.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "rdma_netlink.h"

static const char *refusal_text(int code)
{
    switch (code) {
    case EPERM:
        return "run ibtop as root, for CAP_NET_ADMIN";
    case ENOENT:
        return "it is gone";
    case EINVAL:
        return "the port binds automatically (see `rdma statistic qp mode`), or the kernel is too "
               "old";
    case EOPNOTSUPP:
    case ENOMEM: /* the kernel's word for whatever kept it from making a set */
        return "the device has no counter sets, or none left (mlx5 and ionic have them)";
    default:
        return strerror(code);
    }
}

static int find_device_index(const char *name, uint32_t *index)
{
    netlink_device_list devices = {0};
    int code = netlink_list_devices(&devices);
    *index = NO_INDEX;
    for (size_t i = 0; i < devices.count; i++)
        if (strcmp(devices.items[i].name, name) == 0)
            *index = devices.items[i].index;
    free(devices.items);
    return !code && *index == NO_INDEX ? ENOENT : code;
}

static void note_set(void *context, const struct netlink_fields *fields)
{
    struct binding *binding = context;
    binding->set = (uint32_t)netlink_number(fields, RDMA_NLDEV_ATTR_STAT_COUNTER_ID).value;
}

/* Binding without a set's number makes a new set. */
static int ask(enum rdma_nldev_command command, struct binding *binding)
{
    struct netlink_request request = {
        .command = command,
        .arguments = {{RDMA_NLDEV_ATTR_STAT_MODE, RDMA_COUNTER_MODE_MANUAL},
                      {RDMA_NLDEV_ATTR_STAT_RES, RDMA_NLDEV_ATTR_RES_QP},
                      {RDMA_NLDEV_ATTR_DEV_INDEX, binding->device_index},
                      {RDMA_NLDEV_ATTR_PORT_INDEX, binding->port},
                      {RDMA_NLDEV_ATTR_RES_LQPN, binding->qpn}},
    };
    if (command == RDMA_NLDEV_CMD_STAT_DEL)
        request.arguments[5] =
            (struct netlink_argument){RDMA_NLDEV_ATTR_STAT_COUNTER_ID, binding->set};
    return netlink_ask(&request, note_set, binding);
}

bool counter_set_bind(binding_list *bindings, const struct queue_pair *pair, struct error *error)
{
    if (pair->counter_set.known)
        return FAIL(error, "queue pair %u is already bound to counter set %" PRIu64, pair->qpn,
                    pair->counter_set.value);
    if (!pair->port)
        return FAIL(error, "queue pair %u has no port yet, so it cannot be bound", pair->qpn);
    /* mlx5 would agree, and count nothing until the next change of state. */
    if (!pair->ended && pair->state != QP_RTS)
        return FAIL(error,
                    "cannot bind queue pair %u: a set counts only if it is bound in state RTS",
                    pair->qpn);
    struct binding binding = {.port = pair->port, .qpn = pair->qpn};
    int code = pair->ended ? ENOENT : find_device_index(pair->device, &binding.device_index);
    if (!code)
        code = ask(RDMA_NLDEV_CMD_STAT_SET, &binding);
    if (code)
        return FAIL(error, "cannot bind queue pair %u of %s: %s", pair->qpn, pair->device,
                    refusal_text(code));
    VECTOR_PUSH(bindings, binding);
    return true;
}

/* The kernel refuses if the queue pair is gone or in another set, which leaves nothing to undo. */
void counter_sets_release(binding_list *bindings)
{
    for (size_t i = 0; i < bindings->count; i++)
        ask(RDMA_NLDEV_CMD_STAT_DEL, &bindings->items[i]);
    free(bindings->items);
    *bindings = (binding_list){0};
}
