#include "elab/closures.h"

#include "elab/derivative_variables.h"
#include "elab/type_promotion.h"

#include <string.h>

/* What all the closures of one piece of text share. */
typedef struct {
    Symbol symbol;
    Uses free_names;
} ClosureCode;

static ClosureCode *code_of(Elab *e, const Decl *decl) {
    ClosureCode *code = map_get(&e->closure_code, decl);
    if (code) return code;
    check_parameters(e->cx, decl);
    code = NEW(e->cx, ClosureCode);
    code->symbol = (Symbol){.decl = decl, .is_library = e->scope.frame->is_library};
    code->free_names = free_names(e->cx, decl);
    map_put(e->cx, &e->closure_code, decl, code);
    return code;
}

Value make_closure(Elab *e, const Decl *decl) {
    ClosureCode *code = code_of(e, decl);
    Function function = {FUNCTION_CLOSURE, .symbol = &code->symbol};
    Values items = {0};
    count_steps(e, code->free_names.count);
    FOR_EACH(use, code->free_names) {
        Value value = variable_named(e, use->name)->value;
        if (value.kind != VALUE_UNBOUND) {
            PUSH(e->cx, function.captures, (CapturedName){use->name, use->is_varied});
            PUSH(e->cx, items, value);
        } else if (value.unbound_reason) {
            PUSH(e->cx, function.lapsed, (LapsedName){use->name, value.unbound_reason});
        }
    }
    FOR_EACH(parameter, decl->parameters)
        if (parameter->fallback) PUSH(e->cx, items, evaluate_expression(e, parameter->fallback));
    return capturing_value(&e->b, function, items.items, items.count);
}

void restore_captures(Elab *e, Value closure) {
    const Function *function = closure.function;
    Variable *own = variable_named(e, function->symbol->decl->name);
    if (own) own->value = closure;
    FOR_EACH_INDEXED(position, capture, function->captures)
        variable_named(e, capture.name)->value = closure.items[position];
    FOR_EACH(lapsed, function->lapsed)
        variable_named(e, lapsed.name)->value.unbound_reason = lapsed.reason;
}

Value captured_default(Value closure, const Parameter *parameter) {
    const Function *function = underlying_function(closure.function);
    int position = function->captures.count;
    FOR_EACH(earlier, function->symbol->decl->parameters) {
        if (earlier == parameter) break;
        position += earlier->fallback != NULL;
    }
    return closure.items[position];
}

bool is_varying_capture(Value leaf) {
    return is_float_tensor(leaf) && leaf.node->op != OP_CONSTANT;
}

Value tangent_structure(Elab *e, Value value) {
    Values items = {0};
    if (value.kind == VALUE_FUNCTION) {
        Values leaves = leaves_of(e->cx, value);
        FOR_EACH(leaf, leaves)
            if (is_varying_capture(leaf)) PUSH(e->cx, items, leaf);
        return tree_value(&e->b, NULL, items.items, items.count);
    }
    if (!is_tree(value)) return value;
    for (int i = 0; i < value.count; i++) PUSH(e->cx, items, tangent_structure(e, value.items[i]));
    return with_items(&e->b, value, items.items);
}

/* A derivative by a captured variable counts the uses that other captures made of it, and those
 * links are lost once each capture is a variable of its own. */
static void check_own_captures(Elab *e, Value closure) {
    const Function *function = underlying_function(closure.function);
    FOR_EACH_INDEXED(position, capture, function->captures)
        for (int other = 0; capture.is_varied && other < closure.count; other++)
            if (other != position &&
                is_computed_from(e, closure.items[other], closure.items[position]))
                FAIL(
                    e,
                    "the function at line %d takes a derivative by '%s', and captures another "
                    "value that was computed from it, so it has no derivative by what it captures\n"
                    "help: compute that value inside the function",
                    span_line(function->symbol->decl->at), capture.name);
}

void check_captures_separable(Elab *e, Value function) {
    Values leaves = leaves_of(e->cx, function);
    FOR_EACH(leaf, leaves)
        if (leaf.kind == VALUE_FUNCTION) check_own_captures(e, leaf);
}

Value bind_captures(Elab *e, const char *name, Value function) {
    check_captures_separable(e, function);
    Values leaves = leaves_of(e->cx, function);
    FOR_EACH_INDEXED(position, leaf, leaves)
        if (is_varying_capture(leaf)) leaves.items[position] = new_binding(e, name, leaf);
    return with_leaves(&e->b, function, leaves.items);
}
