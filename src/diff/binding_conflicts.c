#include "diff/binding_conflicts.h"

#include "diff/activity.h"

#include <limits.h>

static void collect_derivatives(Context *cx, const Region *region, const bool *live, Nodes *found) {
    FOR_EACH(node, region->nodes) {
        if (!live[node->id]) continue;
        if (node->op == OP_DERIVATIVE) PUSH(cx, *found, node);
        for (int i = 0; i < region_count(node); i++)
            collect_derivatives(cx, node->regions[i], live, found);
    }
}

Nodes find_derivatives(Context *cx, const Graph *graph) {
    Nodes found = {0};
    collect_derivatives(cx, graph->root, find_live_nodes(cx, graph), &found);
    return found;
}

typedef struct {
    Nodes nodes;
    Map index;
} NodeSet;

static bool contains(const NodeSet *set, const Node *node) {
    return map_get(&set->index, node);
}

static void insert(DiffState *d, NodeSet *set, Node *node) {
    if (contains(set, node)) return;
    count_visit(d);
    map_put(d->cx, &set->index, node, node);
    PUSH(d->cx, set->nodes, node);
}

static bool is_alias(const Node *node) {
    return node->op == OP_CARRY || node->op == OP_FINAL || node->op == OP_MERGE;
}

Nodes find_aliases(DiffState *d, Nodes xs, bool only_merges) {
    NodeSet found = {0};
    FOR_EACH(x, xs) insert(d, &found, x);
    FOR_EACH(node, found.nodes)
        if (only_merges ? node->op == OP_MERGE : is_alias(node))
            for (int i = is_exit(node->op); i < node->operand_count; i++)
                insert(d, &found, node->operands[i]);
    return found.nodes;
}

/* What some nodes depend on within one trip of the loops around `scope`. */
typedef struct {
    Nodes roots;
    NodeSet set;
    const Region *scope;
    const Region *looked_back; /* the loop whose previous trip this is, if any */
    Map asked;
} Reach;

/* Variables that are bound together, as the fields of a struct are, are followed together. So it is
 * known that a branch gives new bindings either to all of them or to none. */
typedef struct {
    Reach *reach;
    Nodes group;
} ReachQuery;

typedef struct {
    DiffState *d;
    int oldest; /* the id of the oldest binding in question */
    VECTOR(ReachQuery) pending;
} ConflictSearch;

static bool is_open_carry(const Reach *reach, const Node *node) {
    return node->op == OP_CARRY && region_contains(node->region, reach->scope);
}

static Reach *find_reach(ConflictSearch *s, Nodes roots, Nodes blocked, const Region *scope) {
    Reach *reach = NEW(s->d->cx, Reach);
    reach->roots = roots;
    reach->scope = scope;
    NodeSet walls = {0};
    FOR_EACH(node, blocked) insert(s->d, &walls, node);
    FOR_EACH(root, roots)
        if (!contains(&walls, root)) insert(s->d, &reach->set, root);
    FOR_EACH(node, reach->set.nodes) {
        if (is_open_carry(reach, node) || (!node->region->parent && node->id <= s->oldest))
            continue;
        for (int i = 0; i < node->operand_count; i++)
            if (is_differentiable_in(node, i) && !contains(&walls, node->operands[i]))
                insert(s->d, &reach->set, node->operands[i]);
    }
    return reach;
}

static Nodes operands_at(Context *cx, Nodes nodes, int position) {
    Nodes operands = {0};
    FOR_EACH(node, nodes) PUSH(cx, operands, node->operands[position]);
    return operands;
}

static Nodes carries_reached(Context *cx, const Reach *reach, const Region *body) {
    Nodes carries = {0};
    FOR_EACH(carry, body->carries)
        if (contains(&reach->set, carry)) PUSH(cx, carries, carry);
    return carries;
}

