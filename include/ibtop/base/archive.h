/*
 * Tables as named columns of bytes, for recordings. One function describes a table for both saving
 * and loading: it opens the table, then names each member of the array that holds the rows.
 *
 *     ARCHIVE_VECTOR(archive, "flap", &flaps, MOST_FLAPS);
 *     ARCHIVE_INDEX(archive, "port", flaps.items, port, port_count);
 *     ARCHIVE_TIME(archive, "at", flaps.items, at);
 *
 * What is loaded is untrusted. A value out of range is not stored, and makes the archive unsound.
 * A column that is absent loads as zeros, NO_INDEX or "".
 */
#pragma once

#include "ibtop/base/bytes.h"
#include "ibtop/base/index_map.h"

enum { ARCHIVE_NAME_SIZE = 64 };

struct archive_column {
    char name[ARCHIVE_NAME_SIZE];
    byte_list bytes;
    bool is_numbers;
};

/* All zeros is an empty one, for saving. */
struct archive {
    VECTOR(struct archive_column) columns;
    struct index_map by_name;
    bool loading;
    bool unsound;
    const char *table; /* the one that is open */
    size_t rows;
};

enum member_kind {
    MEMBER_NUMBER, /* unsigned, bool or enum, up to `limit`; or a float or double, as its bits */
    MEMBER_INDEX,  /* uint32_t below `limit`, or NO_INDEX */
    MEMBER_TIME,   /* nanoseconds, small enough that sums and differences cannot overflow */
    MEMBER_TEXT,   /* char[] */
    MEMBER_STRING, /* char *, allocated, of up to `limit` bytes; loading overwrites the pointer */
};

struct member {
    enum member_kind kind;
    void *items;
    size_t stride, offset, size;
    uint64_t limit;
    size_t repeats; /* of a number in an array; 0 for one alone */
};

/* Opens a table. Returns the rows: those given when saving, those stored when loading. */
size_t archive_table(struct archive *archive, const char *name, size_t rows, size_t most_rows);
/* Opens a table whose rows the caller knows. Loading any other number is unsound. */
void archive_fixed_table(struct archive *archive, const char *name, size_t rows);
void archive_member(struct archive *archive, const char *name, struct member member);
/* Makes the archive unsound unless the condition holds. Returns whether it is still sound. */
bool archive_require(struct archive *archive, bool condition);
void archive_free(struct archive *archive);

/* Adds it if it is absent. Valid until the next is added. */
struct archive_column *archive_column(struct archive *archive, const char *name);

/* Opens a table for a VECTOR. Loading replaces its items with zeroed ones; saving only reads. */
#define ARCHIVE_VECTOR(archive, name, vector, most_rows)                               \
    do {                                                                               \
        const size_t rows_ = archive_table(archive, name, (vector)->count, most_rows); \
        if ((archive)->loading) {                                                      \
            free((vector)->items);                                                     \
            (vector)->capacity = (vector)->count = rows_;                              \
            (vector)->items = allocate((vector)->count, sizeof(*(vector)->items));     \
        }                                                                              \
    } while (0)

#define ARCHIVE_MEMBER(archive, name, kind, items, field, limit, repeats)     \
    archive_member(archive, name,                                             \
                   (struct member){kind, items, sizeof(__typeof__(*(items))), \
                                   offsetof(__typeof__(*(items)), field),     \
                                   sizeof(__typeof__((items)->field)), limit, repeats})

/* Any value of an unsigned integer, a float or a double. */
#define ARCHIVE_NUMBER(archive, name, items, field) \
    ARCHIVE_MEMBER(archive, name, MEMBER_NUMBER, items, field, UINT64_MAX, 0)
#define ARCHIVE_UP_TO(archive, name, items, field, most) \
    ARCHIVE_MEMBER(archive, name, MEMBER_NUMBER, items, field, most, 0)
#define ARCHIVE_FLAG(archive, name, items, field) ARCHIVE_UP_TO(archive, name, items, field, 1)
#define ARCHIVE_ARRAY(archive, name, items, field) \
    ARCHIVE_MEMBER(archive, name, MEMBER_NUMBER, items, field, UINT64_MAX, COUNT_OF((items)->field))
#define ARCHIVE_INDEX(archive, name, items, field, count) \
    ARCHIVE_MEMBER(archive, name, MEMBER_INDEX, items, field, count, 0)
#define ARCHIVE_TIME(archive, name, items, field) \
    ARCHIVE_MEMBER(archive, name, MEMBER_TIME, items, field, 0, 0)
#define ARCHIVE_TEXT(archive, name, items, field) \
    ARCHIVE_MEMBER(archive, name, MEMBER_TEXT, items, field, 0, 0)
#define ARCHIVE_STRING(archive, name, items, field, most_bytes) \
    ARCHIVE_MEMBER(archive, name, MEMBER_STRING, items, field, most_bytes, 0)
/* For a member with a `value` that may not be `known`. The name must be a literal. */
/* NOLINTBEGIN(bugprone-macro-parentheses): offsetof takes none */
#define ARCHIVE_COUNT(archive, name, items, field)      \
    (ARCHIVE_NUMBER(archive, name, items, field.value), \
     ARCHIVE_FLAG(archive, name ".known", items, field.known))
/* NOLINTEND(bugprone-macro-parentheses) */

/* A time is refused beyond this, either way: 146 years. */
#define LATEST_TIME (((int64_t)1 << 62) - 1)

static inline bool is_sound_time(uint64_t bits)
{
    return bits <= LATEST_TIME || 0 - bits <= LATEST_TIME;
}
