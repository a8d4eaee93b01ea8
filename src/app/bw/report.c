#include "ibtop/app/bw_report.h"

#include <inttypes.h>
#include <math.h>

#include "ibtop/base/text.h"

enum { SENT, RECEIVED };

/* One direction's figures. Unknown ones are NAN. */
struct figures {
    const struct bw_direction *direction;
    uint64_t bytes;
    double total_us, write_us, mb_per_s, gbps, link_gbps, link_share;
};

enum field {
    DIRECTION,
    DEVICE,
    PORT,
    PEER,
    MESSAGES,
    SIZE,
    BYTES,
    COMPLETIONS,
    POLLS,
    TOTAL_US,
    WRITE_US,
    MB_PER_S,
    GBPS,
    LINK_GBPS,
    LINK_SHARE,
    CHECKED_BYTES,
    WRONG_BYTES,
};

enum way_field { MTU, QPS, SL, TOS, NUMA_NODE };

struct report_scene {
    struct scene scene; /* first, so that a column finds the report from it */
    const struct bw_report *report;
};

static const struct bw_report *report_of(const struct scene *scene)
{
    return ((const struct report_scene *)scene)->report;
}

static const struct bw_direction *direction_of(const struct bw_report *report, uint32_t way)
{
    return way == SENT ? &report->result.sent : &report->result.received;
}

static struct figures figures_of(const struct bw_report *report, uint32_t way)
{
    struct figures figures = {.direction = direction_of(report, way)};
    const struct bw_writes *writes = &figures.direction->writes;
    figures.bytes = writes->messages * report->result.plan.size;
    figures.total_us = writes->elapsed > 0 ? to_seconds(writes->elapsed) * 1e6 : NAN;
    figures.write_us = figures.total_us / (double)writes->messages;
    figures.mb_per_s = (double)figures.bytes / figures.total_us;
    figures.gbps = figures.mb_per_s * 8 / 1000;
    figures.link_gbps =
        report->port && report->port->port.mbps ? report->port->port.mbps / 1e3 : NAN;
    figures.link_share = figures.gbps / figures.link_gbps;
    return figures;
}

static void fill_place(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const struct bw_path *path = &report_of(scene)->path;
    if (field == DIRECTION)
        cell_text(cell, row.subject == SENT ? "tx" : "rx");
    else if (field == PORT)
        cell_integer(cell, path->port);
    else
        cell_text(cell, field == DEVICE ? path->device : path->peer);
}

static void fill_count(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const struct figures figures = figures_of(report_of(scene), row.subject);
    const uint64_t counts[] = {
        [MESSAGES] = figures.direction->writes.messages,
        [SIZE] = report_of(scene)->result.plan.size,
        [BYTES] = figures.bytes,
        [COMPLETIONS] = figures.direction->writes.completions,
        [POLLS] = figures.direction->writes.polls,
        [CHECKED_BYTES] = figures.direction->verdict.checked_bytes,
        [WRONG_BYTES] = figures.direction->verdict.wrong_bytes,
    };
    cell_integer(cell, counts[field]);
}

static void fill_real(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const struct figures figures = figures_of(report_of(scene), row.subject);
    const double reals[] = {
        [TOTAL_US] = figures.total_us,   [WRITE_US] = figures.write_us,
        [MB_PER_S] = figures.mb_per_s,   [GBPS] = figures.gbps,
        [LINK_GBPS] = figures.link_gbps, [LINK_SHARE] = figures.link_share,
    };
    cell_real(cell, reals[field]);
}

static void fill_way(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    (void)row;
    const struct bw_path *path = &report_of(scene)->path;
    const struct count counts[] = {
        [MTU] = {path->mtu, path->mtu != 0},
        [QPS] = known_count(report_of(scene)->result.plan.qps),
        [SL] = known_count(path->sl),
        [TOS] = known_count(path->tos),
        [NUMA_NODE] = {(uint64_t)LARGER(path->numa_node, 0), path->numa_node >= 0},
    };
    cell_count(cell, counts[field]);
}

