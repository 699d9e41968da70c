/* Rewrites the graph into the forms that translation expects: each check becomes a scalar
 * assertion, and a reshape becomes a store through a view where that frees the layout. */
#include "graph/copy.h"
#include "lower/passes.h"

static void assert_all(Builder *b, Node *condition, const Check *check) {
    Node *all = build_reduce(b, OP_MIN, condition, ~0U);
    if (!all->name) all->name = check->status == STATUS_RANGE_ERROR ? "in_range" : "holds";
    if (all->op == OP_CONVERT && !all->operands[0]->name) all->operands[0]->name = all->name;
    build_assert(b, all, check->status, check->message);
}

static Node *check_index(Builder *b, Node *index, const Check *check) {
    Node *from_zero = build_binary(b, OP_LESS_EQUAL, build_full(b, index->type, 0), index);
    Node *below_limit = build_with_number(b, OP_LESS, index, (double)check->limit);
    assert_all(b, build_binary(b, OP_AND, from_zero, below_limit), check);
    return index;
}

/* A reshape that merges axes needs its operand in row-major order. Where nothing else wants that
 * operand, its kernel can store through the view that splits them again, in any layout. */
static Node *reshape_by_storing(Builder *b, const Node *reshape, Node *x) {
    View view;
    bool is_computed = is_elementwise(x->op) || is_reduction(x->op) || x->op == OP_TAKE;
    if (!is_computed || !find_splitting_view(reshape->type, x->type, &view)) return NULL;
    return build_put(b, OP_PUT, build_full(b, reshape->type, 0), x, &view);
}

typedef struct {
    const int *uses;
    Map exits;
} Preparation;

/* A loop whose trips must be counted gets a carry to count them, and may not outrun it. */
static Node *prepare_loop(Copier *copier, Node *loop, const Map *exits) {
    Builder *b = copier->b;
    const Region *old = loop->regions[0];
    const Node *trip_count = NULL;
    FOR_EACH(exit, exits_of(exits, loop))
        if (exit->op == OP_TRIP_COUNT) trip_count = exit;
    if (!trip_count) return copy_node(copier, loop);
    Region *body = begin_loop_like(copier, old);
    Node *trips = build_carry(b, body, build_index(b, 0));
    trips->name = "trips";
    copy_loop_body(copier, old);
    b->at = loop->at;
    set_next(b, trips, build_with_number(b, OP_ADD, body->counter, 1));
    Node *copy = end_loop_like(copier, old);
    set_copy(copier, trip_count, build_final(b, trips));
    if (old->loop.trips == UNBOUNDED_TRIPS && !old->loop.count)
        assert_all(b, build_with_number(b, OP_LESS, build_final(b, trips), UNBOUNDED_TRIPS),
                   &(Check){.status = STATUS_RANGE_ERROR,
                            .message = "a loop that is differentiated is past the limit on trips"});
    return copy;
}

/* A function of scalars on tensors becomes a loop over their elements. */
static void call_for_each_element(Copier *copier, const Node *call, Nodes results) {
    Builder *b = copier->b;
    Type shape = call->operands[0]->type;
    int64_t count = element_count(shape);
    Node *position = begin_loop(b, (LoopSpec){.trips = count})->counter;
    Nodes elements = {0};
    for (int i = 0; i < call->operand_count; i++) {
        Node *flat = build_reshape(b, copy_of(copier, call->operands[i]), 1, &count);
        PUSH(b->cx, elements, build_item(b, flat, position));
    }
    Node *one_call = build_call(b, call->callee, elements.items, elements.count);
    Nodes items = {0};
    FOR_EACH(result, results) PUSH(b->cx, items, build_result(b, one_call, result->position));
    Node *loop = end_loop(b);
    FOR_EACH_INDEXED(i, result, results)
        set_copy(copier, result,
                 build_reshape(b, build_stack(b, loop, items.items[i]), shape.rank, shape.dims));
}

static bool is_mapped_call(const Node *node) {
    return node->op == OP_CALL && node->callee->is_elementwise && node->operand_count &&
           node->operands[0]->type.rank;
}

static Node *prepare_node(Copier *copier, Node *node) {
    Builder *b = copier->b;
    const Preparation *preparation = copier->state;
    const int *uses = preparation->uses;
    if (node->op == OP_LOOP) return prepare_loop(copier, node, &preparation->exits);
    if (node->op == OP_TRIP_COUNT || (node->op == OP_RESULT && is_mapped_call(node->operands[0])))
        return copy_of(copier, node);
    if (is_mapped_call(node)) {
        call_for_each_element(copier, node, exits_of(&preparation->exits, node));
        return NULL;
    }
    Node *x = node->operand_count ? copy_of(copier, node->operands[0]) : NULL;
    if (!x) return copy_node(copier, node);
    if (node->op == OP_CHECKED_INDEX) return check_index(b, x, node->check);
    if (node->op == OP_ASSERT) {
        assert_all(b, x, node->check);
        return NULL;
    }
    Node *stored = node->op == OP_RESHAPE && uses[node->operands[0]->id] == 1
                       ? reshape_by_storing(b, node, x)
                       : NULL;
    return stored ? stored : copy_node(copier, node);
}

/* Such as `relu`'s mask, which can be made along with the value. */
static void discount_comparisons(const Region *region, int *uses) {
    FOR_EACH(node, region->nodes) {
        for (int i = 0; i < region_count(node); i++) discount_comparisons(node->regions[i], uses);
        if (uses[node->id] && has_trait(node->op, TRAIT_COMPARES) && node->type.rank &&
            node->operands[1]->op == OP_CONSTANT && uses[node->operands[0]->id] > 1)
            uses[node->operands[0]->id]--;
    }
}

Graph *prepare_graph(Context *cx, const Graph *graph) {
    int *uses = tally_uses(cx, graph);
    discount_comparisons(graph->root, uses);
    Preparation preparation = {uses, find_exits(cx, graph)};
    return copy_graph(cx, graph, prepare_node, &preparation);
}
