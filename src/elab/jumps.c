#include "elab/jumps.h"

#include "elab/compile_time.h"
#include "elab/type_promotion.h"

const OpenLoop *innermost_loop(const Elab *e) {
    return e->scope.loop && e->scope.loop->frame == e->scope.frame ? e->scope.loop : NULL;
}

const Value *value_before_loop(const Elab *e, const char *name) {
    const OpenLoop *loop = innermost_loop(e);
    const NameUse *use = loop && name ? name_get(&loop->usage->by_name, name) : NULL;
    return use && use->is_bound ? &loop->outside[use->position] : NULL;
}

void run_jump(Elab *e, JumpExtent leaves) {
    if (leaves != EXTENT_FUNCTION && !innermost_loop(e))
        FAIL(e, "'%s' must stand inside a 'for' or a 'while' of the same function",
             leaves == EXTENT_LOOP ? "break" : "continue");
    for (JumpExtent extent = EXTENT_TRIP; extent <= leaves; extent++)
        e->scope.frame->jumps.has_left[extent] = bool_value(&e->b, true).node;
}

void land_jumps(Elab *e, JumpExtent ended) {
    Node **has_left = e->scope.frame->jumps.has_left;
    for (JumpExtent extent = EXTENT_TRIP; extent <= ended; extent++)
        has_left[extent] = has_left[ended + 1];
}

/* The condition is not evaluated after a `break`, since its checks might fail. */
static Node *goes_on(Elab *e, const Expr *condition, Node *has_broken) {
    Builder *b = &e->b;
    if (!has_broken) return evaluate_condition(e, condition);
    Node *stays = build_unary(b, OP_NOT, has_broken);
    if (!condition || stays->op == OP_CONSTANT) return stays;
    Region *arm = begin_arm(b);
    Node *truth = evaluate_condition(e, condition);
    end_arm(b);
    if (is_uniformly(truth, 1)) return stays;
    Region *otherwise = begin_arm(b);
    end_arm(b);
    Node *branch = build_branch(b, stays, arm, otherwise);
    return build_merge(b, branch, truth, bool_value(b, false).node);
}

/* A carry that no trip reads, whose final value is that of the last trip. */
static Node *carry_out(Builder *b, Node *value, const char *name) {
    Node *carry = build_carry(b, b->region, build_full(b, value->type, 0));
    carry->name = name;
    set_next(b, carry, value);
    return carry;
}

static void carry_result(Elab *e, Jumps *jumps, bool must_return) {
    Values leaves = leaves_of(e->cx, jumps->result);
    FOR_EACH_INDEXED(i, leaf, leaves) {
        if (leaf.kind == VALUE_RANGE) FAIL(e, "a range cannot be returned from inside this loop");
        if (leaf.kind != VALUE_TENSOR || leaf.node->region != e->b.region) continue;
        leaves.items[i] = strong_value(carry_out(&e->b, make_strong(e, leaf).node, "result"));
    }
    jumps->result = with_leaves(&e->b, jumps->result, leaves.items);
    Node **has_returned = &jumps->has_left[EXTENT_FUNCTION];
    *has_returned = must_return ? bool_value(&e->b, true).node
                                : carry_out(&e->b, *has_returned, "has_returned");
}

void carry_jumps(Elab *e, const Expr *condition, Node *first) {
    Region *body = e->b.region;
    Jumps *jumps = &e->scope.frame->jumps;
    Node *has_broken = jumps->has_left[EXTENT_LOOP];
    bool is_endless = false;
    if (condition || has_broken) {
        Node *next = goes_on(e, condition, has_broken);
        Node *running = build_carry(&e->b, body, first);
        running->name = "running";
        set_next(&e->b, running, next);
        set_condition(&e->b, body, running);
        if (!innermost_loop(e)->is_dynamic && is_static(e, next)) declare_static(e, running);
        is_endless =
            condition && is_uniformly(first, 1) &&
            (has_broken ? next == build_unary(&e->b, OP_NOT, has_broken) : is_uniformly(next, 1));
    } else if (!body->loop.count) {
        body->loop.is_dynamic = false;
    }
    if (is_endless && !has_broken)
        warn_at(e->cx, condition->at,
                "this loop never ends\nhelp: leave it with 'break' or 'return'");
    if (jumps->has_left[EXTENT_FUNCTION])
        carry_result(e, jumps, is_endless && has_broken == jumps->has_left[EXTENT_FUNCTION]);
}

void bring_out_jumps(Elab *e, const Region *body) {
    Jumps *jumps = &e->scope.frame->jumps;
    Node **has_returned = &jumps->has_left[EXTENT_FUNCTION];
    if (*has_returned) {
        if ((*has_returned)->region == body) *has_returned = build_final(&e->b, *has_returned);
        Values leaves = leaves_of(e->cx, jumps->result);
        FOR_EACH_INDEXED(i, leaf, leaves)
            if (leaf.kind == VALUE_TENSOR && leaf.node->region == body)
                leaves.items[i].node = build_final(&e->b, leaf.node);
        jumps->result = with_leaves(&e->b, jumps->result, leaves.items);
    }
    land_jumps(e, EXTENT_LOOP);
}
