#include "sparse/cells.h"

#include "base/limits.h"
#include "graph/callee.h"
#include "graph/evaluate.h"

#include <string.h>

static Scalar depending_on_both(CellRules *rules, Scalar a, Scalar b) {
    return unknown_cell(set_union(rules->sets, cell_set(a), cell_set(b)));
}

Scalar join_cells(CellRules *rules, Scalar a, Scalar b) {
    return a.whole == b.whole ? a : depending_on_both(rules, a, b);
}

static bool is_product(Op op) {
    return op == OP_MUL || op == OP_MUL_OR_ZERO || has_trait(op, TRAIT_MASKED);
}

static Scalar binary_cell(CellRules *rules, Op op, DType from, DType to, Scalar x, Scalar y) {
    bool absorbs = is_product(op) || op == OP_AND;
    if (((absorbs || op == OP_DIV) && is_zero_cell(x, from)) || (absorbs && is_zero_cell(y, from)))
        return (Scalar){0};
    if (is_known_cell(x) && is_known_cell(y) && op != OP_POLYGAMMA)
        return fold_scalar(op, from, to, x, y);
    if (op == OP_OR && from == BOOL && (x.whole == 1 || y.whole == 1)) return (Scalar){.whole = 1};
    if (op == OP_POW && is_zero_cell(y, from)) return convert_scalar((Scalar){.whole = 1}, I64, to);
    return is_float(to) ? depending_on_both(rules, x, y) : unknown_cell(EMPTY_SET);
}

Scalar elementwise_cell(CellRules *rules, const Node *node, const Scalar *operands) {
    if (node->op == OP_WITH_STABLE_FORM) return operands[0];
    if (node->op != OP_WHERE)
        return binary_cell(rules, node->op, node->operands[0]->type.dtype, node->type.dtype,
                           operands[0], operands[node->operand_count - 1]);
    if (is_known_cell(operands[0])) return operands[operands[0].whole ? 1 : 2];
    bool are_zero =
        is_zero_cell(operands[1], node->type.dtype) && is_zero_cell(operands[2], node->type.dtype);
    return are_zero ? (Scalar){0} : join_cells(rules, operands[1], operands[2]);
}

void fill_cells(Cells *cells, Scalar every) {
    cells->is_uniform = true;
    cells->every = every;
}

/* For the caller to write them all. */
static Scalar *blank_cells(CellRules *rules, Cells *cells) {
    if (!cells->elements) cells->elements = NEW_ARRAY(rules->cx, Scalar, cells->count);
    cells->is_uniform = false;
    rules->work += cells->count;
    return cells->elements;
}

Scalar *writable_cells(CellRules *rules, Cells *cells) {
    if (!cells->is_uniform) return cells->elements;
    Scalar *elements = blank_cells(rules, cells);
    for (int64_t i = 0; i < cells->count; i++) elements[i] = cells->every;
    return elements;
}

void copy_cells(CellRules *rules, Cells *to, const Cells *from) {
    if (from->is_uniform)
        fill_cells(to, from->every);
    else if (to != from)
        memcpy(blank_cells(rules, to), from->elements, (size_t)to->count * sizeof(Scalar));
}

static void join_at(CellRules *rules, Cells *cells, Scalar *cell, Scalar other) {
    Scalar joined = join_cells(rules, *cell, other);
    cells->changes += joined.whole != cell->whole;
    *cell = joined;
}

void join_into(CellRules *rules, Cells *to, const Cells *from) {
    if (to == from) return;
    if (to->is_uniform && from->is_uniform) {
        join_at(rules, to, &to->every, from->every);
        return;
    }
    Scalar *elements = writable_cells(rules, to);
    rules->work += to->count;
    for (int64_t i = 0; i < to->count; i++) join_at(rules, to, &elements[i], cell_at(from, i));
}

static bool has_uniform_operands(const CellStep *step) {
    for (int k = 0; k < step->node->operand_count; k++)
        if (!step->operands[k]->is_uniform) return false;
    return true;
}

static void compute_elementwise(CellRules *rules, const CellStep *step, Cells *result) {
    bool is_uniform = result->is_uniform = result->count == 1 || has_uniform_operands(step);
    Scalar *out = is_uniform ? &result->every : blank_cells(rules, result);
    for (int64_t i = 0; i < (is_uniform ? 1 : result->count); i++) {
        Scalar operands[3] = {0};
        for (int k = 0; k < step->node->operand_count; k++)
            operands[k] = cell_at(step->operands[k], i);
        out[i] = elementwise_cell(rules, step->node, operands);
    }
}

