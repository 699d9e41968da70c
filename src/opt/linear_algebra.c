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

/* Saying that its upper triangle is 0 lets products leave that out. */
static Node *lower_triangle(Builder *b, Node *x) {
    Node *positions = build_iota(b, I32, x->type.dims[0]);
    Node *is_above =
        build_binary(b, OP_LESS, build_spread(b, positions, x->type, 1U << 1), positions);
    return build_where(b, is_above, build_full(b, x->type, 0), x);
}

static Node *product_of_factors(Copier *copier, const Node *product) {
    Builder *b = copier->b;
    Node *factors[2];
    for (int i = 0; i < 2; i++) {
        Node *old = product->operands[i];
        Node *whole = old->op == OP_TAKE && old->operand_count == 1 ? old->operands[0] : old;
        factors[i] = copy_of(copier, old);
        bool is_reused = element_count(product->type) >= element_count(whole->type);
        if (whole->op != OP_CHOLESKY || !is_reused ||
            block_for(copier, whole) == whole->type.dims[0])
            continue;
        factors[i] = lower_triangle(b, copy_of(copier, whole));
        if (whole != old) factors[i] = build_like(b, old, &factors[i]);
    }
    return build_like(b, product, factors);
}

static Node *expand(Copier *copier, Node *node) {
    if (node->op == OP_CONTRACT) return product_of_factors(copier, node);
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
