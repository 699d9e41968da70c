#include "diff/split_loop.h"

LoopSplit begin_loop_split(Copier *copier, const Node *loop, const Map *loop_exits) {
    Builder *b = copier->b;
    LoopSplit loop_split = {copier, loop->regions[0], .exits = exits_of(loop_exits, loop)};
    FOR_EACH(carry, loop_split.body->carries) {
        if (!copier->live[carry->id]) continue;
        PUSH(b->cx, loop_split.sources, carry);
        PUSH(b->cx, loop_split.state, copy_of(copier, carry->operands[0]));
    }
    FOR_EACH(exit, loop_split.exits) {
        if (exit->op != OP_STACK) continue;
        PUSH(b->cx, loop_split.sources, exit);
        PUSH(b->cx, loop_split.state, build_full(b, exit->type, -0.0));
    }
    return loop_split;
}

static void set_carries(LoopSplit *loop_split) {
    FOR_EACH_INDEXED(source_index, source, loop_split->sources)
        set_copy(loop_split->copier, source, loop_split->state.items[source_index]);
}

/* Floats are stacked by adding to -0, which changes none, and spares reverse mode from clearing
 * each row in a copy of the cotangent. */
void copy_trip(LoopSplit *loop_split, Node *number) {
    Copier *copier = loop_split->copier;
    Builder *b = copier->b;
    const Region *body = loop_split->body;
    Node *counter = number;
    if (body->loop.reversed) {
        Node *trips =
            body->loop.count ? copy_of(copier, body->loop.count) : build_index(b, body->loop.trips);
        counter = build_binary(b, OP_SUB, build_with_number(b, OP_SUB, trips, 1), number);
    }
    set_copy(copier, body->counter, counter);
    set_carries(loop_split);
    copy_region(copier, body);
    b->at = body->owner->at;
    FOR_EACH_INDEXED(source_index, source, loop_split->sources) {
        Node **state = &loop_split->state.items[source_index];
        Node *value = copy_of(copier, source->operands[1]);
        if (source->op == OP_STACK) {
            View view = item_view(source->type, counter);
            value = build_put(b, is_float(value->type.dtype) ? OP_PUT_ADD : OP_PUT, *state, value,
                              &view);
        }
        *state = value;
    }
}

void leave_checkpoint(LoopSplit *loop_split) {
    Builder *b = loop_split->copier->b;
    Node *checkpoint = end_checkpoint(b);
    FOR_EACH_INDEXED(i, value, loop_split->state)
        loop_split->state.items[i] = build_leave(b, checkpoint, value);
}

static void copy_block(LoopSplit *loop_split, Node *first, int64_t count, const int64_t *blocks) {
    Builder *b = loop_split->copier->b;
    begin_checkpoint(b);
    copy_trips(loop_split, first, count, blocks);
    leave_checkpoint(loop_split);
}

Region *begin_part(LoopSplit *loop_split, LoopSpec loop) {
    Builder *b = loop_split->copier->b;
    Region *body = begin_loop(b, loop);
    FOR_EACH_INDEXED(i, value, loop_split->state)
        loop_split->state.items[i] = build_carry(b, body, value);
    return body;
}

Node *end_part(LoopSplit *loop_split) {
    Builder *b = loop_split->copier->b;
    Nodes carries = b->region->carries;
    FOR_EACH_INDEXED(i, carry, carries) set_next(b, carry, loop_split->state.items[i]);
    Node *loop = end_loop(b);
    FOR_EACH_INDEXED(i, carry, carries) loop_split->state.items[i] = build_final(b, carry);
    return loop;
}

/* The condition of a dynamic loop, after the trips that have been copied so far. */
static Node *condition_now(LoopSplit *loop_split) {
    Node *condition = loop_split->body->condition;
    if (!condition) return build_full(loop_split->copier->b, scalar_type(BOOL), 1);
    FOR_EACH_INDEXED(i, source, loop_split->sources)
        if (source == condition) return loop_split->state.items[i];
    return copy_of(loop_split->copier, condition);
}