/* In a view of a reshaped tensor, a scalar index is a sum over the old axes. Returns the term that
 * is not known, and adds the others to `known`. */
static const Node *unknown_term(CellRules *rules, const Node *index, int64_t *known) {
    for (int k = 0; index->op == OP_ADD && !index->type.rank && k < 2; k++) {
        const Cells *term = rules->recall(rules->runner, index->operands[k]);
        Scalar cell = term ? cell_at(term, 0) : unknown_cell(EMPTY_SET);
        if (!is_known_cell(cell)) continue;
        *known += cell.whole;
        return unknown_term(rules, index->operands[!k], known);
    }
    return index;
}

int64_t viewed_position(CellRules *rules, CellStep *step, int64_t i, unsigned *unknown) {
    const Node *node = step->node;
    if (!step->positions) step->positions = view_positions(rules->cx, node);
    int64_t position = step->positions[i], stride = 1;
    Type viewed = node->operands[0]->type;
    for (int axis = viewed.rank - 1; axis >= 0; stride *= viewed.dims[axis--]) {
        int operand = node->map[axis].index_operand;
        if (!operand) continue;
        Scalar index = cell_at(step->operands[operand], node->operands[operand]->type.rank ? i : 0);
        int64_t known = is_known_cell(index) ? index.whole : 0;
        if (!is_known_cell(index)) {
            *unknown |= 1U << axis;
            unknown_term(rules, node->operands[operand], &known);
        }
        position += stride * known;
    }
    return position;
}

/* The cells that one element of a view may be, with its run-time indices at every value. */
typedef struct {
    CellRules *rules;
    const Node *node;
    Cells *viewed;
    int64_t element; /* of the view */
    unsigned unknown;
    bool writes, has_value;
    Scalar value; /* to join into them all, or their join so far */
} IndexReach;

/* The index's part in a view of a reshaped tensor is a multiple of a checked one. */
static void bound_index(const Node *index, int64_t *step, int64_t *greatest) {
    *step = 1;
    *greatest = INT32_MAX;
    bool by_number = index->operand_count == 2 && index->operands[1]->op == OP_CONSTANT &&
                     index->operands[1]->constant.is_uniform;
    int64_t number = by_number ? constant_element(index->operands[1], 0).whole : -1;
    if (index->op == OP_CHECKED_INDEX) *greatest = index->check->limit - 1;
    if (index->op == OP_TAKE) bound_index(index->operands[0], step, greatest);
    if (index->op == OP_MAXIMUM && number == 0 && index->operands[0]->op == OP_MINIMUM) {
        const Node *limit = index->operands[0]->operands[1];
        if (limit->op == OP_CONSTANT && limit->constant.is_uniform)
            *greatest = constant_element(limit, 0).whole;
    }
    if (index->op != OP_MUL || number <= 0) return;
    int64_t inner_step, inner_greatest;
    bound_index(index->operands[0], &inner_step, &inner_greatest);
    if (inner_greatest < 0 || inner_greatest * number >= INT32_MAX) return;
    *step = inner_step * number;
    *greatest = inner_greatest * number;
}

/* Where the element lies on that axis if the index is 0. */
static int64_t static_coordinate(const Node *node, int axis, int64_t element) {
    Type space = view_type(node);
    int64_t coordinate = node->map[axis].offset;
    for (int j = space.rank - 1; j >= 0; element /= space.dims[j--])
        coordinate += node->map[axis].steps[j] * (element % space.dims[j]);
    return coordinate;
}

static void visit_reach(IndexReach *r, int axis, int64_t stride, int64_t position) {
    Type type = r->node->operands[0]->type;
    while (axis >= 0 && !has_axis(r->unknown, axis)) stride *= type.dims[axis--];
    if (axis >= 0) {
        int64_t step, greatest, start = static_coordinate(r->node, axis, r->element);
        const Node *given = r->node->operands[r->node->map[axis].index_operand];
        bound_index(unknown_term(r->rules, given, &start), &step, &greatest);
        for (int64_t index = greatest == INT32_MAX ? -start : 0;
             index <= greatest && start + index < type.dims[axis]; index += step)
            if (start + index >= 0)
                visit_reach(r, axis - 1, stride * type.dims[axis], position + stride * index);
        return;
    }
    r->rules->work++;
    if (position < 0 || position >= r->viewed->count) return;
    Scalar *cell = &r->viewed->elements[position];
    if (r->writes)
        join_at(r->rules, r->viewed, cell, r->value);
    else
        r->value = r->has_value ? join_cells(r->rules, r->value, *cell) : *cell;
    r->has_value = true;
}

