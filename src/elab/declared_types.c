#include "elab/declared_types.h"

#include "elab/compile_time.h"
#include "elab/type_promotion.h"

#include <string.h>

/* Every Layout of a struct is the start of one of these. */
typedef struct {
    Layout layout;
    Symbol *symbol;
    int size;
} StructLayout;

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
    if (type->sizes.count)
        fail_at(e->cx, type->at,
                "there are no tensors of structs\nhelp: give each field of '%s' a leading axis",
                type->name);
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

static const Layout *layout_of_tensor(Elab *e, const TypeExpr *type, bool is_library) {
    if (type->sizes.count > LIMIT_RANK)
        fail_at(e->cx, type->at, "this type has rank %d, past the limit of %d", type->sizes.count,
                LIMIT_RANK);
    Span at = e->b.at;
    int64_t dims[LIMIT_RANK];
    for (int axis = 0; axis < type->sizes.count; axis++) {
        dims[axis] = evaluate_size(e, type->sizes.items[axis], is_library);
        if (dims[axis] < 0) FAIL(e, "a size cannot be negative, but this is %" PRId64, dims[axis]);
    }
    Layout *layout = NEW(e->cx, Layout);
    layout->at = e->b.at = type->at;
    layout->tensor =
        tensor_type(e->cx, chosen_dtype(e, dtype_named(type->name)), type->sizes.count, dims);
    build_full(&e->b, layout->tensor, 0); /* which checks the limit on elements */
    e->b.at = at;
    return layout;
}

const Layout *layout_of_type(Elab *e, const TypeExpr *type, bool is_library) {
    const Layout *layout = map_get(&e->layouts, type);
    if (layout) return layout;
    Symbol *structure = struct_of_type(e, type, is_library);
    layout = structure ? layout_of_struct(e, structure) : layout_of_tensor(e, type, is_library);
    map_put(e->cx, &e->layouts, type, layout);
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
        made->size += 1 + (inner->struct_name ? ((const StructLayout *)inner)->size : 0);
        if (made->size > LIMIT_FIELDS)
            fail_at(e->cx, field->at, "'%s' passes the limit of %d fields in a struct", decl->name,
                    LIMIT_FIELDS);
        PUSH(e->cx, made->layout.fields, (Port){field->name, inner, .at = field->at});
    }
    e->scope.frame = caller;
    map_put(e->cx, &e->layouts, type, made);
    return &made->layout;
}

bool is_block(Value value, const Layout *declared) {
    if (!declared->struct_name)
        return value.kind == VALUE_STRUCT ||
               (value.kind == VALUE_TENSOR && value.node->type.rank > declared->tensor.rank) ||
               (value.kind == VALUE_TUPLE && value.count > 1 && !declared->tensor.rank);
    if (value.kind != VALUE_STRUCT || value.symbol != ((const StructLayout *)declared)->symbol)
        return false;
    for (int i = 0; i < value.count; i++)
        if (!is_block(value.items[i], declared->fields.items[i].layout)) return false;
    return value.count > 0;
}

static const char *misfit_help(Value value, const Layout *layout, bool is_field) {
    if (!is_field || !is_block(value, layout)) return missing_return_help(value);
    return "\nhelp: a Jacobian or a Hessian by a struct has larger fields than the struct: declare "
           "no type for it, or take its blocks one by one, as h.a.b";
}

static Value conform_at(Elab *e, Value value, const Layout *layout, const char *what,
                        const char *path) {
    Context *cx = e->cx;
    Symbol *type = layout->struct_name ? ((const StructLayout *)layout)->symbol : NULL;
    if (value.kind == VALUE_TUPLE && !type && layout->tensor.rank) value = tensor_of(e, value);
    bool fits = type ? value.kind == VALUE_STRUCT && value.symbol == type
                     : value.kind == VALUE_TENSOR && same_shape(value.node->type, layout->tensor);
    bool needs_cast = fits && !type && is_float_tensor(value) && !is_float(layout->tensor.dtype);
    if (!fits || needs_cast)
        FAIL(e, "%s%s is declared as %s, but this is %s%s",
             *path ? format(cx, "the field '%s' of ", path + 1) : "", what,
             type ? layout->struct_name : type_text(cx, layout->tensor), describe(cx, value),
             needs_cast ? format(cx, "\nhelp: a float becomes an integer only by a cast: %s(x)",
                                 dtypes[layout->tensor.dtype].name)
                        : misfit_help(value, layout, *path));
    if (!type) return strong_value(node_as(e, value, layout->tensor.dtype));
    count_steps(e, value.count);
    Value *items = NEW_ARRAY(cx, Value, value.count);
    for (int i = 0; i < value.count; i++) {
        Port field = layout->fields.items[i];
        items[i] = conform_at(e, value.items[i], field.layout, what,
                              format(cx, "%s.%s", path, field.name));
    }
    return tree_value(&e->b, type, items, value.count);
}

Value conform(Elab *e, Value value, const Layout *layout, const char *what) {
    return conform_at(e, value, layout, what, "");
}

Value build_inputs(Elab *e, const Layout *layout, const char *path) {
    if (!layout->struct_name) return strong_value(build_input(&e->b, layout->tensor, path));
    Value *items = NEW_ARRAY(e->cx, Value, layout->fields.count);
    for (int i = 0; i < layout->fields.count; i++) {
        Port field = layout->fields.items[i];
        items[i] = build_inputs(e, field.layout, format(e->cx, "%s.%s", path, field.name));
    }
    return tree_value(&e->b, ((const StructLayout *)layout)->symbol, items, layout->fields.count);
}
