/* Scalar replacement of small tensors: takes their scalars through loops and branches, and unrolls
 * the loops that turn out small. scalarise_ops.c has the rule for each op. */
#include "opt/scalarise_ops.h"

#include "base/text.h"

#include <math.h>

enum {
    MOST_CARRIED_SCALARS = 64,
    ALWAYS_CARRIED_AS_SCALARS = 4,
    MOST_UNROLLED_TRIPS = 8,
    MOST_UNROLLED_DIRECTIONS = 64,
    /* What a copy of each costs in code, counted in scalar operations. */
    KERNEL_COST = 60,
    LOOP_COST = 400,
    /* Of running directions in lanes: in all, and for each element of a result. */
    LANES_COST = 200,
    TRANSPOSE_COST = 4,
    /* Of the budget, for a loop whose unrolling only saves its overhead. */
    PLAIN_LOOP_SHARE = 8,
};

/* A value as one tensor, as its scalars, or as both. */
typedef struct {
    Node *whole;
    Node **elements;
} SplitValue;

static SplitValue form_of(Scalariser *s, Node *old) {
    Node **elements = split_form(s, old);
    return (SplitValue){elements ? NULL : copy_of(s->copier, old), elements};
}

static Node *set_form(Scalariser *s, Node *old, SplitValue form) {
    if (form.elements && old->type.rank == 0) form = (SplitValue){form.elements[0], NULL};
    set_split_form(s, old, form.elements);
    int64_t count = form.elements && old->name ? element_count(old->type) : 0;
    for (int64_t i = 0; i < count; i++)
        if (!form.elements[i]->name && form.elements[i]->op != OP_CONSTANT)
            form.elements[i]->name =
                count == 1 ? old->name : format(s->copier->b->cx, "%s_%d", old->name, (int)i);
    if (form.elements && map_get(&s->outputs, old)) form.whole = whole_form(s, old);
    set_copy(s->copier, old, form.whole);
    return form.whole;
}

static bool is_live(const Scalariser *s, const Node *old) {
    return s->copier->live[old->id];
}

static void pass_carries(Scalariser *s, const Region *body, int operand) {
    SplitValue *forms = NEW_ARRAY(s->copier->b->cx, SplitValue, body->carries.count);
    for (int i = 0; i < body->carries.count; i++)
        if (is_live(s, body->carries.items[i]))
            forms[i] = form_of(s, body->carries.items[i]->operands[operand]);
    for (int i = 0; i < body->carries.count; i++)
        if (is_live(s, body->carries.items[i])) set_form(s, body->carries.items[i], forms[i]);
}

static bool can_stack_as_scalars(Nodes exits) {
    FOR_EACH(exit, exits)
        if (exit->op == OP_STACK && element_count(exit->type) > MOST_SPLIT_ELEMENTS) return false;
    return true;
}

/* Whether a trip looks up constants, among which are zeros or ones that its copy would fold. */
static bool reads_foldable_table(const Region *body) {
    FOR_EACH(node, body->nodes) {
        const Node *table = node->op == OP_TAKE ? node->operands[0] : node;
        if (table->op != OP_CONSTANT || !is_float(table->type.dtype) ||
            element_count(table->type) > MOST_SPLIT_ELEMENTS)
            continue;
        for (int64_t i = 0; i < element_count(table->type); i++) {
            double size = fabs(constant_element(table, i).real);
            if (size == 0 || size == 1) return true;
        }
    }
    return false;
}

/* Without its tables. */
static BatchPlan plan_lanes(Scalariser *s, const Node *loop) {
    Context *scratch = open_scratch(s->copier->b->cx);
    BatchPlan plan = plan_batch(scratch, &s->planner, loop);
    close_scratch(scratch);
    plan.varying = plan.accumulators = plan.ops = plan.guarded = plan.in_range = (Map){0};
    return plan;
}

/* A Jacobian's directions can share vectors instead of being unrolled, unless the lanes go to the
 * trips of an outer loop. */
