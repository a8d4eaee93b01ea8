/* The kernel's netlink answers. The input is sized datagrams, and no socket is ever opened. */
#include <errno.h>
#include <libmnl/libmnl.h>
#include <netinet/in.h>
#include <rdma/rdma_netlink.h>
#include <string.h>

#include "harness.h"
#include "ibtop/source/queue_pairs.h"

static struct byte_cursor datagrams;

struct mnl_socket *mnl_socket_open2(int bus __attribute__((unused)),
                                    int flags __attribute__((unused)))
{
    return (struct mnl_socket *)&datagrams;
}

int mnl_socket_close(struct mnl_socket *nl __attribute__((unused)))
{
    return 0;
}

ssize_t mnl_socket_sendto(const struct mnl_socket *nl __attribute__((unused)),
                          const void *req __attribute__((unused)), size_t siz)
{
    return (ssize_t)siz;
}

ssize_t mnl_socket_recvfrom(const struct mnl_socket *nl __attribute__((unused)), void *buf,
                            size_t siz)
{
    const struct byte_cursor datagram = cursor_sized(&datagrams);
    errno = ENOSPC;
    if (datagram.left > siz)
        return -1;
    memcpy(buf, datagram.next, datagram.left);
    return (ssize_t)datagram.left;
}

void fuzz_one(struct byte_cursor input)
{
    datagrams = input;
    struct analysis analysis = analysis_create(NULL);
    for (int i = 0; i < 2; i++) {
        struct host_sample *host = host_sample_create();
        queue_pairs_read((struct device_patterns){0}, host);
        analysis_apply_host(&analysis, host);
    }
    analysis_finish(&analysis);
}

static void put_device(struct nlmsghdr *message)
{
    mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_DEV_INDEX, 1);
    mnl_attr_put_strz(message, RDMA_NLDEV_ATTR_DEV_NAME, "mlx5_0");
    mnl_attr_put_u8(message, RDMA_NLDEV_ATTR_DEV_NODE_TYPE, 1);
}

static void put_driver(struct nlmsghdr *message)
{
    mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_UVERBS_DRIVER_ID, 1);
}

static void put_queue_pair(struct nlmsghdr *message)
{
    mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_RES_LQPN, 77);
    mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_PORT_INDEX, 1);
    mnl_attr_put_u8(message, RDMA_NLDEV_ATTR_RES_TYPE, QP_RC);
    mnl_attr_put_u8(message, RDMA_NLDEV_ATTR_RES_STATE, QP_RTS);
    mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_RES_RQPN, 78);
    mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_RES_SQ_PSN, 1000);
    mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_RES_RQ_PSN, 5);
    mnl_attr_put_strz(message, RDMA_NLDEV_ATTR_RES_KERN_NAME, "ib_core");
}

static void put_connection(struct nlmsghdr *message)
{
    const struct sockaddr_storage address = {AF_INET};
    mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_RES_LQPN, 77);
    mnl_attr_put(message, RDMA_NLDEV_ATTR_RES_DST_ADDR, sizeof address, &address);
}

static void put_counter(struct nlmsghdr *message)
{
    mnl_attr_put_strz(message, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME, "rdma_tx_bytes");
    mnl_attr_put_u64(message, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE, 4096);
}

/* An entry's type is the one after its table's. */
static void put_table(struct nlmsghdr *message, uint16_t type, void (*put)(struct nlmsghdr *))
{
    struct nlattr *table = mnl_attr_nest_start(message, type);
    struct nlattr *entry = mnl_attr_nest_start(message, type + 1);
    put(message);
    mnl_attr_nest_end(message, entry);
    mnl_attr_nest_end(message, table);
}

static void put_counter_set(struct nlmsghdr *message)
{
    mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_STAT_COUNTER_ID, 4);
    put_table(message, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS, put_counter);
    put_table(message, RDMA_NLDEV_ATTR_RES_QP, put_queue_pair);
}

static void add_dump(byte_list *seed, uint16_t table, void (*put)(struct nlmsghdr *))
{
    _Alignas(struct nlmsghdr) char buffer[1024] = {0};
    struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);
    message->nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET);
    if (table)
        put_table(message, table, put);
    else
        put(message);
    struct nlmsghdr *end = mnl_nlmsg_put_header(buffer + message->nlmsg_len);
    end->nlmsg_type = NLMSG_DONE;
    mnl_nlmsg_put_extra_header(end, sizeof(int));
    bytes_add_sized(seed, buffer, message->nlmsg_len + end->nlmsg_len);
}

void fuzz_write_seeds(void)
{
    byte_list seed = {0};
    for (int i = 0; i < 2; i++) {
        add_dump(&seed, 0, put_device);
        add_dump(&seed, 0, put_driver);
        add_dump(&seed, RDMA_NLDEV_ATTR_RES_QP, put_queue_pair);
        add_dump(&seed, RDMA_NLDEV_ATTR_RES_CM_ID, put_connection);
        add_dump(&seed, RDMA_NLDEV_ATTR_STAT_COUNTER, put_counter_set);
    }
    fuzz_seed(seed.items, seed.count);
    /* A length that is negative as an int. */
    seed.count = 0;
    bytes_add_sized(&seed, &(struct nlmsghdr){1U << 31, NLMSG_MIN_TYPE}, sizeof(struct nlmsghdr));
    fuzz_seed(seed.items, seed.count);
    free(seed.items);
}
