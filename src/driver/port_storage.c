#include "driver/port_storage.h"

#include <stdlib.h>
#include <string.h>

enum { CACHE_LINE_BYTES = 64 };

static HeapBlock zeroed_block(Context *cx, size_t bytes) {
    char *block = calloc(1, bytes + CACHE_LINE_BYTES);
    if (!block) {
        cx->out_of_memory = true;
        context_unwind(cx);
    }
    return (HeapBlock){block, block + CACHE_LINE_BYTES - (uintptr_t)block % CACHE_LINE_BYTES};
}

static void release_block(void *block) {
    free(((HeapBlock *)block)->allocated);
}

HeapBlock *new_heap_block(Context *cx, size_t bytes) {
    HeapBlock *block = NEW(cx, HeapBlock);
    context_defer(cx, release_block, block);
    *block = zeroed_block(cx, bytes);
    return block;
}

static size_t in_whole_lines(size_t bytes) {
    return (bytes + CACHE_LINE_BYTES - 1) / CACHE_LINE_BYTES * CACHE_LINE_BYTES;
}

static size_t bytes_with_rows(Leaf leaf, int64_t rows) {
    if (!leaf.length) return array_bytes(leaf.type);
    return array_bytes(leaf.type) / (size_t)leaf.type.dims[0] * (size_t)rows;
}

static void fill_with_ones(Array array) {
    Scalar one = convert_scalar((Scalar){.whole = 1}, I64, array.type.dtype);
    for (int64_t i = 0, count = element_count(array.type); i < count; i++)
        write_element(array.data, array.type.dtype, i, one);
}

void allocate_port(Context *cx, PortStorage *storage, int64_t rows) {
    const Layout *layout = storage->parameter->port->layout;
    int64_t passed = layout_bytes(layout);
    if (layout->length) passed = passed / layout->tensor.dims[0] * rows;
    size_t next_copy = in_whole_lines((size_t)passed), total = next_copy;
    FOR_EACH(leaf, storage->leaves)
        if (leaf.strides) total += in_whole_lines(bytes_with_rows(leaf, rows));
    if (!storage->block) {
        storage->block = new_heap_block(cx, 0);
        FOR_EACH_INDEXED(i, leaf, storage->leaves)
            storage->arrays[i].array.type =
                tensor_type(cx, leaf.type.dtype, leaf.type.rank, leaf.type.dims);
    }

    HeapBlock fresh = zeroed_block(cx, total);
    FOR_EACH_INDEXED(i, leaf, storage->leaves) {
        Array *array = &storage->arrays[i].array;
        const void *old = array->data;
        array->data = fresh.aligned + (leaf.strides ? next_copy : (size_t)leaf.offset);
        if (leaf.strides) next_copy += in_whole_lines(bytes_with_rows(leaf, rows));
        if (leaf.length) *(int64_t *)array->type.dims = rows;
        if (storage->parameter->passes == PASSES_COTANGENT) fill_with_ones(*array);
        if (old)
            memcpy(array->data, old,
                   bytes_with_rows(leaf, rows < storage->rows ? rows : storage->rows));
    }
    release_block(storage->block);
    *storage->block = fresh;
    storage->rows = rows;
}

/* Returns the end of the dense elements. */
static char *copy_axes(Type type, const int64_t *strides, char *strided, char *dense, bool packs) {
    size_t size = (size_t)dtypes[type.dtype].bytes;
    if (!type.rank) {
        memcpy(packs ? strided : dense, packs ? dense : strided, size);
        return dense + size;
    }
    Type item = {type.dtype, type.rank - 1, type.dims + 1};
    for (int64_t i = 0; i < type.dims[0]; i++)
        dense =
            copy_axes(item, strides + 1, strided + (size_t)(i * strides[0]) * size, dense, packs);
    return dense;
}

static void copy_leaves(const PortStorage *storage, bool packs) {
    FOR_EACH_INDEXED(i, leaf, storage->leaves)
        if (leaf.strides)
            copy_axes(storage->arrays[i].array.type, leaf.strides,
                      storage->block->aligned + leaf.offset, storage->arrays[i].array.data, packs);
}

void pack_structs(const PortStorage *storage) {
    copy_leaves(storage, true);
}

void unpack_structs(const PortStorage *storage) {
    copy_leaves(storage, false);
}
