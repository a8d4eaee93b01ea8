#include "parts.h"

enum { LARGEST_MTU = 4096, LARGEST_OMNI_PATH_MTU = 10240 };

double count_rate(struct count count, double seconds)
{
    return count.known && seconds > 0 ? (double)count.value / seconds : NAN;
}

struct flow flow_over(double seconds, struct count packets, struct count bytes, unsigned mtu)
{
    struct flow flow = {.packets = packets, .bytes = bytes};
    flow.packet_rate = flow.least_packet_rate = count_rate(packets, seconds);
    flow.gbps = flow.least_gbps = count_rate(bytes, seconds) * 8 / 1e9;
    flow.gbps_max = bytes.known ? NAN : flow.packet_rate * mtu * 8 / 1e9;
    return flow;
}

static double lenient_sum(double left, double right)
{
    return isnan(right) ? left : left + right;
}

static double ceiling_of(const struct flow *flow)
{
    return flow->bytes.known ? flow->gbps : flow->gbps_max;
}

void flow_add(struct flow *sum, const struct flow *term)
{
    double ceiling = ceiling_of(sum) + ceiling_of(term);
    sum->packets = strict_sum(sum->packets, term->packets);
    sum->bytes = strict_sum(sum->bytes, term->bytes);
    sum->packet_rate += term->packet_rate;
    sum->gbps += term->gbps;
    sum->gbps_max = sum->bytes.known ? NAN : ceiling;
    sum->least_packet_rate = lenient_sum(sum->least_packet_rate, term->least_packet_rate);
    sum->least_gbps = lenient_sum(sum->least_gbps, term->least_gbps);
}

unsigned largest_payload(const struct local_port *port)
{
    /* Verbs has no word for Omni-Path's larger packets, so its ports claim 4096. */
    if (port && port->psn_bits == HFI1_PSN_BITS)
        return LARGEST_OMNI_PATH_MTU;
    return port && port->mtu ? port->mtu : LARGEST_MTU;
}