/* The reach outside the loop, were this its first trip. */
static Reach *reach_before_loop(ConflictSearch *s, const Reach *reach, const Region *body) {
    Nodes roots = operands_at(s->d->cx, carries_reached(s->d->cx, reach, body), 0);
    FOR_EACH(node, reach->set.nodes)
        if (!region_contains(body, node->region)) PUSH(s->d->cx, roots, node);
    return find_reach(s, roots, (Nodes){0}, body->parent);
}

/* The reach in the previous trip; or, if asked again, in all the trips before that. */
static Reach *reach_in_earlier_trip(ConflictSearch *s, const Reach *reach, const Region *body) {
    Nodes roots = operands_at(s->d->cx, carries_reached(s->d->cx, reach, body), 1);
    Reach *earlier =
        find_reach(s, roots, (Nodes){0}, reach->looked_back == body ? body->parent : body);
    earlier->looked_back = body;
    return earlier;
}

static void add_query(ConflictSearch *s, Reach *reach, Nodes group) {
    PUSH(s->d->cx, s->pending, (ReachQuery){reach, group});
}

/* Aliases that have the same key hold their bindings from the same moment. */
static const void *group_key(const Node *node) {
    if (!is_alias(node)) return NULL;
    return node->op == OP_CARRY ? (const void *)node->region : node->operands[0];
}

/* Moves the first node's group out of `nodes`. */
static Nodes take_group(Context *cx, Nodes *nodes) {
    Nodes group = nodes_at(NEW_ARRAY(cx, Node *, nodes->count), 0);
    Nodes rest = {0};
    FOR_EACH(node, *nodes) {
        if (group_key(node) == group_key(nodes->items[0]))
            group.items[group.count++] = node;
        else
            PUSH(cx, rest, node);
    }
    *nodes = rest;
    return group;
}

static const Region *deepest_region(Nodes nodes) {
    const Region *deepest = nodes.items[0]->region;
    FOR_EACH(node, nodes)
        if (node->region->depth > deepest->depth) deepest = node->region;
    return deepest;
}

/* The nodes are no longer bound together, so each subgroup is a route to the others' bindings. */
static void query_each_subgroup(ConflictSearch *s, Reach *reach, Nodes group) {
    for (Nodes rest = group; rest.count;) {
        Nodes piece = take_group(s->d->cx, &rest);
        Nodes others = {0};
        FOR_EACH(node, group)
            if (group_key(node) != group_key(piece.items[0])) PUSH(s->d->cx, others, node);
        FOR_EACH(node, reach->set.nodes) PUSH(s->d->cx, others, node);
        add_query(s, find_reach(s, others, (Nodes){0}, reach->scope), piece);
    }
}

static bool meets(const Reach *reach, Nodes group) {
    FOR_EACH(node, group)
        if (node->op != OP_CONSTANT && contains(&reach->set, node)) return true;
    return false;
}

static bool one_uses_another(ConflictSearch *s, Nodes bindings) {
    if (bindings.count == 1) return false;
    Nodes values = {0};
    FOR_EACH(binding, bindings)
        if (binding->op == OP_BIND) PUSH(s->d->cx, values, binding->operands[0]);
    return meets(find_reach(s, values, (Nodes){0}, deepest_region(bindings)), bindings);
}

/* Bindings that the last trip makes can be reached only within that trip. Other bindings, and a
 * stack of all the trips, need the whole reach. */
static Reach *reach_for_finals(ConflictSearch *s, Reach *reach, Nodes finals) {
    const Node *loop = finals.items[0]->operands[0];
    const Region *body = loop->regions[0];
    if (reach->looked_back || !region_contains(loop->region, reach->scope)) return reach;
    FOR_EACH(final, finals) {
        const Node *next = final->operands[1]->operands[1];
        if (next->op != OP_BIND || next->region != body) return reach;
    }
    Nodes roots = {0};
    FOR_EACH(node, reach->set.nodes) {
        if (!is_exit(node->op) || node->operands[0] != loop) continue;
        if (node->op != OP_FINAL) return reach;
        PUSH(s->d->cx, roots, node->operands[1]->operands[1]);
    }
    return find_reach(s, roots, (Nodes){0}, body);
}

