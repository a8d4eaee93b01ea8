#include "records.h"

#include <string.h>

#include "ibtop/base/text.h"

enum { MOST_COLUMNS = 2048, WORTH_A_BLOCK = 512 };

static void cut_around(struct body *body, size_t payload_size)
{
    if (payload_size >= WORTH_A_BLOCK)
        VECTOR_PUSH(&body->cuts, body->bytes.count);
}

static void add_head(byte_list *bytes, const char *name, enum record_form form, size_t size)
{
    bytes_add_sized(bytes, name, strlen(name));
    bytes_add_number(bytes, form);
    bytes_add_number(bytes, size);
}

void body_add(struct body *body, const char *name, enum record_form form, const byte_list *payload)
{
    add_head(&body->bytes, name, form, payload->count);
    cut_around(body, payload->count);
    bytes_add(&body->bytes, payload->items, payload->count);
    cut_around(body, payload->count);
}

static size_t size_as_records(const struct archive *archive)
{
    byte_list heads = {0};
    size_t payloads = 0;
    for (size_t i = 0; i < archive->columns.count; i++) {
        const struct archive_column *column = &archive->columns.items[i];
        if (column->bytes.count)
            add_head(&heads, column->name, FORM_WHOLE, column->bytes.count);
        payloads += column->bytes.count;
    }
    free(heads.items);
    return heads.count + payloads;
}

void body_add_checkpoint(struct body *body, const struct archive *checkpoint)
{
    const size_t size = size_as_records(checkpoint);
    add_head(&body->bytes, CHECKPOINT_RECORD, FORM_PASSING, size);
    cut_around(body, size);
    for (size_t i = 0; i < checkpoint->columns.count; i++) {
        const struct archive_column *column = &checkpoint->columns.items[i];
        if (!column->bytes.count)
            continue;
        add_head(&body->bytes, column->name, FORM_WHOLE, column->bytes.count);
        bytes_add(&body->bytes, column->bytes.items, column->bytes.count);
    }
    cut_around(body, size);
}

/* Number by number, for as many as `left` has. Where `right` runs out it gives zeros. */
static byte_list combine(struct byte_cursor left, struct byte_cursor right, bool subtract)
{
    byte_list result = {0};
    while (left.left) {
        const uint64_t first = unzigzag(cursor_number(&left));
        const uint64_t second = unzigzag(cursor_number(&right));
        bytes_add_number(&result, zigzag(subtract ? first - second : first + second));
    }
    return result;
}

static void add_change(struct body *body, const struct archive_column *column,
                       const byte_list *known)
{
    if (!column->is_numbers || !known->count) {
        body_add(body, column->name, FORM_WHOLE, &column->bytes);
        return;
    }
    const byte_list difference = combine(cursor_over(&column->bytes), cursor_over(known), true);
    body_add(body, column->name, FORM_DIFFERENCE, &difference);
    free(difference.items);
}

void body_add_changes(struct body *body, struct archive *fresh, struct archive *known)
{
    for (size_t i = 0; i < fresh->columns.count; i++) {
        struct archive_column *column = &fresh->columns.items[i];
        byte_list *before = &archive_column(known, column->name)->bytes;
        if (before->count == column->bytes.count &&
            (!before->count || memcmp(before->items, column->bytes.items, before->count) == 0))
            continue;
        add_change(body, column, before);
        free(before->items);
        *before = column->bytes;
        column->bytes = (byte_list){0};
    }
}

void body_free(struct body *body)
{
    free(body->bytes.items);
    free(body->cuts.items);
    *body = (struct body){0};
}

bool record_next(struct byte_cursor *body, struct record *record)
{
    if (!body->left)
        return false;
    const struct byte_cursor name = cursor_sized(body);
    text_clean(record->name, sizeof record->name, (const char *)name.next, name.left);
    record->form = cursor_number(body);
    record->payload = cursor_sized(body);
    return !body->overrun;
}

void body_cut_checkpoint(byte_list *body)
{
    struct byte_cursor rest = cursor_over(body);
    size_t start = 0;
    for (struct record record; record_next(&rest, &record); start = body->count - rest.left)
        if (!rest.left && record.form == FORM_PASSING &&
            strcmp(record.name, CHECKPOINT_RECORD) == 0) {
            *body = (byte_list){reallocate(body->items, body->count, start, 1), start, start};
            return;
        }
}

static bool is_within_limits(const struct archive *archive)
{
    size_t total = 0;
    for (size_t i = 0; i < archive->columns.count; i++)
        total += archive->columns.items[i].bytes.count;
    return archive->columns.count <= MOST_COLUMNS && total <= MOST_BODY_BYTES;
}

bool record_apply(const struct record *record, struct archive *archive)
{
    if (record->form > FORM_DIFFERENCE)
        return true;
    byte_list *column = &archive_column(archive, record->name)->bytes;
    byte_list bytes = {0};
    if (record->form == FORM_DIFFERENCE)
        bytes = combine(record->payload, cursor_over(column), false);
    else
        bytes_add(&bytes, record->payload.next, record->payload.left);
    free(column->items);
    *column = bytes;
    return is_within_limits(archive);
}
