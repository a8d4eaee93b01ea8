/* Gives each --expect file to the reader of its format. */
#include <fnmatch.h>
#include <string.h>

#include "ibtop/base/lines.h"
#include "ibtop/source/site_files.h"
#include "plan_formats.h"

enum { SIZE_LIMIT = 64 << 20 };

static bool has_readable_name(const char *path, struct error *error)
{
    if (fnmatch("*.@(xls|xls[xmb]|ods|numbers)", path, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
        return FAIL(error, "%s is a spreadsheet's workbook: export the sheet as CSV", path);
    return true;
}

static bool take_file(const char *path, struct plan_text *file, struct named_plan *named,
                      bool *is_table, struct error *error)
{
    const size_t before = named->rows.count + named->problems.count;
    *file = (struct plan_text){path};
    if (!has_readable_name(path, error) || !(file->text = read_text_file(path, SIZE_LIMIT, error)))
        return false;
    *is_table = parse_plan_table(file, named);
    if (named->rows.count > MOST_PLAN_ROWS)
        return FAIL(error, "%s: the plans have more than the limit of %d rows", path,
                    MOST_PLAN_ROWS);
    return !*is_table || named->rows.count + named->problems.count > before ||
           FAIL(error, "%s has a header, but no cable", path);
}

bool read_plans(const char *const *paths, size_t count, const struct topology **listed,
                struct named_plan **named, struct error *error)
{
    struct named_plan *rows = allocate(1, sizeof *rows);
    struct plan_text *lists = allocate(count, sizeof *lists);
    size_t list_count = 0;
    bool good = true;
    for (size_t i = 0; good && i < count; i++) {
        bool is_table = false;
        good = take_file(paths[i], &lists[list_count], rows, &is_table, error);
        if (is_table)
            free(lists[list_count].text);
        else
            list_count++;
    }
    *listed = good && list_count ? parse_cabling(lists, list_count, error) : NULL;
    good = good && (*listed || !list_count);
    *named = good && list_count < count ? rows : NULL;
    if (!*named)
        named_plan_free(rows);
    for (size_t i = 0; i < list_count; i++)
        free(lists[i].text);
    free(lists);
    return good;
}
