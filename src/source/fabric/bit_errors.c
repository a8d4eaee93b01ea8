#include "bit_errors.h"

#include <math.h>

/* 0 if unknown. */
static double bits_a_second(struct link_rate rate)
{
    return fmax(1e9 * lane_signalling_gbps(rate.speed) * rate.lanes, 0);
}

void error_bases_restart(struct error_bases *bases)
{
    *bases = (struct error_bases){.distrusts_past = true};
}

/* Counts that were cleared may have passed the earlier ones again, but their age has not. */
static bool was_cleared(const struct phy_counts *counts, const struct phy_counts *before)
{
    FOR_EACH_BIT (count, counts->known & before->known)
        if (counts->values[count] < before->values[count])
            return true;
    const uint64_t aged = counts->values[COUNT_MILLISECONDS] - before->values[COUNT_MILLISECONDS];
    return counts->known & before->known & BIT(COUNT_MILLISECONDS) &&
           (double)aged / 1000 < 0.9 * to_seconds(counts->at - before->at) - 2;
}

/* 64 bits hold what NDR receives in 500 days. */
static bool holds_its_past(const struct phy_counts *counts, struct link_rate rate)
{
    return counts->known & BIT(COUNT_BITS) &&
           (double)counts->values[COUNT_MILLISECONDS] / 1000 * bits_a_second(rate) < 0.9 * 0x1p64;
}

static void subtract(const struct phy_counts *counts, const struct phy_counts *base,
                     struct link_rate rate, struct port_quality *quality)
{
    const uint32_t known = counts->known & base->known;
    float rises[PHY_COUNTS] = {0};
    FOR_EACH_BIT (count, known)
        rises[count] = (float)(counts->values[count] - base->values[count]);
    quality->seconds = quality->since_clear ? rises[COUNT_MILLISECONDS] / 1000
                                            : (float)to_seconds(counts->at - base->at);
    quality->bits = known & BIT(COUNT_BITS) ? rises[COUNT_BITS]
                                            : (float)(quality->seconds * bits_a_second(rate));
    for (unsigned kind = 0; kind < BER_KINDS; kind++) {
        quality->errors[kind] = rises[COUNT_ERRORS + kind];
        if (known & BIT(COUNT_ERRORS + kind) && quality->errors[kind] < quality->bits)
            quality->counted |= (uint8_t)BIT(kind);
    }
    const uint32_t lanes = rate.lanes <= QUALITY_LANES ? (BIT(rate.lanes) - 1) << COUNT_LANES : 0;
    quality->lanes = lanes && (known & lanes) == lanes ? rate.lanes : 0;
    for (unsigned lane = 0; lane < quality->lanes; lane++)
        quality->lane_errors[lane] = rises[COUNT_LANES + lane];
    for (unsigned bin = 0; bin < FEC_BINS; bin++)
        quality->blocks[bin] = rises[COUNT_BLOCKS + bin];
    if (!(known >> COUNT_BLOCKS & (BIT(FEC_BINS) - 1)))
        quality->correctable = 0;
}

void count_bit_errors(struct error_bases *bases, const struct phy_counts *counts,
                      struct link_rate rate, nanoseconds period, struct port_quality *quality)
{
    static const struct phy_counts cleared = {.known = UINT32_MAX};
    if (was_cleared(counts, &bases->newer))
        *bases = (struct error_bases){0};
    if (bases->newer.known && counts->at - bases->newer.at >= period / 2) {
        bases->older = bases->newer;
        bases->newer = *counts;
    }
    const struct phy_counts *base = bases->older.known ? &bases->older : &bases->newer;
    quality->since_clear =
        !bases->older.known && !bases->distrusts_past && holds_its_past(counts, rate);
    subtract(counts, quality->since_clear ? &cleared : base, rate, quality);
    if (!quality->since_clear && !base->known)
        quality->seconds = quality->bits = 0;
    if (!bases->newer.known)
        bases->newer = *counts;
}
