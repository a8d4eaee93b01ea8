/* The pass over link quality on the demo, through a transport that inspects and spoils packets. */
#include <math.h>
#include <string.h>

#include "ibtop/diagnose/diagnosis.h"
#include "ibtop/model/quality.h"
#include "ibtop/source/mad_phy.h"
#include "support/swept.h"

enum { VENDOR_CLASS = 0x0a, REGISTER = 36, PPCNT = 0x5008, PDDR = 0x5031, MOST_LIDS = 256 };

static struct spy {
    struct transport transport;
    const struct transport *honest;
    unsigned all, vendor, most_at_once;
    unsigned in_flight[MOST_LIDS];
    uint16_t lid_of_slot[256];
    /* Returns false to lose the answer. */
    bool (*spoil)(uint8_t mad[MAD_BYTES]);
} spy;

static unsigned register_of(const uint8_t mad[MAD_BYTES])
{
    return mad[17] == 0x51 ? mad[22] << 8 | mad[23] : 0;
}

/* A Get, in which only the bytes that select are set. Byte 4 has PPCNT's bit that clears. */
static void inspect(const uint8_t mad[MAD_BYTES])
{
    assert_int_equal(mad[3], 1);
    assert_true(mad[16] == 0 && (mad[17] == 0x17 || mad[17] == 0x51));
    for (unsigned at = REGISTER + 4; at < MAD_BYTES; at++)
        if (register_of(mad) == PDDR && at == REGISTER + 4)
            assert_int_equal(mad[at] & ~0x20, 0);
        else if (register_of(mad) != PDDR || at != REGISTER + 7)
            assert_int_equal(mad[at], 0);
    assert_int_equal(mad[REGISTER + 3] & (register_of(mad) == PPCNT ? 0xc0 : 0xff), 0);
}

static bool send_inspected(void *context, const struct mad_address *to,
                           const uint8_t mad[MAD_BYTES], nanoseconds timeout)
{
    spy.all++;
    if (mad[1] == VENDOR_CLASS) {
        inspect(mad);
        spy.vendor++;
        spy.lid_of_slot[mad[15]] = to->lid;
        spy.in_flight[to->lid]++;
        spy.most_at_once = LARGER(spy.most_at_once, spy.in_flight[to->lid]);
    }
    return spy.honest->send(context, to, mad, timeout);
}

static enum receipt receive_spoilt(void *context, uint8_t mad[MAD_BYTES], nanoseconds wait)
{
    const enum receipt receipt = spy.honest->receive(context, mad, wait);
    if (receipt == RECEIPT_NONE || mad[1] != VENDOR_CLASS)
        return receipt;
    spy.in_flight[spy.lid_of_slot[mad[15]]]--;
    return !spy.spoil || spy.spoil(mad) ? receipt : RECEIPT_TIMED_OUT;
}

static void start(struct swept *swept, enum quality_need need, bool (*spoil)(uint8_t *))
{
    spy = (struct spy){*demo_transport(swept->demo), demo_transport(swept->demo), .spoil = spoil};
    spy.transport.send = send_inspected;
    spy.transport.receive = receive_spoilt;
    swept->settings.quality_period = 300 * SECOND;
    swept->interest.quality = need;
    swept->fabric =
        fabric_open(&spy.transport, &swept->settings, NULL, &swept->progress, &(struct error){0});
    swept_advance(swept, 1);
}

static const struct port_quality *at(const struct swept *swept, struct demo_port port)
{
    return quality_of(swept->model, swept_index(swept, port));
}

static void assert_all(const struct swept *swept, enum quality_state state)
{
    for (uint32_t port = 0; port < swept->model->topology->ports.count; port++)
        if (model_shows(swept->model, port))
            assert_int_equal(quality_of(swept->model, port)->state, state);
}

SWEPT_TEST(a_pass_is_harmless_and_small)
{
    start(swept, QUALITY_IN_TURN, NULL);
    assert_int_equal(spy.vendor, 0);
    swept_advance(swept, 299);
    assert_all(swept, QUALITY_READ);
    assert_int_equal(spy.most_at_once, 1);
    assert_true(spy.vendor * 20 < spy.all - spy.vendor);
    assert_true(at(swept, swept->leaf)->since_clear);
    swept_advance(swept, 100);
    assert_false(at(swept, swept->leaf)->since_clear);
    assert_near(at(swept, swept->leaf)->seconds, 300, 2);
    assert_near(at(swept, swept->leaf)->bits / at(swept, swept->leaf)->seconds, 425e9, 1e9);
    assert_true(quality_ber(at(swept, swept->leaf), BER_SYMBOL).is_bound);
}

