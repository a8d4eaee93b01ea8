/* Text is UTF-8 in every locale. Whatever comes from outside passes text_clean on its way in. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <wchar.h>

#include "ibtop/base/error.h"

/* Copies up to `length` bytes or a terminator, with '?' for each thing that is not printable. */
void text_clean(char *out, size_t size, const char *bytes, size_t length);
/* Decodes one character and advances. Returns 0 at the end, and '?' for an unprintable one. */
wchar_t text_next(const char **text);
/* Terminal cells. */
int text_character_width(wchar_t character);
int text_width(const char *text);

/* These cut what does not fit, at a whole character, and return `out`. */
const char *text_format(char *out, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);
const char *text_append(char *out, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);
/* Appends nothing if the character is not printable or does not fit. */
void text_append_character(char *out, size_t size, wchar_t character);
/* At least so many, up to 20. For what printf is too slow for. Returns the terminator's place. */
char *put_digits(char *out, uint64_t value, int fewest);

/* Cuts trailing white space in place, and returns the first byte that is not white space. */
char *text_trim(char *text);
/* Orders "leaf2" before "leaf10". */
int text_compare_natural(const char *left, const char *right);
/* "" or "s". */
const char *plural(uint64_t count);

/* The whole text must be the number: decimal, or hexadecimal after 0x. */
bool parse_unsigned(const char *text, uint64_t *value);
bool parse_real(const char *text, double *value);
