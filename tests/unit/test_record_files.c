/* Recordings that are cut, damaged, searched, and kept in memory. */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ibtop/base/random.h"
#include "ibtop/record/reader.h"
#include "ibtop/record/recorder.h"
#include "ibtop/record/topology_file.h"
#include "support/unit.h"
#include "support/wild_samples.h"

enum { SAMPLES = 40 };

static const struct provenance provenance = {"test", SECOND};
static struct error error;

static struct sample *samples[SAMPLES];
static size_t ends[SAMPLES]; /* of each sample's frame */
static uint8_t *bytes;

static int make_recording(void **state __attribute__((unused)))
{
    const char *path = scratch_file("", 0);
    struct recorder *recorder =
        recorder_open(&(struct recorder_plan){path, .overwrite = true}, &provenance, &error);
    struct wild_run run = {7};
    for (int i = 0; i < SAMPLES; i++) {
        if (i % 10 == 0)
            recorder_ask_for_key(recorder);
        samples[i] = wild_sample(&run);
        assert_true(recorder_write(recorder, samples[i], NULL, &error));
        struct stat status;
        stat(path, &status);
        ends[i] = status.st_size;
    }
    wild_run_free(&run);
    assert_true(recorder_close(recorder, &error));
    bytes = allocate(ends[SAMPLES - 1], 1);
    const int file = open(path, O_RDONLY);
    assert_int_equal(read(file, bytes, ends[SAMPLES - 1]), ends[SAMPLES - 1]);
    return close(file);
}

static int free_recording(void **state __attribute__((unused)))
{
    for (int i = 0; i < SAMPLES; i++)
        sample_free(samples[i]);
    free(bytes);
    return 0;
}

/* The set of samples that can be read. Each must be what was written. */
static uint64_t readable(const uint8_t *content, size_t size, bool *noticed)
{
    struct reader *reader = reader_open(scratch_file(content, size), false, &error);
    uint64_t set = 0;
    *noticed = !reader;
    for (struct arrival arrival; reader && reader_next(reader, &arrival, &error) == READ_SAMPLE;) {
        const uint64_t sequence = arrival.moment.sequence;
        assert_in_range(sequence, 0, SAMPLES - 1);
        assert_string_equal(sample_difference(samples[sequence], arrival.sample), "");
        assert_int_equal(arrival.continues, sequence && set >> (sequence - 1) & 1);
        set |= (uint64_t)1 << sequence;
        sample_free(arrival.sample);
    }
    *noticed |= reader && reader_take_notice(reader);
    reader_close(reader);
    return set;
}

static uint64_t first_samples(unsigned count)
{
    return ((uint64_t)1 << count) - 1;
}

static unsigned frame_holding(size_t offset)
{
    unsigned frame = 0;
    while (frame < SAMPLES && ends[frame] <= offset)
        frame++;
    return frame;
}

static void check_cut(size_t size)
{
    const unsigned whole = frame_holding(size);
    bool noticed;
    assert_int_equal(readable(bytes, size, &noticed), first_samples(whole));
    assert_int_equal(noticed, !whole || ends[whole - 1] != size);
}

TEST(a_cut_loses_only_the_frame_that_it_goes_through)
{
    for (size_t size = 0; size < ends[SAMPLES - 1]; size += 397)
        check_cut(size);
    for (size_t size = ends[2] - 8; size < ends[2] + 70; size++)
        check_cut(size);
    check_cut(ends[SAMPLES - 1]);
}

/* All before the frame, and all from the next tenth on: that is a key frame. */
static uint64_t survivors_of(unsigned frame)
{
    return first_samples(frame) | (first_samples(SAMPLES) & ~first_samples(frame / 10 * 10 + 10));
}

static void check_flip(size_t offset)
{
    bytes[offset] ^= 1 << offset % 8;
    bool noticed;
    const uint64_t set = readable(bytes, ends[SAMPLES - 1], &noticed);
    bytes[offset] ^= 1 << offset % 8;
    const uint64_t survivors = survivors_of(frame_holding(offset));
    assert_int_equal(set & survivors, survivors);
    assert_int_equal(noticed, set != first_samples(SAMPLES));
}

TEST(damage_is_noticed_and_skipped_up_to_the_next_key_frame)
{
    for (size_t offset = 0; offset < ends[SAMPLES - 1]; offset += 797)
        check_flip(offset);
    for (size_t offset = ends[12]; offset < ends[12] + 64; offset++)
        check_flip(offset);
}

TEST(a_missing_stretch_is_skipped_too)
{
    const size_t size = ends[SAMPLES - 1], from = ends[13] + 100, to = ends[15] + 30;
    uint8_t *shorter = duplicate(bytes, size, 1);
    memmove(shorter + from, shorter + to, size - to);
    bool noticed;
    assert_int_equal(readable(shorter, size - (to - from), &noticed), survivors_of(14));
    assert_true(noticed);
    free(shorter);
}

