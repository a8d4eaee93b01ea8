/*
 * Management answers. The demo answers the real sweep, and the input spoils what it says: for each
 * answer in turn, a byte that says how, and then pairs of a place and a new value.
 */
#include <string.h>

#include "harness.h"
#include "support/demo_controls.h"
#include "support/fabric_defaults.h"

enum { SWEEPS = 4, PATCH_COUNT = 7, TIMES_OUT = 0x40, COMES_TWICE = 0x80, LASTS = 0x20 };
enum { CLEARS_FULL = 1, READS_ALL = 2, STARTS_CACHED = 4, PULLS_A_CABLE = 8, RESETS = 16 };

static const struct transport *honest;
static struct byte_cursor script;
static uint8_t repeated[MAD_BYTES];
static bool repeats;

/* These clears are not for the system's log. */
void syslog(int priority, const char *format, ...);
void syslog(int priority __attribute__((unused)), const char *format __attribute__((unused)), ...)
{
}

static enum receipt receive_spoilt(void *context, uint8_t mad[MAD_BYTES], nanoseconds wait)
{
    if (repeats) {
        repeats = false;
        memcpy(mad, repeated, MAD_BYTES);
        return RECEIPT_ANSWER;
    }
    const enum receipt receipt = honest->receive(context, mad, wait);
    if (receipt != RECEIPT_ANSWER)
        return receipt;
    const struct byte_cursor start = script;
    const uint8_t how = cursor_byte(&script);
    for (int i = 0; i < (how & PATCH_COUNT); i++) {
        const uint8_t place = cursor_byte(&script);
        mad[place] = cursor_byte(&script);
    }
    if (how & LASTS && !script.left)
        script = start; /* an agent that never stops misbehaving */
    repeats = how & COMES_TWICE;
    memcpy(repeated, mad, MAD_BYTES);
    return how & TIMES_OUT ? RECEIPT_TIMED_OUT : RECEIPT_ANSWER;
}

static void sweep(struct fabric *fabric, struct demo *demo, uint8_t choices)
{
    struct analysis analysis = analysis_create(NULL);
    struct interest interest = NO_INTEREST;
    interest.node = choices & READS_ALL ? fabric_topology(fabric)->nodes.count - 1 : NO_INDEX;
    const struct clear_order order = {{(uint32_t[]){0, 1}, 2}, GROUP_ALL};
    clear_results results = {0};
    for (int i = 0; i < SWEEPS; i++) {
        if (i == 1 && choices & PULLS_A_CABLE)
            demo_pull(demo, demo_port_at(fabric_topology(fabric), 1));
        analysis_apply(&analysis,
                       i == 2 && choices & RESETS
                           ? fabric_clear(fabric, &interest, &order, &results, &(struct error){0})
                           : fabric_sweep(fabric, &interest));
        honest->skip_to(honest->context, honest->now(honest->context) + SECOND);
    }
    free(results.items);
    analysis_finish(&analysis);
}

void fuzz_one(struct byte_cursor input)
{
    const uint8_t choices = cursor_byte(&input);
    script = input;
    repeats = false;
    struct error error;
    struct demo *demo = demo_create(&(struct demo_settings){"quiet", 3, 0, true}, &error);
    honest = demo_transport(demo);
    struct transport transport = *honest;
    transport.receive = receive_spoilt;
    struct fabric_settings settings = FABRIC_DEFAULTS;
    settings.clear_full = choices & CLEARS_FULL;
    const struct topology *cached = choices & STARTS_CACHED ? demo_intended_topology(demo) : NULL;
    struct discovery_progress progress = {0};
    struct fabric *fabric = fabric_open(&transport, &settings, cached, &progress, &error);
    fuzz_require(fabric);
    sweep(fabric, demo, choices);
    fabric_close(fabric);
    topology_release(cached);
    demo_free(demo);
}

void fuzz_write_seeds(void)
{
    static const uint8_t choices[] = {0, CLEARS_FULL | READS_ALL, STARTS_CACHED | PULLS_A_CABLE,
                                      RESETS};
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        /* Among sound answers: "busy", "redirect", and a full error counter. */
        const uint8_t seed[200] = {choices[i], [3] = 1,  5,  1,   [9] = 1, 5,
                                   2,          [30] = 2, 68, 255, 69,      255};
        fuzz_seed(seed, sizeof seed);
    }
}
