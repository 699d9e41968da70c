/* Which nodes are symbolic, and their elements at given keys. */
#include "base/limits.h"
#include "sparse/matrix_algebra.h"

/* Deeper arithmetic is a computation in its own right, and is done whole. */
enum { DEEPEST_BROADCAST_FORMULA = 12 };

typedef struct {
    bool holds_jacobian;
    int depth;
} SymbolicOrigin;

static bool is_jacobian(const Node *node) {
    return node->op == OP_PART && node->operands[0]->derivative.kind == DERIVATIVE_JACOBIAN;
}

static bool has_fixed_view(const Node *node) {
    for (int i = node->op == OP_TAKE ? 1 : 2; i < node->operand_count; i++)
        if (node->operands[i]->is_runtime) return false;
    return true;
}

static bool is_matrix_product(const Node *node) {
    const Labels *labels = node->labels;
    return node->type.rank == 2 && node->operands[0]->type.rank == 2 &&
           node->operands[1]->type.rank == 2 &&
           (labels->of[0][0] == 2) != (labels->of[0][1] == 2) &&
           (labels->of[1][0] == 2) != (labels->of[1][1] == 2);
}

static bool has_symbolic_rule(const Node *node) {
    if (has_map(node->op)) return has_fixed_view(node);
    if (node->op == OP_CONTRACT) return is_matrix_product(node);
    return is_elementwise(node->op) || node->op == OP_RESHAPE || node->op == OP_CONCAT ||
           node->op == OP_BIND;
}

static bool is_broadcast_matrix(const Node *node) {
    if (node->type.rank < 2) return false;
    if (node->op == OP_CONSTANT) return node->constant.is_uniform;
    return node->op == OP_TAKE &&
           element_count(node->type) > element_count(node->operands[0]->type);
}

static void classify_node(Context *cx, const Node *node, Map *origins) {
    if (!is_jacobian(node) && !has_symbolic_rule(node)) return;
    SymbolicOrigin origin = {is_jacobian(node), is_broadcast_matrix(node)};
    for (int i = 0; i < node->operand_count; i++) {
        const SymbolicOrigin *of = map_get(origins, node->operands[i]);
        int depth = (of ? of->depth : is_broadcast_matrix(node->operands[i])) + 1;
        origin.holds_jacobian |= of && of->holds_jacobian;
        if (depth > 1 && depth > origin.depth) origin.depth = depth;
    }
    if (origin.holds_jacobian && !origin.depth) origin.depth = 1;
    bool is_formula = origin.depth && origin.depth <= DEEPEST_BROADCAST_FORMULA &&
                      node->type.rank >= 2 && node->op != OP_CONTRACT;
    if (origin.holds_jacobian ? origin.depth <= LIMIT_NESTING : is_formula)
        map_put(cx, origins, node, duplicate(cx, &origin, 1, sizeof origin));
}

void find_matrix_algebra(Context *cx, const Graph *graph, Nodes results, MatrixAlgebra *algebra) {
    FOR_EACH(node, graph->root->nodes) classify_node(cx, node, &algebra->is_symbolic);
    Nodes used = {0};
    Map is_seen = {0};
    FOR_EACH(result, results) PUSH(cx, used, result);
    FOR_EACH(node, used) {
        if (map_get(&is_seen, node) || node->op == OP_CONSTANT) continue;
        map_put(cx, &is_seen, node, node);
        if (!map_get(&algebra->is_symbolic, node))
            PUSH(cx, algebra->leaves, node);
        else if (is_jacobian(node))
            PUSH(cx, algebra->jacobians, node);
        else
            for (int i = 0; i < node->operand_count; i++) PUSH(cx, used, node->operands[i]);
    }
}

SparseKeys new_keys(Sparsifier *s, int64_t count) {
    check_entry_count(s, count);
    return (SparseKeys){NEW_ARRAY(s->cx, int64_t, count), (int)count};
}

SparseKeys viewed_keys(MatrixAlgebra *algebra, const Node *node, SparseKeys keys) {
    Sparsifier *s = algebra->s;
    Type space = view_type(node), viewed = node->operands[0]->type;
    int64_t steps[MAX_RANK], strides[MAX_RANK], start = view_steps(node, steps);
    dense_strides(viewed, strides);
    SparseKeys moved = new_keys(s, keys.count);
    for (int i = 0; i < keys.count; i++) {
        moved.items[i] = start;
        for (int64_t j = space.rank - 1, rest = keys.items[i]; j >= 0; rest /= space.dims[j--])
            moved.items[i] += steps[j] * (rest % space.dims[j]);
    }
    for (int axis = 0; axis < viewed.rank; axis++) {
        if (!node->map[axis].index_operand) continue;
        Node *index = node->operands[node->map[axis].index_operand];
        const Scalar *cells =
            cells_at(algebra, index, index->type.rank ? keys : new_keys(s, keys.count));
        for (int i = 0; i < keys.count; i++) {
            if (!is_known_cell(cells[i]))
                fail_at(s->cx, node->at,
                        "this index into a sparse matrix must be known at compile time");
            moved.items[i] += strides[axis] * cells[i].whole;
        }
    }
    int64_t size = element_count(viewed);
    for (int i = 0; i < keys.count; i++)
        REQUIRE(s->cx, moved.items[i] >= 0 && moved.items[i] < size);
    return moved;
}

static bool keeps_keys(const Node *node) {
    return node->op == OP_RESHAPE || node->op == OP_BIND;
}

