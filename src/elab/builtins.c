#include "elab/builtins.h"

#include "elab/declared_types.h"
#include "graph/ops.h"

#include <string.h>

typedef struct {
    const Builtin *row;
    Op op;
    DType cast;
} BuiltinBinding;

static BuiltinBinding find_binding(const char *name) {
    static const Builtin *const tables[] = {algebra_builtins,   call_builtins,  derivative_builtins,
                                            quantised_builtins, query_builtins, shape_builtins};
    BuiltinBinding binding = {.cast = dtype_named(name)};
    while (is_elementwise(binding.op) && strcmp(op_name(binding.op), name) != 0) binding.op++;
    for (int i = 0; i < COUNT_OF(tables); i++)
        for (const Builtin *row = tables[i]; row->name; row++)
            if (strcmp(row->name, name) == 0) binding.row = row;
    return binding;
}

static const BuiltinBinding *binding_of(Elab *e, const Symbol *function) {
    BuiltinBinding *binding = map_get(&e->builtins, function);
    if (binding) return binding;
    binding = NEW(e->cx, BuiltinBinding);
    *binding = find_binding(function->decl->name);
    REQUIRE(e->cx, binding->row || is_elementwise(binding->op) || binding->cast != DTYPE_COUNT);
    map_put(e->cx, &e->builtins, function, binding);
    return binding;
}

SpecialForm *special_form(Elab *e, const Symbol *function) {
    const Builtin *row = function->decl->is_builtin ? binding_of(e, function)->row : NULL;
    return row ? row->form : NULL;
}

Value call_builtin(Elab *e, const Symbol *function, const Value *arguments) {
    const BuiltinBinding *binding = binding_of(e, function);
    if (binding->row) return binding->row->function(e, arguments);
    if (binding->cast != DTYPE_COUNT) return apply_cast(e, arguments[0], binding->cast);
    return apply_elementwise(e, binding->op, arguments);
}

static int axis_from_start(Elab *e, Type type, int64_t axis) {
    if (axis < -type.rank || axis >= type.rank)
        FAIL(e, "axis %" PRId64 " is out of range for %s, which has rank %d", axis,
             type_text(e->cx, type), type.rank);
    return (int)(axis < 0 ? axis + type.rank : axis);
}

int demand_axis(Elab *e, Type type, Value axis) {
    return axis_from_start(e, type, demand_integer(e, axis, "an axis"));
}

Integers demand_axes(Elab *e, Type type, Value axes) {
    Integers list = {0};
    if (axes.kind == VALUE_NONE) {
        for (int axis = 0; axis < type.rank; axis++) PUSH(e->cx, list, axis);
        return list;
    }
    list = demand_integers(e, axes, "an axis");
    unsigned seen = 0;
    for (int i = 0; i < list.count; i++) {
        int axis = axis_from_start(e, type, list.items[i]);
        if (has_axis(seen, axis)) FAIL(e, "axis %d is given twice", axis);
        seen |= 1U << axis;
        list.items[i] = axis;
    }
    return list;
}