static void query_last_bindings(ConflictSearch *s, Reach *reach, Nodes finals) {
    Context *cx = s->d->cx;
    add_query(s, reach_for_finals(s, reach, finals),
              operands_at(cx, operands_at(cx, finals, 1), 1));
}

/* A dynamic loop may make no trip, and so hand on the bindings from before it. */
static void query_untouched_bindings(ConflictSearch *s, Reach *reach, Nodes finals) {
    Context *cx = s->d->cx;
    const Region *body = finals.items[0]->operands[1]->region;
    const Node *condition = body->condition;
    bool always_starts =
        !body->loop.count &&
        (!condition || (condition->region == body && is_uniformly(condition->operands[0], 1)));
    if (always_starts) return;
    Nodes initials = operands_at(cx, operands_at(cx, finals, 1), 0);
    if (!region_contains(body->parent, reach->scope)) {
        add_query(s, reach, initials);
        return;
    }
    Nodes roots = {0};
    Nodes exits = {0};
    FOR_EACH(node, reach->set.nodes) {
        if (!is_exit(node->op) || node->operands[0] != body->owner) continue;
        PUSH(cx, exits, node);
        if (node->op == OP_FINAL) PUSH(cx, roots, node->operands[1]->operands[0]);
    }
    FOR_EACH(final, finals) PUSH(cx, exits, final);
    FOR_EACH(root, reach->roots) PUSH(cx, roots, root);
    add_query(s, find_reach(s, roots, exits, reach->scope), initials);
}

static void query_aliased_bindings(ConflictSearch *s, Reach *reach, Nodes aliases) {
    Context *cx = s->d->cx;
    const Node *first = aliases.items[0];
    if (first->op == OP_FINAL) {
        query_last_bindings(s, reach, aliases);
        query_untouched_bindings(s, reach, aliases);
    } else if (is_open_carry(reach, first)) {
        add_query(s, reach_before_loop(s, reach, first->region), operands_at(cx, aliases, 0));
        add_query(s, reach_in_earlier_trip(s, reach, first->region), operands_at(cx, aliases, 1));
    } else {
        for (int i = is_exit(first->op); i < first->operand_count; i++)
            add_query(s, reach, operands_at(cx, aliases, i));
    }
}

/* Whether, in any pending query, the reach holds a binding that the group aliases. */
static bool any_query_reaches_binding(ConflictSearch *s) {
    while (s->pending.count) {
        ReachQuery q = POP(s->pending);
        Node *first = q.group.items[0];
        if (map_get(&q.reach->asked, first)) continue;
        map_put(s->d->cx, &q.reach->asked, first, first);
        count_visit(s->d);
        Nodes rest = q.group;
        take_group(s->d->cx, &rest);
        if (meets(q.reach, q.group) ||
            (!rest.count && !is_alias(first) && one_uses_another(s, q.group))) {
            s->pending.count = 0;
            return true;
        }
        if (rest.count)
            query_each_subgroup(s, q.reach, q.group);
        else if (is_alias(first))
            query_aliased_bindings(s, q.reach, q.group);
    }
    return false;
}

static void plan_peeling(Context *cx, Conflicts *found, const Node *loop, PeelPlan needed) {
    PeelPlan *peel_plan = map_get(&found->peel_plans, loop);
    if (!peel_plan) map_put(cx, &found->peel_plans, loop, peel_plan = NEW(cx, PeelPlan));
    unsigned cuts = peel_plan->cuts | needed.cuts;
    if (needed.cuts > peel_plan->cuts) *peel_plan = needed;
    peel_plan->cuts = cuts;
}

/* Whether a trip can hand the carry on unchanged. */
static bool may_linger(DiffState *d, const Node *carry) {
    NodeSet held = {0};
    insert(d, &held, carry->operands[1]);
    FOR_EACH(node, held.nodes) {
        if (node == carry) return true;
        if (!region_contains(carry->region, node->region)) continue;
        if (node->op == OP_CARRY) insert(d, &held, node->operands[0]);
        if (node->op == OP_FINAL) insert(d, &held, node->operands[1]->operands[1]);
        for (int i = 1; node->op == OP_MERGE && i <= 2; i++) insert(d, &held, node->operands[i]);
    }
    return false;
}

