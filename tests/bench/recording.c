/*
 * recording idle|busy|erratic ADAPTERS SECONDS SAMPLES FILE: records a fat tree whose counters and
 * answer times are far noisier than the demo's, and prints its number of ports. recording jump
 * FILE: prints the slowest of 40 jumps as the live view makes them, in seconds.
 */
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>

#include "ibtop/app/playback.h"
#include "ibtop/app/recording.h"
#include "ibtop/app/settings.h"
#include "ibtop/app/worker.h"
#include "ibtop/base/random.h"
#include "ibtop/demo/demo.h"

enum { JUMPS = 40, MAD_WORDS = 72 };

static struct settings settings;

/* What a port sends, and its far end receives. */
struct stream {
    double words, packets; /* by the start of the sweep */
    double words_a_second, words_a_packet;
    uint64_t multicast, wait;
};

static uint64_t seed = 1;
static struct error error;
static double swing; /* of a rate from one moment to the next, either way; 0 on an idle fabric */

static double between(double least, double most)
{
    return least + (most - least) * random_unit(&seed);
}

/* Links of 400 Gb/s carry from a third to three fifths of that on average; a quarter wait. */
static void advance_busy(struct stream *stream, uint32_t port, double seconds)
{
    stream->words_a_second = (0.33 + port % 10 * 0.03) * between(1 - swing, 1 + swing) * 400e9 / 32;
    stream->words_a_packet = between(980, 1020);
    stream->words += stream->words_a_second * seconds;
    stream->packets += stream->words_a_second * seconds / stream->words_a_packet;
    stream->multicast += random_below(&seed, 100) == 0;
    stream->wait += port % 4 ? 0 : (uint64_t)between(0, 1e6 * seconds);
}

/* The requests of the sweep itself cross the cables of the adapters. */
static void advance_idle(struct stream *stream, const struct topology *topology, uint32_t port)
{
    if (node_of_port(topology, port)->kind != NODE_SWITCH ||
        node_of_port(topology, port_at(topology, port)->peer)->kind != NODE_SWITCH) {
        stream->words += 2 * MAD_WORDS;
        stream->packets += 2;
    }
}

static void count(const struct stream *stream, double late, unsigned direction, uint64_t *values)
{
    const double words = stream->words_a_second * late * between(1 - swing, 1 + swing);
    values[XMIT_DATA + direction] = (uint64_t)(stream->words + words);
    values[XMIT_PACKETS + direction] = (uint64_t)(stream->packets + words / 1000);
    values[XMIT_UNICAST + direction] = values[XMIT_PACKETS + direction] - stream->multicast;
    values[XMIT_MULTICAST + direction] = stream->multicast;
}

/* A switch answers one request with everything, an adapter two. Each is up to 2 ms late. */
static void read_port(struct sample *sample, const struct stream *streams, uint32_t port)
{
    const struct port *cable = port_at(sample->topology, port);
    const bool on_switch = node_of_port(sample->topology, port)->kind == NODE_SWITCH;
    const nanoseconds late = (cable->number * 500 + random_below(&seed, 2000)) * MICROSECOND;
    uint64_t values[MOST_FIELDS] = {[XMIT_WAIT] = streams[port].wait};
    count(&streams[port], to_seconds(late), 0, values);
    count(&streams[cable->peer], to_seconds(late), 1, values);
    struct reading reading = {sample->at - sample->sweep_time + late, port, BIT(CORE_COUNTERS) - 1,
                              .attribute = ATTRIBUTE_EXTENDED};
    reading.fields &= on_switch ? UINT32_MAX : ~(BIT(XMIT_DATA) - 1);
    sample_add_reading(sample, reading, values);
    if (!on_switch)
        sample_add_reading(sample,
                           (struct reading){reading.at + random_below(&seed, 500) * MICROSECOND,
                                            port, BIT(XMIT_DATA) - 1},
                           values);
    sample->facts[port].watched = true;
}