static int64_t budget_for_directions(Scalariser *s, const Node *loop) {
    int64_t budget = scalar_budget(s);
    if (s->is_in_lanes) return budget;
    const Region *body = loop->regions[0];
    BatchPlan plan = plan_lanes(s, loop);
    if (!plan.is_one_vector || !has_vector_variables(s->target) || holds_op(body, OP_LOOP))
        return budget;
    int64_t strip = 0;
    FOR_EACH(node, body->nodes)
        if (is_live(s, node) && node->op != OP_TAKE && node->op != OP_RESHAPE)
            strip += element_count(node->type) * (node->op == OP_CONCAT ? TRANSPOSE_COST : 1);
    /* In a strip of its own, a group of directions keeps some of its zeros. */
    int64_t halves = plan.unrolls_strips ? strip_count(&plan) + 1 : 2 * strip_count(&plan);
    int64_t in_lanes = s->spent + LANES_COST + halves * strip / 2;
    return in_lanes < budget ? in_lanes : budget;
}

/* Tries it, since only folding shows the cost. What a failed try leaves behind is dead. */
static bool try_unrolling(Scalariser *s, const Node *loop) {
    Builder *b = s->copier->b;
    const Region *body = loop->regions[0];
    Nodes exits = exits_of(&s->planner.exits, loop);
    if (body->loop.trips > (body->loop.is_basis ? MOST_UNROLLED_DIRECTIONS : MOST_UNROLLED_TRIPS) ||
        map_get(&s->kept_rolled, loop) || !can_stack_as_scalars(exits) ||
        holds_trait(body, TRAIT_CHECK))
        return false;
    if (body->loop.is_dynamic || (body->loop.is_basis && !s->unrolls_jacobians)) return false;
    int64_t before = s->spent;
    int64_t budget = s->target->scalar_budget;
    bool may_fold = body->loop.is_basis || (!s->target->saves_code && reads_foldable_table(body));
    if (!may_fold && before + budget / PLAIN_LOOP_SHARE < budget)
        budget = before + budget / PLAIN_LOOP_SHARE;
    if (body->loop.is_basis) budget = budget_for_directions(s, loop);
    Node ***stacks = NEW_ARRAY(b->cx, Node **, exits.count);
    bool dropped_zero_signs = b->drops_zero_signs;
    b->drops_zero_signs |= body->loop.is_basis;
    pass_carries(s, body, 0);
    for (int64_t trip = 0; trip < body->loop.trips && s->spent <= budget; trip++) {
        int64_t counter = body->loop.reversed ? body->loop.trips - 1 - trip : trip;
        map_put(b->cx, &s->copier->copies, body->counter, build_index(b, counter));
        copy_region(s->copier, body);
        for (int i = 0; i < exits.count; i++) {
            if (exits.items[i]->op != OP_STACK) continue;
            if (!stacks[i])
                stacks[i] = NEW_ARRAY(b->cx, Node *, element_count(exits.items[i]->type));
            Node *item = exits.items[i]->operands[1];
            Node **elements = elements_of(s, item);
            int64_t count = element_count(item->type);
            for (int64_t k = 0; k < count; k++) stacks[i][counter * count + k] = elements[k];
            if (!split_form(s, item)) s->spent += count;
        }
        pass_carries(s, body, 1);
    }
    b->drops_zero_signs = dropped_zero_signs;
    if (s->spent > budget) {
        s->spent = before;
        map_put(b->cx, &s->kept_rolled, loop, loop);
        return false;
    }
    for (int i = 0; i < exits.count; i++) {
        Node *exit = exits.items[i];
        map_put(b->cx, &s->columns, exit, NULL);
        set_form(s, exit,
                 stacks[i] ? (SplitValue){NULL, stacks[i]} : form_of(s, exit->operands[1]));
    }
    return true;
}

/* Whether the value is last updated at run-time indices, for which scalars would be packed again.
 */
static bool is_scattered_into(const Node *next) {
    while (next->op == OP_MERGE)
        next = next->operands[next->operands[1]->region == next->operands[0]->regions[0] ? 1 : 2];
    return (next->op == OP_PUT || next->op == OP_PUT_ADD) && next->operand_count > 2;
}

