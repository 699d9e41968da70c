#include "elab/range_analysis.h"

#include "base/extremes.h"

enum { MOST_TERMS = 6, MOST_VISITS = 300, MOST_CONJUNCTS = 32 };

/* constant + sum(factor * atom), which equals a node unless its arithmetic wraps. */
typedef struct {
    int64_t constant;
    int count;
    struct {
        const Node *atom;
        int64_t factor;
    } terms[MOST_TERMS];
} LinearForm;

/* form >= 0 */
struct Fact {
    const Fact *next;
    LinearForm form;
};

typedef struct {
    const Fact *facts;
    int visits;
    const LoopRanges *loops; /* or NULL */
} RangeQuery;

static IntRange node_range(RangeQuery *query, const Node *node);

static IntRange exactly(int64_t value) {
    return (IntRange){value, value};
}

static IntRange whole_type(DType dtype) {
    return (IntRange){dtypes[dtype].least, dtypes[dtype].greatest};
}

static int64_t floor_divide(int64_t a, int64_t b) {
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

static bool overflows(Op op, int64_t a, int64_t b, int64_t *result) {
    if (op == OP_ADD) return __builtin_add_overflow(a, b, result);
    if (op == OP_SUB) return __builtin_sub_overflow(a, b, result);
    if (op == OP_MUL) return __builtin_mul_overflow(a, b, result);
    if (a == INT64_MIN && b == -1) return true;
    *result = floor_divide(a, b);
    return false;
}

/* For an op whose extremes are at those of its operands. */
static IntRange corners(Op op, IntRange a, IntRange b) {
    IntRange result = {INT64_MAX, INT64_MIN};
    for (int corner = 0; corner < 4; corner++) {
        int64_t value = 0;
        if (overflows(op, corner & 1 ? a.least : a.greatest, corner & 2 ? b.least : b.greatest,
                      &value))
            return ANY_INTEGER;
        result = range_union(result, exactly(value));
    }
    return result;
}

static IntRange magnitude(IntRange a) {
    IntRange negated = corners(OP_SUB, exactly(0), a);
    if (a.least >= 0) return a;
    if (a.greatest <= 0 || is_unbounded(negated)) return negated;
    return (IntRange){0, larger(a.greatest, negated.greatest)};
}

static IntRange power(IntRange base, IntRange exponent) {
    IntRange size = magnitude(base);
    if (is_unbounded(size)) return size;
    int64_t greatest = 1;
    for (int64_t i = 0; size.greatest > 1 && i < exponent.greatest; i++)
        if (overflows(OP_MUL, greatest, size.greatest, &greatest)) return ANY_INTEGER;
    return (IntRange){base.least < 0 ? -greatest : base.least > 0 && exponent.least >= 0, greatest};
}

static IntRange modulo(IntRange a, IntRange b) {
    if (b.least <= 0) return (IntRange){smaller(b.least + 1, 0), larger(b.greatest, 1) - 1};
    return (IntRange){0, a.least >= 0 ? smaller(a.greatest, b.greatest - 1) : b.greatest - 1};
}

IntRange combine_ranges(Op op, IntRange a, IntRange b) {
    switch (op) {
    case OP_NEG: return corners(OP_SUB, exactly(0), a);
    case OP_ABS: return magnitude(a);
    case OP_SIGN: return (IntRange){-1, 1};
    case OP_ADD:
    case OP_SUB:
    case OP_MUL: return corners(op, a, b);
    case OP_FLOOR_DIV:
        if (b.least > 0 || b.greatest < 0) return corners(op, a, b);
        return range_union(corners(op, a, exactly(-1)), range_union(a, exactly(0)));
    case OP_MOD: return modulo(a, b);
    case OP_POW: return power(a, b);
    case OP_OR:
    case OP_MAXIMUM: return (IntRange){larger(a.least, b.least), larger(a.greatest, b.greatest)};
    case OP_AND:
    case OP_MINIMUM: return (IntRange){smaller(a.least, b.least), smaller(a.greatest, b.greatest)};
    case OP_NOT: return (IntRange){1 - a.greatest, 1 - a.least};
    default: return ANY_INTEGER;
    }
}

static bool add_term(LinearForm *sum, const Node *atom, int64_t factor) {
    for (int i = 0; i < sum->count; i++) {
        if (sum->terms[i].atom != atom) continue;
        if (overflows(OP_ADD, sum->terms[i].factor, factor, &sum->terms[i].factor)) return false;
        if (sum->terms[i].factor == 0) sum->terms[i] = sum->terms[--sum->count];
        return true;
    }
    if (sum->count == MOST_TERMS) return false;
    sum->terms[sum->count].atom = atom;
    sum->terms[sum->count++].factor = factor;
    return true;
}

/* sum += factor * form, unless that does not fit. */
static bool add_multiple(LinearForm *sum, const LinearForm *form, int64_t factor) {
    int64_t product = 0;
    if (overflows(OP_MUL, form->constant, factor, &product) ||
        overflows(OP_ADD, sum->constant, product, &sum->constant))
        return false;
    for (int i = 0; factor && i < form->count; i++)
        if (overflows(OP_MUL, form->terms[i].factor, factor, &product) ||
            !add_term(sum, form->terms[i].atom, product))
            return false;
    return true;
}

static IntRange form_range(RangeQuery *query, const LinearForm *form);
static LinearForm linear_form(RangeQuery *query, const Node *node);

static bool expand(RangeQuery *query, const Node *node, LinearForm *sum) {
    Op op = node->op;
    if (op == OP_CONSTANT && node->constant.is_uniform) {
        sum->constant = node->constant.elements[0].whole;
        return true;
    }
    bool is_linear =
        op == OP_ADD || op == OP_SUB || op == OP_MUL || op == OP_NEG || op == OP_CONVERT;
    if (!is_linear || is_float(node->operands[0]->type.dtype) || ++query->visits > MOST_VISITS)
        return false;
    LinearForm a = linear_form(query, node->operands[0]);
    if (op == OP_NEG) return add_multiple(sum, &a, -1);
    if (op == OP_CONVERT) {
        IntRange range = form_range(query, &a);
        *sum = a;
        return fits_in(range, node->type.dtype) && fits_in(range, node->operands[0]->type.dtype);
    }
    LinearForm b = linear_form(query, node->operands[1]);
    if (op == OP_MUL) return b.count == 0 && add_multiple(sum, &a, b.constant);
    *sum = a;
    return add_multiple(sum, &b, op == OP_ADD ? 1 : -1);
}

static LinearForm linear_form(RangeQuery *query, const Node *node) {
    LinearForm sum = {0};
    return expand(query, node, &sum) ? sum : (LinearForm){.count = 1, .terms = {{node, 1}}};
}

/* The form of b - a, unless either side might wrap. */
static bool exact_difference(RangeQuery *query, const Node *comparison, LinearForm *difference) {
    DType dtype = comparison->operands[0]->type.dtype;
    if (is_float(dtype)) return false;
    LinearForm sides[2];
    for (int i = 0; i < 2; i++) {
        sides[i] = linear_form(query, comparison->operands[i]);
        IntRange range = form_range(query, &sides[i]);
        bool is_atom = sides[i].count == 1 && sides[i].terms[0].atom == comparison->operands[i];
        if (!is_atom && (is_unbounded(range) || !fits_in(range, dtype))) return false;
    }
    *difference = sides[1];
    return add_multiple(difference, &sides[0], -1);
}

static IntRange comparison_range(RangeQuery *query, const Node *node) {
    LinearForm form;
    if (!exact_difference(query, node, &form)) return (IntRange){0, 1};
    IntRange gap = form_range(query, &form);
    if (node->op == OP_LESS) return (IntRange){gap.least > 0, gap.greatest > 0};
    if (node->op == OP_LESS_EQUAL) return (IntRange){gap.least >= 0, gap.greatest >= 0};
    IntRange equal = {lies_within(gap, 0, 0), gap.least <= 0 && gap.greatest >= 0};
    return node->op == OP_EQUAL ? equal : combine_ranges(OP_NOT, equal, equal);
}

static IntRange constant_range(const Node *node) {
    IntRange range = exactly(node->constant.elements[0].whole);
    int64_t count = node->constant.is_uniform ? 1 : element_count(node->type);
    for (int64_t i = 1; i < count; i++)
        range = range_union(range, exactly(node->constant.elements[i].whole));
    return range;
}

static IntRange union_range(RangeQuery *query, const Node *node, int first, int end) {
    IntRange range = node_range(query, node->operands[first]);
    for (int i = first + 1; i < end; i++)
        range = range_union(range, node_range(query, node->operands[i]));
    return range;
}

/* The side that a condition is known to choose, or both. */
static IntRange chosen_range(RangeQuery *query, const Node *node, const Node *condition) {
    IntRange truth = node_range(query, condition);
    return union_range(query, node, truth.greatest ? 1 : 2, truth.least ? 2 : 3);
}

/* Of `terms` products, each added to an element of the result. */
static IntRange sum_range(IntRange products, int64_t terms) {
    return corners(OP_MUL, products, (IntRange){0, terms});
}

/* False for a node whose range is found as it is anywhere else. */
static bool range_in_loops(RangeQuery *query, const Node *node, IntRange *range) {
    Node *const *operands = node->operands;
    bool is_leaf = node->op == OP_COUNTER || node->op == OP_CARRY || node->op == OP_FINAL;
    if (!is_leaf && ++query->visits > MOST_VISITS) return false;
    if (node->op == OP_COUNTER || node->op == OP_CARRY) {
        *range = query->loops->during[node->id];
    } else if (node->op == OP_FINAL) {
        *range = query->loops->after[operands[1]->id];
    } else if (node->op == OP_WHERE || node->op == OP_MERGE) {
        *range = chosen_range(query, node,
                              node->op == OP_WHERE ? operands[0] : operands[0]->operands[0]);
    } else if (node->op == OP_PUT_ADD) {
        IntRange added =
            sum_range(node_range(query, operands[1]), element_count(operands[1]->type));
        *range = corners(OP_ADD, node_range(query, operands[0]), added);
    } else if (node->op == OP_CONTRACT) {
        int64_t terms = 1;
        for (int axis = 0; axis < operands[0]->type.rank; axis++)
            if (node->labels->of[0][axis] >= node->type.rank) terms *= operands[0]->type.dims[axis];
        *range = sum_range(
            corners(OP_MUL, node_range(query, operands[0]), node_range(query, operands[1])), terms);
    } else {
        return false;
    }
    return true;
}

static IntRange op_range(RangeQuery *query, const Node *node) {
    IntRange range;
    if (query->loops && range_in_loops(query, node, &range)) return range;
    switch (node->op) {
    case OP_CONSTANT: return constant_range(node);
    case OP_IOTA: return (IntRange){0, node->type.dims[0] - 1};
    case OP_COUNTER: return (IntRange){0, node->region->loop.trips - 1};
    case OP_TRIP_COUNT: return (IntRange){0, node->operands[1]->region->loop.trips};
    case OP_CHECKED_INDEX: return (IntRange){0, larger(node->check->limit - 1, 0)};
    default: break;
    }
    if (++query->visits > MOST_VISITS) return ANY_INTEGER;
    switch (node->op) {
    case OP_CONVERT:
    case OP_RESHAPE:
    case OP_TAKE:
    case OP_MAX:
    case OP_MIN: return union_range(query, node, 0, 1);
    case OP_PUT: return union_range(query, node, 0, 2);
    case OP_CONCAT: return union_range(query, node, 0, node->operand_count);
    case OP_WHERE:
    case OP_MERGE:
    case OP_STACK:
    case OP_LEAVE: return union_range(query, node, 1, node->operand_count);
    case OP_SUM: {
        int64_t terms = element_count(node->operands[0]->type) / element_count(node->type);
        return corners(OP_MUL, node_range(query, node->operands[0]), exactly(terms));
    }
    case OP_EQUAL:
    case OP_NOT_EQUAL:
    case OP_LESS:
    case OP_LESS_EQUAL: return comparison_range(query, node);
    default:
        if (!is_elementwise(node->op)) return ANY_INTEGER;
        return combine_ranges(node->op, node_range(query, node->operands[0]),
                              node->operand_count > 1 ? node_range(query, node->operands[1])
                                                      : ANY_INTEGER);
    }
}

/* Narrowed by the facts about it alone. */
static IntRange atom_range(RangeQuery *query, const Node *atom) {
    IntRange range = op_range(query, atom);
    if (!fits_in(range, atom->type.dtype)) range = whole_type(atom->type.dtype);
    for (const Fact *fact = query->facts; fact; fact = fact->next) {
        const LinearForm *form = &fact->form;
        if (form->count != 1 || form->terms[0].atom != atom) continue;
        int64_t factor = form->terms[0].factor;
        if (form->constant == INT64_MIN || factor == INT64_MIN) continue;
        if (factor > 0)
            range.least = larger(range.least, -floor_divide(form->constant, factor));
        else
            range.greatest = smaller(range.greatest, floor_divide(form->constant, -factor));
    }
    return range;
}

static IntRange termwise_range(RangeQuery *query, const LinearForm *form) {
    IntRange range = exactly(form->constant);
    for (int i = 0; i < form->count; i++) {
        IntRange atom = atom_range(query, form->terms[i].atom);
        range = corners(OP_ADD, range, corners(OP_MUL, atom, exactly(form->terms[i].factor)));
    }
    return range;
}

/* With a fact g >= 0, the form f is at least f - g and at most f + g. */
static IntRange form_range(RangeQuery *query, const LinearForm *form) {
    IntRange range = termwise_range(query, form);
    for (const Fact *fact = query->facts; fact && form->count; fact = fact->next) {
        if (fact->form.count < 2 || ++query->visits > MOST_VISITS) continue;
        LinearForm below = *form;
        LinearForm above = *form;
        if (add_multiple(&below, &fact->form, -1))
            range.least = larger(range.least, termwise_range(query, &below).least);
        if (add_multiple(&above, &fact->form, 1))
            range.greatest = smaller(range.greatest, termwise_range(query, &above).greatest);
    }
    return range;
}

static IntRange node_range(RangeQuery *query, const Node *node) {
    if (is_float(node->type.dtype)) return ANY_INTEGER;
    if (node->op == OP_CONSTANT) return constant_range(node);
    LinearForm form = linear_form(query, node);
    IntRange range = form_range(query, &form);
    return fits_in(range, node->type.dtype) ? range : whole_type(node->type.dtype);
}

IntRange range_of(const Guard *guards, const Node *node) {
    return node_range(&(RangeQuery){.facts = guards ? guards->facts : NULL}, node);
}

IntRange range_given(const LoopRanges *loops, const Node *node) {
    return node_range(&(RangeQuery){.loops = loops}, node);
}

bool constant_difference(const Node *a, const Node *b, int64_t *difference) {
    LinearForm form = linear_form(&(RangeQuery){0}, a);
    LinearForm other = linear_form(&(RangeQuery){0}, b);
    if (!add_multiple(&form, &other, -1) || form.count) return false;
    *difference = form.constant;
    return true;
}

/* That sign * form >= least. */
static void add_fact(Context *cx, Guard *guard, const LinearForm *form, int sign, int least) {
    Fact *fact = NEW(cx, Fact);
    *fact = (Fact){.next = guard->facts, .form = {.constant = -least}};
    if (add_multiple(&fact->form, form, sign)) guard->facts = fact;
}

static void add_comparison_facts(Context *cx, Guard *guard, const Node *node, bool holds) {
    RangeQuery query = {.facts = guard->facts};
    LinearForm gap;
    if (!exact_difference(&query, node, &gap)) return;
    if (node->op == OP_LESS || node->op == OP_LESS_EQUAL) {
        add_fact(cx, guard, &gap, holds ? 1 : -1, holds == (node->op == OP_LESS));
    } else if (holds == (node->op == OP_EQUAL)) {
        add_fact(cx, guard, &gap, 1, 0);
        add_fact(cx, guard, &gap, -1, 0);
    } else {
        IntRange range = form_range(&query, &gap);
        if (range.least == 0) add_fact(cx, guard, &gap, 1, 1);
        if (range.greatest == 0) add_fact(cx, guard, &gap, -1, 1);
    }
}

static void add_facts(Context *cx, Guard *guard, const Node *node, bool holds, int *visits) {
    if (++*visits > MOST_CONJUNCTS) return;
    if (node->op == OP_NOT) {
        add_facts(cx, guard, node->operands[0], !holds, visits);
    } else if (node->op == (holds ? OP_AND : OP_OR)) {
        add_facts(cx, guard, node->operands[0], holds, visits);
        add_facts(cx, guard, node->operands[1], holds, visits);
    } else if (has_trait(node->op, TRAIT_COMPARES)) {
        add_comparison_facts(cx, guard, node, holds);
    }
}

const Guard *add_guard(Context *cx, const Guard *outer, Node *condition, bool holds) {
    Guard *guard = NEW(cx, Guard);
    *guard = (Guard){outer, condition, holds, outer ? outer->facts : NULL};
    add_facts(cx, guard, condition, holds, &(int){0});
    return guard;
}