SWEPT_TEST(the_screen_and_trouble_go_first)
{
    start(swept, QUALITY_AWAITED, NULL);
    assert_all(swept, QUALITY_READ);
    swept_advance(swept, 10);
    const nanoseconds before = swept->model->at;
    demo_add(swept->demo, swept->leaf, SYMBOL_ERRORS, 5);
    swept_advance(swept, 1);
    assert_true(at(swept, swept->leaf)->at > before && at(swept, swept->adapter)->at > before);
    assert_true(at(swept, swept->other_leaf)->at < before);
    swept->interest.port = swept_index(swept, swept->other_leaf);
    swept_advance(swept, 1);
    assert_true(at(swept, swept->other_leaf)->at > before);
}

SWEPT_TEST(a_span_starts_after_a_drop)
{
    start(swept, QUALITY_AWAITED, NULL);
    swept_advance(swept, 3);
    demo_retrain(swept->demo, swept->leaf, swept_port(swept, swept->leaf)->rate);
    swept_advance(swept, 20);
    assert_true(quality_has_rate(at(swept, swept->leaf)));
    assert_true(at(swept, swept->leaf)->seconds < 20 && at(swept, swept->leaf)->best_raw_ber > 0);
}

static bool lose(uint8_t *mad)
{
    return !mad;
}

SWEPT_TEST(a_silent_device_is_left_alone)
{
    start(swept, QUALITY_AWAITED, lose);
    assert_all(swept, QUALITY_UNSUPPORTED);
    assert_int_equal(spy.vendor, 2 * swept->model->topology->nodes.count);
    spy.vendor = 0;
    swept_advance(swept, 700);
    assert_int_equal(spy.vendor, 0);
}

SWEPT_TEST(figures_that_cannot_be_renewed_are_stale)
{
    start(swept, QUALITY_AWAITED, NULL);
    const struct port_quality first = *at(swept, swept->leaf);
    spy.spoil = lose;
    swept_advance(swept, 400);
    assert_all(swept, QUALITY_STALE);
    assert_int_equal(at(swept, swept->leaf)->at, first.at);
    spy.spoil = NULL;
    swept_advance(swept, 600);
    assert_all(swept, QUALITY_READ);
}

static bool be_busy(uint8_t *mad)
{
    mad[5] = register_of(mad) != 0;
    return true;
}

static bool be_busy_at_times(uint8_t *mad)
{
    static unsigned answers[MOST_LIDS];
    mad[5] = ++answers[spy.lid_of_slot[mad[15]]] % 3 != 0;
    return true;
}

SWEPT_TEST(a_busy_device_is_asked_again)
{
    start(swept, QUALITY_AWAITED, be_busy_at_times);
    assert_all(swept, QUALITY_READ);
}

SWEPT_TEST(one_that_stays_busy_gives_no_figures)
{
    start(swept, QUALITY_AWAITED, be_busy);
    assert_int_equal(at(swept, swept->adapter)->state, QUALITY_STALE);
    assert_true(isnan(quality_ber(at(swept, swept->adapter), BER_RAW).value));
}

static bool cut_short(uint8_t *mad)
{
    if (register_of(mad))
        memset(mad + REGISTER + 8, 0, MAD_BYTES - REGISTER - 8);
    return true;
}

static bool name_another_port(uint8_t *mad)
{
    mad[REGISTER + 1]++;
    return true;
}

static bool fill_with_ones(uint8_t *mad)
{
    if (register_of(mad) == PPCNT)
        memset(mad + REGISTER + 8, 0xff, MAD_BYTES - REGISTER - 8);
    return true;
}

TEST(a_spoilt_answer_gives_no_rate)
{
    bool (*const spoilers[])(uint8_t *) = {cut_short, name_another_port, fill_with_ones};
    for (size_t i = 0; i < COUNT_OF(spoilers); i++) {
        void *swept;
        swept_create(&swept);
        start(swept, QUALITY_AWAITED, spoilers[i]);
        const struct port_quality *quality = at(swept, ((struct swept *)swept)->leaf);
        assert_int_not_equal(quality->state, QUALITY_UNREAD);
        assert_true(isnan(quality_ber(quality, BER_RAW).value));
        assert_int_equal(*quality->module.serial != '\0', spoilers[i] == fill_with_ones);
        swept_destroy(&swept);
    }
}

static struct module decoded(const struct node *node, struct port port, const uint8_t *page,
                             size_t size)
{
    struct phy_reading reading = {0};
    const struct mad_request request = phy_request(PHY_MODULE, &reading, port.number);
    uint8_t mad[MAD_BYTES];
    mad_build(&request, 0, mad);
    memcpy(mad + REGISTER + 8, page + 8, size - 8);
    assert_true(phy_decode(&request, mad, node, &port, &reading));
    return reading.quality.module;
}

