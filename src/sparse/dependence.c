#include "sparse/dependence.h"

#include "base/limits.h"

#include <inttypes.h>

enum {
    /* A longer tensor is not copied on each trip, though updating it weakly loses precision. */
    MOST_COPIED_CELLS = 1024,
    MOST_FOLLOWED_TRIPS = 1 << 21,
    MOST_FOLLOWED_DYNAMIC_TRIPS = 1 << 16,
};

typedef struct NodeState NodeState;
typedef VECTOR(NodeState *) NodeStates;

/* A merge uses each arm's value at the end of that arm. */
typedef struct CellUse {
    const Node *user;
    const Region *region;
    const struct CellUse *earlier;
} CellUse;

struct NodeState {
    CellStep step;
    Cells *now;
    Cells *own, *spare; /* made afresh for each question, so earlier answers stay */
    int question;       /* the last that needed it */
    bool is_settled;    /* `now` holds for good */
    bool was_carried;   /* of a carry: its cells, before its loop */
    bool runs_one_arm;  /* of a branch, this time */
    const CellUse *last_use;

    /* Of an owner: what this question needs of it. */
    NodeStates steps[2], carries, exits;
};

struct Dependence {
    CellRules rules;
    Span at;
    NodeStates states; /* by id */
    int question;
    const Region *watched_loop;
    TripVisit *visit;
    void *visitor;
    bool has_stopped;
};

static const Cells *recall_cells(void *runner, const Node *node) {
    const Dependence *d = runner;
    const NodeState *state = node->id < d->states.count ? d->states.items[node->id] : NULL;
    if (!state || (state->question != d->question && !state->is_settled)) return NULL;
    bool is_fixed = node->op == OP_COUNTER || node->op == OP_CONSTANT;
    return is_fixed || (is_elementwise(node->op) && state->now->holder == node) ? state->now : NULL;
}

Dependence *new_dependence(Context *cx, Span at) {
    Dependence *d = NEW(cx, Dependence);
    *d = (Dependence){{cx, .sets = new_index_sets(cx), .recall = recall_cells, .runner = d},
                      .at = at};
    return d;
}

CellRules *rules_of(Dependence *d) {
    return &d->rules;
}

static Cells *new_cells(Dependence *d, const Node *node) {
    Cells *cells = NEW(d->rules.cx, Cells);
    cells->count = element_count(node->type);
    fill_cells(cells, unknown_cell(EMPTY_SET));
    return cells;
}

static NodeState *new_node_state(Dependence *d, const Node *node) {
    Context *cx = d->rules.cx;
    while (d->states.count <= node->id) PUSH(cx, d->states, NULL);
    NodeState *state = d->states.items[node->id] = NEW(cx, NodeState);
    state->step = (CellStep){node, .operands = NEW_ARRAY(cx, Cells *, node->operand_count)};
    state->is_settled = node->op == OP_CONSTANT || node->op == OP_INPUT;
    if (state->is_settled) state->now = new_cells(d, node);
    if (node->op != OP_CONSTANT || !state->now->count) return state;
    state->now->is_uniform = node->constant.is_uniform;
    state->now->every = node->constant.elements[0];
    state->now->elements = (Scalar *)node->constant.elements;
    for (int64_t i = 0; i < (state->now->is_uniform ? 1 : state->now->count); i++)
        if (!is_known_cell(node->constant.elements[i])) state->now = new_cells(d, node);
    return state;
}

static NodeState *state_of(Dependence *d, const Node *node) {
    NodeState *state = node->id < d->states.count ? d->states.items[node->id] : NULL;
    return state ? state : new_node_state(d, node);
}

static Cells *operand_cells(Dependence *d, const Node *node, int operand) {
    return state_of(d, node->operands[operand])->now;
}

const Cells *watched_cells(Dependence *d, const Node *node) {
    return state_of(d, node)->now;
}

Cells *pin_cells(Dependence *d, const Node *node) {
    NodeState *state = state_of(d, node);
    state->is_settled = true;
    return state->now = new_cells(d, node);
}

void make_seed(Dependence *d, const Node *node) {
    Cells *cells = pin_cells(d, node);
    Scalar *elements = writable_cells(&d->rules, cells);
    for (int64_t i = 0; i < cells->count; i++)
        elements[i] = unknown_cell(set_of_one(d->rules.sets, i));
}

static void want(Dependence *d, const Node *node, NodeStates *wanted) {
    NodeState *state = state_of(d, node);
    if (state->is_settled || state->question == d->question) return;
    *state = (NodeState){state->step, .question = d->question};
    state->now = state->own = new_cells(d, node);
    PUSH(d->rules.cx, *wanted, state);
    if (node->region->owner) want(d, node->region->owner, wanted);
}

