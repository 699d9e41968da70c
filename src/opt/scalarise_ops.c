/* The scalar form of each op, and when to use it. Splitting starts at tiny tensors and at those
 * built from scalars, and spreads to their users for as long as it is cheap. */
#include "opt/scalarise_ops.h"

#include "graph/element_positions.h"
#include "graph/ops.h"

enum {
    TINY = 4,
    TINY_PRODUCT = 32,
    MOST_VALUES_TO_UNPACK = 64,
    ALWAYS_SPREADS = 16,  /* elements, whatever the op */
    DEAREST_SPREAD = 256, /* in additions */
    SHORTEST_FILL = 32,   /* equal elements in a row, that a loop writes */
    MOST_TERMS = 16384,   /* worth searching for zeros */
};

Node **split_form(const Scalariser *s, const Node *old) {
    return map_get(&s->elements, old);
}

void set_split_form(Scalariser *s, const Node *old, Node **elements) {
    if (elements || split_form(s, old)) map_put(s->copier->b->cx, &s->elements, old, elements);
}

static Node *element_at(Scalariser *s, Node *old, int64_t position) {
    Node **elements = split_form(s, old);
    return elements ? elements[position]
                    : build_element(s->copier->b, copy_of(s->copier, old), position);
}

static Node **new_elements(const Scalariser *s, const Node *old) {
    return NEW_ARRAY(s->copier->b->cx, Node *, element_count(old->type));
}

Node **elements_of(Scalariser *s, Node *old) {
    Node **elements = new_elements(s, old);
    for (int64_t i = 0; i < element_count(old->type); i++) elements[i] = element_at(s, old, i);
    return elements;
}

Node *whole_form(Scalariser *s, Node *old) {
    Node **elements = split_form(s, old);
    if (!elements) return copy_of(s->copier, old);
    Builder *b = s->copier->b;
    int count = (int)element_count(old->type);
    Nodes parts = {0};
    for (int first = 0, end = 0; first < count;) {
        while (end < count && elements[end] == elements[first]) end++;
        if (end - first == count)
            return build_broadcast(b, elements[0], old->type.rank, old->type.dims);
        int64_t length = end - first < SHORTEST_FILL ? 1 : end - first;
        PUSH(b->cx, parts, build_broadcast(b, elements[first], 1, &length));
        first += (int)length;
    }
    Node *flat = build_concat(b, parts.items, parts.count, 0);
    if (!flat->name) flat->name = old->name;
    return build_reshape(b, flat, old->type.rank, old->type.dims);
}

static bool is_known_zero(Scalariser *s, Node *old, int64_t position) {
    Node **elements = split_form(s, old);
    if (elements) return is_uniformly(elements[position], 0);
    const Node *copy = copy_of(s->copier, old);
    return copy->op == OP_CONSTANT &&
           convert_scalar(constant_element(copy, position), copy->type.dtype, BOOL).whole == 0;
}

static bool has_split_operand(const Scalariser *s, const Node *old) {
    for (int i = 0; i < old->operand_count; i++)
        if (split_form(s, old->operands[i])) return true;
    return false;
}

static bool can_afford(const Scalariser *s, int64_t operations) {
    return s->spent + operations <= scalar_budget(s);
}

static bool is_small_in_lanes(const Scalariser *s, int64_t operations) {
    return s->splits_all && operations <= MOST_VALUES_TO_UNPACK;
}

static Node **split_elementwise(Scalariser *s, Node *old) {
    int64_t count = element_count(old->type);
    int64_t dense = 0;
    for (int64_t i = 0; i < count; i++) {
        bool folds = false;
        for (int k = 0; k < old->operand_count; k++) folds |= is_known_zero(s, old->operands[k], i);
        dense += !folds;
    }
    bool is_cheap = dense <= ALWAYS_SPREADS || dense * op_table[old->op].cost <= DEAREST_SPREAD;
    bool is_wanted = (has_split_operand(s, old) && is_cheap) || is_small_in_lanes(s, count);
    if (count > TINY && !(is_wanted && can_afford(s, dense))) return NULL;
    Node **elements = new_elements(s, old);
    for (int64_t i = 0; i < count; i++) {
        Node *operands[3] = {0};
        for (int k = 0; k < old->operand_count; k++)
            operands[k] = element_at(s, old->operands[k], i);
        elements[i] = build_like(s->copier->b, old, operands);
    }
    return elements;
}

