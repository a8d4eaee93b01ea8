/* The umad transport, on a double of libibumad that has the devices which ibsim cannot. */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ibtop/base/text.h"
#include "ibtop/source/umad.h"
#include "support/unit.h"

enum { FIRST_DESCRIPTOR = 900, SM_DISABLED = 0x400 };

static struct device {
    const char *name, *link_layer;
    unsigned state;
    uint64_t guid;
    uint32_t capabilities;
} devices[3];
static umad_port_t ports[COUNT_OF(devices)];
static uint16_t pkeys[] = {0x8001, 0xffff, 0x7fff};
static bool forbidden, unloaded;
static unsigned table_reads;
static struct {
    int descriptor;
    ib_mad_addr_t address;
} sent;

static size_t device_index(const char *name)
{
    size_t i = 0;
    while (strcmp(devices[i].name, name) != 0)
        i++;
    return i;
}

struct umad_device_node *umad_get_ca_device_list(void)
{
    static struct umad_device_node nodes[COUNT_OF(devices)];
    struct umad_device_node *first = NULL;
    for (size_t i = 0; i < COUNT_OF(devices) && devices[i].name; i++) {
        nodes[i] = (struct umad_device_node){first, devices[i].name};
        first = &nodes[i];
    }
    return first;
}

void umad_free_ca_device_list(struct umad_device_node *head)
{
    (void)head;
}

int umad_get_port(const char *ca_name, int portnum, umad_port_t *port)
{
    const struct device *device = &devices[device_index(ca_name)];
    table_reads++;
    *port = (umad_port_t){.portnum = portnum,
                          .state = device->state,
                          .port_guid = htobe64(device->guid),
                          .capmask = htobe32(device->capabilities),
                          .pkeys = pkeys,
                          .pkeys_size = COUNT_OF(pkeys)};
    text_format(port->link_layer, sizeof port->link_layer, "%s", device->link_layer);
    return 0;
}

int umad_get_ca(const char *ca_name, umad_ca_t *ca)
{
    *ca = (umad_ca_t){.numports = 1, .ports[1] = &ports[device_index(ca_name)]};
    return umad_get_port(ca_name, 1, ca->ports[1]);
}

int umad_release_ca(umad_ca_t *ca)
{
    return !ca;
}

int umad_release_port(umad_port_t *port)
{
    return !port;
}

int umad_open_port(const char *ca_name, int portnum)
{
    unloaded = false;
    errno = forbidden ? EACCES : 0;
    return forbidden || portnum != 1 ? -EIO : FIRST_DESCRIPTOR + (int)device_index(ca_name);
}

int umad_close_port(int portid)
{
    return portid < FIRST_DESCRIPTOR;
}

int umad_register(int portid, int mgmt_class, int mgmt_version, uint8_t rmpp_version,
                  long method_mask[16 / sizeof(long)]) // NOLINT(readability-non-const-parameter)
{
    return portid >= FIRST_DESCRIPTOR && mgmt_version == 1 && !rmpp_version && !method_mask
               ? mgmt_class
               : -1;
}

int umad_set_pkey(void *umad, int pkey_index)
{
    umad_get_mad_addr(umad)->pkey_index = (uint16_t)pkey_index;
    return 0;
}

void *umad_get_mad(void *umad)
{
    return ((ib_user_mad_t *)umad)->data;
}

int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
    assert_true(agentid >= 0 && length == MAD_BYTES && timeout_ms == 200 && !retries);
    sent.descriptor = portid;
    sent.address = *umad_get_mad_addr(umad);
    return unloaded ? -EIO : 0;
}

static int file_holding(const char *format, unsigned number)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    dprintf(ends[1], format, number);
    close(ends[1]);
    return ends[0];
}

/* What the transport looks up for itself. */
int open(const char *file, int oflag, ...)
{
    if (strcmp(file, "/sys/class/infiniband/mlx5_0/ports/1/state") == 0)
        return file_holding("%u: STATE\n", devices[0].state);
    if (strcmp(file, "/sys/class/infiniband/mlx5_0/ports/1/pkeys/1") == 0)
        return file_holding("0x%04x\n", pkeys[1]);
    return (int)syscall(SYS_openat, AT_FDCWD, strstr(file, "infiniband_mad") ? "/dev/null" : file,
                        oflag, 0600);
}

