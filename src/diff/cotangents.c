#include "diff/cotangents.h"

#include "diff/rules.h"

/* A smaller product is better added to on every trip, in registers. */
enum { LEAST_DEFERRED_ELEMENTS = 64 };

typedef struct {
    Node *node;
    Node *dense;
    Scatters scatters; /* held back while there is no `dense` to add them to */
    int64_t scattered_elements;

    /* Only for a node from outside the cotangent map's region. */
    bool is_threaded; /* `dense` includes the parent's total */
    Node *carry;
    Nodes products; /* contractions to be made for all trips at once */
} RunningSum;

struct CotangentMap {
    DiffState *d;
    CotangentMap *parent;
    const Region *source;
    Region *mirror;
    Map sums;
    VECTOR(RunningSum *) outer_sums;
};

CotangentMap *new_cotangent_map(DiffState *d, CotangentMap *parent, const Region *source) {
    CotangentMap *cotangent_map = NEW(d->cx, CotangentMap);
    *cotangent_map =
        (CotangentMap){.d = d, .parent = parent, .source = source, .mirror = d->b->region};
    return cotangent_map;
}

static bool is_outer(const CotangentMap *cotangent_map, const Node *node) {
    return cotangent_map->source && !region_contains(cotangent_map->source, node->region);
}

static RunningSum *running_sum_of(CotangentMap *cotangent_map, Node *node) {
    Context *cx = cotangent_map->d->cx;
    RunningSum *sum = map_get(&cotangent_map->sums, node);
    if (sum) return sum;
    sum = NEW(cx, RunningSum);
    sum->node = node;
    map_put(cx, &cotangent_map->sums, node, sum);
    if (is_outer(cotangent_map, node)) PUSH(cx, cotangent_map->outer_sums, sum);
    return sum;
}

static void apply_held_scatters(Builder *b, RunningSum *sum) {
    if (!sum->scatters.count) return;
    if (!sum->dense || is_uniformly(sum->dense, 0))
        sum->dense = assemble_scatters(b, sum->node->type, sum->scatters);
    else
        FOR_EACH(scatter, sum->scatters) sum->dense = apply_scatter(b, sum->dense, scatter);
    sum->scatters.count = 0;
    sum->scattered_elements = 0;
}

static void add_dense(Builder *b, RunningSum *sum, Node *term) {
    sum->dense = add_terms(b, sum->dense, term);
    apply_held_scatters(b, sum);
}

static void thread_from_parent(CotangentMap *cotangent_map, RunningSum *sum) {
    Builder *b = cotangent_map->d->b;
    Node *start = cotangent_of(cotangent_map->parent, sum->node);
    if (cotangent_map->source->kind == REGION_LOOP)
        start = sum->carry =
            name_after(cotangent_map->d, sum->node, build_carry(b, cotangent_map->mirror, start));
    sum->is_threaded = true;
    sum->dense = add_terms(b, start, sum->dense);
}

Node *cotangent_of(CotangentMap *cotangent_map, Node *node) {
    Builder *b = cotangent_map->d->b;
    RunningSum *sum = running_sum_of(cotangent_map, node);
    Region *current = b->region;
    b->region = cotangent_map->mirror;
    if (is_outer(cotangent_map, node) && !sum->is_threaded) thread_from_parent(cotangent_map, sum);
    apply_held_scatters(b, sum);
    b->region = current;
    return sum->dense ? sum->dense : build_zeros(b, node->type);
}

/* Such as the outer product that each step of a recurrent layer adds to its weights' gradient. */
static bool is_worth_deferring(const CotangentMap *cotangent_map, const Node *node,
                               const Node *term) {
    if (term->op != OP_CONTRACT || term->region != cotangent_map->mirror ||
        !is_outer(cotangent_map, node) || cotangent_map->source->kind != REGION_LOOP ||
        cotangent_map->source->loop.is_dynamic || cotangent_map->d->options->saves_memory)
        return false;
    int64_t size = element_count(term->type);
    int64_t stacked =
        element_count(term->operands[0]->type) + element_count(term->operands[1]->type);
    return size >= LEAST_DEFERRED_ELEMENTS && stacked <= size &&
           stacked * cotangent_map->source->loop.trips <= INT32_MAX;
}

void add_cotangent(CotangentMap *cotangent_map, Node *node, Node *term) {
    if (is_uniformly(term, 0)) return;
    RunningSum *sum = running_sum_of(cotangent_map, node);
    if (is_worth_deferring(cotangent_map, node, term))
        PUSH(cotangent_map->d->cx, sum->products, term);
    else
        add_dense(cotangent_map->d->b, sum, term);
}

void add_scatter(CotangentMap *cotangent_map, Node *node, Scatter scatter) {
    RunningSum *sum = running_sum_of(cotangent_map, node);
    PUSH(cotangent_map->d->cx, sum->scatters, scatter);
    sum->scattered_elements += element_count(scatter.values->type);
    if (sum->dense || sum->scattered_elements > element_count(node->type))
        cotangent_of(cotangent_map, node);
}

