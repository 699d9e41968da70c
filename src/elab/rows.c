#include "elab/rows.h"

#include "elab/builtins.h"
#include "elab/declared_types.h"
#include "elab/lengths.h"
#include "elab/struct_arrays.h"

#include <string.h>

static Value rows_value(Elab *e, RowsValue rows) {
    return (Value){.kind = VALUE_ROWS, .rows = duplicate(e->cx, &rows, 1, sizeof rows)};
}

/* Whether a loop's count, whenever it is above 0, is `length + *excess`. A range keeps its count
 * from being negative by a maximum. */
static bool counts_from(const Node *count, Node *length, int64_t *excess) {
    int64_t shift = 0;
    for (;; count = count->operands[0]) {
        if (count->operand_count != 2 || count->operands[1]->op != OP_CONSTANT) break;
        int64_t number = constant_element(count->operands[1], 0).whole;
        if (count->op == OP_ADD || count->op == OP_SUB)
            shift += count->op == OP_ADD ? number : -number;
        else if (count->op != OP_MAXIMUM || number + shift > 0)
            break;
    }
    *excess = shift;
    return count == length;
}

static const RunTimeLength *length_equal_to(const Elab *e, const Node *count) {
    FOR_EACH_INDEXED(i, length, e->lengths) {
        int64_t excess = 0;
        if (counts_from(count, length.node, &excess) && !excess) return &e->lengths.items[i];
    }
    return NULL;
}

static const char *rows_text(Elab *e, Value row, Node *count) {
    const RunTimeLength *length = length_equal_to(e, count);
    const char *text = describe(e->cx, row.kind == VALUE_TENSOR ? make_strong(e, row) : row);
    int name = (int)strcspn(text, "[");
    return format(e->cx, "%.*s[%s%s%s", name, text, length ? length->name : "?",
                  text[name] ? ", " : "]", text + name + (text[name] != '\0'));
}

/* Zeros of the type of one row. */
static Value sample_row(Elab *e, Value whole) {
    Values leaves = leaves_of(e->cx, whole);
    FOR_EACH_INDEXED(i, leaf, leaves) {
        Type type = leaf.node->type;
        leaves.items[i].node =
            build_full(&e->b, (Type){type.dtype, type.rank - 1, type.dims + 1}, 0);
    }
    return with_leading_axes(e, whole, leaves.items, -1);
}

Value argument_rows(Elab *e, Value whole, const char *name, Node *length) {
    Value row = sample_row(e, whole);
    return rows_value(e, (RowsValue){rows_text(e, row, length), length, row, name, .whole = whole});
}

static LoopSpec within_capacity(const Elab *e, LoopSpec loop) {
    const RunTimeLength *length = length_equal_to(e, loop.count);
    if (length && length->is_checked) loop.trips = length->capacity ? length->capacity : 1;
    return loop;
}

LoopSpec loop_over_rows(Elab *e, Value rows) {
    stored_rows(e, rows);
    return within_capacity(
        e, (LoopSpec){UNBOUNDED_TRIPS, .is_dynamic = true, .count = rows.rows->length});
}

void begin_rows(Elab *e, LoopSpec loop) {
    begin_loop(&e->b, within_capacity(e, loop));
}

/* The sum is made at once, since it must be carried by the open loop. It dies unless it is used. */
Value end_rows(Elab *e, Node *count, Value item) {
    Builder *b = &e->b;
    Values items = leaves_of(e->cx, item), totals = leaves_of(e->cx, item);
    Region *body = b->region;
    FOR_EACH_INDEXED(i, leaf, items) {
        leaf = items.items[i] = make_strong(e, leaf);
        Node *term = node_as(e, leaf, number_precision(e, &leaf, 1).dtype);
        Node *total = build_carry(b, body, build_full(b, term->type, 0));
        total->name = "total";
        set_next(b, total, build_binary(b, OP_ADD, total, term));
        totals.items[i] = strong_value(total);
    }
    Node *loop = end_loop(b);
    FOR_EACH_INDEXED(i, total, totals) totals.items[i].node = build_final(b, total.node);
    item = with_leaves(b, item, items.items);
    return rows_value(e, (RowsValue){rows_text(e, item, count), count, item, .loop = loop,
                                     .total = with_leaves(b, item, totals.items)});
}

