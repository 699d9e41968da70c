#include "diff/snapshots.h"

#include "base/text.h"
#include "diff/loop_budget.h"

/* Snapshot i holds the state before trip `trips[i]`, and those up to `top` are in use. */
enum { TOP, TRIPS, FIRST_STATE };

struct Snapshots {
    Builder *b;
    TapeFrame *outer, *frame;
    const Region *source;
    Nodes carries; /* of the source, those that are kept */
    int64_t slots;
    Nodes stack; /* top, trips, and then a tensor of snapshots for each carry */
};

static Node *named(Node *node, const char *name) {
    if (!node->name) node->name = name;
    return node;
}

/* Makes just one trip, so the other slots cost no time until they are used. */
static void push_first_snapshot(Snapshots *s) {
    Builder *b = s->b;
    Nodes first = {0};
    PUSH(b->cx, first, build_index(b, 0));
    FOR_EACH(carry, s->carries) PUSH(b->cx, first, primal(s->outer, carry->operands[0]));
    begin_loop(b, (LoopSpec){.trips = s->slots, .is_dynamic = true, .count = build_index(b, 1)});
    Node *loop = end_loop(b);
    PUSH(b->cx, s->stack, build_index(b, 0));
    FOR_EACH(value, first) PUSH(b->cx, s->stack, build_stack(b, loop, value));
}

Snapshots *begin_snapshots(TapeFrame *outer, const Region *source) {
    if (!source->loop.is_dynamic || source->loop.trips <= ALWAYS_TAPED_TRIPS) return NULL;
    LoopBudget budget = budget_for(outer->d, source);
    double trips = outer->trips * (double)source->loop.trips;
    if (budget.state.count && trips <= (double)budget.taped_trips) return NULL;
    int64_t *fewest = &outer->d->fewest_snapshots;
    if (budget.state.count && (!*fewest || budget.snapshots < *fewest)) *fewest = budget.snapshots;
    Snapshots *s = NEW(outer->d->cx, Snapshots);
    /* One slot more, for the state that is about to be used. */
    *s = (Snapshots){outer->d->b, outer, .source = source, .carries = budget.state,
                     .slots = budget.snapshots + 1};
    s->frame = begin_replay(outer, source, (Nodes){0});
    push_first_snapshot(s);
    return s;
}

/* Replaces each value by a carry of the open loop that starts from it. */
static Nodes carry_all(Builder *b, Nodes values) {
    Nodes carries = {0};
    FOR_EACH(value, values) PUSH(b->cx, carries, build_carry(b, b->region, value));
    return carries;
}

static void set_all_next(Builder *b, Nodes carries, Nodes next) {
    FOR_EACH_INDEXED(i, carry, carries) set_next(b, carry, next.items[i]);
}

static Nodes finals_of(Builder *b, Nodes carries) {
    Nodes finals = {0};
    FOR_EACH(carry, carries) PUSH(b->cx, finals, build_final(b, carry));
    return finals;
}

static Nodes carry_stack(const Snapshots *s, Nodes stack) {
    Nodes carries = carry_all(s->b, stack);
    named(ITEM(s->b->cx, carries, TOP), "latest_snapshot");
    named(carries.items[TRIPS], "snapshot_trips");
    FOR_EACH_INDEXED(i, carry, s->carries)
        named(carries.items[FIRST_STATE + i],
              format(s->b->cx, "%s_snapshots", carry->name ? carry->name : "state"));
    return carries;
}

static Nodes latest_state(Builder *b, Nodes stack) {
    Nodes state = {0};
    for (int i = FIRST_STATE; i < stack.count; i++)
        PUSH(b->cx, state, build_item(b, stack.items[i], stack.items[TOP]));
    return state;
}

/* Trips are numbered in the order in which they first ran. This maps either way. */
static Node *counter_or_number(const Snapshots *s, Node *other) {
    Builder *b = s->b;
    if (!s->source->loop.reversed) return other;
    Node *last = build_with_number(b, OP_SUB, s->frame->mirror->loop.count, 1);
    return build_binary(b, OP_SUB, last, other);
}

/* Returns the state after the trip. What reads the other carries is dead. */
static Nodes run_trip(const Snapshots *s, Node *counter, Nodes state) {
    Copier *replay = s->frame->replay;
    set_copy(replay, s->source->counter, counter);
    FOR_EACH(carry, s->source->carries) set_copy(replay, carry, build_zeros(s->b, carry->type));
    FOR_EACH_INDEXED(i, carry, s->carries) set_copy(replay, carry, ITEM(s->b->cx, state, i));
    copy_region(replay, s->source);
    s->b->at = s->source->owner->at;
    Nodes next = {0};
    FOR_EACH(carry, s->carries) PUSH(s->b->cx, next, copy_of(replay, carry->operands[1]));
    return next;
}

