/* Builders for run-time checks, loops, branches, checkpoints, and the nodes that only
 * differentiation reads. */
#include "graph/intern.h"

#include "base/text.h"

#include <inttypes.h>

void build_assert_showing(Builder *b, Node *condition, Node *witness, Check check) {
    REQUIRE(b->cx, condition->type.dtype == BOOL);
    if (element_count(condition->type) == 0 || is_uniformly(condition, 1)) return;
    Node draft = {.op = OP_ASSERT, .operands = (Node *[]){condition, witness}, .is_runtime = true};
    draft.operand_count = witness ? 2 : 1;
    draft.check = &check;
    intern_node(b, &draft);
}

void build_assert(Builder *b, Node *condition, Status status, const char *message) {
    build_assert_showing(b, condition, NULL, (Check){.status = status, .message = message});
}

static bool is_known_below(const Node *index, int64_t limit) {
    if (index->op == OP_COUNTER) return index->region->loop.trips <= limit;
    if (index->op == OP_CHECKED_INDEX) return index->check->limit <= limit;
    if (index->op == OP_IOTA) return index->type.dims[0] <= limit;
    if (index->op != OP_CONSTANT) return false;
    for (int64_t i = 0, count = element_count(index->type); i < count; i++) {
        int64_t value = constant_element(index, i).whole;
        if (value < 0 || value >= limit) return false;
        if (index->constant.is_uniform) break;
    }
    return true;
}

Node *build_checked_index(Builder *b, Node *index, int64_t limit) {
    if (index->type.dtype < I32) index = build_convert(b, index, I32);
    if (is_known_below(index, limit)) return index;
    const char *message =
        limit ? format(b->cx, "an index is outside the range 0 to %" PRId64, limit - 1)
              : "an index is out of range, since the axis is empty";
    Node draft = {.op = OP_CHECKED_INDEX, .type = index->type, .operands = &index};
    draft.operand_count = 1;
    draft.is_runtime = true;
    draft.check = &(Check){.status = STATUS_RANGE_ERROR, .message = message, .limit = limit};
    return intern_node(b, &draft);
}

static Region *begin_region(Builder *b, RegionKind kind) {
    Region *region = NEW(b->graph->memory, Region);
    *region = (Region){.kind = kind, .parent = b->region, .depth = b->region->depth + 1};
    region->is_open = true;
    return b->region = region;
}

static Region *end_region(Builder *b, RegionKind kind) {
    Region *region = b->region;
    REQUIRE(b->cx, region->kind == kind);
    region->is_open = false;
    b->region = region->parent;
    return region;
}

void abandon_regions(Builder *b, Region *region) {
    while (b->region != region) end_region(b, b->region->kind);
}

static Node *build_exit(Builder *b, Op op, Type type, Node *owner, Node *first, Node *second) {
    Node draft = {.op = op, .type = type, .operands = (Node *[]){owner, first, second}};
    draft.operand_count = second ? 3 : 2;
    if (element_count(type) == 0) return build_full(b, type, 0);
    return intern_node(b, &draft);
}

Region *begin_loop(Builder *b, LoopSpec loop) {
    REQUIRE(b->cx, loop.trips > 0 && (loop.is_dynamic || !loop.count));
    if (loop.trips > INT32_MAX)
        fail_at(b->cx, b->at, "this loop is past the limit of %d trips", INT32_MAX);
    Region *body = begin_region(b, REGION_LOOP);
    body->loop = loop;
    body->counter = create_node(
        b, &(Node){.op = OP_COUNTER, .type = scalar_type(I32), .is_runtime = true}, body);
    return body;
}

Node *build_carry(Builder *b, Region *body, Node *initial) {
    REQUIRE(b->cx, body->is_open && region_contains(initial->region, body->parent));
    Node draft = {.op = OP_CARRY, .type = initial->type, .operands = (Node *[]){initial, initial}};
    draft.operand_count = 2;
    draft.is_runtime = true;
    Node *carry = create_node(b, &draft, body);
    carry->operands[1] = carry;
    PUSH(b->cx, body->carries, carry);
    return carry;
}

