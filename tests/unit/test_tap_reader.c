/* The reader, on segments that are written here: sound, corrupt, shrinking and planted. */
#include "support/unit.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ibtop/base/random.h"
#include "ibtop/base/text.h"
#include "ibtop/source/tap_reader.h"
#include "ibtop/source/tap_segments.h"

#define NAME TAP_FILE_PREFIX "alone.1.1"

enum { QPN = 17 };

static struct {
    char folder[32];
    int home, file;
    char *bytes;
    size_t size;
    struct tap_header *header;
    struct tap_pair *pair;
    struct tap_event *events;
    struct tap_reader *reader;
    struct host_sample *sample;
} rig;

static int make_segment(void **state)
{
    (void)state;
    text_format(rig.folder, sizeof rig.folder, "/tmp/ibtop-test.XXXXXX");
    setenv(TAP_FOLDER_VARIABLE, mkdtemp(rig.folder), true);
    rig.home = open(rig.folder, O_RDONLY);
    rig.file = openat(rig.home, NAME, O_RDWR | O_CREAT, 0600);
    rig.size = tap_pair_offset(0, 1);
    assert_int_equal(fcntl(rig.file, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}), 0);
    assert_int_equal(ftruncate(rig.file, (off_t)rig.size), 0);
    rig.bytes = mmap(NULL, rig.size, PROT_READ | PROT_WRITE, MAP_SHARED, rig.file, 0);
    rig.header = (void *)rig.bytes;
    rig.pair = (void *)(rig.bytes + tap_pair_offset(0, 0));
    rig.events = (void *)(rig.bytes + tap_ring_offset(TAP_RARE_RING));
    struct stat pids;
    assert_int_equal(stat("/proc/self/ns/pid", &pids), 0);
    *rig.header =
        (struct tap_header){TAP_MAGIC, TAP_VERSION, (uint32_t)getpid(), pids.st_ino, "job", 1, 1};
    rig.pair->summary = (struct tap_pair_summary){"mlx5_0", QPN, 1, {0, 0}, TAP_NONE, .used = {1}};
    rig.pair->work[TAP_WRITE] = (struct tap_work){
        .requests = 30, .signalled = 3, .completed = 20, .bytes = 2000, .answered = 2};
    *(struct tap_queue *)(rig.bytes + tap_queue_offset(0)) = (struct tap_queue){9, 7};
    rig.reader = tap_reader_create();
    return 0;
}

static void end_process(void)
{
    assert_int_equal(fcntl(rig.file, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK}), 0);
}

static int remove_segment(void **state)
{
    (void)state;
    tap_reader_free(rig.reader);
    host_sample_release(rig.sample);
    munmap(rig.bytes, rig.size);
    close(rig.file);
    unlinkat(rig.home, NAME, 0);
    unlinkat(rig.home, "other", 0);
    close(rig.home);
    rig.sample = NULL;
    return rmdir(rig.folder);
}

/* A sample in which the kernel lists the queue pair for this process, or with 0 does not. */
static const struct exact_figures *read_for(pid_t pid)
{
    host_sample_release(rig.sample);
    rig.sample = host_sample_create();
    if (pid)
        host_sample_add_qp(rig.sample,
                           &(struct queue_pair){.device = "mlx5_0", .qpn = QPN, .pid = pid});
    tap_reader_fill(rig.reader, rig.sample);
    assert_true(host_sample_is_sound(rig.sample));
    return rig.sample->exact.count ? rig.sample->exact.items : NULL;
}

TEST(figures_reach_the_kernels_queue_pair)
{
    const struct exact_figures *exact = read_for(getpid());
    assert_int_equal(rig.sample->queue_pairs.count, 1);
    assert_int_equal(exact->source, SOURCE_TAP);
    assert_int_equal(exact->outstanding, 10);
    assert_int_equal(exact->awaited, 1);
    assert_int_equal(exact->polls.value, 9);
    assert_int_equal(exact->empty_polls.value, 7);
    assert_int_equal(rig.sample->opcodes.items[0].bytes, 2000);
    assert_null(read_for(getppid()));
    rig.pair->summary.trouble = TAP_HIDDEN_POSTS;
    assert_null(read_for(getpid()));
}

TEST(a_udp_port_is_no_lid)
{
    rig.pair->summary.peer_lid = 0xbfff;
    assert_int_equal(read_for(getpid())->peer_lid, 0xbfff);
    rig.pair->summary.peer_lid = 0xc000;
    assert_int_equal(read_for(getpid())->peer_lid, 0);
}

TEST(one_that_the_kernels_list_skips_stays_for_a_sample)
{
    const uint64_t serial = read_for(getpid())->serial;
    const struct exact_figures *skipped = read_for(0);
    assert_non_null(skipped);
    assert_int_equal(skipped->serial, serial);
    assert_false(rig.sample->queue_pairs.items[0].ended);
    assert_null(read_for(0));
}

TEST(an_ended_process_is_shown_once_and_removed)
{
    assert_non_null(read_for(getpid()));
    rig.pair->work[TAP_WRITE].bytes = 3000;
    end_process();
    assert_non_null(read_for(0));
    assert_true(rig.sample->queue_pairs.items[0].ended);
    assert_int_equal(rig.sample->opcodes.items[0].bytes, 3000);
    assert_null(read_for(0));
    assert_int_equal(faccessat(rig.home, NAME, F_OK, 0), -1);
}