static bool is_wanted(Dependence *d, const Node *node) {
    const NodeState *state = node->id < d->states.count ? d->states.items[node->id] : NULL;
    return state && state->question == d->question && !state->is_settled;
}

static void note_use(Dependence *d, const Node *used, const Node *user, const Region *region) {
    NodeState *state = state_of(d, used);
    if (state->is_settled) return;
    CellUse use = {user, region, state->last_use};
    state->last_use = duplicate(d->rules.cx, &use, 1, sizeof use);
}

/* Lists the wanted nodes in the order in which they run, and so finds the last uses of each. */
static void plan_region(Dependence *d, const Region *region, NodeStates *steps) {
    FOR_EACH(node, region->nodes) {
        if (!is_wanted(d, node) || (is_exit(node->op) && node->op != OP_RESULT)) continue;
        NodeState *state = state_of(d, node);
        PUSH(d->rules.cx, *steps, state);
        for (int i = 0; i < node->operand_count; i++) note_use(d, node->operands[i], node, region);
        FOR_EACH(carry, state->carries)
            note_use(d, carry->step.node->operands[0], carry->step.node, region);
        for (int i = 0; i < region_count(node); i++) {
            const Region *inner = node->regions[i];
            plan_region(d, inner, &state->steps[i]);
            FOR_EACH(carry, state->carries) note_use(d, carry->step.node->operands[1], node, inner);
            FOR_EACH(exit, state->exits)
                if (exit->step.node->op != OP_FINAL)
                    note_use(d, exit->step.node->operands[1 + i], exit->step.node, inner);
        }
    }
}

/* Returns the steps of the root region. The carries of `cut`, if it is a loop, stay unknown. */
static NodeStates plan_question(Dependence *d, const Region *root, Nodes asked, const Region *cut) {
    Context *cx = d->rules.cx;
    d->question++;
    NodeStates wanted = {0};
    FOR_EACH(node, asked) want(d, node, &wanted);
    FOR_EACH(state, wanted) {
        const Node *node = state->step.node;
        if (node->op == OP_CARRY && node->region == cut) continue;
        if (node->op == OP_CARRY) PUSH(cx, state_of(d, node->region->owner)->carries, state);
        if (is_owner(node->op)) continue;
        for (int i = 0; i < node->operand_count; i++) want(d, node->operands[i], &wanted);
        if (node->op == OP_MERGE) want(d, node->operands[0]->operands[0], &wanted);
        if (is_exit(node->op) && node->op != OP_RESULT)
            PUSH(cx, state_of(d, node->operands[0])->exits, state);
    }
    NodeStates steps = {0};
    plan_region(d, root, &steps);
    FOR_EACH(node, asked) note_use(d, node, NULL, root);
    return steps;
}

static bool is_in_other_arm(const Region *other, const Region *region, const Region *outermost) {
    for (; region != outermost; region = region->parent)
        if (region_contains(region->owner->regions[region == region->owner->regions[0]], other))
            return true;
    return false;
}

/* Whether nothing will read the cells of `given` after this use, in `region`. */
static bool is_last_use(Dependence *d, const Node *given, const Node *user, const Region *region) {
    const NodeState *giver = state_of(d, given);
    if (giver->question != d->question || giver->now->holder != given) return false;
    for (const Region *arm = region; arm != given->region; arm = arm->parent)
        if (arm->kind != REGION_ARM || !state_of(d, arm->owner)->runs_one_arm) return false;
    const CellUse *use = giver->last_use;
    while (use && is_in_other_arm(use->region, region, given->region)) use = use->earlier;
    return use && use->user == user;
}

/* The cells of the user's first operand, for it to change: those very ones, or else a copy. */
static Cells *take_over(Dependence *d, NodeState *user, const Region *region) {
    const Node *node = user->step.node, *given = node->operands[0];
    NodeState *giver = state_of(d, given);
    bool is_free = given != node->operands[1] && is_last_use(d, given, node, region);
    if (is_free) giver->is_settled = false;
    Cells *cells = is_free ? giver->now : user->own;
    copy_cells(&d->rules, cells, giver->now);
    cells->holder = node;
    return cells;
}

static void run_put(Dependence *d, NodeState *state) {
    const Node *node = state->step.node;
    Cells *base = state->step.operands[0];
    bool is_weak = base->is_carried && base->count > MOST_COPIED_CELLS &&
                   base != state->step.operands[1] &&
                   !is_last_use(d, node->operands[0], node, node->region);
    if (is_weak) base->holder = NULL;
    state->now = is_weak ? base : take_over(d, state, node->region);
    put_cells(&d->rules, &state->step, state->now, is_weak);
}