void set_next(Builder *b, Node *carry, Node *next) {
    REQUIRE(b->cx,
            same_type(carry->type, next->type) && region_contains(next->region, carry->region));
    carry->operands[1] = next;
}

void set_condition(Builder *b, Region *body, Node *condition) {
    REQUIRE(b->cx, body->loop.is_dynamic && !body->loop.reversed);
    REQUIRE(b->cx, same_type(condition->type, scalar_type(BOOL)));
    REQUIRE(b->cx, condition->region != body || condition->op == OP_CARRY);
    body->condition = is_uniformly(condition, 1) ? NULL : condition;
}

Node *end_loop(Builder *b) {
    Region *body = end_region(b, REGION_LOOP);
    Node *operands[2];
    Node draft = {.op = OP_LOOP, .operands = operands, .is_runtime = true, .regions = {body}};
    if (body->loop.count) operands[draft.operand_count++] = body->loop.count;
    if (body->condition) operands[draft.operand_count++] = body->condition;
    return body->owner = append_node(b, &draft);
}

Node *convert_in_loop(Builder *b, Node *loop, Node *item, DType dtype) {
    Region *current = b->region, *body = loop->regions[0];
    b->region = body;
    body->is_open = true;
    item = build_convert(b, item, dtype);
    body->is_open = false;
    b->region = current;
    return item;
}

void resume_loop(Builder *b, Region *body) {
    REQUIRE(b->cx, body->parent == b->region && body->owner);
    body->is_open = true;
    b->region = body;
}

Node *build_trip_count(Builder *b, Node *loop) {
    const Region *body = loop->regions[0];
    if (body->condition)
        return build_exit(b, OP_TRIP_COUNT, scalar_type(I32), loop, body->counter, NULL);
    return body->loop.count ? body->loop.count : build_index(b, body->loop.trips);
}

Node *build_final(Builder *b, Node *carry) {
    REQUIRE(b->cx, carry->op == OP_CARRY && carry->region->owner);
    return build_exit(b, OP_FINAL, carry->type, carry->region->owner, carry, NULL);
}

Node *build_stack(Builder *b, Node *loop, Node *item) {
    REQUIRE(b->cx, loop->op == OP_LOOP && region_contains(item->region, loop->regions[0]));
    int64_t dims[MAX_RANK + 1] = {loop->regions[0]->loop.trips};
    for (int axis = 0; axis < item->type.rank; axis++) dims[axis + 1] = item->type.dims[axis];
    bool is_strip = loop->regions[0]->loop.rows;
    if (is_strip) dims[1] = loop->regions[0]->loop.rows;
    Type type = checked_type(b, item->type.dtype, item->type.rank + !is_strip, dims + is_strip);
    return build_exit(b, OP_STACK, type, loop, item, NULL);
}

Region *begin_arm(Builder *b) {
    return begin_region(b, REGION_ARM);
}

void resume_arm(Builder *b, Region *arm) {
    REQUIRE(b->cx, arm->parent == b->region && !arm->owner);
    arm->is_open = true;
    b->region = arm;
}

void end_arm(Builder *b) {
    end_region(b, REGION_ARM);
}

Node *build_branch(Builder *b, Node *condition, Region *if_true, Region *if_false) {
    REQUIRE(b->cx, same_type(condition->type, scalar_type(BOOL)));
    REQUIRE(b->cx, if_true->parent == b->region && if_false->parent == b->region);
    Node draft = {.op = OP_BRANCH, .operands = &condition, .regions = {if_true, if_false}};
    draft.operand_count = 1;
    draft.is_runtime = true;
    return if_true->owner = if_false->owner = append_node(b, &draft);
}

