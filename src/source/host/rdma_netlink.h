/* Requests to the kernel's RDMA netlink interface, the one behind the `rdma` command. */
#pragma once

#include <libmnl/libmnl.h>
#include <rdma/rdma_netlink.h>

#include "ibtop/model/host_sample.h"

/* Attributes by type; NULL for those that are absent. */
struct netlink_fields {
    const struct nlattr *of[RDMA_NLDEV_ATTR_MAX];
};

struct netlink_argument {
    enum rdma_nldev_attr type;
    uint32_t value;
};

struct netlink_request {
    enum rdma_nldev_command command;
    bool dump;
    struct netlink_argument arguments[6]; /* up to the first of type 0 */
    enum rdma_nldev_attr table;           /* the handler gets its entries; 0 for whole messages */
    const char *chardev_type;             /* the one argument that is text, or NULL */
};

typedef void netlink_handler(void *context, const struct netlink_fields *fields);

/* Returns 0 or an errno value. The handler has got all that came before an error. */
int netlink_ask(const struct netlink_request *request, netlink_handler *handle, void *context);
/* Hands over each entry of a nested table, which may be NULL. */
void netlink_each_entry(const struct nlattr *table, netlink_handler *handle, void *context);

/* An attribute of any width. */
struct count netlink_number(const struct netlink_fields *fields, enum rdma_nldev_attr type);
/* Printable, or "". */
void netlink_text(char *text, size_t size, const struct netlink_fields *fields,
                  enum rdma_nldev_attr type);

struct netlink_device {
    uint32_t index;
    uint32_t last_port;
    char name[DEVICE_NAME_SIZE];
    bool has_sequence_numbers; /* that move: not iWARP, EFA or irdma */
};

typedef VECTOR(struct netlink_device) netlink_device_list;

/* Returns 0 or an errno value. */
int netlink_list_devices(netlink_device_list *devices);
