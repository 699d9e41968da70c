/* Evaluates expressions: literals, operators, lists, tuples and fields. */
#include "elab/closures.h"
#include "elab/operators.h"
#include "elab/rows.h"
#include "elab/struct_arrays.h"

#include <string.h>

static Value *evaluate_each(Elab *e, Exprs exprs) {
    Value *values = NEW_ARRAY(e->cx, Value, exprs.count);
    for (int i = 0; i < exprs.count; i++) values[i] = evaluate_expression(e, exprs.items[i]);
    return values;
}

static Value evaluate_chain(Elab *e, const Expr *chain) {
    Value result = evaluate_expression(e, chain->parts.items[0]);
    for (int i = 1; i < chain->parts.count; i++) {
        const Expr *operand = chain->parts.items[i];
        Value right = evaluate_expression(e, operand);
        set_location(e, (Span){chain->at.source, operand->joined_at, operand->joined_at + 1});
        if (operand->joined_by == OPERATOR_FLOOR_DIVIDE && right.kind >= VALUE_NONE)
            FAIL(e, "cannot divide by %s\nhelp: " SLASHES_ADVICE, describe(e->cx, right));
        result = apply_binary(e, operand->joined_by, result, right);
    }
    return result;
}

static bool is_negated(const Expr *expr) {
    return expr->kind == EXPR_UNARY && expr->unary == OPERATOR_MINUS;
}

/* A table of numbers, as a constant with no node for each; or else NULL. */
static Node *number_list(Elab *e, Exprs items) {
    DType dtype = I64;
    FOR_EACH(item, items) {
        ExprKind kind = (is_negated(item) ? item->parts.items[0] : item)->kind;
        if (kind != EXPR_INTEGER && kind != EXPR_REAL) return NULL;
        if (kind == EXPR_REAL) dtype = F64;
    }
    count_steps(e, items.count / 16);
    Scalar *elements = NEW_ARRAY(e->cx, Scalar, items.count);
    for (int i = 0; i < items.count; i++) {
        bool negated = is_negated(items.items[i]);
        const Expr *number = negated ? items.items[i]->parts.items[0] : items.items[i];
        if (number->kind == EXPR_REAL)
            elements[i].real = negated ? -number->real : number->real;
        else
            elements[i] = convert_scalar(
                (Scalar){.whole = negated ? -number->whole : number->whole}, I64, dtype);
    }
    DType stored = dtype;
    IntRange range = {0, 0};
    for (int i = 0; dtype == I64 && i < items.count; i++)
        range = range_union(range, (IntRange){elements[i].whole, elements[i].whole});
    if (dtype == I64 && fits_in(range, I32)) stored = I32;
    return build_constant(&e->b, tensor_type(e->cx, stored, 1, &(int64_t){items.count}), elements);
}

static Value evaluate_list(Elab *e, const Expr *list) {
    set_location(e, list->at);
    Node *numbers = number_list(e, list->parts);
    if (numbers) return (Value){.kind = VALUE_TENSOR, .is_weak = true, .node = numbers};
    const Value *items = evaluate_each(e, list->parts);
    set_location(e, list->at);
    return stack_items(e, items, list->parts.count, 0);
}

static Value evaluate_tuple(Elab *e, const Expr *tuple) {
    const Value *items = evaluate_each(e, tuple->parts);
    set_location(e, tuple->at);
    return tree_value(&e->b, NULL, items, tuple->parts.count);
}

Value evaluate_parts(Elab *e, const Expr *expr) {
    if (expr->kind == EXPR_LIST) return evaluate_tuple(e, expr);
    if (expr->kind == EXPR_COMPREHENSION) return evaluate_comprehension(e, expr, true);
    return evaluate_expression(e, expr);
}

Value evaluate_rows_of_parts(Elab *e, const Expr *expr) {
    if (expr->kind != EXPR_LIST) return evaluate_parts(e, expr);
    Values rows = {0};
    FOR_EACH(row, expr->parts) {
        Value parts = evaluate_parts(e, row);
        PUSH(e->cx, rows, parts);
    }
    set_location(e, expr->at);
    return tree_value(&e->b, NULL, rows.items, rows.count);
}

static void locate_field(Elab *e, const Expr *access) {
    Span at = access->at;
    uint32_t after_whole = access->parts.items[0]->at.end;
    if (at.source->text[after_whole] == '.') at.begin = after_whole + 1;
    set_location(e, at);
}

static const char *foreign_field_advice(const char *name) {
    if (strcmp(name, "at") == 0)
        return "assign in place, which changes only this variable: x[i] = v";
    if (strcmp(name, "astype") == 0) return "type names are casts: f64(x)";
    return strcmp(name, "ndim") == 0 ? "write rank(x)" : NULL;
}