static void fill_symptom(const struct scene *scene, struct row row, int symptom, struct cell *cell)
{
    (void)row;
    if (report_of(scene)->port)
        cell_count(cell, report_of(scene)->port->symptoms[symptom].delta);
}

static void list_directions(const struct scene *scene, row_list *rows)
{
    for (uint32_t way = SENT; way <= RECEIVED; way++)
        if (direction_of(report_of(scene), way)->writes.messages)
            VECTOR_PUSH(rows, (struct row){.subject = way});
}

#define COLUMN(name, meaning, fill, field, unit)     \
    {                                                \
        name, name, meaning, fill, field, unit, true \
    }
#define SYMPTOM(name, title, meaning, which)                        \
    {                                                               \
        name, title, meaning, fill_symptom, which, UNIT_COUNT, true \
    }

/* clang-format off */
static const struct column columns[] = {
    COLUMN("direction", "tx for what this side wrote, rx for what the peer wrote", fill_place, DIRECTION, UNIT_TEXT),
    COLUMN("device", "the local device", fill_place, DEVICE, UNIT_TEXT),
    COLUMN("port", "its port", fill_place, PORT, UNIT_ID),
    COLUMN("peer", "the peer's address", fill_place, PEER, UNIT_TEXT),
    COLUMN("messages", "writes that completed", fill_count, MESSAGES, UNIT_COUNT),
    COLUMN("size", "bytes in each", fill_count, SIZE, UNIT_BYTES),
    COLUMN("bytes", "messages times size", fill_count, BYTES, UNIT_BYTES),
    COLUMN("completions", "writes that asked for a completion", fill_count, COMPLETIONS, UNIT_COUNT),
    COLUMN("polls", "polls of the completion queue, the empty ones included", fill_count, POLLS, UNIT_COUNT),
    COLUMN("total_us", "from the first post to the last completion", fill_real, TOTAL_US, UNIT_MICROSECONDS),
    COLUMN("write_us", "total time divided by messages", fill_real, WRITE_US, UNIT_MICROSECONDS),
    COLUMN("mb_per_s", "millions of bytes a second", fill_real, MB_PER_S, UNIT_COUNT),
    COLUMN("gbps", "the same in Gb/s", fill_real, GBPS, UNIT_GBPS),
    COLUMN("link_gbps", "the local link's data rate", fill_real, LINK_GBPS, UNIT_GBPS),
    COLUMN("link_share", "Gb/s over the link's rate; 1 is full", fill_real, LINK_SHARE, UNIT_SHARE),
    COLUMN("checked_bytes", "bytes that the receiver compared", fill_count, CHECKED_BYTES, UNIT_BYTES),
    COLUMN("wrong_bytes", "those among them that were wrong", fill_count, WRONG_BYTES, UNIT_BYTES),
    SYMPTOM("errors", "errors", "the local port's link errors during the test", SYMPTOM_ERRORS),
    SYMPTOM("xmit_wait", "wait ticks", "ticks in which it waited to send", SYMPTOM_WAIT),
    SYMPTOM("retransmissions", "retransmissions", "its retransmissions", SYMPTOM_RETRANSMISSIONS),
    SYMPTOM("timeouts", "timeouts", "acknowledgements that it waited for in vain", SYMPTOM_TIMEOUTS),
    SYMPTOM("out_of_sequence", "out of sequence", "its sequence errors", SYMPTOM_OUT_OF_SEQUENCE),
    SYMPTOM("congestion", "congestion notices", "its congestion notices, on RoCE", SYMPTOM_CONGESTION),
    COLUMN("mtu", "the path's MTU, in bytes", fill_way, MTU, UNIT_ID),
    COLUMN("qps", "queue pairs that shared the writes", fill_way, QPS, UNIT_COUNT),
    COLUMN("sl", "their service level", fill_way, SL, UNIT_ID),
    COLUMN("tos", "their traffic class", fill_way, TOS, UNIT_ID),
    COLUMN("numa_node", "the adapter's NUMA node, if this side was bound to it", fill_way, NUMA_NODE, UNIT_ID),
};
/* clang-format on */

