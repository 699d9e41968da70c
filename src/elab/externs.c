#include "elab/externs.h"

#include "elab/declared_types.h"
#include "elab/derivative_rules.h"
#include "elab/rule_graph.h"
#include "elab/type_promotion.h"

static void check_c_type(Elab *e, const Decl *decl, const Parameter *parameter) {
    if (!parameter->type)
        fail_at(e->cx, parameter->at,
                "the argument '%s' of an 'extern fn' needs a type\n"
                "help: write '%s: f64' for a double, or '%s: f32[3]' for a pointer to 3 floats",
                parameter->name, parameter->name, parameter->name);
    if (struct_of_type(e, parameter->type, false))
        fail_at(e->cx, parameter->type->at,
                "'%s' is an 'extern fn', so it cannot take or give a struct\n"
                "help: declare a tensor for each field, or one for ravel(s)",
                decl->name);
}

void check_extern(Elab *e, const Decl *decl) {
    FOR_EACH(parameter, decl->parameters) check_c_type(e, decl, parameter);
    FOR_EACH(result, decl->results) check_c_type(e, decl, result);
    if (!decl->results.count)
        fail_at(e->cx, decl->at,
                "the 'extern fn' '%s' needs a result, since it must be pure\n"
                "help: add its type, as in '-> f64'; C gets a pointer for a tensor's",
                decl->name);
}

bool applies_elementwise(const Decl *decl) {
    if (!decl->is_extern || decl->results.count != 1) return false;
    FOR_EACH(parameter, decl->parameters)
        if (!parameter->type || parameter->type->sizes.count) return false;
    return !decl->results.items[0]->type->sizes.count;
}

/* As C has it, whatever --float says. */
static Type c_type(Elab *e, const Parameter *parameter) {
    return with_dtype(layout_of_type(e, parameter->type, false)->tensor,
                      dtype_named(parameter->type->name));
}

static const Callee *callee_of(Elab *e, const Symbol *function) {
    const Decl *decl = function->decl;
    Callee *callee = map_get(&e->extern_callees, function);
    if (callee) return callee;
    check_extern(e, decl);
    callee = NEW(e->cx, Callee);
    *callee = (Callee){decl->name, decl->at, .is_extern = true,
                       .is_elementwise = applies_elementwise(decl),
                       .missing_rule_help = rule_to_write(e->cx, decl)};
    FOR_EACH(result, decl->results) PUSH(e->cx, callee->results, c_type(e, result));
    map_put(e->cx, &e->extern_callees, function, callee);
    return callee;
}

static Value call_c(Elab *e, Value function, const Value *arguments) {
    const Symbol *symbol = function.function->symbol;
    const Decl *decl = symbol->decl;
    const Callee *callee = callee_of(e, symbol);
    Nodes operands = {0};
    FOR_EACH_INDEXED(i, parameter, decl->parameters)
        PUSH(e->cx, operands, node_as(e, arguments[i], c_type(e, parameter).dtype));
    Node *call = build_call(&e->b, callee, operands.items, operands.count);
    Values results = {0};
    FOR_EACH_INDEXED(i, type, callee->results)
        PUSH(e->cx, results,
             strong_value(
                 build_convert(&e->b, build_result(&e->b, call, i), chosen_dtype(e, type.dtype))));
    if (results.count == 1) return results.items[0];
    Value tuple = tree_value(&e->b, NULL, results.items, results.count);
    tuple.results = &decl->results;
    return tuple;
}

/* A rule is written for scalars, so it must see one element at a time. */
static Value call_on_each(Elab *e, Value function, const Value *arguments, Type shape) {
    Builder *b = &e->b;
    int count = function.function->symbol->decl->parameters.count;
    int64_t size = element_count(shape);
    Value *items = NEW_ARRAY(e->cx, Value, count);
    for (int i = 0; i < count; i++)
        items[i] = strong_value(build_reshape(b, arguments[i].node, 1, &size));
    Region *body = begin_loop(b, (LoopSpec){.trips = size});
    for (int i = 0; i < count; i++) items[i].node = build_item(b, items[i].node, body->counter);
    Node *item = apply_with_rules(e, call_c, function, items).node;
    return strong_value(
        build_reshape(b, build_stack(b, end_loop(b), item), shape.rank, shape.dims));
}

static Value call_on_tensors(Elab *e, const Value *given, const void *state) {
    Value function = *(const Value *)state;
    const Decl *decl = function.function->symbol->decl;
    Value *arguments = NEW_ARRAY(e->cx, Value, decl->parameters.count);
    Node *zeros = build_full(&e->b, scalar_type(F64), 0);
    FOR_EACH_INDEXED(i, parameter, decl->parameters) {
        Value tensor = tensor_of(e, given[i]);
        Layout layout = {
            .tensor = with_dtype(tensor.node->type, chosen_dtype(e, c_type(e, parameter).dtype))};
        arguments[i] =
            conform(e, tensor, &layout,
                    format(e->cx, "the argument '%s' of '%s'", parameter->name, decl->name));
        zeros = build_binary(&e->b, OP_ADD, zeros,
                             build_full(&e->b, with_dtype(layout.tensor, F64), 0));
    }
    Type shape = zeros->type;
    for (int i = 0; i < decl->parameters.count; i++)
        arguments[i].node = build_broadcast(&e->b, arguments[i].node, shape.rank, shape.dims);
    if (!shape.rank) return apply_with_rules(e, call_c, function, arguments);
    return has_rules(function.function->symbol) && element_count(shape)
               ? call_on_each(e, function, arguments, shape)
               : call_c(e, function, arguments);
}

Value apply_extern(Elab *e, Value function, const Value *arguments) {
    const Decl *decl = function.function->symbol->decl;
    if (!callee_of(e, function.function->symbol)->is_elementwise)
        return apply_with_rules(e, call_c, function, arguments);
    return map_fields(e, call_on_tensors, &function, arguments, decl->parameters.count);
}
