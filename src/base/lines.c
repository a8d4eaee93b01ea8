#include "ibtop/base/lines.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "ibtop/base/memory.h"
#include "ibtop/base/text.h"

enum { CHUNK = 65536 };

typedef VECTOR(char) byte_vector;

static bool read_bytes(const char *path, size_t size_limit, byte_vector *bytes, struct error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return FAIL(error, "cannot open %s: %s", path, strerror(errno));
    do {
        VECTOR_RESERVE(bytes, CHUNK + 1);
        bytes->count += fread(bytes->items + bytes->count, 1, CHUNK, file);
    } while (!feof(file) && !ferror(file) && bytes->count <= size_limit);
    const int cause = ferror(file) ? errno : 0;
    fclose(file);
    bytes->items[bytes->count] = '\0';
    if (cause)
        return FAIL(error, "cannot read %s: %s", path, strerror(cause));
    if (bytes->count > size_limit)
        return FAIL(error, "%s is larger than the limit of %zu MiB", path, size_limit / MEBIBYTE);
    if (strlen(bytes->items) != bytes->count)
        return FAIL(error,
                    "%s holds NUL bytes, as UTF-16 and binary files do: save it as UTF-8 text",
                    path);
    return true;
}

static void normalise(char *text)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    const char *from = text + (strncmp(text, byte_order_mark, 3) == 0 ? 3 : 0);
    for (; *from; from++) {
        if (from[0] == '\xc2' && from[1] == '\xa0') { /* a no-break space, as from a web page */
            *text++ = ' ';
            from++;
        } else if (from[0] == '\033' && from[1] == '[') { /* a colour, as in a terminal's log */
            from += 1 + strspn(from + 2, "0123456789;?");
            from += isalpha((unsigned char)from[1]) != 0;
        } else if (*from != '\r') {
            *text++ = *from;
        } else if (from[1] != '\n' && from[1] != '\r') {
            *text++ = '\n';
        }
    }
    *text = '\0';
}

char *read_text_file(const char *path, size_t size_limit, struct error *error)
{
    byte_vector bytes = {0};
    if (!read_bytes(path, size_limit, &bytes, error)) {
        free(bytes.items);
        return NULL;
    }
    normalise(bytes.items);
    return bytes.items;
}

bool split_lines(const char *path, char *text, line_handler *handle, void *context,
                 struct error *error)
{
    for (size_t number = 1; text; number++) {
        char *line = text_trim(strsep(&text, "\n"));
        if (*line && *line != '#' && !handle(context, line, error)) {
            error_prefix(error, "%s:%zu", path, number);
            return false;
        }
    }
    return true;
}

bool read_lines(const char *path, size_t size_limit, line_handler *handle, void *context,
                struct error *error)
{
    char *text = read_text_file(path, size_limit, error);
    const bool good = text && split_lines(path, text, handle, context, error);
    free(text);
    return good;
}