static void run_steps(Dependence *d, NodeStates steps);

static void share_cells(NodeState *state, Cells *cells) {
    state->now = cells;
    cells->holder = NULL;
}

static void run_branch(Dependence *d, NodeState *branch) {
    const Node *node = branch->step.node;
    Scalar condition =
        branch->exits.count ? cell_at(operand_cells(d, node, 0), 0) : unknown_cell(EMPTY_SET);
    int taken = !condition.whole;
    branch->runs_one_arm = is_known_cell(condition) && !d->watched_loop;
    for (int arm = 0; arm < 2; arm++)
        if (!branch->runs_one_arm || arm == taken) run_steps(d, branch->steps[arm]);
    FOR_EACH(merge, branch->exits) {
        const Node *exit = merge->step.node;
        Cells *first = operand_cells(d, exit, 1), *second = operand_cells(d, exit, 2);
        if (is_known_cell(condition) || first == second) {
            bool inherits = branch->runs_one_arm && node->region->parent &&
                            is_last_use(d, exit->operands[1 + taken], exit, node->regions[taken]);
            share_cells(merge, taken ? second : first);
            if (inherits) merge->now->holder = exit;
            continue;
        }
        copy_cells(&d->rules, merge->now = merge->own, first);
        join_into(&d->rules, merge->now, second);
        merge->now->holder = merge->step.node;
    }
}

/* As if all at once. A trip that may not run leaves the old cells true too. */
static void pass_carries(Dependence *d, NodeStates carries, bool may_not_run) {
    FOR_EACH(carry, carries) {
        Cells *next = carry->step.operands[1] = operand_cells(d, carry->step.node, 1);
        if (next == carry->now || !next->is_carried) continue;
        if (!carry->spare) carry->spare = new_cells(d, carry->step.node);
        copy_cells(&d->rules, carry->step.operands[1] = carry->spare, next);
    }
    FOR_EACH(carry, carries) {
        (may_not_run ? join_into : copy_cells)(&d->rules, carry->now, carry->step.operands[1]);
        carry->now->holder = may_not_run ? NULL : carry->step.node;
    }
}

/* Into the trip's own row, or with no counter into every row. */
static void stack_items(Dependence *d, const NodeState *loop, int64_t counter) {
    FOR_EACH(exit, loop->exits) {
        if (exit->step.node->op != OP_STACK) continue;
        const Cells *item = operand_cells(d, exit->step.node, 1);
        Cells *stack = exit->own;
        if (item->is_uniform && stack->is_uniform && item->every.whole == stack->every.whole)
            continue;
        Scalar *elements = writable_cells(&d->rules, stack);
        int64_t first = counter < 0 ? 0 : counter * item->count;
        int64_t count = counter < 0 ? stack->count : item->count;
        for (int64_t i = 0; i < count; i++) elements[first + i] = cell_at(item, i % item->count);
        d->rules.work += count;
    }
}

static void run_trips(Dependence *d, const NodeState *loop) {
    const Region *body = loop->step.node->regions[0];
    Cells *counter = is_wanted(d, body->counter) ? state_of(d, body->counter)->now : NULL;
    for (int64_t trip = 0; trip < body->loop.trips && !d->has_stopped; trip++) {
        int64_t value = body->loop.reversed ? body->loop.trips - 1 - trip : trip;
        if (counter) fill_cells(counter, (Scalar){.whole = value});
        run_steps(d, loop->steps[0]);
        stack_items(d, loop, value);
        if (body == d->watched_loop) d->has_stopped = !d->visit(d->visitor, value);
        pass_carries(d, loop->carries, body->loop.is_dynamic);
    }
}

static int64_t changes_of(NodeStates carries) {
    int64_t changes = 0;
    FOR_EACH(carry, carries) changes += carry->now->changes;
    return changes;
}

static void run_to_fixed_point(Dependence *d, const NodeState *loop) {
    for (int64_t before = -1, after = 0; before != after;) {
        before = changes_of(loop->carries);
        run_steps(d, loop->steps[0]);
        pass_carries(d, loop->carries, true);
        after = changes_of(loop->carries);
    }
    stack_items(d, loop, -1);
}

static bool is_dynamic_loop(const Node *node) {
    return node->op == OP_LOOP && node->regions[0]->loop.is_dynamic;
}

/* The bounds of nested dynamic loops multiply to far more than the trips that they make. */
static bool should_follow_counter(const Region *body) {
    if (!body->loop.is_dynamic) return body->loop.trips <= MOST_FOLLOWED_TRIPS;
    for (const Region *outer = body->parent; outer; outer = outer->parent)
        if (outer->loop.is_dynamic) return false;
    return body->loop.trips <= MOST_FOLLOWED_DYNAMIC_TRIPS && !holds_node(body, is_dynamic_loop);
}

