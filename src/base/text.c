#include "ibtop/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wctype.h>

#include "ibtop/base/memory.h"

static locale_t utf8;

static void load_utf8(void)
{
    utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* Returns the locale to go back to. */
static locale_t enter_utf8(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_utf8);
    return uselocale(utf8);
}

static bool is_printable_ascii(wchar_t character)
{
    return character >= ' ' && character <= '~';
}

/* Other characters of no width, such as direction overrides, would rearrange the screen. */
static bool is_visible(wchar_t character)
{
    return wcwidth(character) > 0 || iswctype((wint_t)character, wctype("combining"));
}

/* Returns how many bytes it took, at least one. */
static size_t decode(const char *bytes, size_t length, wchar_t *character)
{
    *character = (unsigned char)*bytes;
    if (is_printable_ascii(*character))
        return 1;
    const locale_t before = enter_utf8();
    const size_t taken = mbrtowc(character, bytes, length, &(mbstate_t){0});
    const bool valid = taken <= length;
    if (!valid || !is_visible(*character))
        *character = '?';
    uselocale(before);
    return valid ? taken : 1;
}

void text_clean(char *out, size_t size, const char *bytes, size_t length)
{
    size_t used = 0;
    for (const char *end = bytes + strnlen(bytes, length); bytes < end;) {
        wchar_t character;
        const size_t taken = decode(bytes, (size_t)(end - bytes), &character);
        const size_t kept = character == '?' ? 1 : taken;
        if (used + kept >= size)
            break;
        memmove(out + used, character == '?' ? "?" : bytes, kept);
        used += kept;
        bytes += taken;
    }
    out[used] = '\0';
}

wchar_t text_next(const char **text)
{
    wchar_t character = 0;
    if (**text)
        *text += decode(*text, strnlen(*text, 4), &character);
    return character;
}

int text_character_width(wchar_t character)
{
    if (is_printable_ascii(character))
        return 1;
    const locale_t before = enter_utf8();
    const int width = wcwidth(character);
    uselocale(before);
    return LARGER(width, 0);
}

int text_width(const char *text)
{
    int width = 0;
    while (*text)
        width += text_character_width(text_next(&text));
    return width;
}

PRINTF_LIKE(3, 0)
static void format_whole(char *out, size_t size, const char *format, va_list values)
{
    if ((size_t)vsnprintf(out, size, format, values) < size)
        return;
    size_t end = size - 1;
    while (end > 0 && size - end < 4 && ((unsigned char)out[end - 1] & 0xc0) == 0x80)
        end--;
    if (end > 0 && (unsigned char)out[end - 1] >= 0xc0)
        out[end - 1] = '\0';
}

const char *text_format(char *out, size_t size, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    format_whole(out, size, format, values);
    va_end(values);
    return out;
}

const char *text_append(char *out, size_t size, const char *format, ...)
{
    const size_t used = strlen(out);
    va_list values;
    va_start(values, format);
    format_whole(out + used, size - used, format, values);
    va_end(values);
    return out;
}

void text_append_character(char *out, size_t size, wchar_t character)
{
    const locale_t before = enter_utf8();
    if (is_visible(character))
        text_append(out, size, "%lc", (wint_t)character);
    uselocale(before);
}

char *put_digits(char *out, uint64_t value, int fewest)
{
    char digits[24];
    char *const end = digits + sizeof digits, *first = end;
    for (; value || end - first < fewest; value /= 10)
        *--first = (char)('0' + value % 10);
    out = mempcpy(out, first, (size_t)(end - first));
    *out = '\0';
    return out;
}

char *text_trim(char *text)
{
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

int text_compare_natural(const char *left, const char *right)
{
    return strverscmp(left, right);
}

const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

bool parse_unsigned(const char *text, uint64_t *value)
{
    char *end;
    errno = 0;
    *value = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    return isdigit((unsigned char)*text) && !*end && !errno;
}

bool parse_real(const char *text, double *value)
{
    char *end;
    *value = strtod(text, &end);
    return end != text && !*end && isfinite(*value);
}
