#include "elab/loop_carries.h"

#include "elab/compile_time.h"
#include "elab/jumps.h"
#include "elab/operators.h"
#include "elab/type_promotion.h"

#include <string.h>

uint64_t hash_kind(uint64_t hash, Value value) {
    hash = hash_mix(hash_mix(hash, value.kind), (uintptr_t)value.symbol);
    hash = hash_mix(hash, (uintptr_t)value.results);
    for (int i = 0; i < value.count; i++) hash = hash_kind(hash, value.items[i]);
    if (value.kind == VALUE_STRING) return hash_bytes(hash, value.text, strlen(value.text));
    if (value.kind == VALUE_FUNCTION) return hash_function(hash, value.function);
    if (value.kind != VALUE_TENSOR) return hash;
    const Node *node = value.node;
    hash = hash_mix(hash_mix(hash, node->type.dtype), value.is_weak);
    hash = hash_bytes(hash, node->type.dims, (size_t)node->type.rank * sizeof(int64_t));
    if (node->op != OP_CONSTANT) return hash;
    return hash_mix(hash_mix(hash, 1), (uint64_t)node->constant.elements[0].whole);
}

static CarryPlan *first_plans(Elab *e, Values leaves) {
    CarryPlan *plans = NEW_ARRAY(e->cx, CarryPlan, leaves.count);
    for (int i = 0; i < leaves.count; i++) {
        Value leaf = leaves.items[i];
        if (leaf.kind != VALUE_TENSOR) continue;
        plans[i] = (CarryPlan){.type = leaf.node->type, .is_weak = leaf.is_weak};
        if (is_weak_integer(leaf) && innermost_loop(e)->is_dynamic)
            plans[i] = (CarryPlan){.type = make_strong(e, leaf).node->type};
        else if (is_weak_integer(leaf))
            plans[i].type.dtype = I64;
    }
    return plans;
}

Carries plan_carries(Elab *e, const Stmt *loop, uint64_t circumstances) {
    const NameUsage *usage = usage_of_statement(e, loop);
    FOR_EACH(use, usage->uses) {
        Value value = variable_named(e, use->name)->value;
        count_steps(e, 1 + value.size / 4);
        circumstances = hash_kind(circumstances, value);
    }
    Carries carries = {0};
    FOR_EACH(use, usage->uses) {
        Value before = variable_named(e, use->name)->value;
        if (!use->is_bound || before.kind == VALUE_UNBOUND) continue;
        CarriedVariable carried = {use, before, .leaves = leaves_of(e->cx, before)};
        const char *key =
            format(e->cx, "%p %" PRIx64 " %d", (const void *)use, circumstances, before.size);
        carried.plans = name_get(&e->carry_plans, key);
        if (!carried.plans) carried.plans = first_plans(e, carried.leaves);
        name_put(e->cx, &e->carry_plans, key, carried.plans);
        carried.inside = NEW_ARRAY(e->cx, Value, carried.leaves.count);
        PUSH(e->cx, carries, carried);
    }
    return carries;
}

static Value stepped_value(Elab *e, Value start, const CarryPlan *plan, Value trips) {
    return apply_pair(e, OP_ADD, start,
                      apply_pair(e, OP_MUL, trips, integer_value(&e->b, plan->step)));
}

/* `leaf` as the plan has it. What has to be converted is no binding yet. */
static Node *planned_node(Elab *e, const CarriedVariable *carried, Value leaf,
                          const CarryPlan *plan) {
    Node *node = build_broadcast(&e->b, node_as(e, leaf, plan->type.dtype), plan->type.rank,
                                 plan->type.dims);
    bool is_unbound = node != leaf.node && is_float(node->type.dtype);
    const char *name = carried->use->name;
    return is_unbound && is_varied(e, name) ? build_bind(&e->b, node, name) : node;
}

static Value start_leaf(Elab *e, Region *body, Value leaf, Node *initial, const CarryPlan *plan) {
    if (plan->is_stepped) {
        Value counter = {.kind = VALUE_TENSOR, .is_weak = true, .node = body->counter};
        return stepped_value(e, leaf, plan, counter);
    }
    leaf.node = build_carry(&e->b, body, initial);
    leaf.is_weak = plan->is_weak;
    if (is_weak_integer(leaf)) declare_static(e, leaf.node);
    return leaf;
}

static Value carried_value(Elab *e, const CarriedVariable *carried, const Value *leaves) {
    Value value = with_leaves(&e->b, carried->before, leaves);
    bool drops_names = carried->leaves.count && carried->plans[0].drops_result_names;
    return drops_names ? without_result_names(&e->b, value) : value;
}