static void begin_carry(Scalariser *s, Region *body, Node *old) {
    Builder *b = s->copier->b;
    int64_t count = element_count(old->type);
    b->at = old->at;
    bool stays_whole = old->type.rank == 0 || count == 0 || is_scattered_into(old->operands[1]) ||
                       (count > ALWAYS_CARRIED_AS_SCALARS && !map_get(&s->split_carries, old));
    b->region = body->parent; /* an indexed read is not hoisted out of a dynamic loop */
    Node *whole = stays_whole ? whole_form(s, old->operands[0]) : NULL;
    Node **elements = stays_whole ? NULL : elements_of(s, old->operands[0]);
    b->region = body;
    if (whole) {
        set_form(s, old, (SplitValue){build_carry(b, body, whole), NULL});
        return;
    }
    for (int64_t i = 0; i < count; i++) elements[i] = build_carry(b, body, elements[i]);
    set_form(s, old, (SplitValue){NULL, elements});
}

/* Returns false if the body should be made again with this carry split. */
static bool end_carry(Scalariser *s, Node *old) {
    Builder *b = s->copier->b;
    Node *next = old->operands[1];
    Node **carries = split_form(s, old);
    if (carries) {
        Node **elements = elements_of(s, next);
        for (int64_t i = 0; i < element_count(old->type); i++) set_next(b, carries[i], elements[i]);
        return true;
    }
    set_next(b, copy_of(s->copier, old), whole_form(s, next));
    if (!split_form(s, next) || element_count(old->type) > MOST_CARRIED_SCALARS ||
        is_scattered_into(next))
        return true;
    map_put(b->cx, &s->split_carries, old, old);
    return false;
}

static void finish_exit(Scalariser *s, Node *loop, Node *old, Node *item) {
    Builder *b = s->copier->b;
    if (old->op == OP_TRIP_COUNT) {
        set_form(s, old, (SplitValue){build_trip_count(b, loop), NULL});
        return;
    }
    Node *inner = old->operands[1];
    Node **parts = split_form(s, inner) ? elements_of(s, inner) : NULL;
    b->at = old->at;
    for (int64_t i = 0; parts && i < element_count(inner->type); i++)
        parts[i] = old->op == OP_FINAL ? build_final(b, parts[i]) : build_stack(b, loop, parts[i]);
    if (old->op == OP_FINAL) {
        set_form(s, old,
                 (SplitValue){parts ? NULL : build_final(b, copy_of(s->copier, inner)), parts});
        return;
    }
    /* Both forms, since those that nothing reads cost nothing. */
    map_put(b->cx, &s->columns, old, parts);
    set_form(s, old, (SplitValue){build_stack(b, loop, item), NULL});
}

static void keep_rolled(Scalariser *s, const Node *old) {
    Builder *b = s->copier->b;
    const Region *old_body = old->regions[0];
    int64_t before = s->spent;
    bool was_in_lanes = s->is_in_lanes;
    bool split_all = s->splits_all;
    if (s->unrolls_jacobians && !was_in_lanes && s->target->vector_bytes) {
        BatchPlan plan = plan_lanes(s, old);
        s->is_in_lanes = plan.width;
        s->splits_all = plan.is_one_vector;
    }
    for (bool settled = false; !settled;) {
        s->spent = 0;
        Region *body = begin_loop_like(s->copier, old_body);
        FOR_EACH(carry, old_body->carries)
            if (is_live(s, carry)) begin_carry(s, body, carry);
        copy_region(s->copier, old_body);
        settled = true;
        FOR_EACH(carry, old_body->carries)
            if (is_live(s, carry)) settled &= end_carry(s, carry);
        if (!settled) abandon_regions(b, body->parent);
    }
    s->is_in_lanes = was_in_lanes;
    s->splits_all = split_all;
    Nodes exits = exits_of(&s->planner.exits, old);
    Nodes items = {0};
    FOR_EACH(exit, exits) PUSH(b->cx, items, whole_form(s, exit->operands[1]));
    Node *loop = end_loop_like(s->copier, old_body);
    for (int i = 0; i < exits.count; i++) finish_exit(s, loop, exits.items[i], items.items[i]);
    s->spent += before + LOOP_COST;
}

