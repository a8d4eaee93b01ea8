/* Allocation that ends the program when it fails, and growing arrays. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define SMALLER(a, b) ((a) < (b) ? (a) : (b))
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, as qsort takes them. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* Zeroed, and never NULL. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));
/* Likewise, for one object whose type asks for more alignment than malloc gives. */
void *allocate_aligned(size_t alignment, size_t size) __attribute__((returns_nonnull));
/* Resizes an array, and zeroes what it gains. */
void *reallocate(void *items, size_t old_count, size_t count, size_t size)
    __attribute__((returns_nonnull));
void *duplicate(const void *items, size_t count, size_t size) __attribute__((returns_nonnull));
char *duplicate_text(const char *text) __attribute__((returns_nonnull));

/* For a shared object's count of references, and for saving, which shares code with loading. */
static inline void *without_const(const void *object)
{
    const union {
        const void *shared;
        void *owned;
    } pointer = {object};
    return pointer.owned;
}

/* Counts who shares an object. All zeros is its maker alone. */
struct holders {
    atomic_int others;
};

static inline void holders_add(const struct holders *holders)
{
    atomic_fetch_add(&((struct holders *)without_const(holders))->others, 1);
}

/* Returns whether that was the last one, who then frees the object. */
static inline bool holders_remove(const struct holders *holders)
{
    return atomic_fetch_sub(&((struct holders *)without_const(holders))->others, 1) == 0;
}

/* A growing array. All zeros is an empty one; free(items) releases it. */
#define VECTOR(type)             \
    struct {                     \
        __typeof__(type) *items; \
        size_t count, capacity;  \
    }

typedef VECTOR(uint32_t) index_list;

/* Appends a value. Earlier items may move, so the value must not point into them. */
#define VECTOR_PUSH(vector, ...)                          \
    do {                                                  \
        VECTOR_RESERVE(vector, 1);                        \
        (vector)->items[(vector)->count] = (__VA_ARGS__); \
        (vector)->count++;                                \
    } while (0)

/* The copy must hold no memory of its own. */
#define VECTOR_COPY(copy, vector)                        \
    ((copy)->count = (copy)->capacity = (vector)->count, \
     (copy)->items =                                     \
         duplicate((vector)->items, (vector)->count, sizeof(__typeof__(*(vector)->items))))

#define VECTOR_RESERVE(vector, more)                                                    \
    ((vector)->items =                                                                  \
         vector_reserve((vector)->items, &(vector)->capacity, (vector)->count + (more), \
                        sizeof(__typeof__(*(vector)->items))))

void *vector_grow(void *items, size_t *capacity, size_t needed, size_t size)
    __attribute__((returns_nonnull));

static inline void *vector_reserve(void *items, size_t *capacity, size_t needed, size_t size)
{
    return items && needed <= *capacity ? items : vector_grow(items, capacity, needed, size);
}
