#include "loops/loop_code.h"

Buffer *new_buffer(Context *cx, LoopCode *code, Storage storage, Type type, const char *name,
                   Span at) {
    Buffer *buffer = NEW(cx, Buffer);
    *buffer = (Buffer){name, at, type, code->buffers.count, storage, .innermost = type.rank - 1};
    buffer->is_row_major = storage != IN_WORKSPACE && storage != IN_CONSTANT;
    PUSH(cx, code->buffers, buffer);
    return buffer;
}

Statement *new_statement(Context *cx, StatementKind kind, Span at) {
    Statement *statement = NEW(cx, Statement);
    statement->kind = kind;
    statement->at = at;
    return statement;
}

Statement *kernel_statement(Context *cx, Kernel *kernel, Span at) {
    index_kernel(cx, kernel);
    Statement *statement = new_statement(cx, STATEMENT_KERNEL, at);
    statement->kernel = kernel;
    return statement;
}

static bool indexes_at_run_time(const Kernel *kernel) {
    FOR_EACH(access, kernel->accesses)
        for (int i = 0; i < index_count(access); i++)
            if (access->indices[i].run_time.count) return true;
    return false;
}

static void collect_kernel_effects(Context *cx, const LoopCode *code, const Kernel *kernel,
                                   Effects *effects) {
    FOR_EACH(expr, kernel->exprs)
        if (expr->kind == EXPR_LOAD) PUSH(cx, *effects, (Effect){expr->access->buffer, USE_READ});
    if (indexes_at_run_time(kernel)) PUSH(cx, *effects, (Effect){code->guard, USE_READ});
    FOR_EACH(store, kernel->stores) PUSH(cx, *effects, (Effect){store.access->buffer, store.use});
}

/* Those wait for the check of their length. */
static bool touches_rows(const Statement *statement) {
    if (statement->kind == STATEMENT_COPY) return statement->to->length;
    if (statement->kind != STATEMENT_KERNEL) return false;
    FOR_EACH(store, statement->kernel->stores)
        if (store.access->buffer->length) return true;
    return false;
}

void collect_effects(Context *cx, const LoopCode *code, const Statement *statement, bool nested,
                     Effects *effects) {
    if (touches_rows(statement)) PUSH(cx, *effects, (Effect){code->guard, USE_READ});
    switch (statement->kind) {
    case STATEMENT_KERNEL: collect_kernel_effects(cx, code, statement->kernel, effects); break;
    case STATEMENT_COPY:
        PUSH(cx, *effects, (Effect){statement->from, USE_READ});
        PUSH(cx, *effects, (Effect){statement->to, USE_DEFINE});
        break;
    case STATEMENT_CHECK:
        PUSH(cx, *effects, (Effect){statement->variable, USE_READ});
        /* A failure shows the caller the `inout` arguments, which must be as they were. */
        FOR_EACH(inout, code->inouts) PUSH(cx, *effects, (Effect){inout, USE_READ});
        PUSH(cx, *effects, (Effect){code->guard, USE_UPDATE});
        break;
    case STATEMENT_CALL:
        FOR_EACH(buffer, statement->call->arguments) PUSH(cx, *effects, (Effect){buffer, USE_READ});
        FOR_EACH(buffer, statement->call->results) PUSH(cx, *effects, (Effect){buffer, USE_DEFINE});
        FOR_EACH(buffer, statement->call->scratch) PUSH(cx, *effects, (Effect){buffer, USE_DEFINE});
        /* C that is not ours may count on the checks before it. */
        if (!statement->call->plan) PUSH(cx, *effects, (Effect){code->guard, USE_READ});
        break;
    case STATEMENT_LOOP:
        if (statement->count) PUSH(cx, *effects, (Effect){statement->count, USE_READ});
        if (statement->condition) PUSH(cx, *effects, (Effect){statement->condition, USE_READ});
        break;
    case STATEMENT_BRANCH: PUSH(cx, *effects, (Effect){statement->variable, USE_READ}); break;
    default: break;
    }
    for (int i = 0; nested && i < block_count(statement); i++)
        FOR_EACH(inner, statement->blocks[i]) collect_effects(cx, code, inner, true, effects);
}

static void enter_loop(Occurrence *occurrence, const Statement *loop) {
    bool is_open =
        loop->is_dynamic && (occurrence->open_loop || loop->trips > LIKELY_DYNAMIC_TRIPS);
    occurrence->runs *= likely_trips(loop);
    occurrence->runs_in_trip = is_open ? 1 : occurrence->runs_in_trip * (double)loop->trips;
    if (is_open) occurrence->open_loop = loop;
}

static void list_statements(Context *cx, const Block *block, Occurrence around, Occurrences *list) {
    FOR_EACH(statement, *block) {
        Occurrence occurrence = around;
        occurrence.statement = statement;
        PUSH(cx, *list, occurrence);
        if (statement->kind == STATEMENT_LOOP) enter_loop(&occurrence, statement);
        for (int i = 0; i < block_count(statement); i++)
            list_statements(cx, &statement->blocks[i], occurrence, list);
    }
}

Occurrences all_statements(Context *cx, const LoopCode *code) {
    Occurrences list = {0};
    for (int i = 0; i < code->function_count; i++)
        list_statements(cx, &code->functions[i],
                        (Occurrence){.function = i, .runs = 1, .runs_in_trip = 1}, &list);
    return list;
}

static void list_calls(Context *cx, const Block *block, CallStatements *calls) {
    FOR_EACH(statement, *block) {
        if (statement->call) PUSH(cx, *calls, statement->call);
        for (int i = 0; i < block_count(statement); i++)
            list_calls(cx, &statement->blocks[i], calls);
    }
}

CallStatements all_calls(Context *cx, const LoopCode *code) {
    CallStatements calls = {0};
    for (int i = 0; i < code->function_count; i++) list_calls(cx, &code->functions[i], &calls);
    return calls;
}

Blocks all_blocks(Context *cx, LoopCode *code) {
    Blocks blocks = {0};
    for (int i = 0; i < code->function_count; i++) PUSH(cx, blocks, &code->functions[i]);
    FOR_EACH(block, blocks)
        FOR_EACH(statement, *block)
            for (int i = 0; i < block_count(statement); i++)
                PUSH(cx, blocks, &statement->blocks[i]);
    return blocks;
}

void close_gaps(Block *block) {
    int kept = 0;
    FOR_EACH(statement, *block)
        if (statement) block->items[kept++] = statement;
    block->count = kept;
}