/* The reach before the loop, short of the carries' initial nodes. NULL if other carries lead to
 * their first bindings. */
static Reach *reach_beside_initials(ConflictSearch *s, const Reach *reach, Nodes carries) {
    Context *cx = s->d->cx;
    const Region *body = carries.items[0]->region;
    Nodes initials = operands_at(cx, carries, 0);
    Nodes used = operands_at(cx, carries_reached(cx, reach, body), 0);
    add_query(s, find_reach(s, used, (Nodes){0}, body->parent), initials);
    if (any_query_reaches_binding(s)) return NULL;
    FOR_EACH(node, reach->set.nodes)
        for (int i = 0; region_contains(body, node->region) && i < node->operand_count; i++)
            if (contains(&reach->set, node->operands[i]) &&
                !region_contains(body, node->operands[i]->region))
                PUSH(cx, used, node->operands[i]);
    FOR_EACH(root, reach->roots)
        if (!region_contains(body, root->region)) PUSH(cx, used, root);
    return find_reach(s, used, initials, body->parent);
}

static bool earlier_trips_matter(ConflictSearch *s, ReachQuery q) {
    add_query(s, reach_in_earlier_trip(s, q.reach, q.group.items[0]->region),
              operands_at(s->d->cx, q.group, 1));
    return any_query_reaches_binding(s);
}

/* False unless each link can be computed again inside the loop. Links made before an enclosing loop
 * are brought into that one first. */
static bool note_lingering(ConflictSearch *s, Conflicts *found, ReachQuery q) {
    Context *cx = s->d->cx;
    const Region *body = q.group.items[0]->region;
    NodeSet initials = {0};
    FOR_EACH(carry, q.group) {
        if (contains(&initials, carry->operands[0]) || !may_linger(s->d, carry)) return false;
        insert(s->d, &initials, carry->operands[0]);
    }
    ReachQuery outer = {reach_beside_initials(s, q.reach, q.group), initials.nodes};
    if (!outer.reach) return false;
    add_query(s, outer.reach, outer.group);
    if (any_query_reaches_binding(s)) {
        FOR_EACH(initial, outer.group)
            if (initial->op != OP_CARRY || initial->region != outer.group.items[0]->region)
                return false;
        return !earlier_trips_matter(s, outer) && note_lingering(s, found, outer);
    }
    const Activity *activity = find_activity(s->d, q.reach->roots, initials.nodes, body);
    Nodes links = {0};
    FOR_EACH(node, q.reach->set.nodes) {
        if (region_contains(body, node->region) || !is_active(activity, node) ||
            contains(&initials, node))
            continue;
        if (is_exit(node->op) || node->op == OP_CARRY || node->op == OP_BIND || node->op == OP_PART)
            return false;
        PUSH(cx, links, node);
    }
    Lingering *lingering = map_get(&found->lingering, body->owner);
    if (!lingering) map_put(cx, &found->lingering, body->owner, lingering = NEW(cx, Lingering));
    FOR_EACH(carry, q.group) PUSH(cx, lingering->carries, carry);
    FOR_EACH(link, links) PUSH(cx, lingering->links, link);
    return true;
}

static void check_carries(ConflictSearch *s, Conflicts *found, const Node *derivative,
                          ReachQuery q) {
    Context *cx = s->d->cx;
    Node *first = q.group.items[0];
    const Region *body = first->region;
    if (earlier_trips_matter(s, q)) {
        plan_peeling(cx, found, body->owner, (PeelPlan){UNROLL, derivative, first});
        return;
    }
    add_query(s, reach_before_loop(s, q.reach, body), operands_at(cx, q.group, 0));
    if (any_query_reaches_binding(s) && !note_lingering(s, found, q))
        plan_peeling(cx, found, body->owner, (PeelPlan){PEEL_FIRST, derivative, first});
}

