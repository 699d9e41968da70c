/* `_out_of_line`, the private builtin that makes a library function a static function of the
 * generated C, where any other is inlined. */
#include "elab/builtins.h"
#include "graph/callee.h"

static void build_body(Elab *e, void *state) {
    Value function = *(const Value *)state;
    Parameters parameters = function.function->symbol->decl->parameters;
    e->scope.frame->is_library = true;
    Values inputs = {0};
    FOR_EACH(parameter, parameters)
        PUSH(e->cx, inputs, strong_value(build_input(&e->b, scalar_type(I32), parameter->name)));
    Values results = leaves_of(e->cx, call_function(e, function, inputs.items, inputs.count));
    FOR_EACH(result, results) PUSH(e->cx, e->b.graph->outputs, result.node);
}

static const Callee *callee_for(Elab *e, Value function) {
    const Decl *decl = function.function->symbol->decl;
    Callee *callee = map_get(&e->extern_callees, decl);
    if (callee) return callee;
    callee = NEW(e->cx, Callee);
    callee->name = decl->name + (decl->name[0] == '_');
    callee->is_elementwise = true;
    callee->body = build_graph_apart(e, build_body, &function);
    FOR_EACH(output, callee->body->outputs) PUSH(e->cx, callee->results, output->type);
    map_put(e->cx, &e->extern_callees, decl, callee);
    return callee;
}

/* Values that are known at compile time are worked out now, as by any call. */
static Value out_of_line(Elab *e, const Value *arguments) {
    Value function = arguments[0];
    Value given = arguments[1];
    Nodes operands = {0};
    bool is_known = true;
    for (int i = 0; i < given.count; i++) {
        PUSH(e->cx, operands, node_as(e, given.items[i], I32));
        is_known = is_known && is_static(e, LAST(operands));
    }
    if (is_known) return call_function(e, function, given.items, given.count);
    Type shape = operands.items[0]->type;
    FOR_EACH_INDEXED(i, operand, operands)
        operands.items[i] = build_broadcast(&e->b, operand, shape.rank, shape.dims);
    const Callee *callee = callee_for(e, function);
    Node *call = build_call(&e->b, callee, operands.items, operands.count);
    Values results = {0};
    for (int i = 0; i < callee->results.count; i++)
        PUSH(e->cx, results, strong_value(build_result(&e->b, call, i)));
    return tree_value(&e->b, NULL, results.items, results.count);
}

const Builtin call_builtins[] = {{"_out_of_line", out_of_line, NULL}, {0}};
