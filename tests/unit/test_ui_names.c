#include "ibtop/ui/names.h"

#include <locale.h>
#include <string.h>

#include "ibtop/base/random.h"
#include "ibtop/base/text.h"
#include "support/unit.h"

static name_list list_of(const char *const *texts, size_t count)
{
    name_list names = {0};
    for (size_t i = 0; i < count; i++)
        VECTOR_PUSH(&names, name_shortened(texts[i], SHORT_NAME_SIZE, NULL));
    return names;
}

TEST(what_neighbours_share_goes_first)
{
    static const char *const cases[][3] = {
        {"R07-POD2-IBLEAF-03-01/17", "R08-POD2-IBLEAF-04-02/17", "R07…03-01/17"},
        {"R07-POD2-IBLEAF-03-01/17", "R07-POD3-IBLEAF-03-01/17", "R07-POD2…01/17"},
        {"Quantum Mellanox Technologies #0a1b2c/17", "Quantum Mellanox Technologies #0a1b2d/17",
         "…#0a1b2c/17"},
        {"a01supercomputernode mlx5_0", "a02supercomputernode mlx5_0", "a01…node mlx5_0"},
        {"leaf1/17", "leaf2/17", "leaf1/17"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const name_list names = list_of(cases[i], 2);
        assert_string_equal(name_shortened(cases[i][0], 15, &names).text, cases[i][2]);
        free(names.items);
    }
}

/* Each has three numbers that vary, and a port. */
static struct short_name name_in_scheme(unsigned scheme, uint64_t *seed)
{
    struct short_name name;
    const unsigned a = random_below(seed, 3), b = random_below(seed, 12), c = random_below(seed, 3);
    char *text = name.text;
    if (scheme == 0)
        text_format(text, sizeof name.text, "R0%u-POD2-IBLEAF-%02u-%02u", a, b, c);
    else if (scheme == 1)
        text_format(text, sizeof name.text, "site11-0101-090%u-01ib1-A/L%02u/U%u", a, b, c);
    else if (scheme == 2)
        text_format(text, sizeof name.text, "Quantum Mellanox Technologies #c2%u%02x%u", a, b, c);
    else if (scheme == 3)
        text_format(text, sizeof name.text, "SITE1110901%u%02u00%u", a, b, c);
    else
        text_format(text, sizeof name.text, "東京%u-データセンター-leaf%u.row%u.example.org", a, b,
                    c);
    text_append(text, sizeof name.text, "/%u", 8 + random_below(seed, 3));
    return name;
}

TEST(names_fit_differ_and_keep_their_port)
{
    uint64_t seed = 1;
    for (unsigned round = 0; round < 100; round++) {
        const int width = 16 + (int)random_below(&seed, 12);
        name_list names = {0};
        struct short_name shown[20];
        while (names.count < COUNT_OF(shown))
            VECTOR_PUSH(&names, name_in_scheme(round % 5, &seed));
        for (size_t i = 0; i < names.count; i++) {
            shown[i] = name_shortened(names.items[i].text, width, &names);
            assert_in_range(text_width(shown[i].text), 1, width);
            assert_string_equal(strrchr(shown[i].text, '/'), strrchr(names.items[i].text, '/'));
            for (size_t k = 0; k < i; k++)
                if (strcmp(shown[i].text, shown[k].text) == 0)
                    assert_string_equal(names.items[i].text, names.items[k].text);
        }
        free(names.items);
    }
}

TEST(any_text_fits_any_width)
{
    static const char *const texts[] = {"/1",
                                        "---- ----",
                                        "/12345678901234567890",
                                        "a b c d e f 1",
                                        "  └ leaf-with-a-name/3",
                                        "xxxxxxxxxxxxxxxxxxxx"};
    const name_list names = list_of(texts, COUNT_OF(texts));
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        for (int width = 1; width < 24; width++)
            assert_in_range(text_width(name_shortened(texts[i], width, &names).text), 1, width);
    free(names.items);
}

int main(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_neighbours_share_goes_first),
        cmocka_unit_test(names_fit_differ_and_keep_their_port),
        cmocka_unit_test(any_text_fits_any_width),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
