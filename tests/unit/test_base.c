#include <stdlib.h>
#include <string.h>

#include "ibtop/base/clock.h"
#include "ibtop/base/index_map.h"
#include "ibtop/base/lines.h"
#include "ibtop/base/text.h"
#include "support/unit.h"

static const char *cleaned(const char *bytes, size_t room)
{
    static char out[64];
    text_clean(out, room, bytes, SIZE_MAX / 2);
    return out;
}

TEST(control_codes_and_broken_bytes_become_question_marks)
{
    assert_string_equal(cleaned("a\x1b]0;x\a\t\x7f", 64), "a?]0;x???");
    assert_string_equal(cleaned("\xc2\x9b"
                                "2J \xff\xc3",
                                64),
                        "?2J ??");
    const char overriding[] = {'\xe2', '\x80', '\xae', 'c', 'b', 'a', 0};
    assert_string_equal(cleaned(overriding, 64), "?cba");
    assert_string_equal(cleaned("nœud 節点 e\xcc\x81", 64), "nœud 節点 e\xcc\x81");
    assert_int_equal(text_width("nœud 節点 e\xcc\x81"), 11);
}

TEST(text_is_cut_between_characters)
{
    char out[6];
    assert_string_equal(cleaned("ab節点", 7), "ab節");
    assert_string_equal(text_format(out, sizeof out, "%s", "abc節点"), "abc");
    assert_string_equal(text_append(out, sizeof out, "%d", 1234), "abc12");
    /* Only one character is ever given up, even among stray bytes. */
    assert_int_equal(strlen(text_format(out, sizeof out, "%s", "\xff\x81\x81\x81\x81\x81")), 5);
}

TEST(numbers_are_whole_words)
{
    uint64_t value;
    assert_true(parse_unsigned("0X1f", &value) && value == 31);
    assert_true(parse_unsigned("010", &value) && value == 10);
    assert_false(parse_unsigned("-1", &value) || parse_unsigned("", &value) ||
                 parse_unsigned("1x", &value) || parse_unsigned("0x", &value) ||
                 parse_unsigned("18446744073709551616", &value));
    assert_true(text_compare_natural("leaf2", "leaf10") < 0);
}

TEST(time_is_iso_8601)
{
    char text[UTC_TEXT_SIZE];
    assert_string_equal(format_utc(text, 951782400 * SECOND + 7 * MILLISECOND),
                        "2000-02-29T00:00:00.007Z");
}

static bool collect(void *joined, char *line, struct error *error)
{
    text_append(joined, 64, "<%s>", line);
    return strcmp(line, "bad") != 0 || FAIL(error, "no good");
}

TEST(lines_survive_any_editor_and_are_numbered)
{
    static const char text[] = "\xef\xbb\xbf"
                               "one\r\n\r\n\t# note\r two \nbad";
    char joined[64] = "";
    struct error error;
    assert_false(
        read_lines(scratch_file(text, sizeof text - 1), MEBIBYTE, collect, joined, &error));
    assert_string_equal(joined, "<one><two><bad>");
    assert_contains(error.text, ":5: no good");
}

TEST(what_is_not_a_small_text_file_is_refused)
{
    struct error error;
    assert_null(read_text_file(scratch_file("\xff\xfe"
                                            "a\0",
                                            4),
                               MEBIBYTE, &error));
    assert_contains(error.text, "UTF-16");
    assert_null(read_text_file("/dev/zero", MEBIBYTE, &error));
    assert_contains(error.text, "limit of 1 MiB");
    assert_null(read_text_file("/", MEBIBYTE, &error));
    assert_contains(error.text, "directory");
}

TEST(the_map_keeps_every_key_as_it_grows)
{
    struct index_map map = {0};
    for (uint32_t i = 0; i < 5000; i++)
        index_map_put(&map, (uint64_t)i << 40, i);
    for (uint32_t i = 0; i < 5000; i++)
        assert_int_equal(index_map_get(&map, (uint64_t)i << 40), i);
    assert_int_equal(index_map_get(&map, 1), NO_INDEX);
    index_map_free(&map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(control_codes_and_broken_bytes_become_question_marks),
        cmocka_unit_test(text_is_cut_between_characters),
        cmocka_unit_test(numbers_are_whole_words),
        cmocka_unit_test(time_is_iso_8601),
        cmocka_unit_test(lines_survive_any_editor_and_are_numbered),
        cmocka_unit_test(what_is_not_a_small_text_file_is_refused),
        cmocka_unit_test(the_map_keeps_every_key_as_it_grows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