int field_position(Elab *e, Value whole, const Expr *access) {
    const char *name = access->text;
    int position = find_field(whole, name);
    if (position >= 0) return position;
    locate_field(e, access);
    const char *help = "";
    const Symbol *symbol = find_symbol(e->module, name, false);
    Strings fields = {0};
    for (int i = 0; is_tree(whole) && i < whole.count; i++)
        if (field_name(whole, i)) PUSH(e->cx, fields, field_name(whole, i));
    if (fields.count) {
        help = suggestion(e->cx, name, fields);
        if (!*help)
            help = format(e->cx, "\nnote: its %s are %s",
                          whole.results ? "named results" : "fields", join(e->cx, fields, ", "));
    } else if (symbol) {
        const Decl *decl = symbol->decl;
        bool needs_more = decl->parameters.count > 1 && !decl->parameters.items[1]->fallback;
        help = format(e->cx, "\nhelp: there are no methods: write %s(x%s)", name,
                      needs_more ? ", ..." : "");
    } else if (foreign_field_advice(name)) {
        help = format(e->cx, "\nhelp: %s", foreign_field_advice(name));
    } else if (whole.kind == VALUE_TUPLE) {
        help = "\nhelp: a tuple is read by t[0], or by 'a, b = t'";
    }
    FAIL(e, "%s has no field '%s'%s", describe(e->cx, whole), name, help);
}

static Value swap_last_axes(Elab *e, Value tensor) {
    int rank = tensor.node->type.rank;
    if (rank < 2) return tensor;
    int order[MAX_RANK];
    for (int axis = 0; axis < rank; axis++) order[axis] = axis;
    order[rank - 2] = rank - 1;
    order[rank - 1] = rank - 2;
    return with_node(tensor, build_transpose(&e->b, tensor.node, order));
}

/* One result comes bare, in no tuple, so only the call itself can say what it is named. */
static bool names_sole_result(Elab *e, const Expr *access) {
    const Expr *call = access->parts.items[0];
    if (call->kind != EXPR_CALL || call->parts.items[0]->kind != EXPR_NAME) return false;
    const char *callee = call->parts.items[0]->text;
    const Variable *variable = variable_named(e, callee);
    const Symbol *symbol = find_symbol(e->module, callee, e->scope.frame->is_library);
    if (!symbol || (variable && variable->value.kind == VALUE_FUNCTION)) return false;
    Parameters results = symbol->decl->results;
    const char *name = results.count == 1 ? results.items[0]->name : NULL;
    return name && strcmp(name, access->text) == 0;
}

static Value evaluate_field(Elab *e, const Expr *access) {
    Value whole = evaluate_expression(e, access->parts.items[0]);
    set_location(e, access->at);
    if (whole.kind == VALUE_ROWS) return field_of_rows(e, whole, access);
    if (whole.kind == VALUE_TENSOR && strcmp(access->text, "T") == 0)
        return swap_last_axes(e, whole);
    if (find_field(whole, access->text) < 0 && names_sole_result(e, access)) return whole;
    return whole.items[field_position(e, whole, access)];
}

static Value evaluate_unary(Elab *e, const Expr *expr) {
    Value operand = evaluate_expression(e, expr->parts.items[0]);
    set_location(e, expr->at);
    return apply_unary(e, expr->unary, operand);
}

static Value evaluate_by_kind(Elab *e, const Expr *expr) {
    switch (expr->kind) {
    case EXPR_INTEGER: return integer_value(&e->b, expr->whole);
    case EXPR_REAL: return real_value(&e->b, expr->real);
    case EXPR_BOOL: return bool_value(&e->b, expr->whole);
    case EXPR_STRING: return string_value(expr->text);
    case EXPR_NAME: return read_name(e, expr);
    case EXPR_UNARY: return evaluate_unary(e, expr);
    case EXPR_CHAIN: return evaluate_chain(e, expr);
    case EXPR_TUPLE: return evaluate_tuple(e, expr);
    case EXPR_LIST: return evaluate_list(e, expr);
    case EXPR_COMPREHENSION: return evaluate_comprehension(e, expr, false);
    case EXPR_CALL: return evaluate_call(e, expr);
    case EXPR_FIELD: return evaluate_field(e, expr);
    case EXPR_INDEX: return read_indexed(e, evaluate_expression(e, expr->parts.items[0]), expr);
    case EXPR_FUNCTION: return make_closure(e, expr->function);
    default: REQUIRE(e->cx, expr->kind == EXPR_NONE); return NONE;
    }
}

Value evaluate_expression(Elab *e, const Expr *expr) {
    set_location(e, expr->at);
    enter_nesting(e);
    Value value = evaluate_by_kind(e, expr);
    e->scope.depth--;
    set_location(e, expr->at);
    if (value.kind == VALUE_TENSOR && value.node->type.rank > LIMIT_RANK &&
        !e->scope.frame->is_library)
        FAIL(e, "%s has rank %d, past the limit of %d", describe(e->cx, value),
             value.node->type.rank, LIMIT_RANK);
    return value;
}

Value evaluate_without_variables(Elab *e, Symbol *owner, const Expr *expr, bool is_library) {
    NameUsage *usage = map_get(&e->usages, expr);
    if (!usage) {
        usage = NEW(e->cx, NameUsage);
        note_expression(e->cx, usage, expr);
        map_put(e->cx, &e->usages, expr, usage);
    }
    CallFrame *caller = e->scope.frame;
    CallFrame frame;
    enter_frame(e, &frame, owner, usage, is_library);
    Value value = evaluate_expression(e, expr);
    e->scope.frame = caller;
    return value;
}
