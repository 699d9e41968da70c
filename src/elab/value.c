#include "elab/value.h"

#include "base/limits.h"

#include <string.h>

enum { DESCRIBED_ITEMS = 12 };

static Value weak_scalar(Builder *b, DType dtype, Scalar element) {
    Node *node = build_uniform(b, scalar_type(dtype), element);
    return (Value){.kind = VALUE_TENSOR, .is_weak = true, .node = node};
}

Value function_value(Context *cx, Function function) {
    return (Value){.kind = VALUE_FUNCTION,
                   .function = duplicate(cx, &function, 1, sizeof function)};
}

Value capturing_value(Builder *b, Function function, const Value *captures, int count) {
    Value value = function_value(b->cx, function);
    value.count = count;
    return with_items(b, value, captures);
}

Value integer_value(Builder *b, int64_t whole) {
    DType dtype = whole >= INT32_MIN && whole <= INT32_MAX ? I32 : I64;
    return weak_scalar(b, dtype, (Scalar){.whole = whole});
}

Value real_value(Builder *b, double real) {
    return weak_scalar(b, F64, (Scalar){.real = real});
}

Value bool_value(Builder *b, bool truth) {
    return strong_value(build_full(b, scalar_type(BOOL), truth));
}

Value tree_value(Builder *b, Symbol *type, const Value *items, int count) {
    Value tree = {.kind = type ? VALUE_STRUCT : VALUE_TUPLE, .count = count, .depth = 1};
    tree.items = items;
    tree.symbol = type;
    for (int i = 0; i < count; i++) {
        if (items[i].depth >= tree.depth) tree.depth = items[i].depth + 1;
        tree.size += items[i].size + 1;
        if (tree.size > LIMIT_FIELDS)
            fail_at(b->cx, b->at, "this passes the limit of %d fields in a struct or tuple",
                    LIMIT_FIELDS);
    }
    if (tree.depth > LIMIT_NESTING)
        fail_at(b->cx, b->at,
                "this passes the nesting limit of %d levels of structs, tuples and closures",
                LIMIT_NESTING);
    return tree;
}

Value integer_tuple(Builder *b, const int64_t *wholes, int count) {
    Value *items = NEW_ARRAY(b->cx, Value, count);
    for (int i = 0; i < count; i++) items[i] = integer_value(b, wholes[i]);
    return tree_value(b, NULL, items, count);
}

Value with_items(Builder *b, Value tree, const Value *items) {
    Value changed = tree_value(b, tree.symbol, items, tree.count);
    changed.kind = tree.kind;
    changed.function = tree.function;
    changed.rows = tree.rows;
    changed.results = tree.results;
    return changed;
}

Value with_item(Builder *b, Value tree, int position, Value item) {
    Value *items = duplicate(b->cx, tree.items, (size_t)tree.count, sizeof *items);
    items[position] = item;
    return with_items(b, tree, items);
}

const char *field_name(Value tree, int position) {
    if (tree.kind == VALUE_STRUCT) return tree.symbol->decl->parameters.items[position]->name;
    return tree.results ? tree.results->items[position]->name : NULL;
}

int find_field(Value value, const char *name) {
    for (int i = 0; is_tree(value) && i < value.count; i++) {
        const char *field = field_name(value, i);
        if (field && strcmp(field, name) == 0) return i;
    }
    return -1;
}

bool keeps_result_names(Value a, Value b) {
    for (int i = 0; is_tree(a) && i < a.count; i++) {
        const char *name = a.results ? field_name(a, i) : NULL;
        if (name && find_field(b, name) != i) return false;
        if (!keeps_result_names(a.items[i], b.items[i])) return false;
    }
    return true;
}

Value without_result_names(Builder *b, Value value) {
    if (!is_tree(value)) return value;
    Value *items = NEW_ARRAY(b->cx, Value, value.count);
    for (int i = 0; i < value.count; i++) items[i] = without_result_names(b, value.items[i]);
    return tree_value(b, value.symbol, items, value.count);
}