void convert_carried(Elab *e, Carries carries) {
    FOR_EACH(carried, carries) {
        Value *value = &variable_named(e, carried.use->name)->value;
        Values leaves = leaves_of(e->cx, *value);
        FOR_EACH_INDEXED(i, leaf, leaves) {
            if (leaf.kind != VALUE_TENSOR) continue;
            leaves.items[i].node = planned_node(e, &carried, leaf, &carried.plans[i]);
            leaves.items[i].is_weak = carried.plans[i].is_weak;
        }
        *value = with_leaves(&e->b, *value, leaves.items);
    }
}

Region *begin_carrying(Elab *e, Carries carries, LoopSpec loop) {
    int leaf_count = 0;
    FOR_EACH(carried, carries) leaf_count += carried.leaves.count;
    Node **initials = NEW_ARRAY(e->cx, Node *, leaf_count);
    int used = 0;
    FOR_EACH(carried, carries) {
        Values leaves = leaves_of(e->cx, variable_named(e, carried.use->name)->value);
        FOR_EACH_INDEXED(i, leaf, leaves)
            if (leaf.kind == VALUE_TENSOR)
                initials[used++] = planned_node(e, &carried, leaf, &carried.plans[i]);
    }
    Region *body = begin_loop(&e->b, loop);
    used = 0;
    FOR_EACH(carried, carries) {
        const char *name = carried.use->name;
        for (int i = 0; i < carried.leaves.count; i++) {
            Value leaf = carried.leaves.items[i];
            if (leaf.kind == VALUE_TENSOR)
                leaf = start_leaf(e, body, leaf, initials[used++], &carried.plans[i]);
            carried.inside[i] = leaf;
        }
        Value value = carried_value(e, &carried, carried.inside);
        name_nodes(e, name, value);
        store_variable(e, name, value);
    }
    return body;
}

static CarryVerdict replan_precision(CarryPlan *plan, Precision precision) {
    plan->type.dtype = precision.dtype;
    plan->is_weak = precision.is_weak;
    plan->is_stepped = false;
    return CARRIES_REVISED;
}

static CarryVerdict revise_stepping(CarryPlan *plan, Value inside, Value next) {
    int64_t step = 0;
    bool steps = plan->type.rank == 0 && constant_difference(next.node, inside.node, &step);
    if (steps == plan->is_stepped && (!steps || step == plan->step)) return CARRIES_HOLD;
    plan->is_stepped = steps && !plan->is_stepped;
    plan->step = step;
    return CARRIES_REVISED;
}

static CarryVerdict revise_precision(Elab *e, CarryPlan *plan, Value start, Value inside,
                                     Value next) {
    DType planned = plan->type.dtype;
    DType found = next.node->type.dtype;
    if (is_weak_integer(inside) && is_weak_integer(next))
        return revise_stepping(plan, inside, next);
    if (plan->is_weak && next.is_weak && is_float(planned) && is_float(found))
        return working_precision(e).is_weak ? CARRIES_HOLD
                                            : replan_precision(plan, working_precision(e));
    if (!plan->is_weak && (next.is_weak || found == planned)) {
        Precision met = common_precision(e, (Value[]){inside, next}, 2);
        bool holds = met.dtype == planned && is_float(planned) == is_float(found);
        return holds ? CARRIES_HOLD : CARRIES_CANNOT_HOLD;
    }
    /* That i64 may have come only from the plan itself, so i32 is tried first. */
    if (is_weak_integer(inside) && found == I64 && start.node->op == OP_CONSTANT &&
        start.node->type.dtype == I32)
        return replan_precision(plan, (Precision){I32, false});
    /* Only a constant may start in a type that it would have taken during the first trip. */
    bool may_convert = (start.is_weak || start.node->op == OP_CONSTANT) && found >= I32 &&
                       common_precision(e, (Value[]){inside, next}, 2).dtype >= found &&
                       (plan->is_weak ? is_float(found) || !is_float(planned) : found > planned) &&
                       (found != I32 || start.node->type.dtype <= I32);
    return may_convert ? replan_precision(plan, precision_of(next)) : CARRIES_CANNOT_HOLD;
}

/* With no unrolling to agree with, a carry has the shape and the promoted type of all its trips. */
static CarryVerdict revise_dynamic(Elab *e, CarryPlan *plan, Value start, Value inside,
                                   Value next) {
    Type type = next.node->type;
    bool grows = type.rank && !plan->type.rank;
    if (!grows && !same_shape(plan->type, type) && (type.rank || start.node->type.rank))
        return CARRIES_CANNOT_HOLD;
    Precision met = common_precision(e, (Value[]){inside, next}, 2);
    if (met.is_weak) met = working_precision(e);
    if (!grows && met.dtype == plan->type.dtype && met.is_weak == plan->is_weak)
        return CARRIES_HOLD;
    if (grows) plan->type = type;
    return replan_precision(plan, met);
}

