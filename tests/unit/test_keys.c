/* Which key goes into which packet. */
#include <infiniband/mad.h>
#include <string.h>

#include "ibtop/source/mad_scheduler.h"
#include "support/unit.h"

enum { NOT_SENT = 1, VENDOR_CLASS = 0x0a };

static bool note_key(void *context, const struct mad_address *to, const uint8_t mad[MAD_BYTES],
                     nanoseconds timeout)
{
    (void)to;
    (void)timeout;
    *(uint64_t *)context = mad_get_field64(without_const(mad), 0, IB_MAD_MKEY_F);
    return false;
}

static nanoseconds no_time(void *context)
{
    (void)context;
    return 0;
}

static uint64_t key_sent(struct keys *keys, uint8_t mad_class, uint64_t port_guid)
{
    static atomic_bool cancelled;
    uint64_t key = NOT_SENT;
    const struct transport transport = {&key, note_key, .now = no_time};
    const struct mad_attribute attribute = {mad_class, 0x11};
    struct mad_scheduler *scheduler = mad_scheduler_create(&(struct mad_scheduler_settings){
        &transport, SECOND, 1, .cancelled = &cancelled, .keys = keys});
    mad_ask(scheduler, &(struct mad_request){&attribute, .port_guid = port_guid});
    mad_run(scheduler);
    mad_scheduler_free(scheduler);
    return key;
}

static struct keys *with_vendor_keys(const char *text)
{
    struct keys *keys = keys_open(0x77, NULL, scratch_file(text, strlen(text)), &(struct error){0});
    assert_non_null(keys);
    return keys;
}

TEST(each_class_gets_its_own_key_and_counters_none)
{
    struct keys *keys =
        with_vendor_keys("0xa1 0x1122334455667788\n\n0xA2\t99 # leaf\r\n0xa2 99\n0x0 5");
    assert_int_equal(key_sent(keys, VENDOR_CLASS, 0xa1), 0x1122334455667788);
    assert_int_equal(key_sent(keys, VENDOR_CLASS, 0xa2), 99);
    assert_int_equal(key_sent(keys, VENDOR_CLASS, 0xa3), NOT_SENT);
    assert_int_equal(key_sent(keys, VENDOR_CLASS, 0), NOT_SENT);
    assert_int_equal(key_sent(keys, MAD_CLASS_SUBNET, 0xa3), 0x77);
    assert_int_equal(key_sent(keys, MAD_CLASS_PERFORMANCE, 0xa1), 0);
    keys_free(keys);
}

TEST(one_key_serves_every_port)
{
    struct keys *keys = with_vendor_keys("# ours\n0xfeed\n");
    assert_int_equal(key_sent(keys, VENDOR_CLASS, 0xa3), 0xfeed);
    keys_free(keys);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_class_gets_its_own_key_and_counters_none),
        cmocka_unit_test(one_key_serves_every_port),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
