/* Finds the loop-invariant loads, so that their operands can be packed outside those loops. */
#include "lower/passes.h"

typedef struct EnclosingLoop EnclosingLoop;

/* A loop, and those directly around it. */
struct EnclosingLoop {
    const EnclosingLoop *outer;
    const Statement *statement;
    Map written; /* homes */
};

static bool is_outer_counter(const KernelExpr *index, const EnclosingLoop *loop) {
    for (loop = loop->outer; loop && index->kind == EXPR_LOAD; loop = loop->outer)
        if (index->access->buffer == loop->statement->variable) return true;
    return false;
}

/* A dynamic loop may make no trip, and an index may be in range only if it does. */
static bool is_invariant(const Access *access, const EnclosingLoop *loop) {
    for (int i = 0; i < index_count(access); i++)
        FOR_EACH(part, access->indices[i].run_time)
            if (loop->statement->is_dynamic || !is_outer_counter(part.value, loop)) return false;
    return !map_get(&loop->written, home_of(access->buffer));
}

static void mark_load(Access *access, const EnclosingLoop *loop) {
    access->invariant_loops = 0;
    access->repeats = 1;
    for (; loop && is_invariant(access, loop); loop = loop->outer) {
        access->invariant_loops++;
        access->repeats *= likely_trips(loop->statement);
    }
}

static void mark_block(Context *cx, const LoopCode *code, const Block *block,
                       const EnclosingLoop *around) {
    FOR_EACH(statement, *block) {
        if (statement->kernel)
            FOR_EACH(expr, statement->kernel->exprs)
                if (expr->kind == EXPR_LOAD) mark_load(expr->access, around);
        EnclosingLoop loop = {around, statement, {0}};
        Effects effects = {0};
        bool is_loop = statement->kind == STATEMENT_LOOP;
        if (is_loop) collect_effects(cx, code, statement, true, &effects);
        FOR_EACH(effect, effects)
            if (effect.use != USE_READ) map_put(cx, &loop.written, home_of(effect.buffer), &loop);
        for (int i = 0; i < block_count(statement); i++)
            mark_block(cx, code, &statement->blocks[i], is_loop ? &loop : NULL);
    }
}

void mark_invariant_loads(Context *cx, LoopCode *code) {
    for (int i = 0; i < code->function_count; i++) mark_block(cx, code, &code->functions[i], NULL);
}
