/*
 * The tap's shared memory. A segment is large and sparse, so the input is steps: each a byte that
 * names a part of it, an offset in that part and sized bytes to put there; or a look at it.
 */
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "harness.h"
#include "ibtop/base/text.h"
#include "ibtop/source/tap_reader.h"
#include "ibtop/tap/layout.h"

enum step { HEADER, QUEUES, RARE_RING, WORK_RING, PAIRS, WORK, SHRINK, LOOK, STEPS };
enum { MOST_LOOKS = 4, PART_SIZE = 1 << 16 };

static char folder[] = "/tmp/ibtop-fuzz-XXXXXX", path[PATH_MAX];

static void remove_folder(void)
{
    rmdir(folder);
}

/* Locked, as its process would hold it. */
static int create_segment(void)
{
    if (!*path) {
        fuzz_require(mkdtemp(folder) && setenv(TAP_FOLDER_VARIABLE, folder, true) == 0);
        text_format(path, sizeof path, "%s/" TAP_FILE_PREFIX "0123456789abcdef.1.1", folder);
        atexit(remove_folder);
    }
    const int file = open(path, O_RDWR | O_CREAT | O_EXCL, 0600);
    fuzz_require(fcntl(file, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0);
    fuzz_require(ftruncate(file, tap_pair_offset(TAP_LEAST_WORK_EVENTS, TAP_PAIRS_IN_CHUNK)) == 0);
    return file;
}

static void change(int file, enum step step, struct byte_cursor *input)
{
    const size_t pairs = tap_pair_offset(TAP_LEAST_WORK_EVENTS, 0);
    const size_t starts[STEPS] = {0,
                                  tap_queue_offset(0),
                                  tap_ring_offset(TAP_RARE_RING),
                                  tap_ring_offset(TAP_WORK_RING),
                                  pairs,
                                  pairs + offsetof(struct tap_pair, work),
                                  pairs - PART_SIZE / 2};
    const off_t offset = starts[step] + cursor_number(input) % PART_SIZE;
    const struct byte_cursor bytes = cursor_sized(input);
    fuzz_require(step == SHRINK ? ftruncate(file, offset) == 0
                                : pwrite(file, bytes.next, bytes.left, offset) >= 0);
}

static void look(struct tap_reader *reader, struct analysis *analysis)
{
    struct host_sample *host = host_sample_create();
    host->at = (nanoseconds)(analysis->model->samples + 1) * SECOND;
    tap_reader_fill(reader, host);
    analysis_apply_host(analysis, host);
}

void fuzz_one(struct byte_cursor input)
{
    const int file = create_segment();
    struct tap_reader *reader = tap_reader_create();
    struct analysis analysis = analysis_create(NULL);
    while (input.left && !input.overrun && analysis.model->samples < MOST_LOOKS) {
        const enum step step = cursor_byte(&input) % STEPS;
        if (step == LOOK)
            look(reader, &analysis);
        else
            change(file, step, &input);
    }
    close(file); /* its process has ended */
    look(reader, &analysis);
    analysis_finish(&analysis);
    tap_reader_free(reader);
    unlink(path);
}

static void add_step(byte_list *seed, enum step step, size_t offset, const void *bytes, size_t size)
{
    bytes_add_number(seed, step);
    bytes_add_number(seed, offset);
    bytes_add_sized(seed, bytes, size);
}

static void add_work(byte_list *seed, uint64_t requests)
{
    struct tap_work work = {.requests = requests,
                            .signalled = requests,
                            .completed = requests - 1,
                            .bytes = 4096 * (requests - 1),
                            .last_completion = 9000};
    work.sizes[13] = work.answered = requests - 1;
    work.request = (struct tap_timing){requests - 1, 5000, 100, 900, 1, 9000, {[3] = requests - 1}};
    add_step(seed, WORK, 0, &work, offsetof(struct tap_work, request.buckets[8]));
    bytes_add_number(seed, LOOK);
}

void fuzz_write_seeds(void)
{
    const struct tap_header header = {TAP_MAGIC,
                                      TAP_VERSION,
                                      4242,
                                      .command = "trainer",
                                      .queues = 1,
                                      .pairs = 1,
                                      TAP_LEAST_WORK_EVENTS,
                                      .events_put = {1, 1}};
    const struct tap_pair_summary pair = {
        "mlx5_0", 77, 1, {0, 0}, TAP_NONE, 4096, 9, .type = QP_RC, .state = QP_RTS, .used = {1}};
    const struct tap_event created = {1, 1000, .kind = TAP_CREATED};
    const struct tap_event failed = {1, 2000, 7, 4096, .kind = TAP_COMPLETED, .status = 12};
    byte_list seed = {0};
    add_step(&seed, HEADER, 0, &header, sizeof header);
    add_step(&seed, QUEUES, 0, &(struct tap_queue){100, 90},
             offsetof(struct tap_queue, opaque) + 1);
    add_step(&seed, RARE_RING, 0, &created, sizeof created);
    add_step(&seed, WORK_RING, 0, &failed, sizeof failed);
    add_step(&seed, PAIRS, 0, &pair, sizeof pair);
    add_work(&seed, 10);
    add_work(&seed, 20);
    fuzz_seed(seed.items, seed.count);
    free(seed.items);
}
