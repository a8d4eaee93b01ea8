#include "rdma_netlink.h"

#include <errno.h>
#include <infiniband/verbs.h>
#include <limits.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <string.h>

#include "ibtop/base/text.h"

/* The kernel makes each part of a dump as large as the reader's buffer, up to this. */
enum { BUFFER_SIZE = 32768 };
/* An entry that fits in no part, such as a set of 3,000 queue pairs, is tried again for ever. */
enum { MOST_EMPTY_PARTS = 3 };

struct exchange {
    const struct netlink_request *request;
    netlink_handler *handle;
    void *context;
    unsigned empty_parts; /* in a row */
};

static int keep_field(const struct nlattr *attribute, void *context)
{
    struct netlink_fields *fields = context;
    if (mnl_attr_get_type(attribute) < COUNT_OF(fields->of))
        fields->of[mnl_attr_get_type(attribute)] = attribute;
    return MNL_CB_OK;
}

static int hand_over_entry(const struct nlattr *entry, void *context)
{
    const struct exchange *exchange = context;
    struct netlink_fields fields = {0};
    mnl_attr_parse_nested(entry, keep_field, &fields);
    exchange->handle(exchange->context, &fields);
    return MNL_CB_OK;
}

void netlink_each_entry(const struct nlattr *table, netlink_handler *handle, void *context)
{
    if (table)
        mnl_attr_parse_nested(table, hand_over_entry, &(struct exchange){NULL, handle, context});
}

static int on_message(const struct nlmsghdr *message, void *context)
{
    struct exchange *exchange = context;
    struct netlink_fields fields = {0};
    mnl_attr_parse(message, 0, keep_field, &fields);
    if (!exchange->request->table) {
        exchange->handle(exchange->context, &fields);
        return MNL_CB_OK;
    }
    const struct nlattr *table = fields.of[exchange->request->table];
    netlink_each_entry(table, exchange->handle, exchange->context);
    exchange->empty_parts =
        table && mnl_attr_get_payload_len(table) ? 0 : exchange->empty_parts + 1;
    errno = EMSGSIZE;
    return exchange->empty_parts > MOST_EMPTY_PARTS ? MNL_CB_ERROR : MNL_CB_OK;
}

/* A dump that fails halfway ends with the error in its last message, which libmnl would ignore. */
static int on_end(const struct nlmsghdr *message, void *context)
{
    (void)context;
    int code = 0;
    if (mnl_nlmsg_get_payload_len(message) >= sizeof code)
        memcpy(&code, mnl_nlmsg_get_payload(message), sizeof code);
    errno = code == INT_MIN ? EBADMSG : -code;
    return code < 0 ? MNL_CB_ERROR : MNL_CB_STOP;
}

static const struct nlmsghdr *compose(char *buffer, const struct netlink_request *request)
{
    struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);
    message->nlmsg_type = (uint16_t)RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, request->command);
    message->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | (request->dump ? NLM_F_DUMP : 0);
    for (size_t i = 0; i < COUNT_OF(request->arguments) && request->arguments[i].type; i++)
        mnl_attr_put_u32(message, (uint16_t)request->arguments[i].type,
                         request->arguments[i].value);
    if (request->chardev_type)
        mnl_attr_put_strz(message, RDMA_NLDEV_ATTR_CHARDEV_TYPE, request->chardev_type);
    return message;
}

/* libmnl 1.0.4 takes a length of 2 GiB or more for a negative one, and so for one that fits. */
static bool lengths_fit(const char *buffer, size_t length)
{
    errno = EBADMSG;
    for (size_t place = 0; place + sizeof(struct nlmsghdr) <= length;) {
        uint32_t size;
        memcpy(&size, buffer + place, sizeof size);
        if (size < sizeof(struct nlmsghdr) || size > length - place)
            return false;
        place += NLMSG_ALIGN(size);
    }
    return true;
}

