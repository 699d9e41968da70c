#include "elab/lengths.h"

#include "elab/compile_time.h"
#include "elab/declared_types.h"
#include "elab/rows.h"

#include <string.h>

static const Parameter *parameter_named(const Decl *function, const Expr *size) {
    FOR_EACH(parameter, function->parameters)
        if (size->kind == EXPR_NAME && strcmp(parameter->name, size->text) == 0) return parameter;
    return NULL;
}

static bool names_const(const Elab *e, const char *name) {
    const Symbol *symbol = find_symbol(e->module, name, false);
    return symbol && symbol->decl->kind == DECL_CONST;
}

static void refuse_arguments_in(Elab *e, const Decl *function, const Expr *size) {
    if (parameter_named(function, size) && !names_const(e, size->text))
        fail_at(e->cx, size->at,
                "the argument '%s' can only be the whole first size of a type, as in f64[%s, 2]\n"
                "help: put that axis first, or pass this size as an i32 argument of its own",
                size->text, size->text);
    FOR_EACH(part, size->parts) refuse_arguments_in(e, function, part);
}

static void check_length(Elab *e, const Parameter *length, const Parameter *user, Span at) {
    const TypeExpr *type = length->type;
    if (!type || strcmp(type->name, "i32") != 0 || type->sizes.count || length->is_inout)
        fail_at(e->cx, at, "a run-time length must be a plain i32 argument\nhelp: write '%s: i32'",
                length->name);
    if (length->at.begin >= user->at.begin)
        fail_at(e->cx, at, "the length '%s' must come before '%s'", length->name, user->name);
    if (user->is_inout)
        fail_at(e->cx, user->at,
                "'%s' has a run-time length, so it cannot be 'inout'\n"
                "help: return its new rows as a result: [row + 1 for row in %s]",
                user->name, user->name);
}

static void find_length(Elab *e, const Decl *function, const Parameter *user) {
    if (!user->type) return;
    FOR_EACH_INDEXED(axis, size, user->type->sizes) {
        const Parameter *length = axis ? NULL : parameter_named(function, size);
        if (!length) {
            refuse_arguments_in(e, function, size);
        } else if (names_const(e, length->name)) {
            if (function->is_export)
                warn_at(e->cx, size->at,
                        "this size is the const '%s', and not the argument of that name\n"
                        "help: for a run-time length, rename one of them",
                        length->name);
        } else {
            check_length(e, length, user, size->at);
            map_put(e->cx, &e->length_arguments, user->type, length);
        }
    }
}

void find_lengths(Elab *e, const Decl *function) {
    if (function->kind != DECL_FUNCTION || map_get(&e->length_arguments, function)) return;
    FOR_EACH(parameter, function->parameters) find_length(e, function, parameter);
    FOR_EACH(result, function->results) find_length(e, function, result);
    map_put(e->cx, &e->length_arguments, function, function);
}

const Parameter *length_of_type(const Elab *e, const TypeExpr *type) {
    return type ? map_get(&e->length_arguments, type) : NULL;
}

bool is_implied_length(Elab *e, const Decl *function, const Parameter *parameter) {
    find_lengths(e, function);
    FOR_EACH(user, function->parameters)
        if (length_of_type(e, user->type) == parameter) return true;
    return false;
}

static void match_length(Elab *e, Value *length, const char *name, const char *user, Value rows) {
    Node *count = length_of(e, rows).node;
    if (length->kind == VALUE_UNBOUND) *length = strong_value(count);
    if (length->node == count) return;
    Node *agrees = build_binary(&e->b, OP_EQUAL, length->node, count);
    const Node *known = try_constant(e, agrees);
    if (known && !is_uniformly(known, 1))
        FAIL(e, "'%s' is %s, but its length '%s' is %" PRId64, user, describe(e->cx, rows), name,
             demand_integer(e, *length, "a length"));
    if (!known)
        build_assert(&e->b, agrees, STATUS_RANGE_ERROR,
                     format(e->cx, "'%s' is not the length of '%s'", name, user));
}

void match_lengths(Elab *e, const Decl *function, Value *values) {
    FOR_EACH_INDEXED(i, user, function->parameters) {
        const Parameter *length = length_of_type(e, user->type);
        for (int j = 0; length && j < i; j++)
            if (function->parameters.items[j] == length)
                match_length(e, &values[j], length->name, user->name, values[i]);
    }
}

