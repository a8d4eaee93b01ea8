#include "ibtop/base/archive.h"

#include <string.h>

#include "ibtop/base/text.h"

/* NULL if it is absent. */
static const struct archive_column *archive_find(const struct archive *archive, const char *name)
{
    const uint32_t index = index_map_get(&archive->by_name, hash_text(name));
    return index == NO_INDEX ? NULL : &archive->columns.items[index];
}

struct archive_column *archive_column(struct archive *archive, const char *name)
{
    const uint32_t index = index_map_get(&archive->by_name, hash_text(name));
    if (index != NO_INDEX)
        return &archive->columns.items[index];
    struct archive_column column = {0};
    text_format(column.name, sizeof column.name, "%s", name);
    index_map_put(&archive->by_name, hash_text(name), (uint32_t)archive->columns.count);
    VECTOR_PUSH(&archive->columns, column);
    return &archive->columns.items[archive->columns.count - 1];
}

void archive_free(struct archive *archive)
{
    for (size_t i = 0; i < archive->columns.count; i++)
        free(archive->columns.items[i].bytes.items);
    free(archive->columns.items);
    index_map_free(&archive->by_name);
    *archive = (struct archive){.loading = archive->loading};
}

bool archive_require(struct archive *archive, bool condition)
{
    archive->unsound |= !condition;
    return !archive->unsound;
}

/* The column with the table's name has a byte for each row, so a count is never just claimed. */
size_t archive_table(struct archive *archive, const char *name, size_t rows, size_t most_rows)
{
    if (archive->loading) {
        const struct archive_column *column = archive_find(archive, name);
        rows = column ? column->bytes.count : 0;
        rows = archive_require(archive, rows <= most_rows) ? rows : 0;
    } else {
        byte_list *bytes = &archive_column(archive, name)->bytes;
        free(bytes->items);
        *bytes = (byte_list){allocate(rows, 1), rows, rows};
    }
    archive->table = name;
    return archive->rows = rows;
}

void archive_fixed_table(struct archive *archive, const char *name, size_t rows)
{
    archive_require(archive, archive_table(archive, name, rows, rows) == rows);
}

/* Each size has its own copy, which the compiler then makes a plain load. */
static uint64_t fetch(const void *place, size_t size)
{
    union {
        uint8_t one;
        uint16_t two;
        uint32_t four;
        uint64_t eight;
    } number = {0};
    if (size == 8)
        memcpy(&number, place, 8);
    else if (size == 4)
        memcpy(&number, place, 4);
    else if (size == 2)
        memcpy(&number, place, 2);
    else
        memcpy(&number, place, 1);
    return size == 8 ? number.eight : size == 4 ? number.four : size == 2 ? number.two : number.one;
}

static void store(void *place, size_t size, uint64_t number)
{
    if (size == 8)
        memcpy(place, &number, 8);
    else if (size == 4)
        memcpy(place, &(uint32_t){(uint32_t)number}, 4);
    else if (size == 2)
        memcpy(place, &(uint16_t){(uint16_t)number}, 2);
    else
        *(uint8_t *)place = (uint8_t)number;
}

static char *place_of(const struct member *member, size_t row)
{
    return (char *)member->items + row * member->stride + member->offset;
}

static void save_numbers(byte_list *bytes, const struct member *member, size_t rows)
{
    const size_t repeats = LARGER(member->repeats, 1), size = member->size / repeats;
    uint64_t before = 0;
    for (size_t element = 0; element < repeats; element++) {
        for (size_t row = 0; row < rows; row++) {
            uint64_t number = fetch(place_of(member, row) + element * size, size);
            if (member->kind == MEMBER_INDEX)
                number = (uint32_t)(number + 1);
            bytes_add_number(bytes, zigzag(number - before));
            before = number;
        }
    }
}

static bool is_in_range(const struct member *member, size_t size, uint64_t number)
{
    if (member->kind == MEMBER_TIME)
        return is_sound_time(number);
    return number <= member->limit && number <= UINT64_MAX >> (64 - 8 * size);
}

static bool load_numbers(struct byte_cursor *cursor, const struct member *member, size_t rows)
{
    const size_t repeats = LARGER(member->repeats, 1), size = member->size / repeats;
    uint64_t number = 0;
    for (size_t element = 0; element < repeats; element++) {
        for (size_t row = 0; row < rows; row++) {
            number += unzigzag(cursor_number(cursor));
            if (!is_in_range(member, size, number))
                return false;
            store(place_of(member, row) + element * size, size,
                  number - (member->kind == MEMBER_INDEX));
        }
    }
    return true;
}

static void save_texts(byte_list *bytes, const struct member *member, size_t rows)
{
    for (size_t row = 0; row < rows; row++) {
        const char *text = place_of(member, row);
        if (member->kind == MEMBER_STRING)
            memcpy(&text, place_of(member, row), sizeof text);
        bytes_add_sized(bytes, text, text ? strlen(text) : 0);
    }
}

static bool load_texts(struct byte_cursor *cursor, const struct member *member, size_t rows)
{
    for (size_t row = 0; row < rows; row++) {
        const struct byte_cursor stored = cursor_sized(cursor);
        char *text = place_of(member, row);
        size_t size = member->size;
        if (member->kind == MEMBER_STRING) {
            size = SMALLER(stored.left, member->limit) + 1;
            text = allocate(size, 1);
            memcpy(place_of(member, row), &text, sizeof text);
        }
        text_clean(text, size, (const char *)stored.next, stored.left);
    }
    return true;
}

void archive_member(struct archive *archive, const char *name, struct member member)
{
    char full_name[ARCHIVE_NAME_SIZE];
    text_format(full_name, sizeof full_name, "%s.%s", archive->table, name);
    const bool is_numbers = member.kind < MEMBER_TEXT;
    if (!archive->loading) {
        struct archive_column *column = archive_column(archive, full_name);
        column->bytes.count = 0;
        column->is_numbers = is_numbers;
        (is_numbers ? save_numbers : save_texts)(&column->bytes, &member, archive->rows);
        return;
    }
    const struct archive_column *column = archive_find(archive, full_name);
    struct byte_cursor cursor = column ? cursor_over(&column->bytes) : (struct byte_cursor){0};
    const bool absent = !cursor.left;
    const bool in_range = (is_numbers ? load_numbers : load_texts)(&cursor, &member, archive->rows);
    archive_require(archive, in_range && (absent || (!cursor.left && !cursor.overrun)));
}