/* The axis along which each trip fills in its own row of the cotangent, or -1. */
static int row_axis(const CotangentMap *cotangent_map, const RunningSum *sum) {
    if (cotangent_map->source->loop.is_dynamic) return -1;
    if (cotangent_map->d->accumulates && sum->node->op == OP_INPUT) return -1; /* in place */
    int64_t covered = sum->scattered_elements * cotangent_map->source->loop.trips;
    if (!sum->scatters.count || 2 * covered < element_count(sum->node->type)) return -1;
    int axis = counted_axis(sum->scatters.items[0], cotangent_map->mirror);
    FOR_EACH(scatter, sum->scatters)
        if (counted_axis(scatter, cotangent_map->mirror) != axis) return -1;
    return axis;
}

static Node *stack_rows(Builder *b, Node *loop, Node *row, int axis) {
    int order[MAX_RANK];
    for (int j = 0; j <= row->type.rank; j++) order[j] = j == axis ? 0 : j + (j < axis);
    return build_transpose(b, build_stack(b, loop, row), order);
}

/* The item's values on all trips, stacked. A row of an outer tensor needs only a view. */
static Node *all_trips_of(Builder *b, Node *loop, Node *item) {
    const Region *body = loop->regions[0];
    if (item->op != OP_TAKE || item->operand_count != 2 || item->operands[1] != body->counter ||
        item->operands[0]->region == body || item->type.rank == MAX_RANK)
        return build_stack(b, loop, item);
    View view = view_of(item);
    View all = {.rank = view.rank + 1, .dims = {body->loop.trips}};
    for (int j = 0; j < view.rank; j++) all.dims[j + 1] = view.dims[j];
    for (int axis = 0; axis < item->operands[0]->type.rank; axis++) {
        all.axes[axis].offset = view.axes[axis].offset;
        all.axes[axis].steps[0] = view.axes[axis].index != NULL;
        for (int j = 0; j < view.rank; j++) all.axes[axis].steps[j + 1] = view.axes[axis].steps[j];
    }
    return build_take(b, item->operands[0], &all);
}

static Node *contract_all_trips(Builder *b, Node *loop, const Node *product) {
    enum { TRIP_LABEL = MAX_RANK };
    Node *stacks[2];
    uint8_t labels[2][MAX_RANK + 1] = {{TRIP_LABEL}, {TRIP_LABEL}};
    for (int k = 0; k < 2; k++) {
        stacks[k] = all_trips_of(b, loop, product->operands[k]);
        for (int j = 0; j < product->operands[k]->type.rank; j++)
            labels[k][j + 1] = product->labels->of[k][j];
    }
    uint8_t kept[MAX_RANK];
    for (int j = 0; j < product->type.rank; j++) kept[j] = (uint8_t)j;
    b->at = product->at;
    return build_contract(b, stacks[0], labels[0], stacks[1], labels[1], product->type.rank, kept);
}

void end_mirror_loop(CotangentMap *cotangent_map) {
    Builder *b = cotangent_map->d->b;
    Node **rows = NEW_ARRAY(b->cx, Node *, cotangent_map->outer_sums.count);
    FOR_EACH_INDEXED(running_sum_index, sum, cotangent_map->outer_sums) {
        int axis = row_axis(cotangent_map, sum);
        if (axis >= 0)
            rows[running_sum_index] = assemble_row(b, sum->node->type, sum->scatters, axis);
        else if (sum->dense || sum->scatters.count) {
            Node *total = cotangent_of(cotangent_map, sum->node);
            set_next(b, sum->carry, total);
        }
    }
    Node *loop = end_loop(b);
    FOR_EACH_INDEXED(running_sum_index, sum, cotangent_map->outer_sums) {
        Node *node = sum->node;
        if (sum->carry)
            running_sum_of(cotangent_map->parent, node)->dense = build_final(b, sum->carry);
        if (rows[running_sum_index])
            add_cotangent(
                cotangent_map->parent, node,
                stack_rows(b, loop, rows[running_sum_index], row_axis(cotangent_map, sum)));
        FOR_EACH(product, sum->products)
            add_cotangent(cotangent_map->parent, node, contract_all_trips(b, loop, product));
    }
}

void end_mirror_arm(CotangentMap *cotangent_map) {
    FOR_EACH(sum, cotangent_map->outer_sums) cotangent_of(cotangent_map, sum->node);
    end_arm(cotangent_map->d->b);
}

static Node *total_after_arm(CotangentMap *cotangent_map, Node *node) {
    const RunningSum *sum = map_get(&cotangent_map->sums, node);
    return sum ? sum->dense : cotangent_of(cotangent_map->parent, node);
}

static void merge_totals(Node *branch, CotangentMap *if_true, CotangentMap *if_false, Node *node) {
    Node *first = total_after_arm(if_true, node);
    Node *second = total_after_arm(if_false, node);
    running_sum_of(if_true->parent, node)->dense =
        build_merge(if_true->d->b, branch, first, second);
}

void build_mirror_branch(Node *condition, CotangentMap *if_true, CotangentMap *if_false) {
    Node *branch = build_branch(if_true->d->b, condition, if_true->mirror, if_false->mirror);
    FOR_EACH(sum, if_true->outer_sums) merge_totals(branch, if_true, if_false, sum->node);
    FOR_EACH(sum, if_false->outer_sums)
        if (!map_get(&if_true->sums, sum->node)) merge_totals(branch, if_true, if_false, sum->node);
}
