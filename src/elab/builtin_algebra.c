/* Reductions, products and the matrix primitives. */
#include "elab/builtins.h"
#include "graph/ops.h"

#include <ctype.h>
#include <string.h>

static Value reduce_tensor(Elab *e, Op op, Value x, Value axis, bool keeps_axes) {
    Type type = x.node->type;
    Integers list = demand_axes(e, type, axis);
    unsigned axes = 0;
    int64_t kept[MAX_RANK];
    for (int j = 0; j < type.rank; j++) kept[j] = type.dims[j];
    FOR_EACH(j, list) {
        if (op != OP_SUM && type.dims[j] == 0)
            FAIL(e, "there is no %s of nothing: axis %d of %s is empty", op_name(op), (int)j,
                 describe(e->cx, x));
        axes |= 1U << j;
        kept[j] = 1;
    }
    Precision precision = op == OP_SUM ? number_precision(e, &x, 1) : precision_of(x);
    if (op == OP_SUM && is_weak_integer(x)) precision.dtype = I64;
    Node *node = build_reduce(&e->b, op, node_as(e, x, precision.dtype), axes);
    if (keeps_axes) node = build_reshape(&e->b, node, type.rank, kept);
    return tensor_result(e, node, precision);
}

static Value reduce(Elab *e, Op op, Value x, Value axis, Value keepdims) {
    bool keeps_axes = demand_truth(e, keepdims, "keepdims");
    if (!is_tree(x) || !x.count || axis.kind != VALUE_NONE)
        return reduce_tensor(e, op, tensor_of(e, x), axis, keeps_axes);
    Value total = NONE;
    for (int i = 0; i < x.count; i++) {
        Value own = reduce(e, op, x.items[i], NONE, bool_value(&e->b, false));
        total = i ? apply_pair(e, combining_op(op), total, own) : own;
    }
    return total;
}

static Value sum(Elab *e, const Value *arguments) {
    return reduce(e, OP_SUM, arguments[0], arguments[1], arguments[2]);
}

static Value extreme(Elab *e, Op op, const Value *arguments) {
    if (arguments[1].kind == VALUE_NONE)
        return reduce(e, op, arguments[0], arguments[2], arguments[3]);
    if (arguments[2].kind != VALUE_NONE)
        FAIL(e,
             "%s takes either two values, or one and an axis by name\nhelp: for more, write %s([a, "
             "b, c])",
             op_name(op), op_name(op));
    return apply_pair(e, combining_op(op), arguments[0], arguments[1]);
}

static Value max(Elab *e, const Value *arguments) {
    return extreme(e, OP_MAX, arguments);
}

static Value min(Elab *e, const Value *arguments) {
    return extreme(e, OP_MIN, arguments);
}

/* A letter's label is its place in A-Z a-z. Those of `...` follow, counted from its last axis. */
enum { LETTER_COUNT = 52, LABEL_COUNT = 64 };

typedef struct {
    Node *node;
    int rank;
    uint8_t labels[MAX_RANK];
} EinsumTerm;

typedef struct {
    const char *text;
    EinsumTerm *terms;
    int count;
    EinsumTerm result;
    int64_t sizes[LABEL_COUNT];
    int occurrences[LABEL_COUNT];
    int broadcast_rank;
} Einsum;

static void add_label(Elab *e, EinsumTerm *term, int label) {
    if (term->rank == MAX_RANK || label >= LABEL_COUNT)
        FAIL(e, "this einsum has a rank past the limit of %d", LIMIT_RANK);
    term->labels[term->rank++] = (uint8_t)label;
}

/* `...` stands for `unnamed` axes. Returns where the term's text ends. */
static const char *read_term(Elab *e, const Einsum *spec, const char *text, EinsumTerm *term,
                             int unnamed) {
    for (; *text && *text != ',' && *text != '-'; text++) {
        if (strncmp(text, "...", 3) == 0) {
            for (; unnamed > 0; unnamed--) add_label(e, term, LETTER_COUNT + unnamed - 1);
            text += 2;
        } else if (isalpha((unsigned char)*text)) {
            add_label(e, term, *text >= 'a' ? *text - 'a' + LETTER_COUNT / 2 : *text - 'A');
        } else if (*text != ' ') {
            FAIL(e, "\"%s\" is not of the form \"ij,jk->ik\"", spec->text);
        }
    }
    return text;
}