/* Both forms of what an arm gives, which must be made while it is open. */
static SplitValue *copy_arm(Scalariser *s, const Node *branch, int arm, bool *splits) {
    Nodes merges = exits_of(&s->planner.exits, branch);
    SplitValue *forms = NEW_ARRAY(s->copier->b->cx, SplitValue, merges.count);
    copy_region(s->copier, branch->regions[arm]);
    for (int i = 0; i < merges.count; i++) {
        Node *value = merges.items[i]->operands[1 + arm];
        bool is_small = element_count(value->type) <= MOST_CARRIED_SCALARS;
        forms[i] = (SplitValue){whole_form(s, value), is_small ? elements_of(s, value) : NULL};
        splits[i] |= is_small && split_form(s, value);
    }
    return forms;
}

static void copy_branch(Scalariser *s, const Node *old) {
    Builder *b = s->copier->b;
    Nodes merges = exits_of(&s->planner.exits, old);
    Node *condition = copy_of(s->copier, old->operands[0]);
    if (condition->op == OP_CONSTANT) {
        int arm = is_uniformly(condition, 0);
        copy_region(s->copier, old->regions[arm]);
        FOR_EACH(merge, merges) set_form(s, merge, form_of(s, merge->operands[1 + arm]));
        return;
    }
    bool *splits = NEW_ARRAY(b->cx, bool, merges.count);
    Region *arms[2];
    SplitValue *forms[2];
    for (int arm = 0; arm < 2; arm++) {
        arms[arm] = begin_arm(b);
        forms[arm] = copy_arm(s, old, arm, splits);
        end_arm(b);
    }
    b->at = old->at;
    Node *branch = build_branch(b, condition, arms[0], arms[1]);
    for (int i = 0; i < merges.count; i++) {
        Node **parts = splits[i] && forms[1][i].elements ? forms[0][i].elements : NULL;
        for (int64_t k = 0; parts && k < element_count(merges.items[i]->type); k++)
            parts[k] = build_merge(b, branch, parts[k], forms[1][i].elements[k]);
        Node *whole = parts ? NULL : build_merge(b, branch, forms[0][i].whole, forms[1][i].whole);
        set_form(s, merges.items[i], (SplitValue){whole, parts});
    }
}

static int64_t operations_since(const Builder *b, int first_id) {
    int64_t count = 0;
    for (const Region *region = b->region; region; region = region->parent)
        for (int i = region->nodes.count - 1; i >= 0 && region->nodes.items[i]->id >= first_id;
             i--) {
            const Node *node = region->nodes.items[i];
            if (is_elementwise(node->op)
                    ? node->op != OP_NEG
                    : is_reduction(node->op) || node->op == OP_PUT || node->op == OP_PUT_ADD)
                count += node->type.rank || !is_elementwise(node->op) ? KERNEL_COST : 1;
        }
    return count;
}

static Node *scalarise_node(Copier *copier, Node *old) {
    Scalariser *s = copier->state;
    s->copier = copier;
    if (is_exit(old->op) && old->op != OP_RESULT)
        return map_get(&copier->copies, old); /* made with its owner */
    if (old->op == OP_LOOP && !try_unrolling(s, old)) keep_rolled(s, old);
    if (old->op == OP_BRANCH) copy_branch(s, old);
    if (is_owner(old->op)) return NULL;

    int first_id = copier->b->graph->node_count;
    SplitValue form = {.elements = try_splitting(s, old)};
    for (int i = 0; !form.elements && i < old->operand_count; i++)
        if (split_form(s, old->operands[i]))
            set_copy(copier, old->operands[i], whole_form(s, old->operands[i]));
    if (!form.elements) form.whole = copy_node(copier, old);
    s->spent += operations_since(copier->b, first_id);
    return set_form(s, old, form);
}

Graph *scalarise(Context *cx, const Graph *graph, const Target *target, bool unrolls_jacobians) {
    Scalariser s = {.target = target,
                    .unrolls_jacobians = unrolls_jacobians,
                    .planner = new_batch_planner(cx, graph, target)};
    FOR_EACH(output, graph->outputs) map_put(cx, &s.outputs, output, output);
    return copy_graph(cx, graph, scalarise_node, &s);
}
