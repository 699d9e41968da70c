#include "elab/numpy_pitfalls.h"

#include "elab/operators.h"

#include <string.h>

typedef struct {
    const char *name;
    const Expr *second; /* the second argument, if it goes by position */
    bool names_axis;
    const Value *values;
} Call;

static bool is_literal_integer(Value value, int64_t *whole) {
    if (!is_weak_integer(value) || value.node->op != OP_CONSTANT || value.node->type.rank)
        return false;
    *whole = constant_element(value.node, 0).whole;
    return true;
}

static int rank_of(Value value) {
    return value.kind == VALUE_TENSOR ? value.node->type.rank : 0;
}

static bool could_be_axes(Value value, int rank) {
    for (int i = 0; i < value.count; i++)
        if (!could_be_axes(value.items[i], rank)) return false;
    int64_t axis = 0;
    if (value.kind == VALUE_TUPLE) return value.count > 0;
    return is_literal_integer(value, &axis) && axis >= -rank && axis < rank;
}

static void check_extreme(Elab *e, const Call *call) {
    if (!call->second || !could_be_axes(call->values[1], rank_of(call->values[0]))) return;
    const char *other = span_text(e->cx, call->second->at);
    warn_at(e->cx, e->b.at,
            "this compares each element with %s, where NumPy's %s would take that as the axis\n"
            "help: write %s(x, axis = %s) to reduce, or %simum(x, %s) to compare",
            other, call->name, call->name, other, call->name, other);
}

static void check_norm(Elab *e, const Call *call) {
    Value axis = call->values[1];
    if (!call->second || axis.kind == VALUE_NONE || is_tree(axis) || rank_of(axis)) return;
    warn_at(e->cx, e->b.at,
            "the second argument of norm is the axis, where NumPy's is the order\n"
            "help: norm is always Euclidean: write norm(x), or norm(x, axis = ...) along an axis; "
            "the 1-norm of a vector is sum(abs(x)), and its infinity norm max(abs(x))");
}

static void check_random(Elab *e, const Call *call) {
    int64_t size = 0;
    int64_t seed = 0;
    if (!call->second || !is_literal_integer(call->values[0], &size) ||
        !is_literal_integer(call->values[1], &seed) || seed < 1)
        return;
    const char *text = span_text(e->cx, call->second->at);
    if (strcasestr(text, "seed")) return;
    warn_at(e->cx, e->b.at,
            "this is a vector drawn with the seed %s, where NumPy's %s would give a matrix\n"
            "help: write %s([%" PRId64 ", %s], seed) for a matrix, or %s(%" PRId64
            ", seed = %s) for this vector",
            text, call->name, call->name, size, text, call->name, size, text);
}

static void check_default_axis(Elab *e, const Call *call) {
    if (call->second || call->names_axis || rank_of(call->values[0]) < 2) return;
    warn_at(e->cx, e->b.at,
            "with no axis, %s runs along the last axis of %s, where NumPy's flattens it\n"
            "help: write %s(x, axis = -1) for this, or %s(x, axis = None) for NumPy's",
            call->name, describe(e->cx, call->values[0]), call->name, call->name);
}

void check_call_habits(Elab *e, const Decl *decl, const Expr *call, const Value *values) {
    static const struct {
        const char *name;
        void (*check)(Elab *e, const Call *call);
    } habits[] = {
        {"max", check_extreme},
        {"min", check_extreme},
        {"norm", check_norm},
        {"rand", check_random},
        {"randn", check_random},
        {"argmax", check_default_axis},
        {"argmin", check_default_axis},
        {"cumsum", check_default_axis},
        {"cumprod", check_default_axis},
    };
    Call seen = {decl->name, .values = values};
    FOR_EACH_INDEXED(argument_index, argument, call->parts) {
        if (argument->kind == EXPR_KEYWORD)
            seen.names_axis |= strcmp(argument->text, "axis") == 0;
        else if (argument_index == 2)
            seen.second = argument;
    }
    for (int i = 0; i < COUNT_OF(habits); i++)
        if (strcmp(habits[i].name, decl->name) == 0) habits[i].check(e, &seen);
}

void check_operator_habits(Elab *e, Operator op, Value a, Value b) {
    if (op != OPERATOR_PLUS || (a.kind != VALUE_TUPLE && b.kind != VALUE_TUPLE) || !is_shape(a) ||
        !is_shape(b))
        return;
    const char *help = "help: join shapes with concat([shape(x), 2]); to add them, make both "
                       "vectors, as stack(shape(x)) + [2]";
    if (a.kind == b.kind && a.count != b.count)
        FAIL(e, "'+' adds tuples item by item, and cannot join %s and %s\n%s", describe(e->cx, a),
             describe(e->cx, b), help);
    warn_at(e->cx, e->b.at, "'+' adds these item by item, where Python would join them\n%s", help);
}

static bool has_parameter(const Decl *decl, const char *name) {
    FOR_EACH(parameter, decl->parameters)
        if (strcmp(parameter->name, name) == 0) return true;
    return false;
}

const char *foreign_keyword_help(Context *cx, const Decl *decl, const char *keyword) {
    static const struct {
        const char *theirs, *ours;
    } synonyms[] = {
        {"dim dims", "axis"},
        {"dim dims perm", "axes"},
        {"keepdim keep_dims", "keepdims"},
        {"size sizes newshape", "shape"},
        {"min a_min", "lo"},
        {"max a_max", "hi"},
        {"reps dims", "repeats"},
        {"pad pad_width", "widths"},
        {"constant_values", "value"},
        {"fill_value", "v"},
        {"key generator rng", "seed"},
        {"kernel_size", "size"},
        {"weight", "w"},
        {"weight", "gain"},
        {"steps", "num"},
        {"num_classes", "depth"},
        {"diagonal", "k"},
        {"negative_slope", "slope"},
        {"lr learning_rate", "rate"},
        {"argnums argnum", "position"},
        {"input a", "x"},
    };
    static const struct {
        const char *function; /* NULL for any */
        const char *keywords, *advice;
    } absent[] = {
        {NULL, "dtype", "type names are casts: write f64(zeros(3)), or sum(i64(x))"},
        {NULL, "device", "there are no devices: leave it out"},
        {NULL, "requires_grad", "any float variable has derivatives: write grad(y, x)"},
        {NULL, "out inplace", "functions change nothing, so bind the result: y = f(x)"},
        {NULL, "reduction", "a loss is a mean: multiply it by the count for the sum"},
        {"norm", "ord p", "norm is always Euclidean; the 1-norm of a vector is sum(abs(x))"},
        {"var", "ddof correction unbiased", "var divides by n: write var(x) * n / (n - 1)"},
        {"pad", "mode", PAD_MODES},
    };
    for (int i = 0; i < COUNT_OF(synonyms); i++)
        if (is_among(keyword, synonyms[i].theirs) && has_parameter(decl, synonyms[i].ours))
            return format(cx, "\nhelp: here it is called '%s'", synonyms[i].ours);
    for (int i = 0; i < COUNT_OF(absent); i++)
        if (is_among(keyword, absent[i].keywords) &&
            (!absent[i].function || strcmp(absent[i].function, decl->name) == 0))
            return format(cx, "\nhelp: %s", absent[i].advice);
    return NULL;
}