static void compute_take(CellRules *rules, CellStep *step, Cells *result) {
    Cells *viewed = step->operands[0];
    if (viewed->is_uniform) {
        fill_cells(result, viewed->every);
        return;
    }
    enum { REMEMBERED = 16 }; /* as many gathered rows start alike */
    struct {
        int64_t position;
        unsigned unknown;
        Scalar value;
    } recent[REMEMBERED] = {0};
    Scalar *out = blank_cells(rules, result);
    for (int64_t i = 0; i < result->count; i++) {
        unsigned unknown = 0;
        int64_t at = viewed_position(rules, step, i, &unknown);
        if (!unknown) {
            out[i] = at >= 0 && at < viewed->count ? viewed->elements[at] : (Scalar){0};
            continue;
        }
        int slot = (int)(at & (REMEMBERED - 1));
        if (recent[slot].position != at || recent[slot].unknown != unknown) {
            IndexReach reach = {rules, step->node, viewed, i, .unknown = unknown};
            visit_reach(&reach, step->node->operands[0]->type.rank - 1, 1, at);
            recent[slot].position = at;
            recent[slot].unknown = unknown;
            recent[slot].value = reach.value;
        }
        out[i] = recent[slot].value;
    }
}

void put_cells(CellRules *rules, CellStep *step, Cells *base, bool is_weak) {
    const Node *node = step->node;
    const Cells *values = step->operands[1];
    if (is_all_unknown(base) && values->is_uniform && values->every.whole == base->every.whole)
        return;
    DType dtype = node->type.dtype;
    Scalar *elements = writable_cells(rules, base);
    rules->work += values->count;
    for (int64_t i = 0; i < values->count; i++) {
        unsigned unknown = 0;
        int64_t at = viewed_position(rules, step, i, &unknown);
        Scalar value = cell_at(values, i);
        if (node->op == OP_PUT_ADD && is_zero_cell(value, dtype)) continue;
        if (node->op == OP_PUT_ADD && (unknown || is_weak)) value = unknown_cell(cell_set(value));
        if (unknown || is_weak)
            visit_reach(
                &(IndexReach){rules, node, base, i, unknown, .writes = true, .value = value},
                node->type.rank - 1, 1, at);
        else if (at >= 0 && at < base->count)
            elements[at] = node->op == OP_PUT
                               ? value
                               : binary_cell(rules, OP_ADD, dtype, dtype, elements[at], value);
    }
}

static void compute_concat(CellRules *rules, CellStep *step, Cells *result) {
    bool is_uniform = has_uniform_operands(step);
    for (int k = 1; k < step->node->operand_count; k++)
        is_uniform = is_uniform && step->operands[k]->every.whole == step->operands[0]->every.whole;
    if (is_uniform) {
        fill_cells(result, step->operands[0]->every);
        return;
    }
    if (!step->parts) step->parts = concat_positions(rules->cx, step->node);
    Scalar *out = blank_cells(rules, result);
    for (int64_t i = 0; i < result->count; i++)
        out[i] = cell_at(step->operands[step->parts[i].part], step->parts[i].position);
}

static void compute_reduction(CellRules *rules, CellStep *step, Cells *result) {
    const Node *node = step->node;
    DType dtype = node->type.dtype;
    const Cells *x = step->operands[0], *y = step->operands[node->operand_count - 1];
    if (is_all_unknown(x) && is_all_unknown(y)) {
        fill_cells(result, depending_on_both(rules, x->every, y->every));
        return;
    }
    if (!step->terms) {
        Terms terms = term_positions(rules->cx, node);
        step->terms = duplicate(rules->cx, &terms, 1, sizeof terms);
    }
    const Terms *terms = step->terms;
    Op combine = combining_op(node->op);
    Scalar *out = blank_cells(rules, result);
    rules->work += result->count * terms->count;
    for (int64_t i = 0; i < result->count && rules->work <= LIMIT_PATTERN_STEPS; i++) {
        for (int64_t j = 0; j < terms->count; j++) {
            Scalar term = cell_at(x, terms->first[0][i] + terms->offsets[0][j]);
            if (node->op == OP_CONTRACT)
                term = binary_cell(rules, OP_MUL, dtype, dtype, term,
                                   cell_at(y, terms->first[1][i] + terms->offsets[1][j]));
            out[i] = j ? binary_cell(rules, combine, dtype, dtype, out[i], term) : term;
        }
    }
}