static struct sample *sweep(const struct topology *topology, struct stream *streams, nanoseconds at)
{
    struct sample *sample = sample_create(topology);
    sample->sweep_time = 50 * MILLISECOND;
    sample->at = at + random_below(&seed, 1000) * MICROSECOND;
    sample->wall = 1800000000 * SECOND + sample->at;
    for (uint32_t port = 0; port < topology->ports.count; port++) {
        if (swing)
            advance_busy(&streams[port], port, to_seconds(settings.delay));
        else if (port_at(topology, port)->cabled)
            advance_idle(&streams[port], topology, port);
    }
    for (uint32_t port = 0; port < topology->ports.count; port++)
        if (port_at(topology, port)->cabled)
            read_port(sample, streams, port);
    return sample;
}

static bool record(const struct topology *topology, long samples)
{
    struct stream *streams = allocate(topology->ports.count, sizeof *streams);
    for (size_t port = 0; port < topology->ports.count; port++) {
        streams[port].words = (double)(uint64_t)between(1e13, 1e15);
        streams[port].packets = (double)(uint64_t)(streams[port].words / between(500, 1000));
    }
    struct model *model = model_create(false);
    struct diagnosis *diagnosis = diagnosis_create(NULL);
    struct recording *recording = recording_open(&settings, NULL, false, &error);
    bool stored = recording;
    for (long i = 1; stored && i <= samples; i++) {
        struct sample *sample = sweep(topology, streams, i * settings.delay);
        model_advance(&model, sample);
        diagnosis_advance(&diagnosis, model);
        stored = recording_store(recording, sample, model, diagnosis, &error);
        sample_free(sample);
    }
    printf("%u\n", model->totals.ports);
    diagnosis_release(diagnosis);
    model_release(model);
    free(streams);
    return recording_close(recording, &error) && stored;
}

static bool make_recording(char **words)
{
    const struct demo_settings size = {"quiet", (uint32_t)strtol(words[1], NULL, 10)};
    settings.delay = strtol(words[2], NULL, 10) * SECOND;
    swing = strcmp(words[0], "erratic") == 0 ? 0.65 : strcmp(words[0], "busy") == 0 ? 0.2 : 0;
    settings.recording.path = words[4];
    struct demo *demo = demo_create(&size, &error);
    if (!demo)
        return false;
    const struct topology *topology = demo_intended_topology(demo);
    const bool made = record(topology, strtol(words[3], NULL, 10));
    topology_release(topology);
    demo_free(demo);
    return made;
}

static bool await_arrival(struct playback_control *control, struct worker *worker, int news)
{
    while (playback_status(control).busy) {
        poll(&(struct pollfd){news, POLLIN}, 1, 100);
        eventfd_read(news, &(eventfd_t){0});
    }
    struct publication scene = {0};
    const bool arrived = worker_take(worker, &scene, &error) == NEWS_SAMPLE;
    diagnosis_release(scene.diagnosis);
    return arrived;
}

static bool time_jumps(const char *path)
{
    struct reader *reader = reader_open(path, false, &error);
    struct moment first, last;
    if (!reader || !reader_extent(reader, &first, &last))
        return false;
    const int news = eventfd(0, EFD_NONBLOCK);
    struct source *source =
        playback_open(reader, &(struct playback_plan){path, .has_screen = true, .news = news});
    struct playback_control *control = playback_control_of(source);
    struct worker *worker =
        worker_start(&(struct worker_plan){source, .has_screen = true, .news = news}, &error);
    poll(&(struct pollfd){news, POLLIN}, 1, -1);
    nanoseconds slowest = 0;
    bool arrived = worker;
    for (int i = 0; arrived && i < JUMPS; i++) {
        const nanoseconds start = clock_monotonic();
        struct move move = {MOVE_TO};
        format_utc(move.time,
                   first.wall + (last.wall - first.wall) / 1000 * random_below(&seed, 1000));
        playback_move(control, &move);
        arrived = await_arrival(control, worker, news);
        slowest = LARGER(slowest, clock_monotonic() - start);
    }
    printf("%.3f\n", to_seconds(slowest));
    worker_stop(worker);
    return arrived;
}

int main(int argc, char **argv)
{
    const bool done = argc == 3   ? time_jumps(argv[2])
                      : argc == 6 ? make_recording(argv + 1)
                                  : FAIL_USAGE(&error, "see the head of recording.c");
    return done ? EXIT_SUCCESS : report_failure(&error);
}