static Nodes advance(const Snapshots *s, Nodes state, Node *first, Node *count) {
    Builder *b = s->b;
    LoopSpec loop = {
        .trips = s->source->loop.trips, .is_dynamic = true, .count = count, .keeps_order = true};
    Node *number = build_binary(b, OP_ADD, first, begin_loop(b, loop)->counter);
    Nodes carries = carry_all(b, state);
    set_all_next(b, carries, run_trip(s, counter_or_number(s, number), carries));
    end_loop(b);
    return finals_of(b, carries);
}

static Node *ratio_of(Builder *b, Node *x, Node *times, Node *over) {
    return build_binary(b, OP_DIV, build_binary(b, OP_MUL, x, times), over);
}

/* How far to go, out of `distance`, before the next snapshot. With s snapshots, and no trip run
 * over r times, B(s, r) = (s + r)! / (s! r!) trips can be reversed. For the least r that will do,
 * the best stride is max(B(s, r - 2), trips - B(s - 1, r)). Rounding can only cost time. */
static Node *best_stride(Builder *b, Node *distance, Node *free_slots) {
    enum { SWEEPS, REACH, LAST_REACH, EARLIER_REACH, FALLS_SHORT };
    Node *s = build_convert(b, free_slots, F32);
    Node *zero = build_zeros(b, s->type);
    Node *trips = build_with_number(b, OP_ADD, build_convert(b, distance, F32), 1);
    Node *has_choice = build_binary(b, OP_LESS, build_index(b, 1), free_slots);
    Node *start[] = {zero, build_full(b, s->type, 1), zero, zero, has_choice};
    Region *body = begin_loop(b, (LoopSpec){.trips = UNBOUNDED_TRIPS, .is_dynamic = true});
    Nodes now = carry_all(b, nodes_at(start, COUNT_OF(start)));
    Node *r = named(build_with_number(b, OP_ADD, named(now.items[SWEEPS], "sweeps"), 1), "sweeps");
    Node *reach = ratio_of(b, named(now.items[REACH], "reach"), build_binary(b, OP_ADD, s, r), r);
    Node *next[] = {r, reach, now.items[REACH], named(now.items[LAST_REACH], "last_reach"),
                    build_binary(b, OP_LESS, reach, trips)};
    named(now.items[EARLIER_REACH], "earlier_reach");
    set_all_next(b, now, nodes_at(next, COUNT_OF(next)));
    set_condition(b, body, named(now.items[FALLS_SHORT], "falls_short"));
    end_loop(b);
    Nodes found = finals_of(b, now);
    Node *beyond = build_binary(b, OP_SUB, ITEM(b->cx, found, REACH), found.items[LAST_REACH]);
    Node *stride = build_binary(b, OP_MAXIMUM, found.items[EARLIER_REACH],
                                build_binary(b, OP_SUB, trips, beyond));
    stride = build_with_number(b, OP_MAXIMUM, build_convert(b, stride, I32), 1);
    stride = build_where(b, has_choice, build_binary(b, OP_MINIMUM, stride, distance), distance);
    return named(stride, "stride");
}

/* Pushes snapshots until the latest is that of trip `wanted`. The last free slot goes to it. */
static Nodes seek(const Snapshots *s, Nodes before, Node *wanted) {
    Builder *b = s->b;
    Node *is_behind =
        build_binary(b, OP_LESS, build_item(b, before.items[TRIPS], before.items[TOP]), wanted);
    Region *body = begin_loop(b, (LoopSpec){.trips = s->slots, .is_dynamic = true});
    Nodes stack = carry_stack(s, before);
    set_condition(b, body, named(build_carry(b, body, is_behind), "is_behind"));
    Node *from = named(build_item(b, stack.items[TRIPS], stack.items[TOP]), "snapshot_trip");
    Node *free_slots = build_binary(b, OP_SUB, build_index(b, s->slots - 1), stack.items[TOP]);
    Node *stride = best_stride(b, build_binary(b, OP_SUB, wanted, from), free_slots);
    Nodes state = advance(s, latest_state(b, stack), from, stride);

    Node *top = build_with_number(b, OP_ADD, stack.items[TOP], 1);
    Node *reached = build_binary(b, OP_ADD, from, stride);
    set_next(b, stack.items[TOP], top);
    set_next(b, stack.items[TRIPS], build_with_item(b, stack.items[TRIPS], top, reached));
    FOR_EACH_INDEXED(i, value, state) {
        Node *snapshots = stack.items[FIRST_STATE + i];
        set_next(b, snapshots, build_with_item(b, snapshots, top, value));
    }
    set_next(b, body->condition, build_binary(b, OP_LESS, reached, wanted));
    end_loop(b);
    return finals_of(b, stack);
}

TapeFrame *replay_from_snapshots(Snapshots *s) {
    Builder *b = s->b;
    Node *counter = b->region->counter;
    s->frame->mirror = b->region;
    Nodes stack = carry_stack(s, s->stack);
    Nodes found = seek(s, stack, counter_or_number(s, counter));
    run_trip(s, counter, latest_state(b, found));
    found.items[TOP] = build_with_number(b, OP_SUB, ITEM(b->cx, found, TOP), 1);
    set_all_next(b, stack, found);
    return s->frame;
}