static const RowsValue *rows_in_reach(Elab *e, Value rows) {
    const Node *loop = rows.rows->loop;
    if (loop && !region_contains(loop->region, e->b.region))
        FAIL(e, "a comprehension of run-time length cannot leave the branch, loop or checkpoint "
                "that makes it\nhelp: move the condition inside: [f(row) for row in x], with the "
                "'if' in f");
    return rows.rows;
}

void fail_rows(Elab *e, Value rows, const char *what) {
    const char *name = rows.rows->name;
    if (!name)
        FAIL(e,
             "this comprehension, %s, has a run-time length, so it cannot be %s\n"
             "note: it can be a result, or be reduced by sum or mean\n"
             "help: do the work inside it, as in sum([f(row)^2 for row in x]), or in a loop: "
             "for row in x { largest = max(largest, f(row)) }",
             rows.rows->text, what);
    FAIL(e,
         "'%s' is %s, which has a run-time length, so it cannot be %s\n"
         "help: work on a row at a time: sum([f(row) for row in %s]), a result "
         "[f(row) for row in %s], or a loop: for row in %s { total += f(row) }",
         name, rows.rows->text, what, name, name, name);
}

Value length_of(Elab *e, Value array) {
    if (array.kind == VALUE_ROWS) return strong_value(rows_in_reach(e, array)->length);
    return integer_value(&e->b, array_shape(e, array).dims[0]);
}

Type shape_of_rows(Elab *e, Value rows) {
    Type row = array_shape(e, rows.rows->row);
    int64_t dims[MAX_RANK + 1] = {0};
    for (int axis = 0; axis < row.rank; axis++) dims[axis + 1] = row.dims[axis];
    return tensor_type(e->cx, row.dtype, row.rank + 1, dims);
}

Value stored_rows(Elab *e, Value rows) {
    if (rows.rows->loop) fail_rows(e, rows, "indexed or looped over");
    return rows.count ? rows.items[0] : rows.rows->whole;
}

Value with_stored_rows(Elab *e, Value rows, Value whole) {
    Value old = rows.items[0];
    if (whole.node->type.dtype != old.node->type.dtype)
        FAIL(e, "this would change the type of %s\nhelp: give new_rows a row of the wider type",
             rows.rows->text);
    return with_item(&e->b, rows, 0, whole);
}

/* A declared type may have changed that of the row. */
static Value as_declared(Elab *e, const RowsValue *rows, Value part) {
    if (part.kind != VALUE_TENSOR) return part;
    return strong_value(node_as(e, part, rows->row.node->type.dtype));
}

Value read_rows(Elab *e, Value rows, const View *view) {
    return as_declared(e, rows.rows, read_view(e, stored_rows(e, rows), view));
}

Value read_row(Elab *e, Value rows, Node *index) {
    return as_declared(e, rows.rows, read_item(e, stored_rows(e, rows), index));
}

Value field_of_rows(Elab *e, Value rows, const Expr *access) {
    RowsValue field = *rows.rows;
    if (field.row.kind != VALUE_STRUCT) fail_rows(e, rows, "used as a whole");
    int position = field_position(e, field.row, access);
    field.row = field.row.items[position];
    field.text = rows_text(e, field.row, field.length);
    if (field.loop) {
        field.total = field.total.items[position];
    } else {
        field.whole = field.whole.items[position];
        field.name = format(e->cx, "%s.%s", field.name, access->text);
    }
    return rows_value(e, field);
}

/* Whether `first` follows the counter of a loop that stops soon enough. */
static bool is_kept_within(const Elab *e, Node *first, int64_t reach, Node *length) {
    for (const Region *region = e->b.region; region; region = region->parent) {
        int64_t ahead = 0, excess = 0;
        if (region->loop.count && constant_difference(first, region->counter, &ahead) &&
            counts_from(region->loop.count, length, &excess))
            return ahead >= 0 && excess + ahead + reach <= 0;
    }
    return false;
}

