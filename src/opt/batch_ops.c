#include "opt/batch_ops.h"

static bool varies(const Batcher *batcher, const Node *old) {
    return map_get(&batcher->plan.varying, old);
}

static Type batched_type(const Batcher *batcher, Type type) {
    int64_t dims[MAX_RANK] = {batcher->plan.width};
    for (int axis = 0; axis < type.rank; axis++) dims[axis + 1] = type.dims[axis];
    return tensor_type(batcher->copier->b->cx, type.dtype, type.rank + 1, dims);
}

Node *batched(Batcher *batcher, Node *old) {
    Node *copy = copy_of(batcher->copier, old);
    if (varies(batcher, old)) return copy;
    return build_spread(batcher->copier->b, copy, batched_type(batcher, old->type), 1);
}

Node *select_trips(Builder *b, Node *mask, Node *x, Node *otherwise) {
    return mask ? build_where(b, build_spread(b, mask, x->type, ~1U), x, otherwise) : x;
}

Node *both_masks(Builder *b, Node *mask, Node *other) {
    if (!mask || !other) return mask ? mask : other;
    return build_binary(b, OP_AND, mask, other);
}

static Node *on_first_trip(Batcher *batcher, Node *index) {
    if (index == batcher->plan.body->counter) return batcher->first;
    if (!varies(batcher, index)) return copy_of(batcher->copier, index);
    Node *operands[] = {on_first_trip(batcher, index->operands[0]),
                        on_first_trip(batcher, index->operands[1])};
    return build_like(batcher->copier->b, index, operands);
}

/* A trip that is masked out borrows the index of one that is not, which is in range. */
static Node *borrow_indices(const Batcher *batcher, Node *indices) {
    Builder *b = batcher->copier->b;
    Node *own = select_trips(b, batcher->mask, indices, build_index(b, INT32_MIN));
    return select_trips(b, batcher->mask, indices, build_reduce(b, OP_MAX, own, 1));
}

/* The view of every trip, into a tensor that has an axis over the trips if `per_trip`. */
static View batched_view(Batcher *batcher, const Node *old, bool per_trip) {
    const BatchPlan *plan = &batcher->plan;
    Type space = batched_type(batcher, view_type(old));
    View view = {.rank = space.rank};
    for (int j = 0; j < space.rank; j++) view.dims[j] = space.dims[j];
    view.axes[0].steps[0] = per_trip;
    for (int axis = 0; axis < old->operands[0]->type.rank; axis++) {
        const AxisMap *map = &old->map[axis];
        view.axes[axis + per_trip].offset = map->offset;
        for (int j = 1; j < space.rank; j++)
            view.axes[axis + per_trip].steps[j] = map->steps[j - 1];
        if (!map->index_operand) continue;
        Node *index = old->operands[map->index_operand];
        bool may_stray = batcher->mask && varies(batcher, index) && !map_get(&plan->in_range, old);
        int64_t step = 0;
        if (!may_stray && find_index_step(plan->body, &plan->varying, index, &step)) {
            view.axes[axis + per_trip].steps[0] = step;
            index = on_first_trip(batcher, index);
        } else {
            index = batched(batcher, index);
            if (may_stray) index = borrow_indices(batcher, index);
            if (index->type.rank == 1) index = build_spread(batcher->copier->b, index, space, ~1U);
        }
        view.axes[axis + per_trip].index = index;
    }
    return view;
}

static Node *batch_contraction(Batcher *batcher, const Node *old) {
    uint8_t labels[3][MAX_RANK + 1] = {{0}};
    Node *factors[2];
    for (int k = 0; k < 2; k++) {
        factors[k] = batched(batcher, old->operands[k]);
        for (int axis = 0; axis < old->operands[k]->type.rank; axis++)
            labels[k][axis + 1] = old->labels->of[k][axis] + 1;
    }
    for (int j = 0; j <= old->type.rank; j++) labels[2][j] = (uint8_t)j;
    return build_contract(batcher->copier->b, factors[0], labels[0], factors[1], labels[1],
                          old->type.rank + 1, labels[2]);
}

/* Moves each axis `by` places towards the front, and the first ones round to the back. */
static Node *rotate_axes(Builder *b, Node *x, int by) {
    int order[MAX_RANK];
    for (int j = 0; j < x->type.rank; j++) order[j] = (j + by) % x->type.rank;
    return build_transpose(b, x, order);
}

/* With the trips innermost, so that each part is stored as one vector. */
static Node *rearrange_vectors(Batcher *batcher, const Node *old, Node **operands) {
    Builder *b = batcher->copier->b;
    for (int i = 0; i < old->operand_count; i++) operands[i] = rotate_axes(b, operands[i], 1);
    int64_t dims[MAX_RANK];
    int rank = old->type.rank;
    for (int axis = 0; axis < rank; axis++) dims[axis] = old->type.dims[axis];
    dims[rank] = batcher->plan.width;
    Node like = *old;
    like.type = tensor_type(b->cx, old->type.dtype, rank + 1, dims);
    return rotate_axes(b, build_like(b, &like, operands), rank);
}

