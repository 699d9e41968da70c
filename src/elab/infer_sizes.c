/* Size inference: the shapes of an export's arguments while some consts have no value, and the
 * values of those consts that make the shapes match given inputs. */
#include "elab/declared_types.h"
#include "elab/lengths.h"
#include "elab/model.h"

#include <string.h>

typedef struct {
    const char *path;
    const char *type_name;
    Exprs sizes;        /* those of the arrays of structs that hold it, then its own */
    const char *length; /* the argument that is the first of them, or NULL */
} DeclaredLeaf;

typedef struct {
    const Source *source;
    VECTOR(DeclaredLeaf) declared;
    Leaves leaves; /* those found, or those given */
    ElabOptions *options;
} Signature;

static void add_leaves(Elab *e, Signature *signature, const char *prefix, Parameters parameters,
                       DeclaredLeaf outer, int depth) {
    FOR_EACH(parameter, parameters) {
        if (!parameter->type) continue;
        if (depth > LIMIT_NESTING || signature->declared.count > LIMIT_FIELDS) return;
        const char *path = format(e->cx, "%s%s", prefix, parameter->name);
        Symbol *type = struct_of_type(e, parameter->type, false);
        Exprs sizes = {0};
        FOR_EACH(size, outer.sizes) PUSH(e->cx, sizes, size);
        FOR_EACH(size, parameter->type->sizes) PUSH(e->cx, sizes, size);
        const Parameter *length = length_of_type(e, parameter->type);
        DeclaredLeaf leaf = {path, parameter->type->name, sizes,
                             length ? length->name : outer.length};
        if (type)
            add_leaves(e, signature, format(e->cx, "%s.", path), type->decl->parameters, leaf,
                       depth + 1);
        else
            PUSH(e->cx, signature->declared, leaf);
    }
}

static void check_type(Elab *e, void *state) {
    layout_of_type(e, state, false);
}

static void read_signature(Elab *e, Signature *signature) {
    signature->declared.count = 0;
    Symbols exports = chosen_exports(e, signature->source);
    FOR_EACH(export, exports) {
        find_lengths(e, export->decl);
        FOR_EACH(parameter, export->decl->parameters)
            if (parameter->type) try_without_sizes(e, check_type, parameter->type);
        add_leaves(e, signature, "", export->decl->parameters, (DeclaredLeaf){0}, 0);
    }
}

typedef struct {
    const Expr *expr;
    int64_t value;
} SizeQuery;

static void compute_size(Elab *e, void *state) {
    SizeQuery *size = state;
    size->value = evaluate_size(e, size->expr, false);
}

static void find_leaves(Elab *e, void *state) {
    Signature *signature = state;
    read_signature(e, signature);
    signature->leaves.count = 0;
    FOR_EACH(leaf, signature->declared) {
        Exprs sizes = leaf.sizes;
        int64_t *dims = NEW_ARRAY(e->cx, int64_t, sizes.count);
        for (int axis = 0; axis < sizes.count; axis++) {
            SizeQuery size = {.expr = sizes.items[axis]};
            dims[axis] = (axis || !leaf.length) && try_without_sizes(e, compute_size, &size)
                             ? size.value
                             : -1;
        }
        DType dtype = chosen_dtype(e, dtype_named(leaf.type_name));
        PUSH(e->cx, signature->leaves,
             (Leaf){leaf.path, .type = {dtype, sizes.count, dims}, .length = leaf.length});
    }
}

Leaves argument_leaves(Context *cx, const Source *source, const ElabOptions *options) {
    Signature signature = {.source = source};
    build_graph(open_model(cx, source, options), find_leaves, &signature);
    return signature.leaves;
}

static void give_value(Elab *e, Symbol *unknown, int64_t value) {
    unknown->value = new_ast_expr(e->cx, EXPR_INTEGER, unknown->decl->at, (Exprs){0});
    unknown->value->whole = value;
    e->consts = (Map){0};
}

/* Whether the size is at least `wanted` with that value. A value that is an error is too small. */
static bool is_enough(Elab *e, Symbol *unknown, int64_t value, SizeQuery *size, int64_t wanted) {
    Diagnostic *last = e->cx->last_diagnostic;
    give_value(e, unknown, value);
    if (try_action(e, compute_size, size)) return size->value >= wanted;
    if (!is_plain_error(e) && e->stop != STOP_MISSING_CONST) context_unwind(e->cx);
    discard_error(e, last);
    return false;
}

/* By bisection, since sizes grow with the consts that they are made of. */
static bool solve_for_size(Elab *e, ElabOptions *options, const Expr *expr, int64_t wanted) {
    SizeQuery size = {.expr = expr};
    if (try_without_sizes(e, compute_size, &size)) return false;
    Symbol *unknown = e->missing;
    int64_t low = -1;
    int64_t high = wanted;
    for (; high <= INT32_MAX && !is_enough(e, unknown, high, &size, wanted); high = 2 * high + 1)
        low = high;
    while (high <= INT32_MAX && high - low > 1) {
        int64_t middle = low + (high - low) / 2;
        *(is_enough(e, unknown, middle, &size, wanted) ? &high : &low) = middle;
    }
    if (high > INT32_MAX || !is_enough(e, unknown, high, &size, wanted)) {
        unknown->value = NULL;
        e->consts = (Map){0};
        return false;
    }
    PUSH(e->cx, options->defines, (Define){unknown->decl->name, format(e->cx, "%" PRId64, high)});
    return true;
}

static bool solve_leaves(Elab *e, const Signature *signature, bool only_names) {
    bool has_solved = false;
    FOR_EACH(given, signature->leaves) {
        FOR_EACH(leaf, signature->declared) {
            Exprs sizes = leaf.sizes;
            if (strcmp(leaf.path, given.path) != 0 || sizes.count != given.type.rank) continue;
            for (int axis = leaf.length != NULL; axis < sizes.count; axis++)
                if (!only_names || sizes.items[axis]->kind == EXPR_NAME)
                    has_solved |= solve_for_size(e, signature->options, sizes.items[axis],
                                                 given.type.dims[axis]);
        }
    }
    return has_solved;
}

/* Bare names go first, since a size such as N // 2 does not tell N exactly. */
static void solve_all(Elab *e, void *state) {
    Signature *signature = state;
    read_signature(e, signature);
    solve_leaves(e, signature, true);
    while (solve_leaves(e, signature, false)) continue;
}

void infer_sizes(Context *cx, const Source *source, ElabOptions *options, Leaves given) {
    Signature signature = {.source = source, .leaves = given, .options = options};
    build_graph(open_model(cx, source, options), solve_all, &signature);
}