Node *copy_dynamic_trips(LoopSplit *loop_split, int64_t first, int64_t most) {
    Builder *b = loop_split->copier->b;
    LoopSpec loop = loop_split->body->loop;
    if (loop.trips != UNBOUNDED_TRIPS) loop.trips -= first;
    if (loop.count) loop.count = copy_of(loop_split->copier, loop.count);
    if (loop.count && first) {
        loop.count = build_with_number(b, OP_SUB, loop.count, (double)first);
        loop.count = build_with_number(b, OP_MAXIMUM, loop.count, 0);
    }
    if (most < loop.trips) {
        loop.trips = most;
        if (loop.count) loop.count = build_with_number(b, OP_MINIMUM, loop.count, (double)most);
    }
    Region *body = begin_part(loop_split, loop);
    set_condition(b, body, condition_now(loop_split));
    copy_trip(loop_split, build_with_number(b, OP_ADD, body->counter, (double)first));
    return end_part(loop_split);
}

TripGuard begin_trip_guard(LoopSplit *loop_split, int64_t number) {
    Builder *b = loop_split->copier->b;
    TripGuard guard = {condition_now(loop_split), .before = {0}};
    Node *count = loop_split->body->loop.count;
    if (count)
        guard.runs = build_binary(
            b, OP_AND, guard.runs,
            build_binary(b, OP_LESS, build_index(b, number), copy_of(loop_split->copier, count)));
    FOR_EACH(value, loop_split->state) PUSH(b->cx, guard.before, value);
    if (!is_uniformly(guard.runs, 1)) begin_arm(b);
    return guard;
}

void end_trip_guard(LoopSplit *loop_split, TripGuard guard) {
    if (is_uniformly(guard.runs, 1)) return;
    Builder *b = loop_split->copier->b;
    Region *arm = b->region;
    end_arm(b);
    Region *otherwise = begin_arm(b);
    end_arm(b);
    Node *branch = build_branch(b, guard.runs, arm, otherwise);
    FOR_EACH_INDEXED(i, value, loop_split->state)
        loop_split->state.items[i] = build_merge(b, branch, value, guard.before.items[i]);
}

/* A loop over single trips, or over blocks of the first size. */
static void copy_as_loop(LoopSplit *loop_split, Node *first, int64_t steps, const int64_t *blocks) {
    Builder *b = loop_split->copier->b;
    Region *body = begin_part(loop_split, (LoopSpec){.trips = steps});
    Node *done = build_with_number(b, OP_MUL, body->counter, blocks[0] ? (double)blocks[0] : 1);
    Node *number = build_binary(b, OP_ADD, first, done);
    if (blocks[0])
        copy_block(loop_split, number, blocks[0], blocks + 1);
    else
        copy_trip(loop_split, number);
    end_part(loop_split);
}

void copy_trips(LoopSplit *loop_split, Node *first, int64_t count, const int64_t *blocks) {
    Builder *b = loop_split->copier->b;
    if (count == 0) return;
    while (blocks[0] >= count) blocks++;
    int64_t size = blocks[0] ? blocks[0] : 1;
    int64_t rest = count % size;
    copy_as_loop(loop_split, first, count / size, blocks);
    if (rest)
        copy_block(loop_split, build_with_number(b, OP_ADD, first, (double)(count - rest)), rest,
                   blocks + 1);
}

void end_loop_split(LoopSplit *loop_split) {
    set_carries(loop_split);
    FOR_EACH(exit, loop_split->exits)
        if (exit->op == OP_FINAL)
            set_copy(loop_split->copier, exit, copy_of(loop_split->copier, exit->operands[1]));
}

Node *copy_unless_split(Copier *copier, Node *node) {
    bool was_split = is_exit(node->op) && !map_get(&copier->copies, node->operands[0]);
    return was_split ? copy_of(copier, node) : copy_node(copier, node);
}