/* A binding inside an arm can be reached from outside, but not one inside a loop there. */
static void plan_merge_split(DiffState *d, Conflicts *found, Node *derivative) {
    Nodes aliases = find_aliases(d, xs_of(derivative), true);
    FOR_EACH(alias, aliases)
        if (alias->op == OP_FINAL && !region_contains(alias->region, derivative->region))
            plan_peeling(d->cx, found, alias->operands[0],
                         (PeelPlan){PEEL_LAST, derivative, alias});
    if (!found->split.count || LAST(found->split) != derivative)
        PUSH(d->cx, found->split, derivative);
}

static void check_aliases(DiffState *d, Conflicts *found, Node *derivative, Nodes group) {
    ConflictSearch s = {.d = d, .oldest = INT_MAX};
    Nodes aliases = find_aliases(d, group, false);
    FOR_EACH(alias, aliases)
        if (alias->op != OP_CONSTANT && alias->id < s.oldest) s.oldest = alias->id;
    Node *first = group.items[0];
    Reach *reach = find_reach(&s, ys_of(derivative), group, first->region);
    if (first->op == OP_CARRY) {
        check_carries(&s, found, derivative, (ReachQuery){reach, group});
        return;
    }
    if (first->op != OP_FINAL) {
        query_aliased_bindings(&s, reach, group);
        if (any_query_reaches_binding(&s)) plan_merge_split(d, found, derivative);
        return;
    }
    query_last_bindings(&s, reach, group);
    PeelPlan plan = {PEEL_LAST, derivative, first};
    if (!any_query_reaches_binding(&s)) {
        query_untouched_bindings(&s, reach, group);
        if (!any_query_reaches_binding(&s)) return;
        plan.cuts = GUARD_FIRST;
    }
    plan_peeling(d->cx, found, first->operands[0], plan);
}

/* An x from outside the loop, if the ys depend on those by way of its earlier trips; or NULL. */
static Node *reaches_back(DiffState *d, const Node *derivative, const Region *body) {
    Nodes xs = xs_of(derivative);
    Nodes outer = {0};
    FOR_EACH(x, xs)
        if (!region_contains(body, x->region)) PUSH(d->cx, outer, x);
    if (!outer.count || !body->carries.count) return NULL;
    const Activity *activity = find_activity(d, ys_of(derivative), outer, body->parent);
    FOR_EACH(carry, body->carries)
        if (is_active(activity, carry)) return outer.items[0];
    return NULL;
}

Conflicts find_conflicts(DiffState *d, Nodes derivatives) {
    Conflicts found = {0};
    FOR_EACH(derivative, derivatives) {
        d->at = derivative->at;
        for (const Region *region = derivative->region; region; region = region->parent) {
            Node *x = reaches_back(d, derivative, region);
            if (x) plan_peeling(d->cx, &found, region->owner, (PeelPlan){UNROLL, derivative, x});
        }
        for (Nodes rest = xs_of(derivative); rest.count;) {
            Nodes group = take_group(d->cx, &rest);
            if (is_alias(group.items[0])) check_aliases(d, &found, derivative, group);
        }
    }
    return found;
}

const Node *find_link(DiffState *d, const PeelPlan *peel_plan, const Region *body) {
    Node *variable = peel_plan->variable;
    Nodes own = nodes_at(&variable, 1);
    const Reach *reach = find_reach(&(ConflictSearch){.d = d}, ys_of(peel_plan->derivative), own,
                                    peel_plan->derivative->region);
    Nodes bindings = find_aliases(d, own, false);
    FOR_EACH(node, reach->set.nodes) {
        bool is_carried = node->op == OP_CARRY
                              ? node->region == body
                              : is_exit(node->op) && node->operands[0] == body->owner;
        if (!node->name || !(is_carried || node->id < body->counter->id)) continue;
        if (is_active(find_activity(d, nodes_at(&node, 1), bindings, body->parent), node))
            return node;
    }
    return NULL;
}
