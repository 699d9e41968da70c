#include "base/vector.h"

#include <string.h>

void *vector_grow(Context *cx, const void *items, int *capacity, size_t item_size) {
    size_t old = (size_t)*capacity;
    size_t wanted = old ? 2 * old : 4;
    void *grown = allocate(cx, wanted, item_size);
    if (old) memcpy(grown, items, old * item_size);
    *capacity = (int)wanted;
    return grown;
}