Node *batch_node(Batcher *batcher, Node *old) {
    Builder *b = batcher->copier->b;
    if (!varies(batcher, old)) return copy_node(batcher->copier, old);
    if (old->op == OP_CONTRACT) return batch_contraction(batcher, old);
    if (old->op == OP_TAKE) {
        View view = batched_view(batcher, old, varies(batcher, old->operands[0]));
        return build_take(b, copy_of(batcher->copier, old->operands[0]), &view);
    }
    Node **operands = NEW_ARRAY(b->cx, Node *, old->operand_count);
    for (int i = 0; i < old->operand_count; i++) operands[i] = batched(batcher, old->operands[i]);
    if (has_map(old->op)) {
        View view = batched_view(batcher, old, true);
        return build_put(b, old->op, operands[0], operands[1], &view);
    }
    if (is_check(old->op)) {
        Node *passes = build_full(b, operands[0]->type, old->op == OP_ASSERT);
        operands[0] = select_trips(b, batcher->mask, operands[0], passes);
    }
    if (batcher->plan.is_one_vector && (old->op == OP_CONCAT || old->op == OP_RESHAPE))
        return rearrange_vectors(batcher, old, operands);
    Node like = *old;
    like.type = batched_type(batcher, old->type);
    if (is_reduction(old->op)) like.axes <<= 1;
    if (old->op == OP_CONCAT) like.axis++;
    return build_like(b, &like, operands);
}

static Op reduction_by(Op op) {
    return op == OP_MAXIMUM ? OP_MAX : op == OP_MINIMUM ? OP_MIN : OP_SUM;
}

static Node *identity_for(Builder *b, Op op, Type type) {
    return build_full(b, type, reduction_identity(reduction_by(op)));
}

/* Then each trip has a total of its own until the strip ends. */
static bool totals_by_trip(const Batcher *batcher, const Node *carry) {
    const BatchPlan *plan = &batcher->plan;
    return !carry->type.rank && accumulating_op(plan, carry) != OP_PUT &&
           (plan->is_one_vector || !plan->is_straight);
}

void begin_accumulating(Batcher *batcher, const Node *carry, Node *before) {
    Builder *b = batcher->copier->b;
    if (totals_by_trip(batcher, carry))
        before = identity_for(b, accumulating_op(&batcher->plan, carry),
                              batched_type(batcher, carry->type));
    map_put(b->cx, &batcher->totals, carry, before);
}

static Node *updated_total(Batcher *batcher, const Node *update, const Node *carry) {
    Builder *b = batcher->copier->b;
    Node *total = map_get(&batcher->totals, carry);
    Op op = accumulating_op(&batcher->plan, carry);
    bool comes_first = map_get(&batcher->plan.accumulators, update->operands[0]);
    Node *terms = batched(batcher, update->operands[comes_first]);
    bool is_by_trip = totals_by_trip(batcher, carry);
    /* Writing again what the strip before wrote does no harm. */
    if (op != OP_PUT)
        terms = select_trips(b, both_masks(b, batcher->mask, is_by_trip ? NULL : batcher->fresh),
                             terms, identity_for(b, op, terms->type));
    if (is_by_trip) return build_binary(b, update->op == OP_SUB ? OP_SUB : op, total, terms);
    bool moves = op == OP_PUT;
    for (int i = 2; i < update->operand_count; i++) moves |= varies(batcher, update->operands[i]);
    if (moves) {
        View view = batched_view(batcher, update, false);
        return build_put(b, update->op, total, terms, &view);
    }
    Node *operands[MAX_RANK + 2] = {total, build_reduce(b, reduction_by(op), terms, 1)};
    for (int i = 2; i < update->operand_count; i++)
        operands[i] = copy_of(batcher->copier, update->operands[i]);
    return build_like(b, update, operands);
}

void accumulate(Batcher *batcher, const Node *update) {
    const Node *carry = map_get(&batcher->plan.accumulators, update);
    Node *total = updated_total(batcher, update, carry);
    if (!total->name) total->name = update->name;
    map_put(batcher->copier->b->cx, &batcher->totals, carry, total);
}

Node *end_accumulating(Batcher *batcher, const Node *carry, Node *before) {
    Builder *b = batcher->copier->b;
    Node *total = map_get(&batcher->totals, carry);
    if (!totals_by_trip(batcher, carry)) return total;
    Op op = accumulating_op(&batcher->plan, carry);
    total = select_trips(b, batcher->fresh, total, identity_for(b, op, total->type));
    if (!before->type.rank) total = build_reduce(b, reduction_by(op), total, 1);
    return build_binary(b, op, before, total);
}

Node *before_strips(Batcher *batcher, const Node *carry, Node *initial) {
    if (!batcher->plan.is_one_vector || !totals_by_trip(batcher, carry)) return initial;
    return identity_for(batcher->copier->b, accumulating_op(&batcher->plan, carry),
                        batched_type(batcher, carry->type));
}

Node *after_strips(Batcher *batcher, const Node *carry, Node *initial, Node *final) {
    if (final->type.rank == carry->type.rank) return final;
    Builder *b = batcher->copier->b;
    Op op = accumulating_op(&batcher->plan, carry);
    return build_binary(b, op, initial, build_reduce(b, reduction_by(op), final, 1));
}