static void note_sizes(Elab *e, Einsum *spec, const EinsumTerm *term) {
    for (int axis = 0; axis < term->rank; axis++) {
        int label = term->labels[axis];
        int64_t size = term->node->type.dims[axis];
        int64_t *known = &spec->sizes[label];
        if (spec->occurrences[label]++ && size != *known && size != 1 && *known != 1)
            FAIL(e,
                 "in \"%s\", axis %d of %s has size %" PRId64 ", but its label stands for %" PRId64
                 " elsewhere",
                 spec->text, axis, type_text(e->cx, term->node->type), size, *known);
        if (spec->occurrences[label] == 1 || size != 1) *known = size;
    }
}

static const char *read_operands(Elab *e, Einsum *spec) {
    const char *text = spec->text;
    for (int i = 0; i < spec->count; i++) {
        if (i && *text++ != ',')
            FAIL(e, "\"%s\" has too few terms for %d operands", spec->text, spec->count);
        EinsumTerm *term = &spec->terms[i];
        EinsumTerm named = {0};
        read_term(e, spec, text, &named, 0);
        int unnamed = term->node->type.rank - named.rank;
        text = read_term(e, spec, text, term, unnamed);
        if (term->rank != term->node->type.rank)
            FAIL(e, "\"%s\" gives operand %d a rank of %d, but it is %s", spec->text, i + 1,
                 term->rank, type_text(e->cx, term->node->type));
        if (unnamed > spec->broadcast_rank) spec->broadcast_rank = unnamed;
        note_sizes(e, spec, term);
    }
    if (*text == ',') FAIL(e, "\"%s\" has too many terms for %d operands", spec->text, spec->count);
    return text;
}

static void read_result(Elab *e, Einsum *spec, const char *text) {
    EinsumTerm *result = &spec->result;
    if (!*text) {
        read_term(e, spec, "...", result, spec->broadcast_rank);
        for (int label = 0; label < LETTER_COUNT; label++)
            if (spec->occurrences[label] == 1) add_label(e, result, label);
    } else if (text[1] != '>' || *read_term(e, spec, text + 2, result, spec->broadcast_rank)) {
        FAIL(e, "\"%s\" is not of the form \"ij,jk->ik\"", spec->text);
    }
    for (int j = 0; j < result->rank; j++)
        if (!spec->occurrences[result->labels[j]] ||
            memchr(result->labels, result->labels[j], (size_t)j))
            FAIL(e,
                 "in \"%s\", each letter of the result must be new there and occur in an operand",
                 spec->text);
}

static uint64_t label_set(const EinsumTerm *term) {
    uint64_t set = 0;
    for (int axis = 0; axis < term->rank; axis++) set |= (uint64_t)1 << term->labels[axis];
    return set;
}

/* The labels of terms i and j that the other terms or the result still need. */
static uint64_t surviving_labels(const Einsum *spec, int i, int j) {
    uint64_t needed = label_set(&spec->result);
    for (int k = 0; k < spec->count; k++)
        if (k != i && k != j) needed |= label_set(&spec->terms[k]);
    return needed & (label_set(&spec->terms[i]) | label_set(&spec->terms[j]));
}

static Node *contract(Elab *e, const EinsumTerm *a, const EinsumTerm *b, const EinsumTerm *result) {
    return build_contract(&e->b, a->node, a->labels, b->node, b->labels, result->rank,
                          result->labels);
}

