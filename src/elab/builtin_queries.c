/* The private builtins with which library code inspects its arguments. */
#include "elab/builtins.h"

enum { MOST_SHOWN_ELEMENTS = 16 };

static Value real_leaf(Elab *e, const Value *leaves, const void *state) {
    (void)state;
    Value x = tensor_of(e, leaves[0]);
    return convert_to(e, x, real_precision(e, &x, 1));
}

static Value real(Elab *e, const Value *arguments) {
    return map_fields(e, real_leaf, NULL, arguments, 1);
}

static Value like_leaf(Elab *e, const Value *leaves, const void *state) {
    (void)state;
    Value both[] = {tensor_of(e, leaves[0]), tensor_of(e, leaves[1])};
    return convert_to(e, both[0],
                      both[1].is_weak ? common_precision(e, both, 2) : precision_of(both[1]));
}

static Value like(Elab *e, const Value *arguments) {
    return map_fields(e, like_leaf, NULL, arguments, 2);
}

static Value kind(Elab *e, const Value *arguments) {
    static const char *const names[] = {
        [VALUE_TENSOR] = "tensor", [VALUE_TUPLE] = "tuple",       [VALUE_STRUCT] = "struct",
        [VALUE_NONE] = "None",     [VALUE_FUNCTION] = "function", [VALUE_STRING] = "string",
        [VALUE_RANGE] = "range",   [VALUE_ROWS] = "rows"};
    (void)e;
    return string_value(names[arguments[0].kind]);
}

static Value dtype(Elab *e, const Value *arguments) {
    return string_value(dtypes[tensor_of(e, arguments[0]).node->type.dtype].name);
}

static Value type(Elab *e, const Value *arguments) {
    return string_value(describe(e->cx, arguments[0]));
}

static Value has_float_type(Elab *e, const Value *arguments) {
    return bool_value(&e->b, is_float_tensor(tensor_of(e, arguments[0])));
}

static Value is_constant(Elab *e, const Value *arguments) {
    return bool_value(&e->b, try_constant(e, tensor_of(e, arguments[0]).node) != NULL);
}

static Value table_leaf(Elab *e, const Value *leaves, const void *state) {
    (void)state;
    Value x = tensor_of(e, leaves[0]);
    Node *constant = try_constant(e, x.node);
    if (constant) x.node = constant;
    return x;
}

static Value table(Elab *e, const Value *arguments) {
    return map_fields(e, table_leaf, NULL, arguments, 1);
}

static Value leaves(Elab *e, const Value *arguments) {
    Values all = leaves_of(e->cx, arguments[0]);
    return tree_value(&e->b, NULL, all.items, all.count);
}

static Value on_leaves(Elab *e, const Value *arguments) {
    REQUIRE(e->cx, arguments[1].count == leaves_of(e->cx, arguments[0]).count);
    return with_leaves(&e->b, arguments[0], arguments[1].items);
}

static Value call_on_leaves(Elab *e, const Value *fields, const void *state) {
    const Value *arguments = state;
    return call_function(e, arguments[0], fields, arguments[1].count);
}

static Value map(Elab *e, const Value *arguments) {
    REQUIRE(e->cx, arguments[0].kind == VALUE_FUNCTION);
    return map_fields(e, call_on_leaves, arguments, arguments[1].items, arguments[1].count);
}

static Value axes(Elab *e, const Value *arguments) {
    Integers list = demand_axes(e, tensor_of(e, arguments[0]).node->type, arguments[1]);
    return integer_tuple(&e->b, list.items, list.count);
}

static Value sizes(Elab *e, const Value *arguments) {
    Integers list = demand_integers(e, arguments[0], "a size");
    return integer_tuple(&e->b, list.items, list.count);
}

static Value check_index(Elab *e, const Value *arguments) {
    Value index = tensor_of(e, arguments[0]);
    if (is_float_tensor(index) || index.node->type.dtype == BOOL)
        FAIL(e, "an index must be an integer, but this is %s", describe(e->cx, index));
    return with_node(index,
                     checked_position(e, index.node, demand_integer(e, arguments[1], "a size")));
}

static const char *show(Elab *e, Value value) {
    Strings items = {0};
    if (value.kind == VALUE_STRING) return value.text;
    if (value.kind == VALUE_TUPLE) {
        for (int i = 0; i < value.count; i++) PUSH(e->cx, items, show(e, value.items[i]));
        return format(e->cx, "[%s]", join(e->cx, items, ", "));
    }
    bool is_short = value.kind == VALUE_TENSOR && value.node->type.rank <= 1 &&
                    element_count(value.node->type) <= MOST_SHOWN_ELEMENTS;
    const Node *constant = is_short ? try_constant(e, value.node) : NULL;
    if (!constant) return describe(e->cx, value);
    for (int64_t i = 0; i < element_count(constant->type); i++)
        PUSH(e->cx, items, scalar_text(e->cx, constant_element(constant, i), constant->type.dtype));
    return format(e->cx, constant->type.rank ? "[%s]" : "%s", join(e->cx, items, ", "));
}

static Value text(Elab *e, const Value *arguments) {
    Strings parts = {0};
    for (int i = 0; i < arguments[0].count; i++) PUSH(e->cx, parts, show(e, arguments[0].items[i]));
    return string_value(join(e->cx, parts, ""));
}

const Builtin query_builtins[] = {
    {"_real", real, NULL},
    {"_like", like, NULL},
    {"_kind", kind, NULL},
    {"_dtype", dtype, NULL},
    {"_type", type, NULL},
    {"_is_float", has_float_type, NULL},
    {"_is_constant", is_constant, NULL},
    {"_table", table, NULL},
    {"_leaves", leaves, NULL},
    {"_with_leaves", on_leaves, NULL},
    {"_map", map, NULL},
    {"_axes", axes, NULL},
    {"_sizes", sizes, NULL},
    {"_check_index", check_index, NULL},
    {"_text", text, NULL},
    {0},
};
