#include "ibtop/base/memory.h"

#include <malloc.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ibtop/base/error.h"

/* Below this, a huge page that is only partly used would waste too large a share. */
enum { FEWEST_BYTES_FOR_HUGE_PAGES = 6 << 20 };

/*
 * A large fabric's arrays would cost thousands of page faults in each sweep. The advice covers
 * whole pages around the block, since a mapping that is split can no longer be resized in place.
 */
static void prefer_huge_pages(char *memory)
{
    const size_t lead = (uintptr_t)memory % (size_t)getpagesize();
    madvise(memory - lead, lead + malloc_usable_size(memory), MADV_HUGEPAGE);
}

static void *checked(void *memory, size_t bytes)
{
    if (!memory) {
        complain("out of memory");
        exit(EXIT_FAILURE);
    }
    if (bytes >= FEWEST_BYTES_FOR_HUGE_PAGES)
        prefer_huge_pages(memory);
    return memory;
}

void *allocate(size_t count, size_t size)
{
    return checked(calloc(LARGER(count, 1), size), count * size);
}

void *allocate_aligned(size_t alignment, size_t size)
{
    return memset(checked(aligned_alloc(alignment, size), size), 0, size);
}

void *reallocate(void *items, size_t old_count, size_t count, size_t size)
{
    if (!items)
        return allocate(count, size);
    char *moved = checked(reallocarray(items, LARGER(count, 1), size), count * size);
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
    return checked(reallocarray(items, *capacity, size), *capacity * size);
}