static void run_loop(Dependence *d, const NodeState *loop) {
    const Region *body = loop->step.node->regions[0];
    bool follows_counter = should_follow_counter(body);
    FOR_EACH(carry, loop->carries) {
        Cells *cells = carry->now = take_over(d, carry, body->parent);
        carry->was_carried = cells->is_carried;
        cells->is_carried = true;
        if (body->loop.is_dynamic || !follows_counter) cells->holder = NULL;
    }
    FOR_EACH(exit, loop->exits) fill_cells(exit->now = exit->own, unknown_cell(EMPTY_SET));
    (follows_counter ? run_trips : run_to_fixed_point)(d, loop);
    FOR_EACH(carry, loop->carries) carry->now->is_carried = carry->was_carried;
    FOR_EACH(exit, loop->exits) {
        if (exit->step.node->op == OP_FINAL) exit->now = operand_cells(d, exit->step.node, 1);
        exit->now->holder = exit->step.node;
    }
}

static void gather_operands(Dependence *d, NodeState *state) {
    const Node *node = state->step.node;
    for (int i = 0; i < node->operand_count; i++)
        state->step.operands[i] = operand_cells(d, node, i);
}

static void run_step(Dependence *d, NodeState *state) {
    const Node *node = state->step.node;
    if (node->op == OP_LOOP) {
        run_loop(d, state);
    } else if (node->op == OP_BRANCH) {
        run_branch(d, state);
    } else if (node->op == OP_CHECKPOINT) {
        run_steps(d, state->steps[0]);
        FOR_EACH(exit, state->exits) share_cells(exit, operand_cells(d, exit->step.node, 1));
    } else if (node->op == OP_PUT || node->op == OP_PUT_ADD) {
        gather_operands(d, state);
        run_put(d, state);
    } else {
        gather_operands(d, state);
        compute_cells(&d->rules, &state->step, state->now);
        state->now->holder = node;
    }
    if (++d->rules.work > LIMIT_PATTERN_STEPS)
        fail_at(d->rules.cx, d->at,
                "finding the pattern of this result takes more than the limit of %" PRId64
                " steps\nnote: it had come to line %d\n"
                "help: if the matrix is mostly full, leave out 'sparse'",
                LIMIT_PATTERN_STEPS, span_line(node->at));
}

static void run_steps(Dependence *d, NodeStates steps) {
    for (int i = 0; i < steps.count; i++) run_step(d, steps.items[i]);
}

/* Of the loop `cut`, it runs the body just once. */
static void answer(Dependence *d, Nodes asked, const Region *cut) {
    const Region *root = asked.items[0]->region;
    while (root->parent) root = root->parent;
    NodeStates steps = plan_question(d, root, asked, cut);
    FOR_EACH(state, steps) {
        if (cut && state->step.node == cut->owner)
            run_steps(d, state->steps[0]);
        else
            run_step(d, state);
        state->is_settled = !is_owner(state->step.node->op);
        FOR_EACH(exit, state->exits) exit->is_settled = true;
    }
}

const Cells *cells_of(Dependence *d, Node *node) {
    if (!state_of(d, node)->is_settled) answer(d, (Nodes){&node, 1, 1}, NULL);
    return state_of(d, node)->now;
}

const Cells *cells_on_any_trip(Dependence *d, const Region *body, Node *node) {
    answer(d, (Nodes){&node, 1, 1}, body);
    return state_of(d, node)->now;
}

bool watch_trips(Dependence *d, const Region *body, Nodes watched, TripVisit *visit, void *state) {
    if (body->loop.trips > MOST_FOLLOWED_TRIPS) return false;
    PUSH(d->rules.cx, watched, body->counter);
    d->watched_loop = body;
    d->visit = visit;
    d->visitor = state;
    answer(d, watched, NULL);
    bool has_finished = !d->has_stopped;
    d->watched_loop = NULL;
    d->has_stopped = false;
    return has_finished;
}

bool find_viewed_positions(Dependence *d, const Node *node, int32_t *positions, int64_t stride) {
    NodeState *state = state_of(d, node);
    for (int i = node->op == OP_TAKE ? 1 : 2; !d->watched_loop && i < node->operand_count; i++)
        cells_of(d, node->operands[i]);
    gather_operands(d, state);
    unsigned unknown = 0;
    int64_t size = element_count(node->operands[0]->type);
    for (int64_t i = 0, count = element_count(view_type(node)); i < count; i++) {
        int64_t at = viewed_position(&d->rules, &state->step, i, &unknown);
        positions[i * stride] = at >= 0 && at < size ? (int32_t)at : -1;
    }
    return !unknown;
}
