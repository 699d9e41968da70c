/* `if`, and the branches that a jump implies. */
#include "elab/compile_time.h"
#include "elab/jumps.h"
#include "elab/type_promotion.h"

/* One side of a branch: what it runs, and the state in which it ends. */
typedef struct {
    const Stmts *block, *rest; /* either may be NULL */
    int first;                 /* of `rest` */
    Action *action;            /* or NULL */
    void *state;
    Jumps jumps;
    Region *region;
    const Value *variables;
} Arm;

typedef struct {
    Node *condition;
    Span at;
    const NameUsage *usage;
    Arm arms[2];
    Node *node;
} Branch;

/* Values to merge, one from each arm. */
typedef struct {
    Value sides[2];
    const char *name; /* of the variable, or NULL for the result */
} MergePair;

static bool has_surely_returned(const Arm *arm) {
    return has_surely_left(&arm->jumps, EXTENT_FUNCTION);
}

static void run_arm_code(Elab *e, void *state) {
    const Arm *arm = state;
    if (arm->block) run_block(e, arm->block, 0);
    if (arm->rest) run_block(e, arm->rest, arm->first);
    if (arm->action) arm->action(e, arm->state);
}

/* The unrolling would check this arm only on the trips that take it, so a fault may not be one. */
static void unroll_or_rethrow(Elab *e, const Branch *branch) {
    if (is_plain_error(e)) {
        e->b.at = e->cx->last_diagnostic->at;
        request_unrolling(e, branch->condition, INT64_MAX, e->cx->last_diagnostic->message);
    }
    context_unwind(e->cx);
}

static void run_arm(Elab *e, Branch *branch, int side) {
    CallFrame *frame = e->scope.frame;
    Arm *arm = &branch->arms[side];
    const Guard *guards = e->scope.guards;
    frame->jumps = arm->jumps;
    arm->region = begin_arm(&e->b);
    e->scope.guards = add_guard(e->cx, guards, branch->condition, side == 0);
    if (!try_action(e, run_arm_code, arm)) unroll_or_rethrow(e, branch);
    e->scope.guards = guards;
    end_arm(&e->b);
    arm->jumps = frame->jumps;
    arm->variables = save_variables(e, branch->usage);
}

/* A value shaped like `other`, for the arm whose side of the merge is never read. */
static Value placeholder_in_arm(Elab *e, const Branch *branch, int side, Value other, bool varied) {
    Values leaves = leaves_of(e->cx, other);
    resume_arm(&e->b, branch->arms[side].region);
    for (int i = 0; i < leaves.count; i++) {
        Value *leaf = &leaves.items[i];
        if (leaf->kind != VALUE_TENSOR || leaf->node->region->is_open) continue;
        leaf->node = build_full(&e->b, leaf->node->type, 0);
        if (varied && is_float_tensor(*leaf)) leaf->node = build_bind(&e->b, leaf->node, NULL);
    }
    end_arm(&e->b);
    return with_leaves(&e->b, other, leaves.items);
}

/* Converting a binding would make another, and a derivative would miss the uses of the first. */
static bool can_merge(Elab *e, Value a, Value b, bool varied) {
    if (a.kind != VALUE_TENSOR) return same_leaf(a, b);
    bool splits_binding = varied && is_float_tensor(a) && is_float_tensor(b) &&
                          a.node->type.dtype != b.node->type.dtype;
    count_steps(e, 1);
    return same_shape(a.node->type, b.node->type) && !splits_binding;
}

static void convert_in_arm(Elab *e, const Arm *arm, Value *leaf, Precision precision, bool varied) {
    Node *before = leaf->node;
    resume_arm(&e->b, arm->region);
    *leaf = convert_to(e, *leaf, precision);
    if (varied && leaf->node != before && is_float(precision.dtype))
        leaf->node = build_bind(&e->b, leaf->node, NULL);
    end_arm(&e->b);
}