/* The reverse pass computes an index again without its check, so it is clamped as well. */
Node *checked_row(Elab *e, Value rows, Node *first, int64_t reach) {
    Builder *b = &e->b;
    Node *length = rows.rows->length;
    if (first->type.rank == 0 && is_kept_within(e, first, reach, length)) return first;
    Node *last = build_with_number(b, OP_SUB, build_convert(b, length, first->type.dtype),
                                   (double)(reach + 1));
    Node *from_zero = build_binary(b, OP_LESS_EQUAL, build_full(b, first->type, 0), first);
    build_assert(b, build_binary(b, OP_AND, from_zero, build_binary(b, OP_LESS_EQUAL, first, last)),
                 STATUS_RANGE_ERROR,
                 format(e->cx, "%s is outside the rows of '%s', which is %s",
                        reach ? "a window" : "an index", rows.rows->name, rows.rows->text));
    return build_binary(b, OP_MINIMUM, build_with_number(b, OP_MAXIMUM, first, 0), last);
}

static Value call_library(Elab *e, const char *name, const Value *arguments, int count) {
    return call_function(e, symbol_value(e, find_symbol(e->module, name, true)), arguments, count);
}

Value reduce_rows(Elab *e, bool is_mean, const Value *arguments) {
    const RowsValue *rows = rows_in_reach(e, arguments[0]);
    if (!rows->loop) fail_rows(e, arguments[0], "reduced as a whole");
    Value result = rows->total;
    Value axes = arguments[1];
    int rank = array_shape(e, rows->row).rank;
    if (axes.kind != VALUE_NONE) {
        Integers all = demand_axes(e, shape_of_rows(e, arguments[0]), axes), others = {0};
        FOR_EACH(axis, all)
            if (axis) PUSH(e->cx, others, axis - 1);
        if (others.count == all.count) fail_rows(e, arguments[0], "reduced along other axes alone");
        axes = integer_tuple(&e->b, others.items, others.count);
    }
    if (axes.kind == VALUE_NONE || axes.count)
        result =
            call_library(e, is_mean ? "mean" : "sum", (Value[]){result, axes, arguments[2]}, 3);
    if (is_mean) result = apply_pair(e, OP_DIV, result, strong_value(rows->length));
    bool keeps_axes = demand_truth(e, arguments[2], "keepdims");
    return keeps_axes && (!rank || has_items(result)) ? stack_items(e, &result, 1, 0) : result;
}

Value conform_rows(Elab *e, Value rows, const Layout *layout, const char *what) {
    RowsValue own = *rows_in_reach(e, rows);
    Type shape = shape_of_rows(e, rows);
    bool is_struct = own.row.kind == VALUE_STRUCT;
    bool fits = layout->length && same_shape(shape, with_rows(e, layout, NULL, 0)->tensor) &&
                (is_struct ? own.row.symbol->decl->name == layout->struct_name
                           : !layout->struct_name &&
                                 (is_float(layout->tensor.dtype) || !is_float(shape.dtype)));
    if (!fits)
        FAIL(e, "%s is declared as %s, but this is %s", what, layout_text(e->cx, layout), own.text);
    if (is_struct || shape.dtype == layout->tensor.dtype) return rows;
    DType dtype = layout->tensor.dtype;
    if (!own.loop) {
        own.whole = stored_rows(e, rows);
        own.row.node = build_full(&e->b, with_dtype(own.row.node->type, dtype), 0);
    } else if (own.row.node->region == own.loop->regions[0]) {
        own.row.node = convert_in_loop(&e->b, own.loop, own.row.node, dtype);
        own.total.node = build_convert(&e->b, own.total.node, dtype < I32 ? I32 : dtype);
    } else {
        own.row.node = build_convert(&e->b, own.row.node, dtype);
        begin_rows(e, own.loop->regions[0]->loop);
        return end_rows(e, own.length, own.row);
    }
    own.text = rows_text(e, own.row, own.length);
    return rows_value(e, own);
}

