#include "elab/elaborator.h"

#include "elab/integer_widths.h"

#include <string.h>

/* Short of the context's own limit, whose error has no place in the source. */
#define MOST_BYTES (LIMIT_COMPILER_BYTES / 8 * 7)

Elab *new_elaborator(Module *module, DType working) {
    Elab *e = NEW(module->cx, Elab);
    e->cx = module->cx;
    e->module = module;
    e->working = chosen_dtype(e, working);
    return e;
}

DType chosen_dtype(const Elab *e, DType dtype) {
    DType forced = e->module->options->float_type;
    return is_float(dtype) && is_float(forced) ? forced : dtype;
}

typedef struct {
    Elab *e;
    Action *action;
    void *state;
} ActionCall;

static void run_attempt(Context *cx, void *state) {
    (void)cx;
    const ActionCall *work = state;
    work->action(work->e, work->state);
}

bool try_action(Elab *e, Action *action, void *state) {
    EvalScope scope = e->scope;
    Builder before = e->b;
    if (context_try(e->cx, run_attempt, &(ActionCall){e, action, state})) return true;
    /* A const is evaluated at the root, so the way back may lead inwards. */
    Region *shared = e->b.region;
    while (!region_contains(shared, before.region)) shared = shared->parent;
    abandon_regions(&e->b, shared);
    restore_shadowed_variables(e, scope.hidden);
    e->b = before;
    e->scope = scope;
    return false;
}

void discard_error(Elab *e, Diagnostic *last_kept) {
    keep_diagnostics_to(e->cx, last_kept);
    e->stop = STOP_ERROR;
}

bool is_plain_error(const Elab *e) {
    return e->stop == STOP_ERROR && !e->cx->out_of_memory &&
           e->b.graph->node_count < LIMIT_GRAPH_NODES;
}

bool try_without_sizes(Elab *e, Action *action, void *state) {
    Diagnostic *last = e->cx->last_diagnostic;
    if (try_action(e, action, state)) return true;
    if (e->stop != STOP_MISSING_CONST || e->cx->out_of_memory) context_unwind(e->cx);
    discard_error(e, last);
    return false;
}

Graph *build_graph(Elab *e, Action *action, void *state) {
    Diagnostic *last = e->cx->last_diagnostic;
    e->unrolled = (Map){0};
    e->carry_plans = e->widened = (NameMap){0};
    e->steps = 0;
    for (;;) {
        e->b = new_builder(e->cx, new_graph(e->cx));
        e->known = e->staticness = e->loop_syntax = e->suggested = e->narrowed = (Map){0};
        e->suspects.count = 0;
        e->scope = (EvalScope){0};
        enter_frame(e, NEW(e->cx, CallFrame), NULL, NEW(e->cx, NameUsage), false);
        bool was_built = try_action(e, action, state);
        if (was_built && widths_hold(e)) return e->b.graph;
        if (!was_built && e->stop != STOP_TO_RESTART) context_unwind(e->cx);
        discard_error(e, last);
    }
}

typedef struct {
    ActionCall call;
    Graph *graph;
} GraphJob;

static void run_graph_job(Context *cx, void *state) {
    (void)cx;
    GraphJob *job = state;
    job->graph = build_graph(job->call.e, job->call.action, job->call.state);
}

Graph *build_graph_apart(Elab *e, Action *action, void *state) {
    Elab outer = *e;
    GraphJob job = {.call = {e, action, state}};
    e->suspects = (Suspects){0};
    bool was_built = context_try(e->cx, run_graph_job, &job);
    /* What is about the module goes on, and so does the reason for a failure. */
    memcpy(&e->known, &outer.known, offsetof(Elab, usages) - offsetof(Elab, known));
    e->b = outer.b;
    e->scope = outer.scope;
    e->steps += outer.steps;
    if (!was_built) context_unwind(e->cx);
    return job.graph;
}

void set_location(Elab *e, Span at) {
    if (!e->scope.frame->is_library) e->b.at = at;
}

/* The innermost call of one of the model's functions from within itself, or NULL. */
static const CallFrame *recursive_call(const Elab *e) {
    for (const CallFrame *frame = e->scope.frame; frame; frame = frame->caller) {
        if (!frame->called_at.source || frame->is_library) continue;
        for (const CallFrame *outer = frame->caller; outer; outer = outer->caller)
            if (outer->symbol == frame->symbol) return frame;
    }
    return NULL;
}

static const char *recursion_note(const Elab *e) {
    const CallFrame *call = recursive_call(e);
    if (!call) return "";
    return format(e->cx, "\nnote: '%s' calls itself, and every call is inlined",
                  call->symbol->decl->name);
}

void count_steps(Elab *e, int64_t steps) {
    e->steps += steps;
    if (e->steps <= LIMIT_EVALUATION_STEPS && e->cx->allocated <= MOST_BYTES) return;
    e->stop = STOP_LIMIT;
    if (e->steps <= LIMIT_EVALUATION_STEPS) fail_memory_limit(e->cx, e->b.at);
    FAIL(e, "the model is past the limit of %d steps of inlining and unrolling%s",
         LIMIT_EVALUATION_STEPS, recursion_note(e));
}

void enter_nesting(Elab *e) {
    count_steps(e, 1);
    if (++e->scope.depth <= LIMIT_EVALUATION_DEPTH) return;
    /* A plain error, since unrolling a loop may yet decide the condition that ends it. */
    const CallFrame *call = recursive_call(e);
    if (call)
        fail_at(e->cx, call->called_at,
                "'%s' calls itself, and the recursion does not end within the nesting limit of %d "
                "levels\n"
                "help: end it with an 'if' on a compile-time value, such as a size or a literal; "
                "to repeat until a run-time condition holds, write a 'while'",
                call->symbol->decl->name, LIMIT_EVALUATION_DEPTH);
    e->stop = STOP_LIMIT;
    FAIL(e, "calls, blocks and expressions together pass the nesting limit of %d levels",
         LIMIT_EVALUATION_DEPTH);
}

const NameUsage *usage_of_block(Elab *e, const Stmts *block) {
    NameUsage *usage = map_get(&e->usages, block);
    if (usage) return usage;
    usage = NEW(e->cx, NameUsage);
    note_block(e->cx, usage, *block);
    map_put(e->cx, &e->usages, block, usage);
    return usage;
}

const NameUsage *usage_of_statement(Elab *e, const Stmt *stmt) {
    NameUsage *usage = map_get(&e->usages, stmt);
    if (usage) return usage;
    usage = NEW(e->cx, NameUsage);
    note_statement(e->cx, usage, stmt);
    map_put(e->cx, &e->usages, stmt, usage);
    return usage;
}

void enter_frame(Elab *e, CallFrame *frame, Symbol *symbol, const NameUsage *usage,
                 bool is_library) {
    *frame = (CallFrame){e->scope.frame, symbol, is_library, .usage = usage};
    frame->variables = NEW_ARRAY(e->cx, Variable, usage->uses.count);
    e->scope.frame = frame;
}
