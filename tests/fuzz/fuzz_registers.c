/*
 * Answers about link quality. The demo answers the real pass, and the input spoils each such answer
 * in turn: a byte that says how, and then pairs of a place and a new value.
 */
#include <string.h>

#include "harness.h"
#include "ibtop/demo/demo.h"
#include "support/fabric_defaults.h"

enum { SWEEPS = 4, PATCH_COUNT = 7, IS_BUSY = 8, IS_SHORT = 0x10, LASTS = 0x20, TIMES_OUT = 0x40 };
enum { VENDOR_CLASS = 0x0a, HEADER_BYTES = 24 };

static const struct transport *honest;
static struct byte_cursor script;
static bool is_standard;

/* The demo refuses PortInfoExtended and PortExtendedSpeedsCounters, so this answers them. */
static bool is_about_quality(uint8_t mad[MAD_BYTES])
{
    if (mad[1] == VENDOR_CLASS) {
        mad[5] |= is_standard ? 0x0c : 0;
        return true;
    }
    if (mad[16] || (mad[17] != 0x33 && mad[17] != 0x1f))
        return false;
    mad[5] = 0;
    mad[64 + 3] = 1;
    mad[64 + 5] = 4;
    return true;
}

static enum receipt receive_spoilt(void *context, uint8_t mad[MAD_BYTES], nanoseconds wait)
{
    const enum receipt receipt = honest->receive(context, mad, wait);
    if (receipt != RECEIPT_ANSWER || !is_about_quality(mad))
        return receipt;
    const struct byte_cursor start = script;
    const uint8_t how = cursor_byte(&script);
    for (int i = 0; i < (how & PATCH_COUNT); i++) {
        const uint8_t place = cursor_byte(&script);
        mad[LARGER(place, HEADER_BYTES - 4)] = cursor_byte(&script);
    }
    if (how & IS_SHORT) {
        const size_t length = cursor_byte(&script) | 32;
        memset(mad + length, 0, MAD_BYTES - length);
    }
    mad[5] |= (how & IS_BUSY) != 0;
    if (how & LASTS && !script.left)
        script = start;
    return how & TIMES_OUT ? RECEIPT_TIMED_OUT : RECEIPT_ANSWER;
}

void fuzz_one(struct byte_cursor input)
{
    is_standard = cursor_byte(&input) & 1;
    script = input;
    struct error error;
    struct demo *demo = demo_create(&(struct demo_settings){"quiet", 2, 0, true}, &error);
    honest = demo_transport(demo);
    struct transport transport = *honest;
    transport.receive = receive_spoilt;
    struct fabric_settings settings = FABRIC_DEFAULTS;
    settings.quality_period = SECOND / 2;
    struct interest interest = NO_INTEREST;
    interest.quality = QUALITY_AWAITED;
    struct discovery_progress progress = {0};
    struct fabric *fabric = fabric_open(&transport, &settings, NULL, &progress, &error);
    fuzz_require(fabric);
    struct analysis analysis = analysis_create(NULL);
    for (int i = 0; i < SWEEPS; i++) {
        analysis_apply(&analysis, fabric_sweep(fabric, &interest));
        honest->skip_to(honest->context, honest->now(honest->context) + SECOND);
    }
    analysis_finish(&analysis);
    fabric_close(fabric);
    demo_free(demo);
}

void fuzz_write_seeds(void)
{
    fuzz_seed((const uint8_t[]){0, LASTS | 2, 36 + 0x44, 0x1b, 36 + 0x1c, 0x7f}, 6);
    fuzz_seed((const uint8_t[]){0, 0, 0, IS_BUSY, 0, TIMES_OUT, LASTS | IS_SHORT, 120}, 8);
    fuzz_seed((const uint8_t[]){1, LASTS | 1, 64 + 148, 0xff}, 4);
}
