/* Finds the loop-invariant loads, so that their operands can be packed outside those loops. */
#include "lower/passes.h"

typedef struct EnclosingLoop EnclosingLoop;

/* A loop, and those directly around it. */
struct EnclosingLoop {
    const EnclosingLoop *outer;
    double trips;
    Map written; /* homes */
};

static void mark_load(Access *access, const EnclosingLoop *loop) {
    access->invariant_loops = 0;
    access->repeats = 1;
    for (int i = 0; i < index_count(access); i++)
        if (access->indices[i].run_time.count) return;
    for (; loop && !map_get(&loop->written, home_of(access->buffer)); loop = loop->outer) {
        access->invariant_loops++;
        access->repeats *= loop->trips;
    }
}

static void mark_block(Context *cx, const LoopCode *code, const Block *block,
                       const EnclosingLoop *around) {
    FOR_EACH(statement, *block) {
        if (statement->kernel)
            FOR_EACH(expr, statement->kernel->exprs)
                if (expr->kind == EXPR_LOAD) mark_load(expr->access, around);
        EnclosingLoop loop = {around, likely_trips(statement), {0}};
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
