#include "ibtop/base/ini_file.h"

#include <ctype.h>
#include <ini.h>
#include <stdlib.h>
#include <string.h>

#include "ibtop/base/lines.h"
#include "ibtop/base/text.h"

enum { LONGEST_LINE = 195 }; /* inih's buffer */

struct parse {
    setting_handler *handle;
    void *context;
    struct error *error;
    char section[LONGEST_LINE + 1];
};

static int take_setting(void *context, const char *section, const char *name, const char *value)
{
    (void)section;
    const struct parse *parse = context;
    const bool quoted =
        (*value == '"' || *value == '\'') && strchr(value + 1, *value) == value + strlen(value) - 1;
    char bare[LONGEST_LINE + 1];
    text_format(bare, sizeof bare, "%.*s", (int)strlen(value) - 2 * quoted, value + quoted);
    return parse->handle(parse->context, parse->section, name, bare, parse->error);
}

/* A comment starts after white space, outside quotes. "#ff8800" and "aggregation #fc6dec" are
 * values. */
static void cut_comment(char *line)
{
    for (char *at = line; *at; at++) {
        if (*at == '"' && strchr(at + 1, '"'))
            at = strchr(at + 1, '"');
        const bool spaced = at == line || isspace((unsigned char)at[-1]);
        if (spaced &&
            (*at == ';' || (*at == '#' && strspn(at + 1, "0123456789abcdefABCDEF") < 6))) {
            *at = '\0';
            return;
        }
    }
}

/* inih gets one trimmed line at a time, so that an indented one continues nothing. */
static bool take_line(void *context, char *line, struct error *error)
{
    struct parse *parse = context;
    cut_comment(line);
    line = text_trim(line);
    const size_t length = strlen(line);
    if (length > LONGEST_LINE)
        return FAIL(error, "the line is longer than %d bytes", LONGEST_LINE);
    if (*line == '[' && line[length - 1] == ']') {
        line[length - 1] = '\0';
        text_format(parse->section, sizeof parse->section, "%s", text_trim(line + 1));
        return true;
    }
    error_set(error, false, "expected [SECTION] or NAME = VALUE");
    return *line != '[' && ini_parse_string(line, take_setting, parse) == 0;
}

bool split_ini(const char *path, char *text, setting_handler *handle, void *context,
               struct error *error)
{
    return split_lines(path, text, take_line, &(struct parse){handle, context, error, ""}, error);
}

bool read_ini(const char *path, setting_handler *handle, void *context, struct error *error)
{
    return read_lines(path, MEBIBYTE, take_line, &(struct parse){handle, context, error, ""},
                      error);
}
