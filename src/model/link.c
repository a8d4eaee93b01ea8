#include "ibtop/model/link.h"

#include <math.h>
#include <strings.h>

#include "ibtop/base/memory.h"
#include "ibtop/base/text.h"

static const struct {
    const char *name;
    double lane_gbps; /* of data, after the line code */
} speeds[SPEED_COUNT] = {
    [SPEED_UNKNOWN] = {"", NAN},   [SPEED_SDR] = {"SDR", 2},
    [SPEED_DDR] = {"DDR", 4},      [SPEED_QDR] = {"QDR", 8},
    [SPEED_FDR10] = {"FDR10", 10}, [SPEED_FDR] = {"FDR", 14.0625 * 64 / 66},
    [SPEED_EDR] = {"EDR", 25},     [SPEED_HDR] = {"HDR", 50},
    [SPEED_NDR] = {"NDR", 100},    [SPEED_XDR] = {"XDR", 200},
};

const char *link_state_name(enum link_state state)
{
    switch (state) {
    case LINK_INIT:
        return "init";
    case LINK_ARMED:
        return "armed";
    case LINK_ACTIVE:
        return "active";
    default:
        return "down";
    }
}

const char *link_speed_name(enum link_speed speed)
{
    return speeds[speed].name;
}

enum link_speed link_speed_named(const char *name)
{
    for (enum link_speed speed = SPEED_SDR; speed < SPEED_COUNT; speed++)
        if (strcasecmp(name, speeds[speed].name) == 0)
            return speed;
    return SPEED_UNKNOWN;
}

uint8_t link_lanes(unsigned width_mask)
{
    static const struct {
        uint8_t bit, lanes;
    } widest_first[] = {{8, 12}, {4, 8}, {2, 4}, {16, 2}, {1, 1}};
    for (size_t i = 0; i < COUNT_OF(widest_first); i++)
        if (width_mask & widest_first[i].bit)
            return widest_first[i].lanes;
    return 0;
}

double link_gbps(struct link_rate rate)
{
    return rate.lanes ? rate.lanes * speeds[rate.speed].lane_gbps : NAN;
}

const char *link_rate_text(char text[RATE_TEXT_SIZE], struct link_rate rate)
{
    return text_format(text, RATE_TEXT_SIZE, "%ux %s", rate.lanes, link_speed_name(rate.speed));
}

double lane_signalling_gbps(enum link_speed speed)
{
    static const double gbps[SPEED_COUNT] = {
        [SPEED_UNKNOWN] = NAN,  [SPEED_SDR] = 2.5,       [SPEED_DDR] = 5,
        [SPEED_QDR] = 10,       [SPEED_FDR10] = 10.3125, [SPEED_FDR] = 14.0625,
        [SPEED_EDR] = 25.78125, [SPEED_HDR] = 53.125,    [SPEED_NDR] = 106.25,
        [SPEED_XDR] = 212.5,
    };
    return gbps[speed];
}