TEST(the_latest_events_are_kept_and_the_overwritten_counted)
{
    const uint64_t put = TAP_RARE_EVENTS + 100;
    for (uint64_t i = 0; i < put; i++)
        rig.events[i % TAP_RARE_EVENTS] = (struct tap_event){i + 1, .at = i, .id = i};
    /* One more has its place, and is not written yet. */
    rig.header->events_put[TAP_RARE_RING] = put + 1;
    const struct exact_figures *exact = read_for(getpid());
    assert_int_equal(exact->lost_events, 101);
    assert_int_equal(exact->events.count, LATEST_EVENTS);
    assert_int_equal(rig.sample->events.items[LATEST_EVENTS - 1].id, put - 1);
    rig.events[put % TAP_RARE_EVENTS] = (struct tap_event){put + 1, .at = put, .id = put};
    assert_int_equal(read_for(getpid())->lost_events, 101);
    assert_int_equal(rig.sample->events.items[LATEST_EVENTS - 1].id, put);
}

TEST(every_time_lies_within_its_bucket)
{
    for (uint64_t time = 0; time < 16 * SECOND; time += time / 50 + 1) {
        const unsigned bucket = tap_time_bucket(time);
        assert_in_range(time, tap_time_floor(bucket), tap_time_floor(bucket + 1) - 1);
    }
    assert_int_equal(tap_time_bucket(UINT64_MAX), TAP_TIME_BUCKETS - 1);
    assert_int_equal(tap_size_bucket(0), 0);
    assert_int_equal(tap_size_bucket(4095), 12);
    assert_int_equal(tap_size_bucket(4096), 13);
    assert_int_equal(tap_size_bucket(UINT32_MAX), 32);
}

TEST(another_version_is_not_read_and_is_reported)
{
    rig.header->version++;
    assert_null(read_for(getpid()));
    assert_contains(rig.sample->tap_problem, "of 1 process: another version");
    rig.header->version--;
    assert_non_null(read_for(getpid()));
    assert_string_equal(rig.sample->tap_problem, "");
}

TEST(a_shrinking_segment_gives_nothing)
{
    assert_non_null(read_for(getpid()));
    rig.header->events_put[TAP_RARE_RING] = 100;
    const size_t sizes[] = {tap_pair_offset(0, 0) + 300, tap_pair_offset(0, 0), 4096, 20, 0};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        assert_int_equal(ftruncate(rig.file, (off_t)sizes[i]), 0);
        assert_null(read_for(getpid()));
    }
}

static void spoil(void *start, size_t size, uint64_t *seed)
{
    for (unsigned count = random_below(seed, 4); count; count--) {
        const size_t place = random_below(seed, (uint32_t)size);
        memset((char *)start + place, random_below(seed, 2) ? 0xff : (int)random_next(seed),
               SMALLER(size - place, 8));
    }
}

TEST(a_corrupt_segment_gives_sound_samples)
{
    uint64_t seed = 1;
    unsigned read = 0;
    const struct tap_header header = *rig.header;
    const struct tap_pair_summary summary = rig.pair->summary;
    for (unsigned round = 0; round < 3000; round++) {
        *rig.header = header;
        rig.header->events_put[TAP_RARE_RING] = 2;
        rig.pair->summary = summary;
        rig.events[0] = (struct tap_event){.stamp = 1};
        spoil(round % 3 ? (void *)&rig.pair->summary : rig.header,
              round % 3 ? sizeof summary : sizeof header, &seed);
        spoil(rig.pair->work, sizeof rig.pair->work[0], &seed);
        spoil(rig.events, sizeof *rig.events, &seed);
        tap_reader_free(rig.reader);
        rig.reader = tap_reader_create();
        read += read_for(getpid()) != NULL;
        for (size_t i = 0; i < rig.sample->opcodes.count; i++)
            assert_true(rig.sample->opcodes.items[i].request.p99 >= 0);
        for (size_t i = 0; i < rig.sample->events.count; i++)
            assert_in_range(rig.sample->events.items[i].kind, 0, QP_EVENT_RELEASED);
    }
    assert_in_range(read, 100, 2900);
}

TEST(only_private_plain_files_are_read)
{
    assert_int_equal(fchmod(rig.file, 0620), 0);
    assert_null(read_for(getpid()));
    assert_int_equal(fchmod(rig.file, 0600), 0);
    assert_int_equal(linkat(rig.home, NAME, rig.home, "other", 0), 0);
    assert_null(read_for(getpid()));
    assert_int_equal(unlinkat(rig.home, NAME, 0), 0);
    assert_int_equal(symlinkat("other", rig.home, NAME), 0);
    assert_null(read_for(getpid()));
    assert_int_equal(unlinkat(rig.home, NAME, 0), 0);
    assert_int_equal(mkfifoat(rig.home, NAME, 0600), 0);
    assert_null(read_for(getpid()));
    assert_int_equal(renameat(rig.home, "other", rig.home, NAME), 0);
    assert_non_null(read_for(getpid()));
}

#define WITH_SEGMENT(test) cmocka_unit_test_setup_teardown(test, make_segment, remove_segment)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_SEGMENT(figures_reach_the_kernels_queue_pair),
        WITH_SEGMENT(a_udp_port_is_no_lid),
        WITH_SEGMENT(one_that_the_kernels_list_skips_stays_for_a_sample),
        WITH_SEGMENT(an_ended_process_is_shown_once_and_removed),
        WITH_SEGMENT(the_latest_events_are_kept_and_the_overwritten_counted),
        cmocka_unit_test(every_time_lies_within_its_bucket),
        WITH_SEGMENT(another_version_is_not_read_and_is_reported),
        WITH_SEGMENT(a_shrinking_segment_gives_nothing),
        WITH_SEGMENT(a_corrupt_segment_gives_sound_samples),
        WITH_SEGMENT(only_private_plain_files_are_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