static void install(struct device first, struct device second, struct device third)
{
    devices[0] = first;
    devices[1] = second;
    devices[2] = third;
    forbidden = false;
}

/* Returns the device that the packet went to. */
static const char *send_with(const struct umad_settings *settings, struct mad_address to)
{
    struct error error = {0};
    struct transport *transport = umad_transport_open(settings, &error);
    assert_string_equal(error.text, "");
    assert_true(transport->is_ready(transport->context, &error));
    assert_true(
        transport->send(transport->context, &to, (uint8_t[MAD_BYTES]){0}, 200 * MILLISECOND));
    transport->close(transport->context);
    return devices[sent.descriptor - FIRST_DESCRIPTOR].name;
}

static void assert_refused(struct umad_settings settings, const char *cause)
{
    struct error error;
    assert_null(umad_transport_open(&settings, &error));
    assert_contains(error.text, cause);
}

static const struct umad_settings any = {0};
static const struct mad_address general = {
    .lid = 7, .queue_pair = 1, .qkey = 0x80010000, .service_level = 3};
static const struct mad_address subnet = {.lid = 7};

TEST(the_first_active_infiniband_port_is_used)
{
    install((struct device){"mlx5_0", "Ethernet", 4, 1},
            (struct device){"mlx5_10", "InfiniBand", 4, 2},
            (struct device){"mlx5_2", "InfiniBand", 4, 3});
    assert_string_equal(send_with(&any, general), "mlx5_2");
    assert_string_equal(send_with(&(struct umad_settings){"mlx5_10", 1}, general), "mlx5_10");
    devices[2].state = 1;
    assert_string_equal(send_with(&any, subnet), "mlx5_10");
}

TEST(an_excluded_device_is_never_sent_from)
{
    install((struct device){"mlx5_0", "InfiniBand", 4, 1},
            (struct device){"mlx5_1", "InfiniBand", 4, 2}, (struct device){0});
    struct umad_settings settings = {.excluded = {(const char *const[]){"*_0", "mlx5_*"}, 1}};
    assert_string_equal(send_with(&settings, general), "mlx5_1");
    settings.excluded.count = 2;
    assert_refused(settings, "--exclude-device leaves this host no InfiniBand device");
    settings.device = "mlx5_0";
    assert_refused(settings, "-C names mlx5_0");
}

TEST(each_kind_of_packet_goes_to_its_own_device)
{
    install((struct device){"mlx5_0", "InfiniBand", 4, 1, SM_DISABLED},
            (struct device){"smi0", "InfiniBand", 4, 9},
            (struct device){"smi1", "InfiniBand", 4, 1});
    assert_string_equal(send_with(&any, general), "mlx5_0");
    assert_string_equal(send_with(&any, subnet), "smi1");
    assert_string_equal(send_with(&(struct umad_settings){"smi1"}, general), "mlx5_0");
}

TEST(subnet_management_leaves_by_a_plane_that_is_up)
{
    install((struct device){"mlx5_0", "InfiniBand", 4, 1, SM_DISABLED},
            (struct device){"smi0", "InfiniBand", 1, 1},
            (struct device){"smi1", "InfiniBand", 4, 1});
    assert_string_equal(send_with(&any, subnet), "smi1");
}

TEST(the_default_partition_is_found_at_any_index)
{
    install((struct device){"mlx5_0", "InfiniBand", 4, 1}, (struct device){0}, (struct device){0});
    send_with(&any, general);
    assert_int_equal(sent.address.pkey_index, 1);
    assert_int_equal(be16toh(sent.address.lid), 7);
    assert_int_equal(be32toh(sent.address.qkey), 0x80010000);
    assert_int_equal(sent.address.sl, 3);
    send_with(&any, (struct mad_address){.lid = 7, .queue_pair = 5, .pkey = 0x0001});
    assert_int_equal(sent.address.pkey_index, 0);
}

