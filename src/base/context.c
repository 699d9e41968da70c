#include "base/context.h"

#include "base/limits.h"

#include <stdlib.h>
#include <string.h>

enum { BLOCK_BYTES = 256 * 1024, ALIGNMENT = 16 };

struct ArenaBlock {
    ArenaBlock *next;
    size_t used, capacity;
    _Alignas(ALIGNMENT) unsigned char bytes[];
};

struct Cleanup {
    Cleanup *next;
    void (*release)(void *resource);
    void *resource;
};

void context_release(Context *cx) {
    while (cx->cleanups) {
        Cleanup *cleanup = cx->cleanups;
        cx->cleanups = cleanup->next;
        cleanup->release(cleanup->resource);
        free(cleanup);
    }
    while (cx->blocks) {
        ArenaBlock *block = cx->blocks;
        cx->blocks = block->next;
        free(block);
    }
    *cx = (Context){0};
}

bool context_try(Context *cx, void (*action)(Context *cx, void *state), void *state) {
    jmp_buf unwind;
    jmp_buf *const outer = cx->unwind;
    const CallSite *const calls = cx->calls;
    cx->unwind = &unwind;
    if (setjmp(unwind)) {
        cx->unwind = outer;
        cx->calls = calls;
        return false;
    }
    action(cx, state);
    cx->unwind = outer;
    return true;
}

void context_unwind(Context *cx) {
    longjmp(*cx->unwind, 1);
}

static _Noreturn void fail_out_of_memory(Context *cx, bool met_limit) {
    cx->out_of_memory = true;
    cx->met_limit = met_limit;
    context_unwind(cx);
}

void context_defer(Context *cx, void (*release)(void *resource), void *resource) {
    Cleanup *cleanup = malloc(sizeof *cleanup);
    if (!cleanup) {
        release(resource);
        fail_out_of_memory(cx, false);
    }
    *cleanup = (Cleanup){cx->cleanups, release, resource};
    cx->cleanups = cleanup;
}

static ArenaBlock *add_block(Context *cx, size_t bytes) {
    bool dedicated = bytes > BLOCK_BYTES / 4;
    size_t capacity = dedicated ? bytes : BLOCK_BYTES;
    if (capacity > LIMIT_COMPILER_BYTES - cx->allocated) fail_out_of_memory(cx, true);
    ArenaBlock *block = calloc(1, sizeof *block + capacity);
    if (!block) fail_out_of_memory(cx, false);
    cx->allocated += capacity;
    block->capacity = capacity;
    /* A dedicated block goes second, so that the current one keeps filling. */
    ArenaBlock **link = dedicated && cx->blocks ? &cx->blocks->next : &cx->blocks;
    block->next = *link;
    *link = block;
    return block;
}

void *allocate(Context *cx, size_t count, size_t size) {
    if (size && count > LIMIT_COMPILER_BYTES / size) fail_out_of_memory(cx, true);
    size_t bytes = (count * size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    ArenaBlock *block = cx->blocks;
    if (!block || block->capacity - block->used < bytes) block = add_block(cx, bytes);
    void *memory = block->bytes + block->used;
    block->used += bytes;
    return memory;
}

void *duplicate(Context *cx, const void *items, size_t count, size_t size) {
    void *copy = allocate(cx, count, size);
    if (count) memcpy(copy, items, count * size);
    return copy;
}