TEST(two_ports_share_the_lanes_of_a_cage)
{
    const uint8_t page[0x98] = {[0x0c] = 0x20, 0x05, 8,           [0x44] = 'S',
                                0x1b,          '[',  [0x58] = 1,  0,
                                [0x60] = 2,    0,    [0x90] = 15, 0};
    const struct node leaf = {.kind = NODE_SWITCH, .port_count = 65};
    const struct port port = {.number = 3, .state = LINK_ACTIVE, .rate = {4, SPEED_NDR}};
    struct port next = port;
    next.number++;
    assert_near(decoded(&leaf, port, page, sizeof page).rx[0], 256, 0);
    assert_near(decoded(&leaf, next, page, sizeof page).rx[0], 512, 0);
    const struct module module = decoded(&leaf, port, page, sizeof page);
    assert_near(module.metres, 0.5, 1e-6);
    assert_string_equal(module.serial, "S?[");
}

TEST(older_firmware_gives_whole_dbm)
{
    const uint8_t page[0x98] = {[0x0c] = 0x10, [0x44] = 'S', [0x58] = 0xff, 0xfd, [0x90] = 0, 5,
                                0xff,          0xf3};
    const struct module module =
        decoded(&(struct node){0}, (struct port){.number = 1, .state = LINK_ACTIVE, .rate = {4}},
                page, sizeof page);
    assert_near(to_dbm(module.rx[0]), -3, 1e-4);
    assert_near(to_dbm(module.rx[1]), 0, 1e-4);
    assert_near(to_dbm(module.low[GAUGE_RX]), -13, 1e-4);
    assert_near(module.high[GAUGE_TX], 0, 0);
}

static const struct port first_port = {.number = 1, .state = LINK_ACTIVE, .rate = {4}};

TEST(a_module_without_limits_or_a_transmit_gauge_stays_in_microwatts)
{
    const uint8_t page[0x98] = {[0x0c] = 0x10, [0x44] = 'S', [0x58] = 3, 0, 0, 20};
    const struct module module = decoded(&(struct node){0}, first_port, page, sizeof page);
    assert_near(module.rx[0], 768, 0);
    assert_near(module.rx[1], 20, 0);
    assert_near(module.tx[0], 0, 0);
}

TEST(blank_limits_are_no_limits)
{
    uint8_t page[0x98] = {[0x0c] = 0x10, [0x44] = 'S', [0x54] = 40, 0, 0x80, 0, 3, 0, [0x68] = 3};
    memset(page + 0x88, 0xff, 16);
    const struct module module = decoded(&(struct node){0}, first_port, page, sizeof page);
    assert_near(module.celsius, 40, 0);
    for (unsigned gauge = 0; gauge < GAUGES; gauge++)
        assert_true(!module.high[gauge] && !module.low[gauge]);
}

TEST(a_chip_with_one_count_after_fec_is_not_called_clean)
{
    struct phy_reading reading = {0};
    const struct mad_request request = phy_request(PHY_COUNTERS, &reading, 1);
    uint8_t mad[MAD_BYTES];
    mad_build(&request, 0, mad);
    mad[REGISTER + 0x12] = 1; /* bits */
    mad[REGISTER + 0x1f] = 7; /* symbol errors */
    assert_true(phy_decode(&request, mad, &(struct node){0}, &first_port, &reading));
    assert_int_equal(reading.counts.values[COUNT_ERRORS + BER_EFFECTIVE], 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SWEPT_CASE(a_pass_is_harmless_and_small),
        SWEPT_CASE(the_screen_and_trouble_go_first),
        SWEPT_CASE(a_span_starts_after_a_drop),
        SWEPT_CASE(a_silent_device_is_left_alone),
        SWEPT_CASE(figures_that_cannot_be_renewed_are_stale),
        SWEPT_CASE(a_busy_device_is_asked_again),
        SWEPT_CASE(one_that_stays_busy_gives_no_figures),
        cmocka_unit_test(a_spoilt_answer_gives_no_rate),
        cmocka_unit_test(two_ports_share_the_lanes_of_a_cage),
        cmocka_unit_test(older_firmware_gives_whole_dbm),
        cmocka_unit_test(a_module_without_limits_or_a_transmit_gauge_stays_in_microwatts),
        cmocka_unit_test(blank_limits_are_no_limits),
        cmocka_unit_test(a_chip_with_one_count_after_fec_is_not_called_clean),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
