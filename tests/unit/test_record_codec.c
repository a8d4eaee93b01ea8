/* Samples to bodies and back. */
#include <string.h>

#include "ibtop/record/codec.h"
#include "support/unit.h"
#include "support/wild_samples.h"

static const struct provenance provenance = {"test", SECOND};

static struct body key_body(const struct sample *sample)
{
    struct encoder *encoder = encoder_create(&provenance);
    struct body body = {0};
    encoder_write(encoder, sample, true, &body);
    encoder_free(encoder);
    return body;
}

/* Frees the body. */
static struct sample *read_key(struct body *body)
{
    struct decoder *decoder = decoder_create();
    struct sample *sample = decoder_read(decoder, cursor_over(&body->bytes), true);
    decoder_free(decoder);
    body_free(body);
    return sample;
}

static void replace(struct body *body, const char *text, const char *by)
{
    const size_t length = strlen(text);
    char *found = memmem(body->bytes.items, body->bytes.count, text, length);
    assert_non_null(found);
    memcpy(found, by, length);
}

static struct sample *one_cable(void)
{
    struct topology *topology = topology_create();
    topology_add_node(topology, &(struct node){.guid = 1, .port_count = 1, .name = "left-node"});
    topology_add_node(topology, &(struct node){.guid = 2, .port_count = 1, .name = "right"});
    topology_connect(topology, 0, 1, (struct link_rate){4, SPEED_HDR});
    topology_finish(topology);
    struct sample *sample = sample_create(topology);
    topology_release(topology);
    return sample;
}

static struct sample *one_reading(enum reading_kind kind, nanoseconds at, uint64_t errors,
                                  uint64_t words)
{
    struct sample *sample = one_cable();
    const uint64_t values[MOST_FIELDS] = {[SYMBOL_ERRORS] = errors, [XMIT_DATA] = words};
    sample_add_reading(sample,
                       (struct reading){at, .fields = BIT(SYMBOL_ERRORS) | BIT(XMIT_DATA),
                                        .attribute = ATTRIBUTE_COUNTERS, .kind = kind},
                       values);
    return sample;
}

TEST(any_sequence_of_samples_comes_back)
{
    for (uint64_t seed = 1; seed <= 20; seed++) {
        struct wild_run run = {seed};
        struct encoder *encoder = encoder_create(&provenance);
        struct decoder *decoder = decoder_create();
        struct body body = {0};
        for (int i = 0; i < 50; i++) {
            struct sample *written = wild_sample(&run);
            encoder_write(encoder, written, i % 17 == 0, &body);
            struct sample *read = decoder_read(decoder, cursor_over(&body.bytes), i % 17 == 0);
            assert_non_null(read);
            assert_string_equal(sample_difference(written, read), "");
            sample_free(written);
            sample_free(read);
        }
        body_free(&body);
        encoder_free(encoder);
        decoder_free(decoder);
        wild_run_free(&run);
    }
}

TEST(unknown_records_of_any_form_are_skipped)
{
    struct sample *written = one_reading(READING_VALUES, 5, 77, 1000);
    struct body body = key_body(written);
    static const char *const names[] = {"port.temperature", "weather", "reading.mood", "node.guid"};
    static const uint64_t forms[] = {0, 1, 2, 99};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        bytes_add_sized(&body.bytes, names[i], strlen(names[i]));
        bytes_add_number(&body.bytes, forms[i]);
        bytes_add_sized(&body.bytes, "\xff\x01\x02", 3);
    }
    struct sample *read = read_key(&body);
    assert_string_equal(sample_difference(written, read), "");
    sample_free(written);
    sample_free(read);
}

TEST(counters_go_by_the_names_in_the_file)
{
    struct sample *written = one_reading(READING_VALUES, 5, 77, 1000);
    struct body body = key_body(written);
    replace(&body, "SymbolErrorCounter", "CosmicRayCounter00");
    struct sample *read = read_key(&body);
    assert_int_equal(read->readings.items[0].fields, BIT(XMIT_DATA));
    assert_int_equal(read->values.count, 1);
    assert_int_equal(read->values.items[0], 1000);
    sample_free(written);
    sample_free(read);
}

TEST(text_from_a_file_is_cleaned)
{
    struct sample *written = one_cable();
    struct body body = key_body(written);
    replace(&body, "left-node", "a\033[2J\n\xffz!");
    struct sample *read = read_key(&body);
    assert_string_equal(node_at(read->topology, 0)->name, "a?[2J??z!");
    sample_free(written);
    sample_free(read);
}

TEST(a_peer_beyond_the_last_port_is_refused)
{
    struct sample *written = one_cable();
    struct body body = key_body(written);
    bytes_add(&body.bytes, "\x09port.peer\x00\x02\x06\x00", 14);
    assert_null(read_key(&body));
    sample_free(written);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_sequence_of_samples_comes_back),
        cmocka_unit_test(unknown_records_of_any_form_are_skipped),
        cmocka_unit_test(counters_go_by_the_names_in_the_file),
        cmocka_unit_test(text_from_a_file_is_cleaned),
        cmocka_unit_test(a_peer_beyond_the_last_port_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