static CarryVerdict revise_leaf(Elab *e, const CarriedVariable *carried, int i, Value next) {
    Value start = carried->leaves.items[i];
    CarryPlan *plan = &carried->plans[i];
    if (start.kind != VALUE_TENSOR)
        return same_leaf(start, next) ? CARRIES_HOLD : CARRIES_CANNOT_HOLD;
    if (innermost_loop(e)->is_dynamic)
        return revise_dynamic(e, plan, start, carried->inside[i], next);
    if (same_shape(plan->type, next.node->type))
        return revise_precision(e, plan, start, carried->inside[i], next);
    /* A scalar that is only ever updated cannot tell that it was broadcast from the start. */
    if (carried->use->is_read || carried->use->is_replaced || plan->type.rank)
        return CARRIES_CANNOT_HOLD;
    plan->type = with_dtype(next.node->type, plan->type.dtype);
    plan->is_stepped = false;
    revise_precision(e, plan, start, carried->inside[i], next);
    return CARRIES_REVISED;
}

CarryVerdict revise_plans(Elab *e, Carries carries) {
    CarryVerdict verdict = CARRIES_HOLD;
    FOR_EACH(carried, carries) {
        Value next = variable_named(e, carried.use->name)->value;
        if (!same_structure(next, carried.before)) return CARRIES_CANNOT_HOLD;
        Values leaves = leaves_of(e->cx, next);
        if (leaves.count && !carried.plans[0].drops_result_names &&
            !keeps_result_names(carried.before, next)) {
            carried.plans[0].drops_result_names = true;
            verdict = CARRIES_REVISED;
        }
        for (int i = 0; i < leaves.count; i++) {
            CarryVerdict own = revise_leaf(e, &carried, i, leaves.items[i]);
            /* What cannot hold now may once another carry has its right type. */
            if (own != CARRIES_HOLD && verdict != CARRIES_REVISED) verdict = own;
        }
    }
    return verdict;
}

void fail_unsteady_carry(Elab *e, Carries carries) {
    FOR_EACH(carried, carries) {
        const char *name = carried.use->name;
        Value next = variable_named(e, name)->value;
        if (next.kind == VALUE_UNBOUND)
            read_name(e, &(Expr){EXPR_NAME, .at = e->b.at, .text = name});
        if (revise_plans(e, (Carries){&carried, 1, 1}) != CARRIES_CANNOT_HOLD) continue;
        FAIL(
            e,
            "'%s' is %s before a trip and %s after it, but a loop whose trips are decided at run "
            "time carries each variable in one shape and kind\n"
            "help: %s",
            name, describe(e->cx, carried_value(e, &carried, carried.inside)),
            describe(e->cx, next),
            next.kind == VALUE_TENSOR && carried.before.kind == VALUE_TENSOR
                ? "start it at its largest shape, and fill that in by index; or give the new value "
                  "another name"
                : "give the new value another name, or give the loop compile-time bounds");
    }
    FAIL(e, "a variable's shape or type changes from trip to trip");
}

static Value last_value(Elab *e, const CarriedVariable *carried, int i, const Region *body) {
    Value leaf = carried->inside[i];
    const CarryPlan *plan = &carried->plans[i];
    if (leaf.kind != VALUE_TENSOR) return leaf;
    if (plan->is_stepped) {
        Value trips = with_node(integer_value(&e->b, 0), build_trip_count(&e->b, body->owner));
        leaf = stepped_value(e, carried->leaves.items[i], plan, trips);
    } else {
        bool is_unchanged = leaf.node->operands[1] == leaf.node;
        leaf.node = is_unchanged ? leaf.node->operands[0] : build_final(&e->b, leaf.node);
    }
    /* Where a loop stops at run time, what it counted is no literal. */
    bool is_counted = body->loop.is_dynamic && is_weak_integer(leaf) && !is_static(e, leaf.node);
    if (!is_counted) return leaf;
    if (!leaf.node->name) leaf.node->name = carried->use->name;
    return make_strong(e, leaf);
}

void end_carrying(Elab *e, Carries carries) {
    FOR_EACH(carried, carries) {
        Values leaves = leaves_of(e->cx, variable_named(e, carried.use->name)->value);
        for (int i = 0; i < leaves.count; i++)
            if (leaves.items[i].kind == VALUE_TENSOR && !carried.plans[i].is_stepped)
                set_next(&e->b, carried.inside[i].node,
                         planned_node(e, &carried, leaves.items[i], &carried.plans[i]));
    }
    const Region *body = end_loop(&e->b)->regions[0];
    FOR_EACH(carried, carries) {
        Value *leaves = NEW_ARRAY(e->cx, Value, carried.leaves.count);
        for (int i = 0; i < carried.leaves.count; i++) leaves[i] = last_value(e, &carried, i, body);
        Value value = carried_value(e, &carried, leaves);
        name_nodes(e, carried.use->name, value);
        store_variable(e, carried.use->name, value);
    }
}
