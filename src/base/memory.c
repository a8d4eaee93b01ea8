#include "ibtop/base/memory.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ibtop/base/error.h"

enum { LARGE_BLOCK = 16 << 20 };

static void *checked(void *memory)
{
    if (!memory) {
        complain("out of memory");
        exit(EXIT_FAILURE);
    }
    return memory;
}

/* The largest subnets get such blocks afresh in every sweep, and small pages cost a fifth of it. */
static void *in_huge_pages(void *memory, size_t bytes)
{
    if (bytes >= LARGE_BLOCK) {
        const size_t offset = (uintptr_t)memory % (size_t)getpagesize();
        madvise((char *)memory - offset, offset + bytes, MADV_HUGEPAGE);
    }
    return memory;
}

void *allocate(size_t count, size_t size)
{
    return in_huge_pages(checked(calloc(LARGER(count, 1), size)), count * size);
}

void *allocate_aligned(size_t alignment, size_t size)
{
    return memset(checked(aligned_alloc(alignment, size)), 0, size);
}

void *reallocate(void *items, size_t old_count, size_t count, size_t size)
{
    if (!items)
        return allocate(count, size);
    char *moved = checked(reallocarray(items, LARGER(count, 1), size));
    if (count > old_count)
        memset(moved + old_count * size, 0, (count - old_count) * size);
    return moved;
}

void *duplicate(const void *items, size_t count, size_t size)
{
    void *copy = allocate(count, size);
    if (count)
        memcpy(copy, items, count * size);
    return copy;
}

char *duplicate_text(const char *text)
{
    return duplicate(text, strlen(text) + 1, 1);
}

void *vector_grow(void *items, size_t *capacity, size_t needed, size_t size)
{
    *capacity = LARGER(needed, *capacity * 2 + 8);
    return in_huge_pages(checked(reallocarray(items, *capacity, size)), *capacity * size);
}
