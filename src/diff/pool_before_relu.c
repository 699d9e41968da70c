/* Both layers are known by the rules that the library gives them. */
#include "diff/pool_before_relu.h"

#include "graph/copy.h"

#include <math.h>

/* The swap adds a tensor of the pool's size, which must be small where memory counts. */
enum { LEAST_SHRINKING_TO_SAVE_MEMORY = 4 };

enum { USES_IN_A_RELU = 3 }; /* its test, its value and its slope */

typedef struct {
    const int *uses;
    int least_shrinking;
    bool shares_masks;
} PoolSearch;

/* Whether `node` is where(tested <= 0, 0, x). */
static bool zeroes_negatives(const Node *node, const Node *tested, const Node *x) {
    if (node->op != OP_WHERE) return false;
    const Node *test = node->operands[0];
    return test->op == OP_LESS_EQUAL && test->operands[0] == tested &&
           is_uniformly(test->operands[1], 0) && is_uniformly(node->operands[1], 0) &&
           node->operands[2] == x;
}

/* The `x` of which `y` is relu(x), or NULL. */
static Node *relu_input(const Node *y) {
    if (y->op != OP_WITH_GRADIENT || y->operands[0]->op != OP_WHERE) return NULL;
    const Node *value = y->operands[0];
    Node *x = value->operands[2];
    return zeroes_negatives(value, x, x) && zeroes_negatives(y->operands[1], value, x) ? x : NULL;
}

static Node *build_relu(Builder *b, Node *x) {
    Node *zero = build_full(b, x->type, 0);
    Node *value = build_where(b, build_with_number(b, OP_LESS_EQUAL, x, 0), zero, x);
    Node *slope = build_where(b, build_with_number(b, OP_LESS_EQUAL, value, 0), zero, x);
    return build_with_gradient(b, value, slope);
}

/* The MAX over windows, if `node` is a max pool. */
static const Node *pooled_maximum(const Node *node) {
    if (node->op != OP_WITH_GRADIENT) return NULL;
    const Node *top = node->operands[0];
    const Node *sum = node->operands[1];
    if (top->op != OP_MAX || sum->op != OP_SUM || sum->operands[0]->op != OP_WHERE) return NULL;
    const Node *windows = top->operands[0];
    return sum->operands[0]->operands[1] == windows && windows->op == OP_TAKE ? top : NULL;
}

/* A window of padding alone has the maximum -inf, which a later `relu` would make 0. */
static bool windows_reach_inside(const Node *top, const Node *padded) {
    const Node *windows = top->operands[0];
    Type inside = padded->operands[1]->type;
    if (windows->operand_count > 1 || padded->operand_count > 2 || inside.rank != padded->type.rank)
        return false;
    for (int axis = 0; axis < inside.rank; axis++) {
        const AxisMap *read = &windows->map[axis];
        const AxisMap *written = &padded->map[axis];
        if (inside.dims[axis] > 1 && written->steps[axis] != 1) return false;
        int64_t first_end = read->offset;
        int64_t last_start = read->offset;
        for (int j = 0; j < windows->type.rank; j++) {
            bool is_within = has_axis(top->axes, j);
            if (read->steps[j] < 0 || (is_within && read->steps[j] > 1)) return false;
            *(is_within ? &first_end : &last_start) += read->steps[j] * (windows->type.dims[j] - 1);
        }
        if (first_end < written->offset || last_start >= written->offset + inside.dims[axis])
            return false;
    }
    return true;
}

/* The `relu` that only this pool reads, or NULL. */
static const Node *relu_under(const Node *pool, const PoolSearch *search) {
    const Node *top = pooled_maximum(pool);
    if (!top) return NULL;
    const Node *y = top->operands[0]->operands[0];
    if (y->op == OP_PUT) {
        if (!is_uniformly(y->operands[0], -INFINITY) || !windows_reach_inside(top, y)) return NULL;
        y = y->operands[1];
    }
    if (element_count(pool->type) * search->least_shrinking > element_count(y->type)) return NULL;
    return relu_input(y) && search->uses[y->id] == 1 && y->region == pool->region ? y : NULL;
}

/* Of a pool: the `relu` that it reads, if any, and its maximum; and what each gives way to. */
typedef struct {
    const Node *relu, *top;
    Node *new_input, *new_top;
} Substitution;

static Node *substituted(Copier *copier, Node *node, const Substitution *s) {
    if (node == s->relu) return s->new_input;
    if (node == s->top && s->new_top) return s->new_top;
    if (node->id < (s->relu ? s->relu : s->top)->id || !node->is_runtime)
        return copy_of(copier, node);
    Node *operands[MAX_RANK + 2];
    for (int i = 0; i < node->operand_count; i++)
        operands[i] = substituted(copier, node->operands[i], s);
    return build_like(copier->b, node, operands);
}

/* A window with nothing positive is searched for a 1. So the pool chooses none of it, and its
 * choices serve as the mask of `relu` too. */
static Node *rectified_pool(Copier *copier, const Node *pool, Substitution s) {
    Builder *b = copier->b;
    Node *top = substituted(copier, pool->operands[0], &s);
    Node *is_cut = build_with_number(b, OP_LESS_EQUAL, top, 0);
    s.new_top = build_where(b, is_cut, build_full(b, top->type, 1), top);
    Node *slope = substituted(copier, pool->operands[1], &s);
    return build_with_gradient(b, build_where(b, is_cut, build_full(b, top->type, 0), top), slope);
}

static Node *join_layers(Copier *copier, Node *node) {
    if (!node->is_runtime) return copy_node(copier, node);
    const PoolSearch *search = copier->state;
    const Node *relu = relu_under(node, search);
    if (relu) {
        Substitution s = {relu, node->operands[0], .new_input = copy_of(copier, relu_input(relu))};
        return search->shares_masks ? rectified_pool(copier, node, s)
                                    : build_relu(copier->b, substituted(copier, node, &s));
    }
    const Node *pool = search->shares_masks ? relu_input(node) : NULL;
    bool follows_pool = pool && pooled_maximum(pool) && pool->region == node->region &&
                        search->uses[pool->id] == USES_IN_A_RELU && !relu_under(pool, search);
    return follows_pool ? rectified_pool(copier, pool, (Substitution){.top = pool->operands[0]})
                        : copy_node(copier, node);
}

static bool is_max_pool(const Node *node) {
    return pooled_maximum(node) != NULL;
}

const Graph *pool_before_relu(Context *cx, const Graph *graph, const DiffOptions *options) {
    if (!holds_node(graph->root, is_max_pool)) return graph;
    PoolSearch search = {tally_uses(cx, graph),
                         options->saves_memory ? LEAST_SHRINKING_TO_SAVE_MEMORY : 1,
                         !options->keeps_plain_forms};
    return copy_graph(cx, graph, join_layers, &search);
}
