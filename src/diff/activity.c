#include "diff/activity.h"

#include "base/limits.h"
#include "base/text.h"
#include "graph/callee.h"

#include <inttypes.h>
#include <limits.h>

typedef struct ActivityMark ActivityMark;

typedef struct UseEdge {
    ActivityMark *user;
    struct UseEdge *next;
} UseEdge;

struct ActivityMark {
    Node *node;
    UseEdge *uses;
    bool is_active;
};

typedef VECTOR(ActivityMark *) ActivityMarks;

static const char *unrolling_note(const DiffState *d) {
    const Node *loop = d->unrolled_loop;
    if (!loop) return "";
    return format(
        d->cx,
        "\nnote: the %" PRId64
        " trips of the loop on line %d were unrolled, since the derivative on line %d depends on "
        "its variable through values that the loop carries\n"
        "help: take the derivative once, after the loop, or cut the link with stop_gradient",
        loop->regions[0]->loop.trips, span_line(loop->at), span_line(d->unrolled_for->at));
}

void count_visit(DiffState *d) {
    if (++d->visits > LIMIT_DERIVATIVE_VISITS)
        fail_at(d->cx, d->at,
                "the model's derivatives together go back through more than the limit of %d "
                "operations%s",
                LIMIT_DERIVATIVE_VISITS, unrolling_note(d));
}

static bool holds_floats(const Node *node) {
    return node->op != OP_CONSTANT && is_float(node->type.dtype) && element_count(node->type) > 0;
}

bool is_differentiable_in(const Node *node, int operand) {
    if (node->op == OP_PART || node->op == OP_RESULT) return true;
    if (!holds_floats(node->operands[operand])) return false;
    switch (node->op) {
    case OP_CONVERT:
    case OP_WHERE: return true;
    case OP_STOP_GRADIENT: return false;
    case OP_WITH_GRADIENT: return operand == 1;
    case OP_BARRIER: return operand == 0;
    case OP_DERIVATIVE:
        return operand < node->derivative.y_count ||
               operand >= node->derivative.y_count + node->derivative.x_count;
    default: return !is_elementwise(node->op) || op_table[node->op].slopes[operand];
    }
}

static ActivityMark *visit(DiffState *d, Activity *activity, ActivityMarks *visits, Node *node) {
    ActivityMark *found = map_get(&activity->marks, node);
    if (found) return found;
    count_visit(d);
    found = NEW(d->cx, ActivityMark);
    found->node = node;
    map_put(d->cx, &activity->marks, node, found);
    PUSH(d->cx, *visits, found);
    return found;
}

/* Finds what the ys depend on, but stops at nodes too old to depend on an x. */
static void walk_back(DiffState *d, Activity *activity, Nodes ys, Nodes xs, const Region *scope) {
    int oldest = INT_MAX;
    FOR_EACH(x, xs)
        if (x->id < oldest) oldest = x->id;
    ActivityMarks visits = {0};
    FOR_EACH(y, ys)
        if (holds_floats(y)) visit(d, activity, &visits, y);
    FOR_EACH(user, visits) {
        const Node *node = user->node;
        bool is_leaf = node->id <= oldest || node->op == OP_CARRY;
        if (is_leaf && region_contains(node->region, scope)) continue;
        for (int i = 0; i < node->operand_count; i++) {
            if (!is_differentiable_in(node, i)) continue;
            ActivityMark *used = visit(d, activity, &visits, node->operands[i]);
            used->uses = duplicate(d->cx, &(UseEdge){user, used->uses}, 1, sizeof(UseEdge));
        }
    }
}

static ActivityMarks activate(Context *cx, const Activity *activity, Nodes xs) {
    ActivityMarks active = {0};
    FOR_EACH(x, xs) {
        ActivityMark *start = map_get(&activity->marks, x);
        if (!start || start->is_active) continue;
        start->is_active = true;
        PUSH(cx, active, start);
    }
    FOR_EACH(used, active) {
        for (const UseEdge *use = used->uses; use; use = use->next) {
            if (!use->user->is_active) PUSH(cx, active, use->user);
            use->user->is_active = true;
        }
    }
    return active;
}

static Nodes *members_of(Context *cx, Activity *activity, const void *key) {
    Nodes *members = map_get(&activity->members, key);
    if (!members) map_put(cx, &activity->members, key, members = NEW(cx, Nodes));
    return members;
}

/* An exit is dealt with at its owner's place, so all that it takes from outside must be older. One
 * that is active only as an x has nothing to do with its owner. */
static void add_exit(Context *cx, Activity *activity, Nodes *steps, Node *exit) {
    Node *owner = exit->operands[0];
    bool is_fed = false;
    for (int i = 1; i < exit->operand_count; i++) {
        const Node *value = exit->operands[i];
        if (!is_active(activity, value)) continue;
        REQUIRE(cx, value->id < owner->id || value->region->owner == owner);
        is_fed = true;
    }
    if (!is_fed) return;
    Nodes *exits = members_of(cx, activity, owner);
    if (!exits->count) PUSH(cx, *steps, owner);
    PUSH(cx, *exits, exit);
}

static void put_in_order(Context *cx, Activity *activity, ActivityMarks active,
                         const Region *scope) {
    Nodes steps = {0};
    FOR_EACH(found, active) {
        Node *node = found->node;
        if (node->op == OP_CALL && !node->callee->jvp) activity->lacks_forward_rule = true;
        if (node->op == OP_RESULT) {
            Nodes *results = members_of(cx, activity, node->operands[0]);
            PUSH(cx, *results, node);
        } else if (is_exit(node->op))
            add_exit(cx, activity, &steps, node);
        else if (node->op != OP_CARRY)
            PUSH(cx, steps, node);
    }
    sort_oldest_first(steps);
    FOR_EACH(node, steps) {
        bool is_outer = region_contains(node->region, scope);
        Nodes *members = is_outer ? &activity->outer : members_of(cx, activity, node->region);
        PUSH(cx, *members, node);
    }
}

Activity *find_activity(DiffState *d, Nodes ys, Nodes xs, const Region *scope) {
    Activity *activity = NEW(d->cx, Activity);
    walk_back(d, activity, ys, xs, scope);
    ActivityMarks active = activate(d->cx, activity, xs);
    put_in_order(d->cx, activity, active, scope);
    return activity;
}

bool is_active(const Activity *activity, const Node *node) {
    const ActivityMark *found = map_get(&activity->marks, node);
    return found && found->is_active;
}

static Nodes members_or_none(const Activity *activity, const void *key) {
    const Nodes *members = map_get(&activity->members, key);
    return members ? *members : (Nodes){0};
}

Nodes active_nodes(const Activity *activity, const Region *region) {
    return members_or_none(activity, region);
}

Nodes active_exits(const Activity *activity, const Node *owner) {
    return members_or_none(activity, owner);
}
