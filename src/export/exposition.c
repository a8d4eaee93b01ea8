#include "exposition.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/export/numbers.h"
#include "ibtop/model/counters.h"

void label_text(struct labels *labels, const char *name, const char *value)
{
    char clean[LONGEST_LABEL_VALUE];
    text_clean(clean, sizeof clean, value, strlen(value));
    const size_t used = strlen(labels->text);
    if (used + strlen(name) + 2 * strlen(clean) + sizeof ",=\"\"" > sizeof labels->text)
        return;
    char *end = stpcpy(stpcpy(stpcpy(labels->text + used, used ? "," : ""), name), "=\"");
    for (const char *next = clean; *next; next++) {
        if (*next == '"' || *next == '\\')
            *end++ = '\\';
        *end++ = *next;
    }
    stpcpy(end, "\"");
}

void label_number(struct labels *labels, const char *name, uint64_t value)
{
    char text[NUMBER_TEXT_SIZE];
    put_integer(text, value);
    label_text(labels, name, text);
}

void label_guid(struct labels *labels, const char *name, uint64_t guid)
{
    char text[NUMBER_TEXT_SIZE];
    label_text(labels, name, text_format(text, sizeof text, "0x%016" PRIx64, guid));
}

bool labels_are_new(struct index_map *seen, const struct labels *labels)
{
    const uint64_t key = hash_text(labels->text);
    const bool is_new = index_map_get(seen, key) == NO_INDEX;
    index_map_put(seen, key, 0);
    return is_new;
}

void expose_family(struct exposition *out, const char *prefix, const char *name, const char *help)
{
    out->name_length = strlen(text_format(out->name, sizeof out->name, "%s%s", prefix, name));
    out->help = help;
}

static void announce(struct exposition *out)
{
    const char *last_word = strrchr(out->name, '_');
    const bool is_counter = last_word && strcmp(last_word, "_total") == 0;
    char lines[1024];
    text_format(lines, sizeof lines, "# HELP %s %s\n# TYPE %s %s\n", out->name, out->help,
                out->name, is_counter ? "counter" : "gauge");
    bytes_add(&out->text, lines, strlen(lines));
    out->help = NULL;
}

/* Returns where the value goes. */
static char *begin_series(struct exposition *out, const char *labels)
{
    if (out->help)
        announce(out);
    const size_t length = strlen(labels);
    VECTOR_RESERVE(&out->text, out->name_length + length + sizeof "{} \n" + NUMBER_TEXT_SIZE);
    char *end = mempcpy(out->text.items + out->text.count, out->name, out->name_length);
    if (length) {
        *end++ = '{';
        end = mempcpy(end, labels, length);
        *end++ = '}';
    }
    *end++ = ' ';
    return end;
}

static void end_series(struct exposition *out, char *end)
{
    *end++ = '\n';
    out->text.count = (size_t)((uint8_t *)end - out->text.items);
}

void expose_count(struct exposition *out, const char *labels, struct count count)
{
    if (count.known)
        end_series(out, put_integer(begin_series(out, labels), count.value));
}

void expose_real(struct exposition *out, const char *labels, double value)
{
    if (isfinite(value))
        end_series(out, put_real(begin_series(out, labels), value));
}

void expose_ratio(struct exposition *out, const char *labels, double value)
{
    if (isfinite(value))
        end_series(out, put_ratio(begin_series(out, labels), value));
}

void expose_words(struct exposition *out, const char *labels, struct count words)
{
    if (words.known && words.value > UINT64_MAX / BYTES_PER_WORD)
        expose_real(out, labels, (double)words.value * BYTES_PER_WORD);
    else
        expose_count(out, labels, (struct count){words.value * BYTES_PER_WORD, words.known});
}