static bool is_zero_term(Scalariser *s, Node *old, const Terms *terms, int64_t i, int64_t j) {
    for (int k = 0; k < old->operand_count && combining_op(old->op) == OP_ADD; k++)
        if (is_known_zero(s, old->operands[k], terms->first[k][i] + terms->offsets[k][j]))
            return true;
    return false;
}

static Node *combine_terms(Scalariser *s, Node *old, const Terms *terms, int64_t i) {
    Builder *b = s->copier->b;
    Node *total = NULL;
    for (int64_t j = 0; j < terms->count; j++) {
        if (is_zero_term(s, old, terms, i, j)) continue;
        Node *term = element_at(s, old->operands[0], terms->first[0][i] + terms->offsets[0][j]);
        if (old->op == OP_CONTRACT)
            term = build_binary(
                b, OP_MUL, term,
                element_at(s, old->operands[1], terms->first[1][i] + terms->offsets[1][j]));
        total = total ? build_binary(b, combining_op(old->op), total, term) : term;
    }
    return total ? total : build_full(b, scalar_type(old->type.dtype), 0);
}

static Node **split_reduction(Scalariser *s, Node *old) {
    Context *cx = s->copier->b->cx;
    int64_t dense = element_count(iteration_space(cx, old));
    if (dense > MOST_TERMS) return NULL;
    Terms terms = term_positions(cx, old);
    int64_t count = element_count(old->type);
    int64_t needed = 0;
    for (int64_t i = 0; i < count; i++)
        for (int64_t j = 0; j < terms.count; j++) needed += !is_zero_term(s, old, &terms, i, j);
    bool is_tiny = dense <= (old->op == OP_CONTRACT && terms.count <= TINY ? TINY_PRODUCT : TINY);
    bool is_sparse = 4 * needed <= dense && needed <= DEAREST_SPREAD;
    bool spreads = has_split_operand(s, old) && (needed <= DEAREST_SPREAD || 4 * needed <= dense);
    if (!is_tiny &&
        !((spreads || is_sparse || is_small_in_lanes(s, needed)) && can_afford(s, 2 * needed)))
        return NULL;
    Node **elements = new_elements(s, old);
    for (int64_t i = 0; i < count; i++) elements[i] = combine_terms(s, old, &terms, i);
    return elements;
}

/* The view's flat positions in operand 0, or NULL unless its indices are now known. */
static int64_t *known_positions(Scalariser *s, Node *old) {
    Type viewed = old->operands[0]->type;
    int64_t count = element_count(view_type(old));
    if (count > MOST_SPLIT_ELEMENTS) return NULL;
    int64_t *positions = view_positions(s->copier->b->cx, old);
    int64_t strides[MAX_RANK];
    dense_strides(viewed, strides);
    for (int axis = 0; axis < viewed.rank; axis++) {
        if (!old->map[axis].index_operand) continue;
        const Node *index = whole_form(s, old->operands[old->map[axis].index_operand]);
        if (index->op != OP_CONSTANT) return NULL;
        for (int64_t i = 0; i < count; i++)
            positions[i] += strides[axis] * constant_element(index, i).whole;
    }
    for (int64_t i = 0; i < count; i++)
        if (positions[i] < 0 || positions[i] >= element_count(viewed)) return NULL;
    return positions;
}

/* A part of one trip's item, from the stacks of its elements. */
static Node **split_stacked_item(Scalariser *s, Node *old, Node **columns) {
    Builder *b = s->copier->b;
    const AxisMap *trip = &old->map[0];
    if (old->operand_count > 1 + (trip->index_operand != 0)) return NULL;
    for (int j = 0; j < old->type.rank; j++)
        if (trip->steps[j]) return NULL;
    View view = {.axes = {{.offset = trip->offset}}};
    if (trip->index_operand) view.axes[0].index = whole_form(s, old->operands[trip->index_operand]);
    if (trip->index_operand && view.axes[0].index->type.rank) return NULL;
    Type stack = old->operands[0]->type;
    int64_t item_size = element_count(stack) / stack.dims[0];
    const int64_t *positions = view_positions(b->cx, old);
    Node **elements = new_elements(s, old);
    for (int64_t i = 0; i < element_count(old->type); i++)
        elements[i] = build_take(b, columns[positions[i] - trip->offset * item_size], &view);
    return elements;
}