int64_t row_size(const Layout *layout) {
    Type row = {BOOL, layout->tensor.rank - 1, layout->tensor.dims + 1};
    return element_count(row) * (layout->element ? layout_bytes(layout->element) : 1);
}

static bool has_length(Port port, const char *name) {
    return port.layout->length && strcmp(port.layout->length, name) == 0;
}

static const FixedLength *fixed_length(const Elab *e, const char *name) {
    const ElabOptions *options = e->module->options;
    FOR_EACH_INDEXED(i, length, options->fixed_lengths)
        if (strcmp(length.name, name) == 0) return &options->fixed_lengths.items[i];
    return NULL;
}

static bool is_capacity(const Elab *e, int64_t rows) {
    FOR_EACH(length, e->lengths)
        if (length.capacity == rows) return true;
    return false;
}

static void settle_capacity(Elab *e, Export *export, const char *name, int64_t widest) {
    const Ports lists[] = {export->arguments, export->results};
    for (int i = 0; i < COUNT_OF(lists); i++)
        FOR_EACH(port, lists[i])
            if (has_length(port, name) && row_size(port.layout) > widest)
                widest = row_size(port.layout);
    const FixedLength *fixed = fixed_length(e, name);
    int64_t capacity = fixed ? fixed->rows : (INT32_MAX - 1) / widest;
    /* Unequal, so that lowering never joins the loops over two lengths. */
    while (!fixed && capacity > 1 && is_capacity(e, capacity)) capacity--;
    for (int i = 0; i < COUNT_OF(lists); i++)
        FOR_EACH_INDEXED(position, port, lists[i])
            if (has_length(port, name))
                lists[i].items[position].layout = with_rows(e, port.layout, name, capacity);
    PUSH(e->cx, e->lengths, (RunTimeLength){name, .capacity = capacity});
}

/* Any i32 argument may turn out to be the length of a result whose type is not declared. */
void settle_capacities(Elab *e, Export *export, int64_t least_row_size) {
    e->lengths.count = 0;
    FOR_EACH(port, export->arguments)
        if (!port.layout->struct_name && same_type(port.layout->tensor, scalar_type(I32)) &&
            port.mark != MARK_INOUT)
            settle_capacity(e, export, port.name, least_row_size);
}

static RunTimeLength *length_named(const Elab *e, const char *name) {
    FOR_EACH_INDEXED(i, length, e->lengths)
        if (strcmp(length.name, name) == 0) return &e->lengths.items[i];
    return NULL;
}

static bool is_used_as_length(const Export *export, const char *name) {
    const Ports lists[] = {export->arguments, export->results};
    for (int i = 0; i < COUNT_OF(lists); i++)
        FOR_EACH(port, lists[i])
            if (has_length(port, name)) return true;
    return false;
}

Value build_argument(Elab *e, const Export *export, const Port *port) {
    Builder *b = &e->b;
    Value value = build_inputs(e, port->layout, port->name);
    if (port->layout->length) {
        const RunTimeLength *length = length_named(e, port->layout->length);
        return argument_rows(e, value, port->name, length->node);
    }
    RunTimeLength *length = length_named(e, port->name);
    if (!length) return value;
    length->node = value.node;
    length->is_checked =
        is_used_as_length(export, port->name) || name_get(&e->result_lengths, port->name);
    if (!length->is_checked) return value;
    Node *from_zero = build_binary(b, OP_LESS_EQUAL, build_index(b, 0), value.node);
    Node *fits = build_with_number(b, OP_LESS_EQUAL, value.node, (double)length->capacity);
    build_assert(b, build_binary(b, OP_AND, from_zero, fits), STATUS_RANGE_ERROR,
                 format(e->cx, "the length '%s' is outside the range 0 to %" PRId64, port->name,
                        length->capacity));
    return value;
}

void drop_fixed_lengths(Elab *e, Export *export) {
    const Ports lists[] = {export->arguments, export->results};
    for (int i = 0; i < COUNT_OF(lists); i++)
        FOR_EACH_INDEXED(position, port, lists[i])
            if (port.layout->length && fixed_length(e, port.layout->length))
                lists[i].items[position].layout =
                    with_rows(e, port.layout, NULL, port.layout->tensor.dims[0]);
}
