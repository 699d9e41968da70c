/* Expands SOLVE, SOLVE_TRIANGULAR, CHOLESKY and DET into loops and products, and factorises each
 * matrix only once. */
#include "graph/copy.h"
#include "opt/matrices.h"
#include "opt/opt.h"

typedef struct {
    const Target *target;
    Map factors; /* by matrix */
} Expansion;

static int64_t padded_size(const Node *a, int64_t block) {
    return (a->type.dims[0] + block - 1) / block * block;
}

/* Whole vectors, near the target's size, with the least padding. */
static int64_t block_for(const Copier *copier, const Node *a) {
    enum { WIDEST_VECTOR = 8 };
    int64_t usual = ((const Expansion *)copier->state)->target->matrix_block;
    if (!usual || a->type.dims[0] <= 2 * usual) return a->type.dims[0];
    int64_t best = usual;
    for (int64_t block = usual - WIDEST_VECTOR; block <= usual + 2 * WIDEST_VECTOR;
         block += WIDEST_VECTOR)
        if (block > 0 && padded_size(a, block) < padded_size(a, best)) best = block;
    return best;
}

static Node *with_zero_rows(Builder *b, Node *x, int64_t rows) {
    int64_t dims[] = {rows - x->type.dims[0], x->type.dims[1]};
    Node *zeros = build_full(b, tensor_type(b->cx, x->type.dtype, 2, dims), 0);
    return build_concat(b, (Node *[]){x, zeros}, 2, 0);
}

/* `a` in the corner of an identity matrix that is whole tiles, which changes none of the results.
 */
static Node *padded(Builder *b, Node *a, int64_t block) {
    int64_t rows = a->type.dims[0];
    int64_t size = padded_size(a, block);
    if (size == rows) return a;
    Node *whole = build_full(b, tensor_type(b->cx, a->type.dtype, 2, (int64_t[]){size, size}), 0);
    View corner = whole_view(a->type);
    View tail = {
        1, {size - rows}, {{.offset = rows, .steps = {1}}, {.offset = rows, .steps = {1}}}};
    Node *one = build_full(b, scalar_type(a->type.dtype), 1);
    return build_put(b, OP_PUT, build_put(b, OP_PUT, whole, a, &corner), one, &tail);
}

static Node *unpadded(Builder *b, Node *x, Type type) {
    View corner = whole_view(type);
    return build_take(b, x, &corner);
}

static const Factors *visible_factors(const Copier *copier, const Node *a) {
    const Factors *factors = map_get(&((Expansion *)copier->state)->factors, a);
    return factors && region_contains(factors->lu->region, copier->b->region) ? factors : NULL;
}

/* The factors of `a` or of its transpose, made outside the loops in which it does not vary. */
static const Factors *factors_of(Copier *copier, Node *a, bool *are_transposed) {
    const Factors *known = visible_factors(copier, a);
    if (known) return known;
    known = visible_factors(copier, build_transposed(copier->b, a));
    *are_transposed = known != NULL;
    if (known) return known;
    Builder b = *copier->b;
    while (b.region->kind == REGION_LOOP && b.region != a->region) b.region = b.region->parent;
    Factors *made = NEW(b.cx, Factors);
    *made = factorise(&b, padded(&b, a, block_for(copier, a)), block_for(copier, a));
    map_put(b.cx, &((Expansion *)copier->state)->factors, a, made);
    return made;
}

static Node *solve(Copier *copier, Node *a, Node *rhs) {
    Builder *b = copier->b;
    bool are_transposed = false;
    const Factors *factors = factors_of(copier, a, &are_transposed);
    rhs = with_zero_rows(b, rhs, factors->lu->type.dims[0]);
    View pivoted = rows_view(b, rhs->type, factors->rows);
    int64_t block = block_for(copier, a);
    if (!are_transposed) {
        Node *moved = build_take(b, rhs, &pivoted);
        Node *y = substitute(b, factors->lu, moved, LOWER | UNIT_DIAGONAL, block);
        return substitute(b, factors->lu, y, UPPER, block);
    }
    Node *ul = build_transposed(b, factors->lu);
    Node *x = substitute(b, ul, substitute(b, ul, rhs, LOWER, block), UPPER | UNIT_DIAGONAL, block);
    return build_put(b, OP_PUT, build_full(b, rhs->type, 0), x, &pivoted);
}

