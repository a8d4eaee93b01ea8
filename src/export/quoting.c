#include "ibtop/export/quoting.h"

#include <stdbool.h>
#include <string.h>

/* Writes text with `escape` before each of the `special` characters. */
static void put_escaped(FILE *out, const char *text, const char *special, char escape)
{
    for (size_t run; text[run = strcspn(text, special)]; text += run + 1) {
        fwrite_unlocked(text, 1, run, out);
        putc_unlocked(escape, out);
        putc_unlocked(text[run], out);
    }
    fputs_unlocked(text, out);
}

void put_csv_text(FILE *out, const char *text)
{
    const bool is_quoted = strpbrk(text, ",\"");
    if (is_quoted)
        putc_unlocked('"', out);
    /* A spreadsheet would run it as a formula. */
    if (*text && strchr("=+-@", *text))
        putc_unlocked('\'', out);
    put_escaped(out, text, "\"", '"');
    if (is_quoted)
        putc_unlocked('"', out);
}

void put_json_text(FILE *out, const char *text)
{
    putc_unlocked('"', out);
    put_escaped(out, text, "\"\\", '\\');
    putc_unlocked('"', out);
}
