/* Expands SOLVE, SOLVE_TRIANGULAR, CHOLESKY and DET into loops and products, and factorises each
 * matrix only once. */
#include "graph/copy.h"
#include "opt/matrices.h"
#include "opt/opt.h"

enum { MOST_BLOCKS = 8 };

typedef struct {
    const Target *target;
    Map factors; /* by matrix */
} Expansion;

/* Each block has code of its own, so they grow with the matrix rather than multiply. */
static int64_t block_for(const Copier *copier, const Node *a) {
    int64_t least = ((const Expansion *)copier->state)->target->matrix_block;
    int64_t rows = a->type.dims[0];
    if (!least || rows <= 2 * least) return rows;
    int64_t block = least;
    while (block * MOST_BLOCKS < rows) block += (least + 1) / 2;
    return block;
}

static const Factors *visible_factors(const Copier *copier, const Node *a) {
    const Factors *factors = map_get(&((Expansion *)copier->state)->factors, a);
    return factors && region_contains(factors->lu->region, copier->b->region) ? factors : NULL;
}

/* The factors of `a` or of its transpose, made outside the loops in which it does not vary. */
static const Factors *factors_of(Copier *copier, Node *a, bool *are_transposed) {
    const Factors *known = visible_factors(copier, a);
    if (known) return known;
    known = visible_factors(copier, transposed(copier->b, a));
    *are_transposed = known != NULL;
    if (known) return known;
    Builder b = *copier->b;
    while (b.region->kind == REGION_LOOP && b.region != a->region) b.region = b.region->parent;
    Factors *made = NEW(b.cx, Factors);
    *made = factorise(&b, a, block_for(copier, a));
    map_put(b.cx, &((Expansion *)copier->state)->factors, a, made);
    return made;
}

static Node *solve(Copier *copier, Node *a, Node *rhs) {
    Builder *b = copier->b;
    bool are_transposed = false;
    const Factors *factors = factors_of(copier, a, &are_transposed);
    View pivoted = rows_view(b, rhs->type, factors->rows);
    int64_t block = block_for(copier, a);
    if (!are_transposed) {
        Node *moved = build_take(b, rhs, &pivoted);
        Node *y = substitute(b, factors->lu, moved, LOWER | UNIT_DIAGONAL, block);
        return substitute(b, factors->lu, y, UPPER, block);
    }
    Node *ul = transposed(b, factors->lu);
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

static Node *expand(Copier *copier, Node *node) {
    if (!has_trait(node->op, TRAIT_MATRIX)) return copy_node(copier, node);
    Node *a = copy_of(copier, node->operands[0]);
    if (node->op == OP_DET) return factors_of(copier, a, &(bool){false})->det;
    if (node->op == OP_SLOGDET) return slogdet(copier->b, factors_of(copier, a, &(bool){false}));
    if (node->op == OP_CHOLESKY) return cholesky(copier->b, a, block_for(copier, a));
    Node *rhs = copy_of(copier, node->operands[1]);
    if (node->op == OP_SOLVE) return solve(copier, a, rhs);
    return substitute(copier->b, a, rhs, node->lower ? LOWER : UPPER, block_for(copier, a));
}

Graph *expand_linear_algebra(Context *cx, Graph *graph, const Target *target) {
    if (!holds_trait(graph->root, TRAIT_MATRIX)) return graph;
    return copy_graph(cx, graph, expand, &(Expansion){target, {0}});
}
