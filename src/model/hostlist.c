#include "ibtop/model/hostlist.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "ibtop/base/text.h"

enum { MOST_DIGITS = 18 };

static const char decimal_digits[] = "0123456789";
static const uint64_t most_names = 1000000000000;

static bool take_number(const char **text, uint64_t *number, struct error *error)
{
    const size_t digits = strspn(*text, decimal_digits);
    if (!digits)
        return FAIL(error, "a number must follow '%c'", (*text)[-1]);
    if (digits > MOST_DIGITS)
        return FAIL(error, "a number has more than %d digits", MOST_DIGITS);
    *number = strtoull(*text, NULL, 10);
    *text += digits;
    return true;
}

static bool take_range(const char **text, struct host_range *range, struct error *error)
{
    range->digits = (int)strspn(*text, decimal_digits);
    if (!take_number(text, &range->low, error))
        return false;
    range->high = range->low;
    if (**text != '-')
        return true;
    ++*text;
    if (!take_number(text, &range->high, error))
        return false;
    return range->low <= range->high ||
           FAIL(error, "the range %" PRIu64 "-%" PRIu64 " runs backwards", range->low, range->high);
}

static bool take_bracket(const char **text, struct host_pattern *pattern, struct pattern_part *part,
                         struct error *error)
{
    do {
        struct host_range range;
        ++*text;
        if (!take_range(text, &range, error))
            return false;
        VECTOR_PUSH(&pattern->ranges, range);
        part->count += range.high - range.low + 1;
        if (part->count > most_names / pattern->count)
            return FAIL(error, "it names more than %" PRIu64 " hosts", most_names);
    } while (**text == ',');
    if (**text != ']')
        return FAIL(error, "a '[' is not closed by ']' after its numbers");
    ++*text;
    part->end_range = pattern->ranges.count;
    pattern->count *= part->count;
    return true;
}

static bool take_pattern(const char **text, struct host_pattern *pattern, struct error *error)
{
    pattern->ranges.count = 0;
    pattern->part_count = 0;
    pattern->count = 1;
    for (;;) {
        struct pattern_part *part = &pattern->parts[pattern->part_count++];
        const size_t ranges = pattern->ranges.count;
        *part = (struct pattern_part){*text, strcspn(*text, "[], \t"), ranges, ranges};
        *text += part->length;
        if (**text != '[')
            return **text != ']' || FAIL(error, "a ']' has no '['");
        if (pattern->part_count > MOST_BRACKETS)
            return FAIL(error, "a name has more than %d brackets", MOST_BRACKETS);
        if (!take_bracket(text, pattern, part, error))
            return false;
    }
}

bool hostlist_each(const char *list, pattern_handler *handle, void *context, struct error *error)
{
    struct host_pattern pattern = {0};
    bool good = true;
    for (const char *text = list; good && *(text += strspn(text, ", \t"));) {
        good = take_pattern(&text, &pattern, error);
        if (good && handle)
            handle(context, &pattern);
    }
    free(pattern.ranges.items);
    if (!good)
        error_prefix(error, "bad host list '%.60s'", list);
    return good;
}

static void append_number(char name[HOST_NAME_SIZE], const struct host_range *range, uint64_t place)
{
    for (; place > range->high - range->low; range++)
        place -= range->high - range->low + 1;
    text_append(name, HOST_NAME_SIZE, "%0*" PRIu64, range->digits, range->low + place);
}

const char *host_pattern_name(char name[HOST_NAME_SIZE], const struct host_pattern *pattern,
                              uint64_t place)
{
    uint64_t stride = pattern->count;
    *name = '\0';
    for (size_t i = 0; i < pattern->part_count; i++) {
        const struct pattern_part *part = &pattern->parts[i];
        text_append(name, HOST_NAME_SIZE, "%.*s", (int)part->length, part->text);
        if (!part->count)
            break;
        stride /= part->count;
        append_number(name, &pattern->ranges.items[part->first_range], place / stride);
        place %= stride;
    }
    return name;
}

static bool bracket_holds(const struct host_pattern *pattern, const struct pattern_part *part,
                          uint64_t number, int digits, bool padded)
{
    for (size_t i = part->first_range; i < part->end_range; i++) {
        const struct host_range *range = &pattern->ranges.items[i];
        if (number >= range->low && number <= range->high &&
            (padded ? digits == range->digits : digits >= range->digits))
            return true;
    }
    return false;
}

/* Marks each place in `name` where the part can end, when it starts at the beginning. */
static void mark_ends(const struct host_pattern *pattern, const struct pattern_part *part,
                      const char *name, bool *ends)
{
    if (strncasecmp(name, part->text, part->length) != 0)
        return;
    name += part->length;
    ends += part->length;
    if (!part->count) {
        *ends = true;
        return;
    }
    uint64_t number = 0;
    for (int digits = 1; digits <= MOST_DIGITS && isdigit((unsigned char)name[digits - 1]);
         digits++) {
        number = number * 10 + (uint64_t)(name[digits - 1] - '0');
        ends[digits] |= bracket_holds(pattern, part, number, digits, *name == '0');
    }
}

bool host_pattern_matches(const struct host_pattern *pattern, const char *name)
{
    const size_t length = strlen(name);
    if (length >= HOST_NAME_SIZE)
        return false;
    bool starts[HOST_NAME_SIZE] = {true};
    for (size_t i = 0; i < pattern->part_count; i++) {
        bool ends[HOST_NAME_SIZE] = {0};
        for (size_t at = 0; at <= length; at++)
            if (starts[at])
                mark_ends(pattern, &pattern->parts[i], name + at, ends + at);
        memcpy(starts, ends, sizeof starts);
    }
    return starts[length];
}