static void add_leaves(Context *cx, Value value, Values *leaves) {
    if (!is_tree(value)) PUSH(cx, *leaves, value);
    for (int i = 0; i < value.count; i++) add_leaves(cx, value.items[i], leaves);
}

Values leaves_of(Context *cx, Value value) {
    Values leaves = {NEW_ARRAY(cx, Value, value.size + 1), 0, value.size + 1};
    add_leaves(cx, value, &leaves);
    return leaves;
}

static Value take_leaves(Builder *b, Value value, const Value **next) {
    if (!is_tree(value) && !value.count) return *(*next)++;
    if (!is_tree(value)) (*next)++;
    Value *items = NEW_ARRAY(b->cx, Value, value.count);
    for (int i = 0; i < value.count; i++) items[i] = take_leaves(b, value.items[i], next);
    return with_items(b, value, items);
}

Value with_leaves(Builder *b, Value value, const Value *leaves) {
    return take_leaves(b, value, &leaves);
}

bool same_structure(Value a, Value b) {
    if (a.kind != b.kind || a.count != b.count) return false;
    if (a.kind == VALUE_STRUCT && a.symbol != b.symbol) return false;
    for (int i = 0; i < a.count; i++)
        if (!same_structure(a.items[i], b.items[i])) return false;
    return true;
}

bool same_leaf(Value a, Value b) {
    if (a.kind != b.kind) return false;
    switch (a.kind) {
    case VALUE_TENSOR: return a.node == b.node && a.is_weak == b.is_weak;
    case VALUE_ROWS:
        return a.rows == b.rows || (a.count && b.count && strcmp(a.rows->text, b.rows->text) == 0);
    case VALUE_STRING: return strcmp(a.text, b.text) == 0;
    case VALUE_FUNCTION: return same_function(a.function, b.function);
    case VALUE_RANGE: return a.range == b.range;
    default: return a.kind == VALUE_NONE;
    }
}

static const char *describe_tuple(Context *cx, Value tuple) {
    Strings items = {0};
    for (int i = 0; i < tuple.count && i < DESCRIBED_ITEMS; i++)
        PUSH(cx, items, describe(cx, tuple.items[i]));
    if (tuple.count > DESCRIBED_ITEMS) PUSH(cx, items, "...");
    return format(cx, "(%s%s)", join(cx, items, ", "), tuple.count == 1 ? "," : "");
}

static const char *describe_struct(Context *cx, Value value) {
    int rank = value.symbol->array_rank;
    const char *name = value.symbol->decl->name;
    if (!rank) return name;
    Value first = leaves_of(cx, value).items[0];
    if (first.kind != VALUE_TENSOR || first.node->type.rank < rank)
        return format(cx, "an array of %s", name);
    return format(cx, "%s%s", name,
                  strchr(type_text(cx, (Type){BOOL, rank, first.node->type.dims}), '['));
}

const char *describe(Context *cx, Value value) {
    switch (value.kind) {
    case VALUE_TENSOR: return type_text(cx, value.node->type);
    case VALUE_TUPLE: return describe_tuple(cx, value);
    case VALUE_STRUCT: return describe_struct(cx, value);
    case VALUE_ROWS: return value.rows->text;
    case VALUE_STRING: return "a string";
    case VALUE_FUNCTION:
        if (strcmp(function_text(cx, value.function), ANONYMOUS) == 0) return "a function";
        return format(cx, "the function '%s'", function_text(cx, value.function));
    case VALUE_RANGE: return "a range";
    default:
        if (!value.symbol) return "None";
        return format(cx, "nothing ('%s' ends without returning a value)",
                      value.symbol->decl->name);
    }
}

const char *missing_return_help(Value value) {
    if (value.kind != VALUE_NONE || !value.symbol) return "";
    return "\nhelp: the last line is not the result by itself: end the function with 'return y'";
}