TEST(every_sample_is_found_by_its_time)
{
    struct reader *reader = reader_open(scratch_file(bytes, ends[SAMPLES - 1]), false, &error);
    struct moment found;
    assert_false(reader_find_time(reader, samples[0]->wall - 1, &found));
    for (uint64_t i = SAMPLES - 1; i > 0; i--) {
        assert_true(reader_find_time(reader, samples[i]->wall - 1, &found));
        assert_int_equal(found.sequence, i - 1);
        assert_true(reader_find_time(reader, samples[i]->wall, &found));
        assert_int_equal(found.sequence, i);

        const uint64_t key = reader_key_before(reader, i);
        assert_in_range(key, i / 10 * 10, i);
        reader_seek(reader, key);
        struct arrival arrival;
        assert_int_equal(reader_next(reader, &arrival, &error), READ_SAMPLE);
        assert_string_equal(sample_difference(samples[key], arrival.sample), "");
        sample_free(arrival.sample);
    }
    reader_close(reader);
}

TEST(memory_keeps_the_latest_samples_within_its_budget)
{
    const size_t budget = ends[SAMPLES - 1] / 2;
    struct recorder *recorder = recorder_open_memory(budget, &provenance, &error);
    for (int i = 0; i < SAMPLES; i++)
        assert_true(recorder_write(recorder, samples[i], NULL, &error));
    struct reader *reader = reader_open_memory(recorder);
    struct moment first, last;
    assert_true(reader_extent(reader, &first, &last));
    assert_int_equal(last.sequence, SAMPLES - 1);
    assert_in_range(ends[SAMPLES - 1] - ends[first.sequence], budget / 4, budget);
    for (uint64_t i = first.sequence; i < SAMPLES; i++) {
        struct arrival arrival;
        assert_int_equal(reader_next(reader, &arrival, &error), READ_SAMPLE);
        assert_string_equal(sample_difference(samples[i], arrival.sample), "");
        sample_free(arrival.sample);
    }
    reader_close(reader);
    recorder_close(recorder, &error);
}

enum { BULK = 3 << 20 };

/* More than is copied or written at once, and too random to compress. */
static void save_bulk(void *context, struct archive *checkpoint)
{
    uint64_t seed = *(const int *)context;
    byte_list *column = &archive_column(checkpoint, "bulk")->bytes;
    while (column->count < BULK)
        bytes_add(column, &(uint64_t){random_next(&seed)}, sizeof(uint64_t));
}

static void expect_bulk(const struct reader *reader, int sample)
{
    struct archive read = {.loading = true}, saved = {0};
    save_bulk(&sample, &saved);
    assert_true(reader_checkpoint(reader, &read));
    assert_int_equal(archive_column(&read, "bulk")->bytes.count, BULK);
    assert_memory_equal(archive_column(&read, "bulk")->bytes.items,
                        archive_column(&saved, "bulk")->bytes.items, BULK);
    archive_free(&read);
    archive_free(&saved);
}

/* Both ends give back what they know between such frames, and must not miss it when they shrink. */
TEST(memory_is_followed_through_key_frames_that_nearly_fill_it)
{
    struct recorder *recorder = recorder_open_memory(2 * BULK, &provenance, &error);
    struct reader *reader = reader_open_memory(recorder);
    for (int i = 0; i < 10; i++) {
        const struct checkpointer bulky = {save_bulk, &i};
        assert_true(recorder_write(recorder, samples[i], i < 4 ? &bulky : NULL, &error));
        struct arrival arrival;
        assert_int_equal(reader_next(reader, &arrival, &error), READ_SAMPLE);
        assert_string_equal(sample_difference(samples[i], arrival.sample), "");
        assert_int_equal(arrival.continues, i > 0);
        sample_free(arrival.sample);
        if (i == 0)
            expect_bulk(reader, i);
        reader_drop_checkpoint(reader);
    }
    assert_in_range(reader_key_before(reader, 9), 4, 5);
    reader_close(reader);
    recorder_close(recorder, &error);
}

TEST(a_topology_is_saved_alone)
{
    char path[] = "/tmp/ibtop-topology-XXXXXX";
    const int file = mkstemp(path);
    assert_int_equal(write(file, "old", 3), 3);
    close(file);
    assert_null(topology_load(path, &error));
    assert_contains(error.text, "is not a recording");
    assert_true(topology_save(samples[SAMPLES - 1]->topology, path, &error));
    struct topology *loaded = topology_load(path, &error);
    assert_true(topology_equal(loaded, samples[SAMPLES - 1]->topology));
    assert_string_equal(node_at(loaded, 1)->label,
                        node_at(samples[SAMPLES - 1]->topology, 1)->label);
    topology_release(loaded);
    unlink(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cut_loses_only_the_frame_that_it_goes_through),
        cmocka_unit_test(damage_is_noticed_and_skipped_up_to_the_next_key_frame),
        cmocka_unit_test(a_missing_stretch_is_skipped_too),
        cmocka_unit_test(every_sample_is_found_by_its_time),
        cmocka_unit_test(memory_keeps_the_latest_samples_within_its_budget),
        cmocka_unit_test(memory_is_followed_through_key_frames_that_nearly_fill_it),
        cmocka_unit_test(a_topology_is_saved_alone),
    };
    return cmocka_run_group_tests(tests, make_recording, free_recording);
}