/* A literal result waits for the type of those in later sections, unless that would bring f64 to
 * a model in f32. */
static Precision merged_precision(Elab *e, const Branch *branch, const MergePair *pair,
                                  const Value *both) {
    Precision common = common_precision(e, both, 2);
    bool waits = !pair->name && e->scope.frame->has_later_sections &&
                 (!is_float(common.dtype) || e->working == F64);
    return waits ? common : chosen_precision(e, common, branch->condition);
}

/* Gives both sides one type. False if they can have none. */
static bool unify_types(Elab *e, const Branch *branch, MergePair *pair) {
    if (!same_structure(pair->sides[0], pair->sides[1])) return false;
    bool varied = pair->name && is_varied(e, pair->name);
    Values leaves[] = {leaves_of(e->cx, pair->sides[0]), leaves_of(e->cx, pair->sides[1])};
    for (int i = 0; i < leaves[0].count; i++) {
        Value both[] = {leaves[0].items[i], leaves[1].items[i]};
        if (same_leaf(both[0], both[1])) continue;
        if (!can_merge(e, both[0], both[1], varied)) return false;
        Precision precision = merged_precision(e, branch, pair, both);
        for (int side = 0; side < 2; side++)
            convert_in_arm(e, &branch->arms[side], &leaves[side].items[i], precision, varied);
    }
    for (int side = 0; side < 2; side++)
        pair->sides[side] = with_leaves(&e->b, pair->sides[side], leaves[side].items);
    return true;
}

static Value merge(Elab *e, const Branch *branch, const MergePair *pair) {
    Values leaves = leaves_of(e->cx, pair->sides[0]);
    Values others = leaves_of(e->cx, pair->sides[1]);
    for (int i = 0; i < leaves.count; i++) {
        Value *leaf = &leaves.items[i];
        if (leaf->kind != VALUE_TENSOR) continue;
        leaf->node = build_merge(&e->b, branch->node, leaf->node, others.items[i].node);
    }
    Value merged = with_leaves(&e->b, pair->sides[0], leaves.items);
    if (!keeps_result_names(merged, pair->sides[1])) merged = without_result_names(&e->b, merged);
    if (pair->name) name_nodes(e, pair->name, merged);
    return merged;
}

static Value unbound_after_branch(Elab *e, const Branch *branch, const MergePair *pair) {
    const Value *sides = pair->sides;
    for (int side = 0; side < 2; side++)
        if (sides[side].kind == VALUE_UNBOUND && sides[side].unbound_reason) return sides[side];
    if (sides[0].kind == VALUE_UNBOUND && sides[1].kind == VALUE_UNBOUND) return sides[0];
    UnboundReason *unbound_reason = NEW(e->cx, UnboundReason);
    unbound_reason->condition = branch->condition;
    if (sides[0].kind == VALUE_UNBOUND || sides[1].kind == VALUE_UNBOUND)
        unbound_reason->reason = format(e->cx,
                                        "only one branch of the 'if' at line %d binds it\n"
                                        "help: bind it before the 'if', or in every branch",
                                        span_line(branch->at));
    else
        unbound_reason->reason =
            format(e->cx,
                   "the branches of the 'if' at line %d leave it as %s and as %s\n"
                   "help: which one runs is not known, so both need one shape and type",
                   span_line(branch->at), describe(e->cx, sides[0]), describe(e->cx, sides[1]));
    return (Value){.kind = VALUE_UNBOUND, .unbound_reason = unbound_reason};
}

/* What a loop carries from a scalar start takes its shape on the first trip that updates it. That
 * may be any trip, if the loop is dynamic or jumps. */
