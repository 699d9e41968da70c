#include "elab/declared_types.h"

#include "elab/compile_time.h"
#include "elab/lengths.h"
#include "elab/rows.h"
#include "elab/struct_arrays.h"

#include <string.h>

/* Every Layout of a single struct is the start of one of these. */
typedef struct {
    Layout layout;
    Symbol *symbol;
    int size;
} StructLayout;

static const StructLayout *struct_layout(const Layout *layout) {
    return (const StructLayout *)element_layout(layout);
}

DType dtype_named(const char *name) {
    DType dtype = BOOL;
    while (dtype < DTYPE_COUNT && strcmp(dtypes[dtype].name, name) != 0) dtype++;
    return dtype;
}

static _Noreturn void fail_unknown_type(Elab *e, const TypeExpr *type) {
    Strings names = {0};
    for (DType dtype = DTYPE_COUNT; dtype-- > BOOL;) PUSH(e->cx, names, dtypes[dtype].name);
    const char *element_types = join(e->cx, names, ", ");
    FOR_EACH(symbol, e->module->model.in_order)
        if (symbol->decl->kind == DECL_STRUCT) PUSH(e->cx, names, symbol->decl->name);
    const char *help = strlen(type->name) > 3 ? suggestion(e->cx, type->name, names) : "";
    fail_at(e->cx, type->at, "unknown type '%s'%s", type->name,
            *help ? help : format(e->cx, "\nnote: the element types are %s", element_types));
}

Symbol *struct_of_type(Elab *e, const TypeExpr *type, bool is_library) {
    if (dtype_named(type->name) != DTYPE_COUNT) return NULL;
    Symbol *symbol = find_symbol(e->module, type->name, is_library);
    if (!symbol || symbol->decl->kind != DECL_STRUCT) fail_unknown_type(e, type);
    return symbol;
}

int64_t evaluate_size(Elab *e, const Expr *size, bool is_library) {
    bool was_in_size = e->scope.in_size;
    e->scope.in_size = true;
    Value value = evaluate_constant(e, NULL, size, is_library);
    e->scope.in_size = was_in_size;
    if (!is_library) e->b.at = size->at;
    return demand_integer(e, value, "a size");
}

const Layout *layout_of_array(Elab *e, const Layout *element, Type shape) {
    Layout *layout = duplicate(e->cx, element, 1, sizeof *element);
    layout->tensor = tensor_type(e->cx, element->tensor.dtype, shape.rank, shape.dims);
    if (!element->struct_name) {
        build_full(&e->b, layout->tensor, 0); /* which checks the limit on elements */
        return layout;
    }
    if (!shape.rank) return element;
    layout->element = element;
    Leaves leaves = port_leaves(e->cx, &(Port){"", .layout = element});
    if (!leaves.count)
        FAIL(e, "there is no array of '%s', since it holds no tensor", element->struct_name);
    FOR_EACH(leaf, leaves)
        if (leaf.type.rank + shape.rank > LIMIT_RANK)
            FAIL(e, "the field '%s' of this array has rank %d, past the limit of %d", leaf.path + 1,
                 leaf.type.rank + shape.rank, LIMIT_RANK);
    if (element_count(shape) > INT32_MAX / layout_bytes(element))
        FAIL(e, "%s is past the limit of %d bytes in an array of structs",
             layout_text(e->cx, layout), INT32_MAX);
    return layout;
}

const Layout *with_rows(Elab *e, const Layout *layout, const char *length, int64_t rows) {
    Layout *sized = duplicate(e->cx, layout, 1, sizeof *layout);
    int64_t *dims =
        duplicate(e->cx, layout->tensor.dims, (size_t)layout->tensor.rank, sizeof *dims);
    dims[0] = rows;
    sized->tensor.dims = dims;
    sized->length = length;
    return sized;
}

