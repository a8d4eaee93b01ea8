/* Byte strings, and numbers in them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "ibtop/base/memory.h"

typedef VECTOR(uint8_t) byte_list;

/* Reading past the end gives zeros, and sets `overrun`. */
struct byte_cursor {
    const uint8_t *next;
    size_t left;
    bool overrun;
};

void bytes_add(byte_list *list, const void *bytes, size_t size);
/* Unsigned LEB128. */
void bytes_add_number(byte_list *list, uint64_t number);
/* The size, then the bytes. */
void bytes_add_sized(byte_list *list, const void *bytes, size_t size);

uint64_t cursor_number(struct byte_cursor *cursor);
struct byte_cursor cursor_sized(struct byte_cursor *cursor);

static inline uint8_t cursor_byte(struct byte_cursor *cursor)
{
    cursor->overrun |= !cursor->left;
    if (!cursor->left)
        return 0;
    cursor->left--;
    return *cursor->next++;
}

static inline struct byte_cursor cursor_over(const byte_list *list)
{
    return (struct byte_cursor){.next = list->items, .left = list->count};
}

/* Makes a difference of either sign small: 0, -1, 1, -2 become 0, 1, 2, 3. */
static inline uint64_t zigzag(uint64_t difference)
{
    return difference << 1 ^ (0 - (difference >> 63));
}

static inline uint64_t unzigzag(uint64_t number)
{
    return number >> 1 ^ (0 - (number & 1));
}
