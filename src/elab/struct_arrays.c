#include "elab/struct_arrays.h"

#include "elab/type_promotion.h"

Symbol *struct_array_type(Context *cx, Symbol *type, int rank) {
    while (type->array_rank > rank) type = type->item;
    for (; type->array_rank < rank; type = type->array) {
        if (type->array) continue;
        type->array = duplicate(cx, type, 1, sizeof *type);
        type->array->item = type;
        type->array->array_rank++;
    }
    return type;
}

static Values tensors_of(Elab *e, Value structure) {
    Values leaves = leaves_of(e->cx, structure);
    if (!leaves.count)
        FAIL(e, "there is no array of '%s', since it holds no tensor",
             structure.symbol->decl->name);
    for (int i = 0; i < leaves.count; i++) leaves.items[i] = tensor_of(e, leaves.items[i]);
    return leaves;
}

Type array_shape(Elab *e, Value array) {
    if (array.kind == VALUE_TENSOR) return array.node->type;
    Values leaves = tensors_of(e, array);
    Type shape = {BOOL, array.symbol->array_rank, leaves.items[0].node->type.dims};
    FOR_EACH(leaf, leaves) {
        Type own = leaf.node->type;
        if (own.rank < shape.rank || !same_shape(shape, (Type){BOOL, shape.rank, own.dims}))
            FAIL(e,
                 "the fields of this array of '%s' no longer begin with the same sizes: one is %s\n"
                 "help: to give a field of every struct one value, assign to a.field[:]",
                 array.symbol->decl->name, type_text(e->cx, own));
    }
    return shape;
}

static Value retyped(Elab *e, Value value, int added) {
    if (!is_tree(value)) return value;
    Value *items = NEW_ARRAY(e->cx, Value, value.count);
    for (int i = 0; i < value.count; i++) items[i] = retyped(e, value.items[i], added);
    Symbol *type = value.symbol;
    if (type && type->array_rank + added >= 0)
        type = struct_array_type(e->cx, type, type->array_rank + added);
    return tree_value(&e->b, type, items, value.count);
}

Value with_leading_axes(Elab *e, Value value, const Value *leaves, int added) {
    count_steps(e, value.size);
    return retyped(e, with_leaves(&e->b, value, leaves), added);
}

Value list_item(Elab *e, Value value) {
    if (value.kind != VALUE_STRUCT) return tensor_of(e, value);
    return with_leaves(&e->b, value, tensors_of(e, value).items);
}

Value *tensors_by_field(Elab *e, const Value *structs, int count) {
    Value *tensors = NEW_ARRAY(e->cx, Value, (size_t)tensors_of(e, structs[0]).count * count);
    for (int i = 0; i < count; i++) {
        if (!same_structure(structs[i], structs[0]))
            FAIL(e, "one array cannot hold both %s and %s\nhelp: a tuple, (a, b), holds any types",
                 describe(e->cx, structs[0]), describe(e->cx, structs[i]));
        Values own = tensors_of(e, structs[i]);
        FOR_EACH_INDEXED(field, tensor, own) tensors[(size_t)field * count + i] = tensor;
    }
    return tensors;
}

Value stack_items(Elab *e, const Value *items, int count, int axis) {
    if (!count || items[0].kind != VALUE_STRUCT) return stack_tensors(e, items, count, axis);
    const Value *tensors = tensors_by_field(e, items, count);
    Values stacks = tensors_of(e, items[0]);
    for (int field = 0; field < stacks.count; field++)
        stacks.items[field] = stack_tensors(e, tensors + (size_t)field * count, count, axis);
    return with_leading_axes(e, items[0], stacks.items, 1);
}

View with_trailing_axes(Elab *e, const View *view, int rank, Type type) {
    View whole = *view;
    int trailing = type.rank - rank;
    if (view->rank + trailing > MAX_RANK)
        FAIL(e, "this index gives a rank past the limit of %d", LIMIT_RANK);
    for (int axis = rank; axis < type.rank; axis++) {
        whole.axes[axis].steps[whole.rank] = 1;
        whole.dims[whole.rank++] = type.dims[axis];
    }
    for (int axis = 0; axis < rank && trailing; axis++) {
        Node *index = view->axes[axis].index;
        if (!index || !index->type.rank) continue;
        int64_t dims[MAX_RANK];
        for (int j = 0; j < index->type.rank + trailing; j++)
            dims[j] = j < index->type.rank ? index->type.dims[j] : 1;
        whole.axes[axis].index = build_reshape(&e->b, index, index->type.rank + trailing, dims);
    }
    return whole;
}

Precision picked_precision(Elab *e, Precision precision, const View *view, int viewed_rank) {
    for (int axis = 0; axis < viewed_rank; axis++)
        if (view->axes[axis].index)
            precision = chosen_precision(e, precision, view->axes[axis].index);
    return precision;
}

Value read_view(Elab *e, Value array, const View *view) {
    int rank = array_shape(e, array).rank;
    if (array.kind == VALUE_TENSOR) {
        Precision precision = picked_precision(e, precision_of(array), view, rank);
        return tensor_result(e, build_take(&e->b, node_as(e, array, precision.dtype), view),
                             precision);
    }
    Values leaves = tensors_of(e, array);
    FOR_EACH_INDEXED(field, leaf, leaves) {
        View own = with_trailing_axes(e, view, rank, leaf.node->type);
        leaves.items[field] = read_view(e, leaf, &own);
    }
    return with_leading_axes(e, array, leaves.items, view->rank - rank);
}

Value read_item(Elab *e, Value array, Node *index) {
    View view = item_view(array_shape(e, array), index);
    return read_view(e, array, &view);
}