static void broadcast_scalar_starts(Elab *e, const Branch *branch, MergePair *pair, Value start) {
    const Arm *arms = branch->arms;
    bool jumps = arms[0].jumps.has_left[EXTENT_TRIP] || arms[1].jumps.has_left[EXTENT_TRIP];
    if (!(jumps || innermost_loop(e)->is_dynamic) || !same_structure(start, pair->sides[0]) ||
        !same_structure(start, pair->sides[1]))
        return;
    Values starts = leaves_of(e->cx, start);
    for (int side = 0; side < 2; side++) {
        Values leaves = leaves_of(e->cx, pair->sides[side]);
        Values others = leaves_of(e->cx, pair->sides[!side]);
        resume_arm(&e->b, arms[side].region);
        FOR_EACH_INDEXED(i, leaf, leaves) {
            if (leaf.kind != VALUE_TENSOR || leaf.node->type.rank ||
                starts.items[i].node->type.rank)
                continue;
            Type type = others.items[i].node->type;
            Node *node = build_broadcast(&e->b, leaf.node, type.rank, type.dims);
            bool needs_binding = type.rank && is_float_tensor(leaf) && is_varied(e, pair->name);
            leaves.items[i].node = needs_binding ? build_bind(&e->b, node, pair->name) : node;
        }
        end_arm(&e->b);
        pair->sides[side] = with_leaves(&e->b, pair->sides[side], leaves.items);
    }
}

static MergePair pair_variable(Elab *e, const Branch *branch, const NameUse *use) {
    const Arm *arms = branch->arms;
    MergePair pair = {{arms[0].variables[use->position], arms[1].variables[use->position]},
                      use->name};
    const Value *start = value_before_loop(e, use->name);
    bool ends_with_trip = start && start->kind == VALUE_UNBOUND;
    for (int side = 0; side < 2; side++)
        if (has_surely_returned(&arms[side]) ||
            (ends_with_trip && has_surely_left(&arms[side].jumps, EXTENT_TRIP)))
            pair.sides[side] =
                placeholder_in_arm(e, branch, side, pair.sides[!side], is_varied(e, use->name));
    if (start && !ends_with_trip) broadcast_scalar_starts(e, branch, &pair, *start);
    if (!unify_types(e, branch, &pair))
        pair.sides[0] = pair.sides[1] = unbound_after_branch(e, branch, &pair);
    return pair;
}

static MergePair pair_results(Elab *e, const Branch *branch) {
    const Arm *arms = branch->arms;
    MergePair pair = {{arms[0].jumps.result, arms[1].jumps.result}, NULL};
    for (int side = 0; side < 2; side++)
        if (!arms[side].jumps.has_left[EXTENT_FUNCTION])
            pair.sides[side] = placeholder_in_arm(e, branch, side, pair.sides[!side], false);
    if (unify_types(e, branch, &pair)) return pair;
    request_unrolling(e, branch->condition, INT64_MAX, "the type of a result depends on it");
    const CallFrame *frame = e->scope.frame;
    bool is_export = !frame->called_at.source && !frame->is_library;
    FAIL(e, "'%s' returns %s on one path and %s on another", frame->symbol->decl->name,
         describe(e->cx, is_export ? pair.sides[0].items[0] : pair.sides[0]),
         describe(e->cx, is_export ? pair.sides[1].items[0] : pair.sides[1]));
}

static Node *merge_flags(Elab *e, const Branch *branch, JumpExtent extent) {
    Node *flags[2] = {branch->arms[0].jumps.has_left[extent],
                      branch->arms[1].jumps.has_left[extent]};
    if (!flags[0] && !flags[1]) return NULL;
    for (int side = 0; side < 2; side++)
        if (!flags[!side] && flags[side]->op == OP_CONSTANT)
            return side ? build_unary(&e->b, OP_NOT, branch->condition) : branch->condition;
    for (int side = 0; side < 2; side++)
        if (!flags[side]) flags[side] = bool_value(&e->b, false).node;
    return build_merge(&e->b, branch->node, flags[0], flags[1]);
}

