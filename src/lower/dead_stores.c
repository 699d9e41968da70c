/* Dead store elimination, by one backward walk over the statements. */
#include "lower/passes.h"

/* `is_read` is indexed by buffer, and covers the statements that follow and stay. */
static bool is_needed(const bool *is_read, const Buffer *buffer) {
    return is_read[buffer->id] || buffer->storage == IN_OUTPUT || buffer->storage == IN_INOUT;
}

static bool sweep_kernel(Context *cx, bool *is_read, Kernel *kernel) {
    int kept = 0;
    FOR_EACH(store, kernel->stores)
        if (is_needed(is_read, store.access->buffer)) kernel->stores.items[kept++] = store;
    if (!kept) return false;
    kernel->stores.count = kept;
    index_kernel(cx, kernel);
    FOR_EACH(expr, kernel->exprs)
        if (expr->kind == EXPR_LOAD) is_read[expr->access->buffer->id] = true;
    return true;
}

static void keep_needed(const bool *is_read, Buffers *buffers) {
    int kept = 0;
    FOR_EACH(buffer, *buffers)
        if (is_needed(is_read, buffer)) buffers->items[kept++] = buffer;
    buffers->count = kept;
}

static void sweep(Context *cx, bool *is_read, Block *block);

/* Returns whether the statement stays. */
static bool sweep_statement(Context *cx, bool *is_read, Statement *statement) {
    switch (statement->kind) {
    case STATEMENT_KERNEL: return sweep_kernel(cx, is_read, statement->kernel);
    case STATEMENT_COPY:
        is_read[statement->from->id] |= is_needed(is_read, statement->to);
        return is_needed(is_read, statement->to);
    case STATEMENT_LOOP:
        /* The next trip reads the carries, but this walk has yet to see that. */
        FOR_EACH(carry, statement->passed) is_read[carry->id] = true;
        if (statement->count) is_read[statement->count->id] = true;
        if (statement->condition) is_read[statement->condition->id] = true;
        break;
    case STATEMENT_CALL:
        FOR_EACH(argument, statement->call->arguments) is_read[argument->id] = true;
        break;
    case STATEMENT_FENCE: break;
    default: is_read[statement->variable->id] = true; break;
    }
    keep_needed(is_read, &statement->passed);
    keep_needed(is_read, &statement->stacks);
    for (int i = 0; i < block_count(statement); i++) sweep(cx, is_read, &statement->blocks[i]);
    return true;
}

static void sweep(Context *cx, bool *is_read, Block *block) {
    for (int i = block->count - 1; i >= 0; i--)
        if (!sweep_statement(cx, is_read, block->items[i])) block->items[i] = NULL;
    close_gaps(block);
}

void remove_dead_stores(Context *cx, LoopCode *code) {
    bool *is_read = NEW_ARRAY(cx, bool, code->buffers.count);
    for (int i = code->function_count - 1; i >= 0; i--) sweep(cx, is_read, &code->functions[i]);
}
