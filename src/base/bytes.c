#include "ibtop/base/bytes.h"

#include <string.h>

enum { LONGEST_NUMBER = 10, MORE = 0x80 };

void bytes_add(byte_list *list, const void *bytes, size_t size)
{
    if (!size)
        return;
    VECTOR_RESERVE(list, size);
    memcpy(list->items + list->count, bytes, size);
    list->count += size;
}

void bytes_add_number(byte_list *list, uint64_t number)
{
    VECTOR_RESERVE(list, LONGEST_NUMBER);
    uint8_t *next = list->items + list->count;
    for (; number >= MORE; number >>= 7)
        *next++ = (uint8_t)(number | MORE);
    *next++ = (uint8_t)number;
    list->count = (size_t)(next - list->items);
}

void bytes_add_sized(byte_list *list, const void *bytes, size_t size)
{
    bytes_add_number(list, size);
    bytes_add(list, bytes, size);
}

uint64_t cursor_number(struct byte_cursor *cursor)
{
    uint64_t number = 0;
    for (unsigned shift = 0; cursor->left && shift < 64; shift += 7) {
        const uint8_t byte = *cursor->next++;
        cursor->left--;
        number |= (uint64_t)(byte & (MORE - 1)) << shift;
        if (byte < MORE)
            return number;
    }
    cursor->overrun = true;
    return 0;
}

struct byte_cursor cursor_sized(struct byte_cursor *cursor)
{
    const uint64_t size = cursor_number(cursor);
    cursor->overrun |= size > cursor->left;
    if (cursor->overrun)
        return (struct byte_cursor){.next = (const uint8_t *)""};
    const struct byte_cursor part = {.next = cursor->next, .left = size};
    cursor->next += size;
    cursor->left -= size;
    return part;
}
