/* Consts. Each is evaluated when it is first used, at the root of the graph in hand, and a value
 * that comes out as constants serves later graphs too. One that needs a derivative, a factorisation
 * or a long loop stays as nodes, for later stages to fold. */
#include "elab/compile_time.h"

/* A larger table of literal integers, such as an arange, is cheaper to compute than to store. */
enum { MOST_STORED_INTEGERS = 4096 };

typedef struct {
    Value value;
    const Graph *graph;
} CachedConst;

static Value fold_leaves(Elab *e, Value value) {
    Values leaves = leaves_of(e->cx, value);
    for (int i = 0; i < leaves.count; i++) {
        Value *leaf = &leaves.items[i];
        if (leaf->kind != VALUE_TENSOR) continue;
        if (is_weak_integer(*leaf) && element_count(leaf->node->type) > MOST_STORED_INTEGERS)
            continue;
        Node *constant = try_constant(e, leaf->node);
        if (constant) leaf->node = constant;
    }
    return with_leaves(&e->b, value, leaves.items);
}

Value evaluate_constant(Elab *e, Symbol *owner, const Expr *expr, bool is_library) {
    EvalScope scope = e->scope;
    Builder before = e->b;
    const CallSite *calls = e->cx->calls;
    e->scope.guards = NULL;
    e->scope.in_const = true;
    e->scope.unrolled_trips = 1;
    e->b.region = e->b.graph->root;
    e->cx->calls = NULL;
    Value value = fold_leaves(e, evaluate_without_variables(e, owner, expr, is_library));
    e->cx->calls = calls;
    e->b = before;
    e->scope = scope;
    return value;
}

Node *constant_in_current_graph(Elab *e, const Node *constant) {
    return constant->constant.is_uniform
               ? build_uniform(&e->b, constant->type, constant->constant.elements[0])
               : build_constant(&e->b, constant->type, constant->constant.elements);
}

/* False unless the value is all constants. */
static bool move_to_current_graph(Elab *e, CachedConst *old) {
    Values leaves = leaves_of(e->cx, old->value);
    for (int i = 0; i < leaves.count; i++) {
        Value *leaf = &leaves.items[i];
        if (leaf->kind == VALUE_RANGE) return false;
        if (leaf->kind != VALUE_TENSOR) continue;
        const Node *node = leaf->node;
        if (node->op != OP_CONSTANT) return false;
        leaf->node = constant_in_current_graph(e, node);
    }
    *old = (CachedConst){with_leaves(&e->b, old->value, leaves.items), e->b.graph};
    return true;
}

Value const_value(Elab *e, Symbol *symbol) {
    const char *name = symbol->decl->name;
    CachedConst *old = map_get(&e->consts, symbol);
    if (old && (old->graph == e->b.graph || move_to_current_graph(e, old))) return old->value;
    if (!symbol->value) {
        e->stop = STOP_MISSING_CONST;
        e->missing = symbol;
        FAIL(e, "the const '%s' has no value\nhelp: give it one with -D %s=VALUE", name, name);
    }
    for (const CallFrame *frame = e->scope.frame; frame; frame = frame->caller)
        if (frame->symbol == symbol) FAIL(e, "the const '%s' is defined in terms of itself", name);
    CachedConst fresh = {evaluate_constant(e, symbol, symbol->value, symbol->is_library),
                         e->b.graph};
    map_put(e->cx, &e->consts, symbol, duplicate(e->cx, &fresh, 1, sizeof fresh));
    return fresh.value;
}
