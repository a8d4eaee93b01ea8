/* `ibtop bw`: the RDMA write bandwidth test. */
#include <string.h>

#include "ibtop/app/bw_report.h"
#include "ibtop/app/options.h"
#include "ibtop/app/output.h"
#include "ibtop/app/signals.h"
#include "ibtop/source/local_ports.h"

/* The kernel answers from its last reading of a driver's counters for about 10 ms. */
#define COUNTER_CACHE_TIME (25 * MILLISECOND)

static struct {
    uint64_t size, count, burst, signal_every, qps, sl, tos;
    nanoseconds duration;
    bool both_ways;

    uint64_t size_limit;
    nanoseconds duration_limit;
    bool keep;

    uint64_t port;
    const char *address, *device;
    uint64_t gid_index;
    nanoseconds timeout;
    const char *format;
} chosen = {
    .size = 64 << 10,
    .burst = 128,
    .qps = 1,
    .signal_every = 16,
    .duration = 5 * SECOND,
    .size_limit = 64 << 20,
    .duration_limit = 3600 * SECOND,
    .port = 18516,
    .timeout = 10 * SECOND,
    .format = "text",
};

static struct exporter exporter;

static const struct option_group client_options = {
    "The client, with HOST",
    (const struct option_spec[]){
        {"size", 's', OPTION_SIZE, &chosen.size, "BYTES", "bytes in each write (64K)", 1,
         BW_LARGEST_SIZE},
        {"count", 'n', OPTION_NUMBER, &chosen.count, "N", "stop after N writes", 1, INT64_MAX},
        {"duration", 'D', OPTION_SECONDS, &chosen.duration, "SECONDS", "or after this time (5)"},
        {"burst", 'B', OPTION_NUMBER, &chosen.burst, "N",
         "writes in flight on each queue pair (128)", 1, BW_LARGEST_BURST},
        {"signal", 'S', OPTION_NUMBER, &chosen.signal_every, "N",
         "only every Nth write, and the last, asks for a completion (16)", 1, BW_LARGEST_BURST},
        {"both-ways", 0, OPTION_FLAG, &chosen.both_ways, NULL, "the server writes too"},
        {"qps", 'q', OPTION_NUMBER, &chosen.qps, "N", "queue pairs that share the writes (1)", 1,
         BW_MOST_QPS},
        {"sl", 0, OPTION_NUMBER, &chosen.sl, "LEVEL",
         "the service level; on RoCE, the VLAN priority", 0, 15},
        {"tos", 0, OPTION_NUMBER, &chosen.tos, "CLASS",
         "the traffic class: on RoCE, 4 times DSCP, plus 2 for ECN", 0, UINT8_MAX},
        {0},
    },
};

static const struct option_group server_options = {
    "The server, without HOST",
    (const struct option_spec[]){
        {"max-size", 0, OPTION_SIZE, &chosen.size_limit, "BYTES", "refuse larger writes (64M)", 1,
         BW_LARGEST_SIZE},
        {"max-duration", 0, OPTION_SECONDS, &chosen.duration_limit, "SECONDS",
         "refuse or end longer tests (1h)"},
        {"keep", 0, OPTION_FLAG, &chosen.keep, NULL, "serve one test after another"},
        {0},
    },
};

static const struct option_group shared_options = {
    "Either side",
    (const struct option_spec[]){
        {"port", 'p', OPTION_NUMBER, &chosen.port, "N", "the server's port number (18516)", 1,
         UINT16_MAX},
        {"bind", 0, OPTION_TEXT, &chosen.address, "ADDRESS",
         "the local IPoIB or RoCE address, which picks the adapter"},
        {"device", 'd', OPTION_TEXT, &chosen.device, "NAME[/PORT]",
         "test this port, and meet over TCP on any network; give it on both sides"},
        {"gid-index", 'x', OPTION_NUMBER, &chosen.gid_index, "N", "with --device, the GID to use",
         0, UINT8_MAX},
        {"peer-timeout", 0, OPTION_SECONDS, &chosen.timeout, "SECONDS",
         "how long the peer may be silent (10)"},
        {"format", 0, OPTION_TEXT, &chosen.format, "FORMAT", "text (the default), csv or json"},
        {0},
    },
};

static bool refuse_options(const struct option_group *group, const char *side, struct error *error)
{
    const struct option_spec *option = option_first_given(group);
    return !option || FAIL_USAGE(error, "--%s is for the %s", option->name, side);
}

static bool choose_format(struct error *error)
{
    exporter.out = stdout;
    return export_format_named(chosen.format, &exporter.format) ||
           FAIL_USAGE(error, "--format needs text, csv or json, not '%s'", chosen.format);
}