static void run_branch(Elab *e, Branch *branch) {
    CallFrame *frame = e->scope.frame;
    const Arm *arms = branch->arms;
    const Value *before = save_variables(e, branch->usage);
    run_arm(e, branch, 0);
    restore_variables(e, branch->usage, before);
    run_arm(e, branch, 1);
    set_location(e, branch->at);

    VECTOR(MergePair) pairs = {0};
    bool goes_on = !has_surely_returned(&arms[0]) || !has_surely_returned(&arms[1]);
    FOR_EACH(use, branch->usage->uses)
        if (use->is_bound && goes_on) PUSH(e->cx, pairs, pair_variable(e, branch, use));
    bool may_return =
        arms[0].jumps.has_left[EXTENT_FUNCTION] || arms[1].jumps.has_left[EXTENT_FUNCTION];
    MergePair results = may_return ? pair_results(e, branch) : (MergePair){0};

    branch->node = build_branch(&e->b, branch->condition, arms[0].region, arms[1].region);
    FOR_EACH(pair, pairs) variable_named(e, pair.name)->value = merge(e, branch, &pair);
    if (!goes_on) restore_variables(e, branch->usage, before);
    frame->jumps.result = merge(e, branch, &results);
    for (JumpExtent extent = EXTENT_TRIP; extent < EXTENT_COUNT; extent++)
        frame->jumps.has_left[extent] = merge_flags(e, branch, extent);
}

Node *evaluate_condition(Elab *e, const Expr *expr) {
    Value value = evaluate_expression(e, expr);
    bool is_tensor = value.kind == VALUE_TENSOR;
    if (is_tensor && same_type(value.node->type, scalar_type(BOOL))) return value.node;
    const char *help = "";
    if (is_tensor)
        help = value.node->type.dtype == BOOL ? "\nhelp: where(c, a, b) chooses element by "
                                                "element; any(c) and all(c) give one bool"
                                              : "\nhelp: compare first, as in 'x != 0'";
    FAIL(e, "a condition must be a scalar bool, but this is %s%s", describe(e->cx, value), help);
}

bool run_if(Elab *e, const Stmt *stmt, const Stmts *rest, int first) {
    Node *condition = evaluate_condition(e, stmt->value);
    Node *known = try_constant(e, condition);
    if (known) {
        run_block(e, is_uniformly(known, 1) ? &stmt->body : &stmt->otherwise, 0);
        return false;
    }
    Branch branch = {condition, stmt->value->at, usage_of_statement(e, stmt),
                     .arms = {{.block = &stmt->body}, {.block = &stmt->otherwise}}};
    /* When one side jumps, what follows the `if` belongs to the other. */
    int other = always_jumps(stmt->body) ? 1 : always_jumps(stmt->otherwise) ? 0 : -1;
    bool takes_rest = rest && other >= 0;
    if (takes_rest) {
        branch.arms[other].rest = rest;
        branch.arms[other].first = first;
        branch.usage = usage_of_block(e, rest);
    }
    run_branch(e, &branch);
    return takes_rest;
}

static void run_arm_unless_jumped(Elab *e, Span at, const NameUsage *usage, Arm arm) {
    Jumps jumps = e->scope.frame->jumps;
    Node *has_jumped = jumps.has_left[EXTENT_TRIP];
    for (JumpExtent extent = EXTENT_TRIP; extent < EXTENT_COUNT; extent++)
        if (jumps.has_left[extent] == has_jumped)
            jumps.has_left[extent] = bool_value(&e->b, true).node;
    run_branch(e, &(Branch){has_jumped, at, usage, .arms = {{.jumps = jumps}, arm}});
}

void run_rest_unless_jumped(Elab *e, const Stmts *block, int first) {
    run_arm_unless_jumped(e, block->items[first]->at, usage_of_block(e, block),
                          (Arm){.rest = block, .first = first});
}

void run_unless_jumped(Elab *e, const NameUsage *usage, Action *action, void *state) {
    run_arm_unless_jumped(e, e->b.at, usage, (Arm){.action = action, .state = state});
}
