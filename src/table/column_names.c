#include <strings.h>

#include "ibtop/base/text.h"
#include "ibtop/table/table.h"

const struct column *column_named(const struct view *view, const char *name, struct error *error)
{
    char choices[sizeof error->text] = "";
    for (size_t i = 0; i < view->column_count; i++) {
        const struct column *column = &view->columns[i];
        if (strcasecmp(column->name, name) == 0)
            return column;
        if (column->in_batch)
            text_append(choices, sizeof choices, "%s, ", column->name);
    }
    error_set(error, true,
              "unknown column '%.40s': the %s view has %sand more: 'ibtop --list-columns --view "
              "%s' lists them",
              name, view->name, choices, view->name);
    return NULL;
}
