/* Growable arrays in a context's memory. A zeroed one is empty. */
#ifndef GRADC_BASE_VECTOR_H
#define GRADC_BASE_VECTOR_H

#include "base/context.h"

#define VECTOR(T)                                                                                  \
    struct {                                                                                       \
        T *items; /* NOLINT(bugprone-macro-parentheses): a type */                                 \
        int count, capacity;                                                                       \
    }

/* `item` is evaluated first, so it may itself push to the vector. */
#define PUSH(cx, vector, ...)                                                                      \
    do {                                                                                           \
        __typeof__(*(vector).items) pushed_ = (__VA_ARGS__);                                       \
        if (!(vector).items || (vector).count == (vector).capacity)                                \
            (vector).items =                                                                       \
                vector_grow(cx, (vector).items, &(vector).capacity, sizeof(__typeof__(pushed_)));  \
        (vector).items[(vector).count++] = pushed_;                                                \
    } while (0)

#define POP(vector) ((vector).items[--(vector).count])
#define LAST(vector) ((vector).items[(vector).count - 1])

/* Declares `item` as a copy of each element in turn, those pushed meanwhile included. */
#define FOR_EACH(item, vector) FOR_EACH_INDEXED(item##_index_, item, vector)

/* Also declares `index` as the element's position. */
#define FOR_EACH_INDEXED(index, item, vector)                                                      \
    for (int(index) = 0, item##_go = 1; item##_go && (index) < (vector).count; (index)++)          \
        for (__typeof__ (*(vector).items)(item) = (item##_go = 0, (vector).items[index]);          \
             !item##_go; item##_go = 1)

typedef VECTOR(const char *) Strings;

void *vector_grow(Context *cx, const void *items, int *capacity, size_t item_size)
    __attribute__((returns_nonnull));

#endif
