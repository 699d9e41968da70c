/* What an expression evaluates to. Only the tensors reach the graph. */
#ifndef GRADC_ELAB_VALUE_H
#define GRADC_ELAB_VALUE_H

#include "elab/function.h"
#include "graph/build.h"

typedef enum {
    VALUE_UNBOUND, /* only in a variable */
    VALUE_TENSOR,
    VALUE_TUPLE,
    VALUE_STRUCT,
    VALUE_ROWS, /* see rows.h */
    VALUE_NONE,
    VALUE_STRING,
    VALUE_FUNCTION,
    VALUE_RANGE,
} ValueKind;

typedef struct Value Value;
typedef struct RangeValue RangeValue;
typedef struct RowsValue RowsValue;

/* Why a variable that was bound has no value now. */
struct UnboundReason {
    const char *reason;
    Node *condition; /* of the `if` that left it so, or NULL if it ended with a loop */
};

struct Value {
    ValueKind kind;
    /* A weak tensor is made of literals and loop counters, and takes the type of what it meets. A
     * weak float is an f64; a weak integer is exact, and is an i32 wherever that can be shown to
     * hold it. */
    bool is_weak;
    int count;       /* of items */
    int depth, size; /* of the tree of items */
    union {
        Node *node;
        const Value *items;
        const char *text;
        const RangeValue *range;
        const UnboundReason *unbound_reason;
    };
    /* A struct's type; of None, the function that ended without a result. */
    Symbol *symbol;
    const RowsValue *rows;
    const Function *function; /* whose items are what it captured */
    /* Of a tuple that a function returned: its declared results, whose names read the items. */
    const Parameters *results;
};

struct RangeValue {
    Value start, stop;
    int64_t step, trips;
    Node *count; /* an i32, if the length is known only at run time; `trips` is then its bound */
};

struct RowsValue {
    const char *text; /* "f64[n, 2]" */
    Node *length;     /* an i32 */
    Value row;        /* what a comprehension's trip makes; otherwise zeros of a row's type */

    /* Of an argument, or of what `new_rows` makes, whose tensor is the Value's item instead. */
    const char *name;
    Value whole;

    /* Of a comprehension. */
    Node *loop;
    Value total; /* the sum of the rows */
};

typedef VECTOR(Value) Values;

#define NONE ((Value){.kind = VALUE_NONE})

static inline Value strong_value(Node *node) {
    return (Value){.kind = VALUE_TENSOR, .node = node};
}

static inline Value with_node(Value tensor, Node *node) {
    tensor.node = node;
    return tensor;
}

static inline Value string_value(const char *text) {
    return (Value){.kind = VALUE_STRING, .text = text};
}

static inline bool is_tree(Value value) {
    return value.kind == VALUE_TUPLE || value.kind == VALUE_STRUCT;
}

static inline bool is_struct_array(Value value) {
    return value.kind == VALUE_STRUCT && value.symbol->array_rank;
}

/* Whether it has a first axis, to index or to loop over. */
static inline bool has_items(Value value) {
    return value.kind == VALUE_TENSOR ? value.node->type.rank > 0 : is_struct_array(value);
}

static inline bool is_float_tensor(Value value) {
    return value.kind == VALUE_TENSOR && is_float(value.node->type.dtype);
}

static inline bool is_weak_integer(Value value) {
    return value.is_weak && !is_float(value.node->type.dtype);
}

Value function_value(Context *cx, Function function);
Value capturing_value(Builder *b, Function function, const Value *captures, int count);
Value integer_value(Builder *b, int64_t whole);
Value real_value(Builder *b, double real);
Value bool_value(Builder *b, bool truth);

/* A struct, or a tuple if `type` is NULL. Keeps `items`. */
Value tree_value(Builder *b, Symbol *type, const Value *items, int count);
Value integer_tuple(Builder *b, const int64_t *wholes, int count);
/* A tree of the same type, and with the same names, as `tree`. Keeps `items`. */
Value with_items(Builder *b, Value tree, const Value *items);
Value with_item(Builder *b, Value tree, int position, Value item);

/* Of a struct's field or a function's result; NULL for an item of a tuple that has no name. */
const char *field_name(Value tree, int position);
/* Or -1, which any value without fields gives. */
int find_field(Value value, const char *name);

/* For values of one structure: whether each result that `a` names has that name in `b` too. */
bool keeps_result_names(Value a, Value b);
Value without_result_names(Builder *b, Value value);

/* Whatever is not a struct or a tuple, depth first. What a function captured follows it. */
Values leaves_of(Context *cx, Value value);
/* The same tree on other leaves. */
Value with_leaves(Builder *b, Value value, const Value *leaves);
bool same_structure(Value a, Value b);

/* For leaves: whether they are one and the same. */
bool same_leaf(Value a, Value b);

/* "f32[3]", "(f32, i32)", "Net", "Link[7]", "a string". */
const char *describe(Context *cx, Value value);

/* A line of help if `value` is what a function with no `return` gives; otherwise "". */
const char *missing_return_help(Value value);

#endif