static const Layout *new_layout(Elab *e, const TypeExpr *type, bool is_library) {
    if (type->sizes.count > LIMIT_RANK)
        fail_at(e->cx, type->at, "this type has rank %d, past the limit of %d", type->sizes.count,
                LIMIT_RANK);
    Span at = e->b.at;
    Symbol *structure = struct_of_type(e, type, is_library);
    Layout scalar = {.at = type->at};
    if (!structure) scalar.tensor = scalar_type(chosen_dtype(e, dtype_named(type->name)));
    const Layout *element = structure ? layout_of_struct(e, structure) : &scalar;
    int64_t dims[LIMIT_RANK];
    const Parameter *length = length_of_type(e, type);
    for (int axis = 0; axis < type->sizes.count; axis++) {
        dims[axis] = length && !axis ? 1 : evaluate_size(e, type->sizes.items[axis], is_library);
        if (dims[axis] < 0) FAIL(e, "a size cannot be negative, but this is %" PRId64, dims[axis]);
    }
    e->b.at = type->at;
    const Layout *layout = layout_of_array(e, element, (Type){BOOL, type->sizes.count, dims});
    e->b.at = at;
    return length ? with_rows(e, layout, length->name, 0) : layout;
}

const Layout *layout_of_type(Elab *e, const TypeExpr *type, bool is_library) {
    const Layout *layout = map_get(&e->layouts, type);
    if (!layout) map_put(e->cx, &e->layouts, type, layout = new_layout(e, type, is_library));
    return layout;
}

const Layout *layout_of_value(Elab *e, Value value) {
    if (value.kind == VALUE_ROWS) return layout_of_rows(e, value);
    if (value.kind == VALUE_STRUCT) {
        const Layout *element = layout_of_struct(e, struct_array_type(e->cx, value.symbol, 0));
        return is_struct_array(value) ? layout_of_array(e, element, array_shape(e, value))
                                      : element;
    }
    Layout *layout = NEW(e->cx, Layout);
    *layout = (Layout){.tensor = make_strong(e, tensor_of(e, value)).node->type, .at = e->b.at};
    return layout;
}

const Layout *layout_of_struct(Elab *e, Symbol *type) {
    StructLayout *made = map_get(&e->layouts, type);
    if (made) return &made->layout;
    const Decl *decl = type->decl;
    int depth = 0;
    for (const CallFrame *open = e->scope.frame; open; open = open->caller) {
        if (open->symbol == type)
            fail_at(e->cx, decl->at, "the struct '%s' holds itself", decl->name);
        if (open->symbol && open->symbol->decl->kind == DECL_STRUCT && ++depth >= LIMIT_NESTING)
            fail_at(e->cx, decl->at, "structs pass the nesting limit of %d levels", LIMIT_NESTING);
    }
    made = NEW(e->cx, StructLayout);
    made->layout =
        (Layout){decl->name, .comment = comment_above(e->cx, decl->head), .at = decl->at};
    made->symbol = type;
    CallFrame *caller = e->scope.frame;
    enter_frame(e, NEW(e->cx, CallFrame), type, NEW(e->cx, NameUsage), type->is_library);
    FOR_EACH(field, decl->parameters) {
        const Layout *inner = layout_of_type(e, field->type, type->is_library);
        made->size += 1 + (inner->struct_name ? struct_layout(inner)->size : 0);
        if (made->size > LIMIT_FIELDS)
            fail_at(e->cx, field->at, "'%s' passes the limit of %d fields in a struct", decl->name,
                    LIMIT_FIELDS);
        PUSH(e->cx, made->layout.fields, (Port){field->name, inner, .at = field->at});
    }
    e->scope.frame = caller;
    map_put(e->cx, &e->layouts, type, made);
    return &made->layout;
}

static Symbol *symbol_of(Context *cx, const Layout *layout) {
    if (!layout->struct_name) return NULL;
    return struct_array_type(cx, struct_layout(layout)->symbol, layout->tensor.rank);
}