static bool converse(const struct mnl_socket *socket, struct exchange *exchange)
{
    static mnl_cb_t controls[] = {[NLMSG_ERROR] = on_end, [NLMSG_DONE] = on_end};
    _Alignas(struct nlmsghdr) char buffer[BUFFER_SIZE];
    const struct nlmsghdr *message = compose(buffer, exchange->request);
    if (mnl_socket_sendto(socket, message, message->nlmsg_len) < 0)
        return false;
    int result = MNL_CB_OK;
    while (result == MNL_CB_OK) {
        ssize_t length = mnl_socket_recvfrom(socket, buffer, sizeof buffer);
        if (length <= 0 || !lengths_fit(buffer, (size_t)length))
            return false;
        result = mnl_cb_run2(buffer, (size_t)length, 0, 0, on_message, exchange, controls,
                             COUNT_OF(controls));
    }
    return result == MNL_CB_STOP;
}

/* A socket for each request: nothing of a failed dump is left to confuse the next. */
int netlink_ask(const struct netlink_request *request, netlink_handler *handle, void *context)
{
    struct mnl_socket *socket = mnl_socket_open2(NETLINK_RDMA, SOCK_CLOEXEC);
    if (!socket)
        return errno;
    int code = converse(socket, &(struct exchange){request, handle, context}) ? 0 : errno;
    mnl_socket_close(socket);
    return code;
}

struct count netlink_number(const struct netlink_fields *fields, enum rdma_nldev_attr type)
{
    const struct nlattr *attribute = fields->of[type];
    switch (attribute ? mnl_attr_get_payload_len(attribute) : 0) {
    case sizeof(uint8_t):
        return known_count(mnl_attr_get_u8(attribute));
    case sizeof(uint32_t):
        return known_count(mnl_attr_get_u32(attribute));
    case sizeof(uint64_t):
        return known_count(mnl_attr_get_u64(attribute));
    default:
        return (struct count){0};
    }
}

void netlink_text(char *text, size_t size, const struct netlink_fields *fields,
                  enum rdma_nldev_attr type)
{
    const struct nlattr *attribute = fields->of[type];
    text[0] = '\0';
    if (attribute)
        text_clean(text, size, mnl_attr_get_str(attribute), mnl_attr_get_payload_len(attribute));
}

static void add_device(void *context, const struct netlink_fields *fields)
{
    netlink_device_list *devices = context;
    struct netlink_device device = {
        .index = (uint32_t)netlink_number(fields, RDMA_NLDEV_ATTR_DEV_INDEX).value,
        .last_port = (uint32_t)netlink_number(fields, RDMA_NLDEV_ATTR_PORT_INDEX).value,
        .has_sequence_numbers =
            netlink_number(fields, RDMA_NLDEV_ATTR_DEV_NODE_TYPE).value == IBV_NODE_CA,
    };
    netlink_text(device.name, sizeof device.name, fields, RDMA_NLDEV_ATTR_DEV_NAME);
    VECTOR_PUSH(devices, device);
}

/* irdma, which kept i40iw's id, never asks the adapter: it repeats the numbers that were set. */
static void note_driver(void *context, const struct netlink_fields *fields)
{
    struct netlink_device *device = context;
    if (netlink_number(fields, RDMA_NLDEV_ATTR_UVERBS_DRIVER_ID).value == RDMA_DRIVER_I40IW)
        device->has_sequence_numbers = false;
}

int netlink_list_devices(netlink_device_list *devices)
{
    const int code =
        netlink_ask(&(struct netlink_request){RDMA_NLDEV_CMD_GET, true}, add_device, devices);
    for (size_t i = 0; i < devices->count; i++) {
        const struct netlink_request driver = {
            .command = RDMA_NLDEV_CMD_GET_CHARDEV,
            .arguments = {{RDMA_NLDEV_ATTR_DEV_INDEX, devices->items[i].index}},
            .chardev_type = "uverbs"};
        netlink_ask(&driver, note_driver, &devices->items[i]);
    }
    return code;
}