static struct transport *open_ready(void)
{
    install((struct device){"mlx5_0", "InfiniBand", 4, 1}, (struct device){0}, (struct device){0});
    struct transport *transport = umad_transport_open(&any, &(struct error){0});
    assert_true(transport->is_ready(transport->context, &(struct error){0}));
    return transport;
}

static bool send_general(const struct transport *transport)
{
    return transport->send(transport->context, &general, (uint8_t[MAD_BYTES]){0},
                           200 * MILLISECOND);
}

TEST(the_partition_table_is_read_again_only_after_a_change)
{
    struct error error;
    struct transport *transport = open_ready();
    table_reads = 0;
    assert_true(transport->is_ready(transport->context, &error));
    assert_int_equal(table_reads, 0);
    pkeys[1] = 0x8002;
    pkeys[2] = 0xffff;
    assert_true(transport->is_ready(transport->context, &error) && send_general(transport));
    pkeys[1] = 0xffff;
    pkeys[2] = 0x7fff;
    assert_int_equal(sent.address.pkey_index, 2);
    assert_true(transport->is_ready(transport->context, &error));
    devices[0].state = 1;
    assert_false(transport->is_ready(transport->context, &error));
    transport->close(transport->context);
}

TEST(a_port_that_is_no_full_member_is_not_ready_and_spares_the_firmware)
{
    struct error error;
    struct transport *transport = open_ready();
    pkeys[1] = 0x7fff;
    assert_false(transport->is_ready(transport->context, &error));
    table_reads = 0;
    assert_false(transport->is_ready(transport->context, &error));
    assert_contains(error.text, "mlx5_0/1 is only a limited member of the default partition");
    assert_int_equal(table_reads, 0);
    pkeys[1] = pkeys[2] = 0x8002;
    assert_false(transport->is_ready(transport->context, &error));
    assert_contains(error.text, "is not a member");
    pkeys[1] = 0xffff;
    pkeys[2] = 0x7fff;
    assert_true(transport->is_ready(transport->context, &error));
    transport->close(transport->context);
}

TEST(the_device_is_opened_again_after_its_driver_was_reloaded)
{
    struct error error;
    struct transport *transport = open_ready();
    unloaded = true;
    assert_false(send_general(transport));
    assert_true(transport->is_ready(transport->context, &error));
    assert_true(send_general(transport));
    transport->close(transport->context);
}

TEST(each_obstacle_is_named_with_its_remedy)
{
    install((struct device){0}, (struct device){0}, (struct device){0});
    assert_refused(any, "no InfiniBand device");
    install((struct device){"rxe0", "Ethernet", 4, 1},
            (struct device){"mlx5_0", "InfiniBand", 1, 2},
            (struct device){"mlx5_1", "InfiniBand", 2, 3});
    assert_refused((struct umad_settings){"mlx5_0"}, "mlx5_0/1 is down: check its cable");
    assert_refused((struct umad_settings){"rxe0"}, "RoCE");
    assert_refused((struct umad_settings){"mlx5_0", 2}, "this host has mlx5_0/1 mlx5_1/1 rxe0/1");
    devices[1].state = 4;
    forbidden = true;
    assert_refused(any, "no permission to open the umad device of mlx5_0/1: run as root");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_active_infiniband_port_is_used),
        cmocka_unit_test(an_excluded_device_is_never_sent_from),
        cmocka_unit_test(each_kind_of_packet_goes_to_its_own_device),
        cmocka_unit_test(subnet_management_leaves_by_a_plane_that_is_up),
        cmocka_unit_test(the_default_partition_is_found_at_any_index),
        cmocka_unit_test(the_partition_table_is_read_again_only_after_a_change),
        cmocka_unit_test(a_port_that_is_no_full_member_is_not_ready_and_spares_the_firmware),
        cmocka_unit_test(the_device_is_opened_again_after_its_driver_was_reloaded),
        cmocka_unit_test(each_obstacle_is_named_with_its_remedy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
