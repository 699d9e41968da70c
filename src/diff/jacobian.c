/* A Jacobian is a product with each unit vector of the smaller side. The products share a loop, out
 * of which the builders hoist the slopes, since those do not depend on the unit vector. */
#include "diff/activity.h"

typedef enum { MODE_FORWARD, MODE_REVERSE } DiffMode;

/* Through a loop, reverse mode needs a tape, so it must save more than a few passes. */
static const double FORWARD_PREFERENCE_IN_LOOPS = 2;

static double active_size(const Activity *activity, Nodes nodes) {
    double size = 0;
    FOR_EACH(node, nodes)
        if (is_active(activity, node)) size += (double)element_count(node->type);
    return size;
}

static DiffMode choose_mode(const Activity *activity, Nodes ys, Nodes xs) {
    if (activity->lacks_forward_rule) return MODE_REVERSE;
    double preference = 1;
    FOR_EACH(node, activity->outer)
        if (node->op == OP_LOOP) preference = FORWARD_PREFERENCE_IN_LOOPS;
    return active_size(activity, xs) <= preference * active_size(activity, ys) ? MODE_FORWARD
                                                                               : MODE_REVERSE;
}

/* From a stack of rows or columns to the shape of y followed by that of x. */
static Node *arrange(Builder *b, Node *stack, Type y, Type x, DiffMode mode) {
    Type first = mode == MODE_FORWARD ? x : y;
    Type second = mode == MODE_FORWARD ? y : x;
    int rank = x.rank + y.rank;
    int64_t dims[2 * MAX_RANK];
    int order[2 * MAX_RANK];
    for (int j = 0; j < rank; j++) {
        dims[j] = j < first.rank ? first.dims[j] : second.dims[j - first.rank];
        order[j] = mode == MODE_FORWARD ? (j + x.rank) % rank : j;
    }
    stack = stack ? build_reshape(b, stack, rank, dims)
                  : build_zeros(b, tensor_type(b->cx, x.dtype, rank, dims));
    return build_convert(b, build_transpose(b, stack, order), x.dtype);
}

static Nodes multiply(DiffState *d, Node *seeded, Nodes others, Node *seed, DiffMode mode,
                      bool again) {
    Nodes seeds = nodes_at(&seed, 1);
    if (mode == MODE_FORWARD) return push_forward(d, others, nodes_at(&seeded, 1), seeds, again);
    return pull_back(d, nodes_at(&seeded, 1), others, seeds);
}

/* For each of `others`, the stack of its products with the unit vectors of `seeded`. */
static Nodes stack_products(DiffState *d, Node *seeded, Nodes others, DiffMode mode) {
    Builder *b = d->b;
    Type type = seeded->type;
    int64_t count = element_count(type);
    if (count == 1) return multiply(d, seeded, others, build_full(b, type, 1), mode, false);
    Node *positions = build_reshape(b, build_iota(b, I32, count), type.rank, type.dims);
    Region *body = begin_loop(b, (LoopSpec){.trips = count, .is_basis = true});
    Node *unit = build_convert(b, build_binary(b, OP_EQUAL, positions, body->counter), type.dtype);
    Nodes products = multiply(d, seeded, others, unit, mode, true);
    Node *loop = end_loop(b);
    FOR_EACH_INDEXED(product_index, product, products)
        products.items[product_index] =
            is_uniformly(product, 0) ? NULL : build_stack(b, loop, product);
    return products;
}

Nodes build_jacobians(DiffState *d, Nodes ys, Nodes xs) {
    const Activity *activity = find_activity(d, ys, xs, d->b->region);
    DiffMode mode = choose_mode(activity, ys, xs);
    bool is_forward = mode == MODE_FORWARD;
    Nodes seeded = is_forward ? xs : ys;
    Nodes others = is_forward ? ys : xs;
    Node **blocks = NEW_ARRAY(d->cx, Node *, (int64_t)ys.count * xs.count);
    FOR_EACH_INDEXED(node_index, node, seeded) {
        Nodes stacks =
            is_active(activity, node) ? stack_products(d, node, others, mode) : (Nodes){0};
        for (int other = 0; other < others.count; other++) {
            int i = is_forward ? other : node_index;
            int j = is_forward ? node_index : other;
            blocks[i * xs.count + j] = arrange(d->b, stacks.count ? stacks.items[other] : NULL,
                                               ys.items[i]->type, xs.items[j]->type, mode);
        }
    }
    return nodes_at(blocks, ys.count * xs.count);
}