static Node *slogdet(Builder *b, const Factors *factors) {
    View diagonal = {1, {factors->lu->type.dims[0]}, {{.steps = {1}}, {.steps = {1}}}};
    Node *pivots = build_unary(b, OP_ABS, build_take(b, factors->lu, &diagonal));
    Node *parts[] = {factors->sign, build_reduce(b, OP_SUM, build_unary(b, OP_LOG, pivots), 1)};
    for (int i = 0; i < 2; i++) parts[i] = build_broadcast(b, parts[i], 1, (int64_t[]){1});
    return build_concat(b, parts, 2, 0);
}

/* The Cholesky factor that the node is, or is the transpose of; or NULL. */
static const Node *factor_in(const Node *node, bool *is_transposed) {
    *is_transposed =
        node->op == OP_TAKE && node->operand_count == 1 && node->operands[0]->op == OP_CHOLESKY &&
        same_shape(node->type, node->operands[0]->type) && node->map[0].steps[0] == 0 &&
        node->map[0].steps[1] == 1 && node->map[1].steps[0] == 1 && node->map[1].steps[1] == 0;
    if (*is_transposed) node = node->operands[0];
    return node->op == OP_CHOLESKY ? node : NULL;
}

/* Half of a large factor is zeros, which its products with a matrix can leave out. Or NULL. */
static Node *product_with_factor(Copier *copier, const Node *product) {
    Builder *b = copier->b;
    for (int i = 0; i < 2 && product->type.rank == 2; i++) {
        bool is_transposed = false;
        const Node *factor = factor_in(product->operands[i], &is_transposed);
        const uint8_t *own = product->labels->of[i];
        const uint8_t *other = product->labels->of[1 - i];
        enum { SUMMED = 2 };
        if (!factor || product->operands[1 - i]->type.rank != 2 ||
            own[0] + own[1] + other[0] + other[1] != 2 * SUMMED + 1 ||
            (own[0] != SUMMED && own[1] != SUMMED) || (other[0] != SUMMED && other[1] != SUMMED))
            continue;
        int64_t block = block_for(copier, factor);
        Node *a = copy_of(copier, product->operands[i]);
        Node *x = copy_of(copier, product->operands[1 - i]);
        if (own[0] == SUMMED) a = build_transposed(b, a);
        if (other[1] == SUMMED) x = build_transposed(b, x);
        Type type = x->type;
        if (block == type.dims[0] || type.dims[1] < LEAST_COLUMNS_FOR_TILES) continue;
        unsigned triangle = is_transposed == (own[0] == SUMMED) ? LOWER : UPPER;
        x = with_zero_rows(b, x, padded_size(a, block));
        x = unpadded(b, multiply_triangular(b, padded(b, a, block), x, triangle, block), type);
        return own[0] + own[1] == SUMMED ? x : build_transposed(b, x);
    }
    return NULL;
}

static Node *expand(Copier *copier, Node *node) {
    Node *product = node->op == OP_CONTRACT ? product_with_factor(copier, node) : NULL;
    if (product) return product;
    if (!has_trait(node->op, TRAIT_MATRIX)) return copy_node(copier, node);
    Node *a = copy_of(copier, node->operands[0]);
    if (node->op == OP_DET) return factors_of(copier, a, &(bool){false})->det;
    if (node->op == OP_SLOGDET) return slogdet(copier->b, factors_of(copier, a, &(bool){false}));
    Builder *b = copier->b;
    int64_t block = block_for(copier, a);
    if (node->op == OP_CHOLESKY)
        return unpadded(b, cholesky(b, padded(b, a, block), block), node->type);
    Node *rhs = copy_of(copier, node->operands[1]);
    if (node->op == OP_SOLVE) return unpadded(b, solve(copier, a, rhs), node->type);
    if (rhs->type.dims[1] < LEAST_COLUMNS_FOR_TILES) block = a->type.dims[0];
    rhs = with_zero_rows(b, rhs, padded_size(a, block));
    Node *x = substitute(b, padded(b, a, block), rhs, node->lower ? LOWER : UPPER, block);
    return unpadded(b, x, node->type);
}

Graph *expand_linear_algebra(Context *cx, Graph *graph, const Target *target) {
    if (!holds_trait(graph->root, TRAIT_MATRIX)) return graph;
    return copy_graph(cx, graph, expand, &(Expansion){target, {0}});
}