Node *build_merge(Builder *b, Node *branch, Node *if_true, Node *if_false) {
    REQUIRE(b->cx, branch->op == OP_BRANCH && same_type(if_true->type, if_false->type));
    if (if_true == if_false) return if_true;
    return build_exit(b, OP_MERGE, if_true->type, branch, if_true, if_false);
}

void begin_checkpoint(Builder *b) {
    begin_region(b, REGION_CHECKPOINT);
}

Node *end_checkpoint(Builder *b) {
    Region *region = end_region(b, REGION_CHECKPOINT);
    Node draft = {.op = OP_CHECKPOINT, .is_runtime = true, .regions = {region}};
    return region->owner = append_node(b, &draft);
}

Node *build_leave(Builder *b, Node *checkpoint, Node *value) {
    if (value->region != checkpoint->regions[0]) return value;
    return build_exit(b, OP_LEAVE, value->type, checkpoint, value, NULL);
}

Node *build_barrier(Builder *b, Node *x, Node *const *after, int after_count) {
    if (x->op == OP_CONSTANT) return x;
    Node **operands = NEW_ARRAY(b->cx, Node *, after_count + 1);
    operands[0] = x;
    for (int i = 0; i < after_count; i++) operands[i + 1] = after[i];
    Node draft = {.op = OP_BARRIER, .type = x->type, .operands = operands, .name = x->name};
    draft.operand_count = after_count + 1;
    return append_node(b, &draft);
}

Node *build_bind(Builder *b, Node *x, const char *name) {
    return append_node(
        b,
        &(Node){.op = OP_BIND, .type = x->type, .operands = &x, .operand_count = 1, .name = name});
}

Node *build_stop_gradient(Builder *b, Node *x) {
    if (x->op == OP_CONSTANT || x->op == OP_STOP_GRADIENT || !is_float(x->type.dtype)) return x;
    return intern_node(
        b, &(Node){.op = OP_STOP_GRADIENT, .type = x->type, .operands = &x, .operand_count = 1});
}

Node *build_with_gradient(Builder *b, Node *value, Node *like) {
    REQUIRE(b->cx, same_type(value->type, like->type));
    if (value == like) return value;
    if (like->op == OP_CONSTANT) return build_stop_gradient(b, value);
    Node draft = {.op = OP_WITH_GRADIENT, .type = value->type, .operands = (Node *[]){value, like}};
    draft.operand_count = 2;
    return intern_node(b, &draft);
}

Node *build_derivative(Builder *b, Derivative derivative, Node *const *operands) {
    int seeds = derivative.kind == DERIVATIVE_JVP   ? derivative.x_count
                : derivative.kind == DERIVATIVE_VJP ? derivative.y_count
                                                    : 0;
    Node draft = {.op = OP_DERIVATIVE, .operands = (Node **)operands, .derivative = derivative};
    draft.operand_count = derivative.y_count + derivative.x_count + seeds;
    draft.is_runtime = true;
    return append_node(b, &draft);
}

static Type part_type(Builder *b, const Node *derivative, int position) {
    Derivative counts = derivative->derivative;
    if (counts.kind == DERIVATIVE_JVP) return derivative->operands[position]->type;
    Type x = derivative->operands[counts.y_count + position % counts.x_count]->type;
    if (counts.kind == DERIVATIVE_VJP) return x;
    Type y = derivative->operands[position / counts.x_count]->type;
    int64_t dims[2 * MAX_RANK];
    for (int axis = 0; axis < y.rank + x.rank; axis++)
        dims[axis] = axis < y.rank ? y.dims[axis] : x.dims[axis - y.rank];
    return checked_type(b, x.dtype, y.rank + x.rank, dims);
}

Node *build_part(Builder *b, Node *derivative, int position) {
    Node draft = {.op = OP_PART, .type = part_type(b, derivative, position), .position = position};
    draft.operands = &derivative;
    draft.operand_count = 1;
    return intern_node(b, &draft);
}