static const RunTimeLength *length_of_result(Elab *e, Value rows, const char *name) {
    const RunTimeLength *length = length_equal_to(e, rows_in_reach(e, rows)->length);
    if (!length)
        FAIL(e,
             "the length of %s must be an i32 argument of the export, but this is computed\n"
             "help: add an argument 'm: i32', and write [... for i in range(m)]",
             name);
    return length;
}

/* 0 if the export must first be built again, with a check of the length that suits these rows. */
static int64_t capacity_for(Elab *e, const RunTimeLength *length, const Layout *layout) {
    if (length->is_checked && length->capacity * row_size(layout) <= INT32_MAX)
        return length->capacity;
    if (length->is_checked && row_size(layout) <= e->widest_result_row)
        FAIL(e, "%" PRId64 " such rows are past the limit of %d elements", length->capacity,
             INT32_MAX);
    if (row_size(layout) > e->widest_result_row) e->widest_result_row = row_size(layout);
    name_put(e->cx, &e->result_lengths, length->name, length->name);
    e->must_resize = true;
    return 0;
}

const Layout *layout_of_rows(Elab *e, Value rows) {
    const RunTimeLength *length = length_of_result(e, rows, "a result");
    Value row = rows.rows->row;
    Layout scalar = {.at = e->b.at};
    if (row.kind == VALUE_TENSOR) scalar.tensor.dtype = row.node->type.dtype;
    const Layout *element =
        row.kind == VALUE_STRUCT ? element_layout(layout_of_value(e, row)) : &scalar;
    const Layout *layout = layout_of_array(e, element, shape_of_rows(e, rows));
    return with_rows(e, layout, length->name, capacity_for(e, length, layout));
}

Value new_rows(Elab *e, const Value *arguments) {
    Value count = tensor_of(e, arguments[0]), row = make_strong(e, tensor_of(e, arguments[1]));
    row.node = build_full(&e->b, row.node->type, 0);
    RowsValue rows = {.length = count.node, .row = row};
    Value value = rows_value(e, rows);
    const Layout *layout = layout_of_array(e, layout_of_value(e, row), shape_of_rows(e, value));
    if (is_static(e, count.node)) {
        int64_t size = demand_integer(e, count, "a size");
        if (size < 0) FAIL(e, "a size cannot be negative, but this is %" PRId64, size);
        return zeros_of(e, with_rows(e, layout, NULL, size));
    }
    const RunTimeLength *length = length_of_result(e, value, "new rows");
    rows.text = rows_text(e, row, count.node);
    rows.length = length->node;
    rows.name = "rows";
    value = rows_value(e, rows);
    value.count = 1;
    Value whole = zeros_of(e, with_rows(e, layout, NULL, capacity_for(e, length, layout)));
    return with_items(&e->b, value, duplicate(e->cx, &whole, 1, sizeof whole));
}

Value result_of_rows(Elab *e, Value rows, const Layout *layout, const char *name) {
    const char *what = format(e->cx, "the result '%s'", name);
    if (rows.kind != VALUE_ROWS ||
        strcmp(length_of_result(e, rows, what)->name, layout->length) != 0)
        FAIL(e, "%s is declared as %s, but this is %s\nhelp: write [... for i in range(%s)]", what,
             layout_text(e->cx, layout), describe(e->cx, rows), layout->length);
    const Layout *whole = with_rows(e, layout, NULL, layout->tensor.dims[0]);
    if (!layout->tensor.dims[0]) return zeros_of(e, whole);
    const RowsValue *own = rows.rows;
    if (!own->loop) return conform(e, stored_rows(e, rows), whole, what);
    Values stacks = leaves_of(e->cx, own->row);
    FOR_EACH_INDEXED(i, leaf, stacks)
        stacks.items[i].node = build_stack(&e->b, own->loop, leaf.node);
    return conform(e, with_leading_axes(e, own->row, stacks.items, 1), whole, what);
}