bool is_block(Context *cx, Value value, const Layout *declared) {
    if (!declared->struct_name)
        return value.kind == VALUE_STRUCT ||
               (value.kind == VALUE_TENSOR && value.node->type.rank > declared->tensor.rank) ||
               (value.kind == VALUE_TUPLE && value.count > 1 && !declared->tensor.rank);
    if (value.kind != VALUE_STRUCT || value.symbol != symbol_of(cx, declared)) return false;
    for (int i = 0; i < value.count; i++)
        if (!is_block(cx, value.items[i], field_layout(cx, declared, i))) return false;
    return value.count > 0;
}

static const char *misfit_help(Context *cx, Value value, const Layout *layout, bool is_field) {
    if (!is_field || !is_block(cx, value, layout)) return missing_return_help(value);
    return "\nhelp: a Jacobian or a Hessian by a struct has larger fields than the struct: declare "
           "no type for it, or take its blocks one by one, as h.a.b";
}

typedef Node *LeafMaker(Builder *b, Type type, const char *path);

static Value make_value(Elab *e, const Layout *layout, const char *path, LeafMaker *make) {
    if (!layout->struct_name) return strong_value(make(&e->b, layout->tensor, path));
    Value *items = NEW_ARRAY(e->cx, Value, layout->fields.count);
    FOR_EACH_INDEXED(i, field, layout->fields)
        items[i] = make_value(e, field_layout(e->cx, layout, i),
                              format(e->cx, "%s.%s", path, field.name), make);
    return tree_value(&e->b, symbol_of(e->cx, layout), items, layout->fields.count);
}

static Node *zeros_leaf(Builder *b, Type type, const char *path) {
    (void)path;
    return build_full(b, type, 0);
}

Value zeros_of(Elab *e, const Layout *layout) {
    return make_value(e, layout, "", zeros_leaf);
}

static Value conform_at(Elab *e, Value value, const Layout *layout, const char *what,
                        const char *path) {
    Context *cx = e->cx;
    Symbol *type = symbol_of(cx, layout);
    if (value.kind == VALUE_TUPLE && layout->tensor.rank)
        value = stack_items(e, value.items, value.count, 0);
    /* An empty list cannot show the type of its items. */
    if (layout->element && !element_count(layout->tensor) && value.kind == VALUE_TENSOR &&
        !element_count(value.node->type))
        return zeros_of(e, layout);
    bool fits =
        type ? value.kind == VALUE_STRUCT && value.symbol == type : value.kind == VALUE_TENSOR;
    if (fits && (!type || layout->element))
        fits = same_shape(array_shape(e, value), layout->tensor);
    bool needs_cast = fits && !type && is_float_tensor(value) && !is_float(layout->tensor.dtype);
    if (!fits || needs_cast)
        FAIL(e, "%s%s is declared as %s, but this is %s%s",
             *path ? format(cx, "the field '%s' of ", path + 1) : "", what, layout_text(cx, layout),
             describe(cx, value),
             needs_cast ? format(cx, "\nhelp: a float becomes an integer only by a cast: %s(x)",
                                 dtypes[layout->tensor.dtype].name)
                        : misfit_help(cx, value, layout, *path));
    if (!type) return strong_value(node_as(e, value, layout->tensor.dtype));
    count_steps(e, value.count);
    Value *items = NEW_ARRAY(cx, Value, value.count);
    FOR_EACH_INDEXED(i, field, layout->fields)
        items[i] = conform_at(e, value.items[i], field_layout(cx, layout, i), what,
                              format(cx, "%s.%s", path, field.name));
    return tree_value(&e->b, type, items, value.count);
}

Value conform(Elab *e, Value value, const Layout *layout, const char *what) {
    if (value.kind == VALUE_ROWS) return conform_rows(e, value, layout, what);
    if (layout->length && value.kind == VALUE_TUPLE)
        value = stack_items(e, value.items, value.count, 0);
    if (layout->length && has_items(value))
        layout = with_rows(e, layout, layout->length, array_shape(e, value).dims[0]);
    return conform_at(e, value, layout, what, "");
}

Value build_inputs(Elab *e, const Layout *layout, const char *path) {
    return make_value(e, layout, path, build_input);
}