const struct view bw_view = {
    .name = "bw",
    .meaning = "one direction of a bandwidth test",
    COLUMNS(columns),
    .list = list_directions,
};

static void print_direction(FILE *out, const struct bw_report *report, uint32_t way)
{
    const struct figures figures = figures_of(report, way);
    const struct bw_writes *writes = &figures.direction->writes;
    const struct bw_verdict *verdict = &figures.direction->verdict;
    fprintf(out, "%s %s: %" PRIu64 " x %u bytes = %" PRIu64 " bytes\n",
            way == SENT ? "Written to" : "Received from", report->path.peer, writes->messages,
            report->result.plan.size, figures.bytes);
    fprintf(out, "  bandwidth   %.2f MB/s, %.2f Gb/s", figures.mb_per_s, figures.gbps);
    if (!isnan(figures.link_share))
        fprintf(out, ", %.1f%% of the link's %g Gb/s", 100 * figures.link_share, figures.link_gbps);
    fprintf(out, "\n  total time  %.1f us, %.3f us a write\n", figures.total_us, figures.write_us);
    fprintf(out, "  polls       %" PRIu64 ", for %" PRIu64 " completion%s\n", writes->polls,
            writes->completions, plural(writes->completions));
    if (verdict->wrong_bytes)
        fprintf(out, "  data        WRONG in %" PRIu64 " of", verdict->wrong_bytes);
    else
        fputs("  data        right in", out);
    fprintf(out, " the last %" PRIu64 " byte%s\n", verdict->checked_bytes,
            plural(verdict->checked_bytes));
}

static void print_path(FILE *out, const struct bw_report *report)
{
    const struct bw_path *path = &report->path;
    const unsigned pairs = report->result.plan.qps;
    fprintf(out, "Path: %u queue pair%s, SL %u, traffic class %u", pairs, plural(pairs), path->sl,
            path->tos);
    if (path->mtu)
        fprintf(out, ", MTU %u", path->mtu);
    if (path->numa_node >= 0)
        fprintf(out, ", bound to NUMA node %d", path->numa_node);
    fputc('\n', out);
}

static void print_symptoms(FILE *out, const struct scene *scene)
{
    const struct bw_report *report = report_of(scene);
    fprintf(out, "Meanwhile on %s/%u:\n", report->path.device, report->path.port);
    for (const struct column *column = columns; column < columns + COUNT_OF(columns); column++) {
        if (column->fill != fill_symptom)
            continue;
        struct cell cell;
        table_cell(column, scene, (struct row){0}, &cell);
        if (cell.kind == CELL_EMPTY)
            fprintf(out, "  %-19s not known\n", column->title);
        else
            fprintf(out, "  %-19s %" PRIu64 "\n", column->title, cell.integer);
    }
}

void bw_report_print(const struct bw_report *report, struct exporter *exporter)
{
    const struct report_scene stage = {{.model = &(struct model){.wall = clock_wall()}}, report};
    row_list rows = {0};
    list_directions(&stage.scene, &rows);
    if (exporter->format == FORMAT_TEXT) {
        for (size_t i = 0; i < rows.count; i++)
            print_direction(exporter->out, report, rows.items[i].subject);
        print_path(exporter->out, report);
        print_symptoms(exporter->out, &stage.scene);
    } else {
        columns_add_defaults(&exporter->columns, &bw_view);
        export_rows(exporter, &stage.scene, &rows);
        free(exporter->columns.items);
        exporter->columns = (column_list){0};
    }
    fflush(exporter->out);
    free(rows.items);
}
