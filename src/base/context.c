#include "base/context.h"

#include "base/limits.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_BLOCK_BYTES = 4 * 1024, BLOCK_BYTES = 256 * 1024, ALIGNMENT = 16 };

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

static void free_blocks(Context *cx) {
    while (cx->blocks) {
        ArenaBlock *block = cx->blocks;
        cx->blocks = block->next;
        free(block);
    }
}

void context_release(Context *cx) {
    while (cx->cleanups) {
        Cleanup *cleanup = cx->cleanups;
        cx->cleanups = cleanup->next;
        cleanup->release(cleanup->resource);
        free(cleanup);
    }
    for (Context *scratch = cx->next_scratch, *next; scratch; scratch = next) {
        next = scratch->next_scratch;
        close_scratch(scratch);
    }
    free_blocks(cx);
    *cx = (Context){0};
}

bool context_try(Context *cx, void (*action)(Context *cx, void *state), void *state) {
    jmp_buf unwind;
    Context *volatile const lasting = lasting_context(cx);
    jmp_buf *const outer = lasting->unwind;
    const CallSite *const calls = lasting->calls;
    lasting->unwind = &unwind;
    if (setjmp(unwind)) {
        lasting->unwind = outer;
        lasting->calls = calls;
        return false;
    }
    action(cx, state);
    lasting->unwind = outer;
    return true;
}

void context_unwind(Context *cx) {
    longjmp(*lasting_context(cx)->unwind, 1);
}

static _Noreturn void fail_out_of_memory(Context *cx, bool met_limit) {
    cx = lasting_context(cx);
    cx->out_of_memory = true;
    cx->met_limit = met_limit;
    context_unwind(cx);
}

Context *open_scratch(Context *cx) {
    cx = lasting_context(cx);
    Context *scratch = malloc(sizeof *scratch);
    if (!scratch) fail_out_of_memory(cx, false);
    *scratch = (Context){.owner = cx, .next_scratch = cx->next_scratch, .previous_scratch = cx};
    if (cx->next_scratch) cx->next_scratch->previous_scratch = scratch;
    return cx->next_scratch = scratch;
}

void close_scratch(Context *scratch) {
    scratch->previous_scratch->next_scratch = scratch->next_scratch;
    if (scratch->next_scratch) scratch->next_scratch->previous_scratch = scratch->previous_scratch;
    scratch->owner->allocated -= scratch->held;
    free_blocks(scratch);
    free(scratch);
}

void context_defer(Context *cx, void (*release)(void *resource), void *resource) {
    cx = lasting_context(cx);
    Cleanup *cleanup = malloc(sizeof *cleanup);
    if (!cleanup) {
        release(resource);
        fail_out_of_memory(cx, false);
    }
    *cleanup = (Cleanup){cx->cleanups, release, resource};
    cx->cleanups = cleanup;
}

static ArenaBlock *add_block(Context *cx, size_t bytes) {
    Context *lasting = lasting_context(cx);
    /* Blocks grow with the context, so that a small one is cheap. */
    size_t usual = cx->held < BLOCK_BYTES ? cx->held + FIRST_BLOCK_BYTES : BLOCK_BYTES;
    bool dedicated = bytes > usual / 4;
    size_t capacity = dedicated ? bytes : usual;
    if (capacity > LIMIT_COMPILER_BYTES - lasting->allocated) fail_out_of_memory(cx, true);
    ArenaBlock *block = calloc(1, sizeof *block + capacity);
    if (!block) fail_out_of_memory(cx, false);
    cx->held += capacity;
    lasting->allocated += capacity;
    if (lasting->allocated > lasting->peak) lasting->peak = lasting->allocated;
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
