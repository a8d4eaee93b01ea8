#include "ibtop/model/fact_table.h"

#include <assert.h>
#include <string.h>

#include "ibtop/base/index_map.h"
#include "ibtop/base/memory.h"

enum { PAGE_ROWS = 16 };

struct page {
    struct holders holders;
    _Alignas(8) char rows[];
};

struct fact_table {
    struct holders holders;
    size_t size;
    VECTOR(struct page *) pages; /* NULL for one without facts */
};

static const struct page *page_of(const struct fact_table *table, uint32_t index)
{
    return table && index / PAGE_ROWS < table->pages.count ? table->pages.items[index / PAGE_ROWS]
                                                           : NULL;
}

const void *fact_at(const struct fact_table *table, uint32_t index)
{
    static const _Alignas(8) char nothing[MOST_FACT_BYTES];
    const struct page *page = page_of(table, index);
    return page ? page->rows + index % PAGE_ROWS * table->size : nothing;
}

static void release_page(struct page *page)
{
    if (page && holders_remove(&page->holders))
        free(page);
}

void fact_table_assign(const struct fact_table **place, const struct fact_table *table)
{
    struct fact_table *before = without_const(*place);
    if (table)
        holders_add(&table->holders);
    *place = table;
    if (!before || !holders_remove(&before->holders))
        return;
    for (size_t i = 0; i < before->pages.count; i++)
        release_page(before->pages.items[i]);
    free(before->pages.items);
    free(before);
}

static struct fact_table *unshared(const struct fact_table **place, size_t size)
{
    if (*place && !atomic_load(&(*place)->holders.others))
        return without_const(*place);
    struct fact_table *copy = allocate(1, sizeof *copy);
    copy->size = size;
    if (*place)
        VECTOR_COPY(&copy->pages, &(*place)->pages);
    for (size_t i = 0; i < copy->pages.count; i++)
        if (copy->pages.items[i])
            holders_add(&copy->pages.items[i]->holders);
    fact_table_assign(place, NULL);
    *place = copy;
    return copy;
}

void fact_put(const struct fact_table **table, uint32_t index, const void *fact, size_t size)
{
    assert(size <= MOST_FACT_BYTES);
    struct fact_table *own = unshared(table, size);
    while (own->pages.count <= index / PAGE_ROWS)
        VECTOR_PUSH(&own->pages, NULL);
    struct page **page = &own->pages.items[index / PAGE_ROWS];
    if (!*page || atomic_load(&(*page)->holders.others)) {
        struct page *copy = allocate(1, sizeof *copy + PAGE_ROWS * size);
        if (*page)
            memcpy(copy->rows, (*page)->rows, PAGE_ROWS * size);
        release_page(*page);
        *page = copy;
    }
    memcpy((*page)->rows + index % PAGE_ROWS * size, fact, size);
}

uint32_t fact_next_change(const struct fact_table *table, const struct fact_table *before,
                          uint32_t from)
{
    if (!table || table == before)
        return NO_INDEX;
    for (uint32_t index = from; index / PAGE_ROWS < table->pages.count; index++) {
        if (page_of(table, index) == page_of(before, index))
            index |= PAGE_ROWS - 1;
        else if (memcmp(fact_at(table, index), fact_at(before, index), table->size) != 0)
            return index;
    }
    return NO_INDEX;
}