static Node **split_take(Scalariser *s, Node *old) {
    Node *source = old->operands[0];
    int64_t count = element_count(old->type);
    /* A broadcast is no sign that what it meets is scalar code. */
    if (repeated_axes(old) && (count > ALWAYS_SPREADS || element_count(source->type) == 1))
        return NULL;
    Node **columns = map_get(&s->columns, source);
    if (columns) return split_stacked_item(s, old, columns);
    const int64_t *positions = split_form(s, source) ? known_positions(s, old) : NULL;
    if (!positions) return NULL;
    Node **elements = new_elements(s, old);
    for (int64_t i = 0; i < count; i++) elements[i] = element_at(s, source, positions[i]);
    return elements;
}

/* What a call gives is in memory however small it is, and is no sign of scalar code. */
static bool is_scalar_like(const Scalariser *s, const Node *old) {
    const Node *source = old->op == OP_TAKE ? old->operands[0] : old;
    if (source->op == OP_RESULT && element_count(old->type) > 1) return false;
    return split_form(s, old) || element_count(old->type) <= TINY;
}

static Node **split_put(Scalariser *s, Node *old) {
    Node *base = old->operands[0];
    Node *values = old->operands[1];
    bool starts_afresh =
        copy_of(s->copier, base)->op == OP_CONSTANT || element_count(base->type) <= ALWAYS_SPREADS;
    bool is_wanted = split_form(s, base) ? element_count(values->type) <= MOST_VALUES_TO_UNPACK ||
                                               split_form(s, values)
                                         : starts_afresh && is_scalar_like(s, values) &&
                                               element_count(base->type) <= DEAREST_SPREAD;
    const int64_t *positions = is_wanted && can_afford(s, 0) ? known_positions(s, old) : NULL;
    if (!positions) return NULL;
    Node **elements = elements_of(s, base);
    for (int64_t i = 0; i < element_count(values->type); i++) {
        Node **element = &elements[positions[i]];
        Node *value = element_at(s, values, i);
        *element = old->op == OP_PUT ? value : build_binary(s->copier->b, OP_ADD, *element, value);
    }
    return elements;
}

static Node **split_concat(Scalariser *s, Node *old) {
    int64_t whole = 0;
    for (int i = 0; i < old->operand_count; i++) {
        Node *part = old->operands[i];
        if (!is_scalar_like(s, part) && part->op != OP_CONSTANT) whole += element_count(part->type);
    }
    if (whole > ALWAYS_SPREADS || (whole && !has_split_operand(s, old))) return NULL;
    const PartPosition *sources = concat_positions(s->copier->b->cx, old);
    Node **elements = new_elements(s, old);
    for (int64_t i = 0; i < element_count(old->type); i++)
        elements[i] = element_at(s, old->operands[sources[i].part], sources[i].position);
    return elements;
}

static Node **split_barrier(Scalariser *s, Node *old) {
    if (!split_form(s, old->operands[0])) return NULL;
    Node **elements = elements_of(s, old->operands[0]);
    for (int64_t i = 0; i < element_count(old->type); i++)
        elements[i] = build_barrier(s->copier->b, elements[i], NULL, 0);
    return elements;
}

Node **try_splitting(Scalariser *s, Node *old) {
    if (element_count(old->type) > MOST_SPLIT_ELEMENTS) return NULL;
    if (is_elementwise(old->op)) return old->type.rank ? split_elementwise(s, old) : NULL;
    if (is_reduction(old->op)) return split_reduction(s, old);
    switch (old->op) {
    case OP_RESHAPE: return split_form(s, old->operands[0]);
    case OP_TAKE: return split_take(s, old);
    case OP_PUT:
    case OP_PUT_ADD: return split_put(s, old);
    case OP_CONCAT: return split_concat(s, old);
    case OP_BARRIER: return split_barrier(s, old);
    default: return NULL;
    }
}