/* Multiplies the two terms whose product is smallest. */
static void contract_best_pair(Elab *e, Einsum *spec) {
    int best[2] = {0, 0};
    double least = 0;
    for (int j = 1; j < spec->count; j++) {
        for (int i = 0; i < j; i++) {
            count_steps(e, spec->count);
            uint64_t labels = surviving_labels(spec, i, j);
            double size = 1;
            for (int label = 0; label < LABEL_COUNT; label++)
                if (labels >> label & 1) size *= (double)spec->sizes[label];
            if (best[1] && size >= least) continue;
            least = size;
            best[0] = i;
            best[1] = j;
        }
    }
    EinsumTerm product = {0};
    uint64_t labels = surviving_labels(spec, best[0], best[1]);
    for (int side = 0; side < 2; side++) {
        const EinsumTerm *term = &spec->terms[best[side]];
        for (int axis = 0; axis < term->rank; axis++) {
            if (labels >> term->labels[axis] & 1) add_label(e, &product, term->labels[axis]);
            labels &= ~((uint64_t)1 << term->labels[axis]);
        }
    }
    product.node = contract(e, &spec->terms[best[0]], &spec->terms[best[1]], &product);
    spec->terms[best[0]] = product;
    spec->terms[best[1]] = spec->terms[--spec->count];
}

static Value einsum(Elab *e, const Value *arguments) {
    Einsum spec = {demand_string(e, arguments[0], "einsum's first argument"),
                   .count = arguments[1].count};
    if (!spec.count) FAIL(e, "einsum needs at least one operand");
    Value *operands = NEW_ARRAY(e->cx, Value, spec.count);
    for (int i = 0; i < spec.count; i++) operands[i] = tensor_of(e, arguments[1].items[i]);
    Precision precision = number_precision(e, operands, spec.count);
    if (precision.is_weak && precision.dtype == I32) precision.dtype = I64;
    spec.terms = NEW_ARRAY(e->cx, EinsumTerm, spec.count + 1);
    for (int i = 0; i < spec.count; i++)
        spec.terms[i].node = node_as(e, operands[i], precision.dtype);
    read_result(e, &spec, read_operands(e, &spec));
    if (spec.count == 1) spec.terms[1].node = build_full(&e->b, scalar_type(precision.dtype), 1);
    while (spec.count > 2) contract_best_pair(e, &spec);
    return tensor_result(e, contract(e, &spec.terms[0], &spec.terms[1], &spec.result), precision);
}

/* These are computed after elaboration, so outside a const their results are no literals. */
static Precision factorise(Elab *e, const Value *arguments, int count, Node **nodes) {
    Value tensors[] = {tensor_of(e, arguments[0]), tensor_of(e, arguments[count - 1])};
    Precision precision = real_precision(e, tensors, count);
    if (precision.is_weak) precision = working_precision(e);
    for (int i = 0; i < count; i++) nodes[i] = node_as(e, tensors[i], precision.dtype);
    return precision;
}

static Value solve(Elab *e, const Value *arguments) {
    Node *nodes[2];
    Precision precision = factorise(e, arguments, 2, nodes);
    Node *solution = arguments[2].kind == VALUE_NONE
                         ? build_solve(&e->b, nodes[0], nodes[1])
                         : build_solve_triangular(&e->b, nodes[0], nodes[1],
                                                  demand_truth(e, arguments[2], "lower"));
    return tensor_result(e, solution, precision);
}

static Value cholesky(Elab *e, const Value *arguments) {
    Node *matrix = NULL;
    Precision precision = factorise(e, arguments, 1, &matrix);
    return tensor_result(e, build_cholesky(&e->b, matrix), precision);
}

static Value det(Elab *e, const Value *arguments) {
    Node *matrix = NULL;
    Precision precision = factorise(e, arguments, 1, &matrix);
    return tensor_result(e, build_det(&e->b, matrix), precision);
}

const Builtin algebra_builtins[] = {
    {"sum", sum, NULL},          {"max", max, NULL},
    {"min", min, NULL},          {"einsum", einsum, NULL},
    {"_solve_one", solve, NULL}, {"_cholesky_one", cholesky, NULL},
    {"_det_one", det, NULL},     {0},
};