/* The inverse is a polynomial in the matrix, so a row depends on those that it reaches through the
 * matrix's entries. Sweeps go down and up in turn until nothing changes. */
static void compute_solution(CellRules *rules, const CellStep *step, Cells *result) {
    const Node *node = step->node;
    DType dtype = node->type.dtype;
    int64_t n = node->type.dims[0], columns = node->type.dims[1];
    copy_cells(rules, result, step->operands[1]);
    if (is_all_unknown(result) && is_all_unknown(step->operands[0])) {
        result->every = depending_on_both(rules, result->every, step->operands[0]->every);
        return;
    }
    Scalar *x = writable_cells(rules, result);
    for (int64_t i = 0; i < result->count; i++)
        x[i] = is_zero_cell(x[i], dtype) ? (Scalar){0} : unknown_cell(cell_set(x[i]));
    for (bool changed = true, down = true; changed && rules->work <= LIMIT_PATTERN_STEPS;
         down = !down) {
        changed = false;
        for (int64_t k = 0; k < n * n; k++) {
            int64_t at = down ? k : n * n - 1 - k, i = at / n, j = at % n;
            Scalar entry = cell_at(step->operands[0], at);
            bool is_read = node->op == OP_SOLVE || (node->lower ? j <= i : j >= i);
            if (!is_read || (i != j && is_zero_cell(entry, dtype))) continue;
            rules->work += columns;
            for (Scalar *to = x + i * columns, *from = x + j * columns; to < x + (i + 1) * columns;
                 to++, from++) {
                if (is_known_cell(*from)) continue;
                Scalar sum = depending_on_both(rules, *to, depending_on_both(rules, entry, *from));
                changed |= sum.whole != to->whole;
                *to = sum;
            }
        }
    }
}

/* Each element may depend on any of every operand, or only on its own place in them. */
static void compute_opaque(CellRules *rules, const CellStep *step, bool by_place, Cells *result) {
    fill_cells(result, unknown_cell(EMPTY_SET));
    for (int k = 0; k < step->node->operand_count; k++) {
        const Cells *operand = step->operands[k];
        if (by_place) join_into(rules, result, operand);
        for (int64_t i = 0; !by_place && i < (operand->is_uniform ? 1 : operand->count); i++)
            result->every = join_cells(rules, result->every, cell_at(operand, i));
    }
}

static void compute_iota(CellRules *rules, DType dtype, Cells *result) {
    Scalar *out = blank_cells(rules, result);
    for (int64_t i = 0; i < result->count; i++)
        out[i] = convert_scalar((Scalar){.whole = i}, I64, dtype);
}

void compute_cells(CellRules *rules, CellStep *step, Cells *result) {
    const Node *node = step->node;
    switch (node->op) {
    case OP_IOTA: compute_iota(rules, node->type.dtype, result); break;
    case OP_TAKE: compute_take(rules, step, result); break;
    case OP_CONCAT: compute_concat(rules, step, result); break;
    case OP_SOLVE:
    case OP_SOLVE_TRIANGULAR: compute_solution(rules, step, result); break;
    case OP_CALL:
        if (node->callee->is_elementwise && node->operand_count)
            result->count = step->operands[0]->count;
        compute_opaque(rules, step, node->callee->is_elementwise, result);
        break;
    case OP_RESULT:
        copy_cells(rules, result, step->operands[0]);
        if (!is_float(node->type.dtype)) fill_cells(result, unknown_cell(EMPTY_SET));
        break;
    case OP_RESHAPE:
    case OP_CHECKED_INDEX:
    case OP_BARRIER:
    case OP_BIND:
    case OP_STOP_GRADIENT:
    case OP_WITH_GRADIENT: copy_cells(rules, result, step->operands[0]); break;
    default:
        if (is_elementwise(node->op))
            compute_elementwise(rules, step, result);
        else if (is_reduction(node->op))
            compute_reduction(rules, step, result);
        else
            compute_opaque(rules, step, false, result);
    }
}