/* Whether its elements come from a list of entries, rather than from a formula. */
static bool is_listed(MatrixAlgebra *algebra, Node *node) {
    const SymbolicOrigin *origin = map_get(&algebra->is_symbolic, node);
    bool is_formula = is_elementwise(node->op) || node->op == OP_TAKE || keeps_keys(node);
    return !is_formula ||
           (origin->holds_jacobian && map_get(&algebra->forms, node) && sparse_form(algebra, node));
}

/* Each entry whose key is among `keys`, keyed by its index there. */
static SparseEntries select_entries(Sparsifier *s, SparseEntries entries, SparseKeys keys) {
    SparseEntries chosen = {0};
    for (int64_t fills = 0, count = 0; fills < 2; fills++) {
        if (fills) chosen = new_entries(s, count);
        for (int i = 0, at = 0; i < keys.count; i++) {
            int64_t key = keys.items[i];
            bool follows = (!at || entries.items[at - 1].key < key) &&
                           (at == entries.count || entries.items[at].key >= key);
            if (!follows) at = first_entry_from(entries, key);
            for (; at < entries.count && entries.items[at].key == key; at++, count++)
                if (fills) add_entry(&chosen, i, entries.items[at]);
        }
    }
    return chosen;
}

static Node *leaf_copy(MatrixAlgebra *algebra, Node *node) {
    if (node->op != OP_CONSTANT) return map_get(&algebra->copies, node);
    return copy_of(&(Copier){.b = algebra->s->b}, node);
}

Scalar *cells_at(MatrixAlgebra *algebra, Node *node, SparseKeys keys) {
    Sparsifier *s = algebra->s;
    bool is_symbolic = map_get(&algebra->is_symbolic, node);
    if (is_symbolic && !is_listed(algebra, node) && !is_elementwise(node->op))
        return cells_at(algebra, node->operands[0],
                        keeps_keys(node) ? keys : viewed_keys(algebra, node, keys));
    Scalar *cells = NEW_ARRAY(s->cx, Scalar, keys.count);
    if (node->op == OP_CONSTANT) {
        for (int i = 0; i < keys.count; i++) cells[i] = constant_element(node, keys.items[i]);
    } else if (!is_symbolic) {
        const Cells *all = cells_of(s->dependence, leaf_copy(algebra, node));
        for (int i = 0; i < keys.count; i++) cells[i] = cell_at(all, keys.items[i]);
    } else if (is_listed(algebra, node)) {
        SparseEntries chosen = select_entries(s, entries_of(algebra, node), keys);
        for (int i = 0; i < chosen.count; i++) {
            bool is_one = chosen.items[i].source == SOURCE_OF_ONES &&
                          (!i || chosen.items[i - 1].key != chosen.items[i].key);
            cells[chosen.items[i].key] =
                is_one ? convert_scalar((Scalar){.whole = 1}, I64, node->type.dtype)
                       : unknown_cell(EMPTY_SET);
        }
    } else {
        const Scalar *operands[3] = {0};
        for (int k = 0; k < node->operand_count; k++)
            operands[k] = cells_at(algebra, node->operands[k], keys);
        for (int i = 0; i < keys.count; i++) {
            Scalar at[3] = {0};
            for (int k = 0; k < node->operand_count; k++) at[k] = operands[k][i];
            cells[i] = elementwise_cell(rules_of(s->dependence), node, at);
        }
    }
    return cells;
}

/* A constant, if the elements are known and all the same; or a table of them, for a mask. */
static Node *known_values(MatrixAlgebra *algebra, Node *node, SparseKeys keys) {
    Builder *b = algebra->s->b;
    Type type = tensor_type(b->cx, node->type.dtype, 1, (int64_t[]){keys.count});
    if (!keys.count) return build_zeros(b, type);
    if (node->is_runtime) return NULL;
    const Scalar *cells = cells_at(algebra, node, keys);
    bool is_uniform = true;
    for (int i = 0; i < keys.count; i++) {
        if (!is_known_cell(cells[i])) return NULL;
        is_uniform &= cells[i].whole == cells[0].whole;
    }
    if (is_uniform) return build_uniform(b, type, cells[0]);
    if (type.dtype != BOOL) return NULL;
    int32_t *table = NEW_ARRAY(algebra->s->cx, int32_t, keys.count);
    for (int i = 0; i < keys.count; i++) table[i] = (int32_t)cells[i].whole;
    return build_with_number(b, OP_NOT_EQUAL, build_table(algebra->s, table, keys.count), 0);
}

Node *values_at(MatrixAlgebra *algebra, Node *node, SparseKeys keys) {
    Sparsifier *s = algebra->s;
    Node *known = known_values(algebra, node, keys);
    if (known) return known;
    if (!map_get(&algebra->is_symbolic, node)) {
        int source = add_source(s, leaf_copy(algebra, node), NULL);
        SparseEntries moves = new_entries(s, keys.count);
        for (int i = 0; i < keys.count; i++)
            add_entry(&moves, i, (SparseEntry){0, source, (int32_t)keys.items[i]});
        return assemble(s, moves, keys.count, node->type.dtype);
    }
    if (is_listed(algebra, node))
        return assemble(s, select_entries(s, entries_of(algebra, node), keys), keys.count,
                        node->type.dtype);
    if (!is_elementwise(node->op))
        return values_at(algebra, node->operands[0],
                         keeps_keys(node) ? keys : viewed_keys(algebra, node, keys));
    Node *operands[3] = {0};
    for (int k = 0; k < node->operand_count; k++)
        operands[k] = values_at(algebra, node->operands[k], keys);
    return build_like(s->b, node, operands);
}