static bool check_usage(char **operands, struct error *error)
{
    if (chosen.timeout < SECOND)
        return FAIL_USAGE(error, "--peer-timeout must be at least 1 s");
    if (chosen.duration_limit == 0)
        return FAIL_USAGE(error, "--max-duration must be more than 0");
    if (option_was_given(&chosen.gid_index) && !chosen.device)
        return FAIL_USAGE(error, "--gid-index needs --device");
    if (!operands[0])
        return refuse_options(&client_options, "client, which is run with HOST", error);
    if (operands[1])
        return FAIL_USAGE(error, "'ibtop bw' takes one HOST, not also '%s'", operands[1]);
    if (chosen.count && option_was_given(&chosen.duration))
        return FAIL_USAGE(error, "give --count or --duration, not both");
    if (chosen.duration == 0)
        return FAIL_USAGE(error, "--duration must be more than 0");
    if (chosen.signal_every > chosen.burst && option_was_given(&chosen.signal_every))
        return FAIL_USAGE(error, "--signal %u is more than --burst %u, so nothing would complete",
                          (unsigned)chosen.signal_every, (unsigned)chosen.burst);
    return refuse_options(&server_options, "server, which is run without HOST", error);
}

static bool check_data(const struct bw_report *report, struct error *error)
{
    const bool there = report->result.sent.verdict.wrong_bytes > 0;
    const bool here = report->result.received.verdict.wrong_bytes > 0;
    if (!there && !here)
        return true;
    return FAIL(error, "wrong data arrived %s%s%s", here ? "here" : "at ",
                here && there ? " and at " : "", there ? report->path.peer : "");
}

static void read_port(struct local_ports *ports, const struct host_model **host)
{
    struct host_sample *sample = host_sample_create();
    sample->at = clock_monotonic();
    local_ports_read(ports, sample);
    host_model_advance(host, sample, &(struct topology){0});
    host_sample_release(sample);
}

/* Runs the test between two readings of its port. */
static bool measure(struct bw_link *link, const struct host_model **host, struct bw_report *report,
                    struct error *error)
{
    struct local_ports *ports =
        local_ports_open(&(struct local_scope){.device = report->path.device});
    read_port(ports, host);
    const bool ok = bw_run(link, &report->result, error);
    clock_sleep(COUNTER_CACHE_TIME);
    read_port(ports, host);
    local_ports_close(ports);
    for (size_t i = 0; i < (*host)->ports.count; i++)
        if ((*host)->ports.items[i].port.number == report->path.port)
            report->port = &(*host)->ports.items[i];
    return ok;
}

/* Takes the link over. NULL stands for one that could not be made. */
static bool run_test(struct bw_link *link, struct error *error)
{
    if (!link)
        return false;
    const struct host_model *host = host_model_create(false);
    struct bw_report report = {.path = *bw_link_path(link)};
    const bool ok = measure(link, &host, &report, error);
    report.path = *bw_link_path(link);
    bw_link_close(link);
    if (ok)
        bw_report_print(&report, &exporter);
    if (ok && report.result.ran_out_of_time)
        complain("the server's --max-duration ended the test before its count");
    host_model_release(host);
    return ok && check_data(&report, error);
}

static bool run_client(const struct bw_side *side, const char *host, struct error *error)
{
    const struct bw_plan plan = {
        .size = (uint32_t)chosen.size,
        .burst = (uint16_t)chosen.burst,
        .signal_every = (uint16_t)SMALLER(chosen.signal_every, chosen.burst),
        .count = chosen.count,
        .duration = chosen.count ? 0 : chosen.duration,
        .both_ways = chosen.both_ways,
        .qps = (uint8_t)chosen.qps,
        .has_sl = option_was_given(&chosen.sl),
        .sl = (uint8_t)chosen.sl,
    };
    return run_test(bw_reach(side, host, &plan, error), error);
}

static bool run_server(const struct bw_side *side, struct error *error)
{
    struct bw_listener *listener = bw_listen(side, error);
    if (!listener)
        return false;
    fprintf(stderr, "Waiting on port %u. Run 'ibtop bw HOST%s' at the other end.\n", side->port,
            side->device ? " --device NAME" : "");
    bool ok = true;
    while (bw_await_client(listener)) {
        ok = run_test(bw_admit(listener, error), error);
        if (!chosen.keep || ferror(stdout))
            break;
        if (!ok)
            report_failure(error);
        ok = true;
    }
    bw_listener_close(listener);
    return ok;
}

static int run_bw(const struct settings *settings, char **operands)
{
    (void)settings;
    struct error error;
    if (!choose_format(&error) || !check_usage(operands, &error))
        return report_failure(&error);
    output_survive_failures();
    const struct bw_side side = {
        .address = chosen.address,
        .device = chosen.device,
        .gid_index = option_was_given(&chosen.gid_index) ? (int)chosen.gid_index : -1,
        .tos = option_was_given(&chosen.tos) ? (int)chosen.tos : -1,
        .port = (uint16_t)chosen.port,
        .size_limit = (uint32_t)chosen.size_limit,
        .duration_limit = chosen.duration_limit,
        .timeout = chosen.timeout,
        .stop = signals_open(false),
    };
    const bool ok = *operands ? run_client(&side, *operands, &error) : run_server(&side, &error);
    return ok ? EXIT_SUCCESS : report_failure(&error);
}

const struct command bw_command = {
    .name = "bw",
    .operands = "[HOST]",
    .summary = "Test RDMA write bandwidth: the server without HOST, the client with it",
    .groups = (const struct option_group *const[]){&client_options, &server_options,
                                                   &shared_options, NULL},
    .run = run_bw,
};
