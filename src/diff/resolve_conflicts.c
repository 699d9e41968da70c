/* Removes the conflicts that binding_conflicts.h describes, by peeling or unrolling loops, and by
 * splitting a derivative by a MERGE into one for each binding that it may hold. */
#include "base/limits.h"
#include "base/text.h"
#include "diff/binding_conflicts.h"
#include "diff/relink_loops.h"
#include "diff/split_loop.h"

#include <inttypes.h>

/* With a branch in the loop, the code can grow several times over with each trip. */
enum { MOST_QUIET_TRIPS = 7, MOST_QUIET_BRANCHING_TRIPS = 2 };

/* The peeling that each loop has had already, in the graph being copied and in its copy. */
typedef struct {
    Map before, after;
} Peeled;

typedef struct {
    DiffState *d;
    Conflicts conflicts;
    Map loop_exits;
    Peeled *peeled;
} LoopPeeler;

static Node *copy_remembering_peels(Copier *copier, Node *node, Peeled *peeled) {
    Node *copy = copy_unless_split(copier, node);
    const PeelPlan *peel_plan = map_get(&peeled->before, node);
    if (peel_plan) map_put(copier->b->cx, &peeled->after, copy, peel_plan);
    return copy;
}

static double live_size(const Copier *copier, const Region *region) {
    double size = 1;
    FOR_EACH(node, region->nodes) {
        size += copier->live[node->id];
        for (int i = 0; i < region_count(node); i++) size += live_size(copier, node->regions[i]);
    }
    return size;
}

static const char *why_it_unrolls(DiffState *d, const PeelPlan *peel_plan, const Region *body) {
    const char *variable = peel_plan->variable->name ? peel_plan->variable->name : "x";
    const Node *link = find_link(d, peel_plan, body);
    if (!link)
        return format(d->cx,
                      "note: it depends on '%s' through values that the loop carries\n"
                      "help: compute what is differentiated from '%s' within one trip, or cut the "
                      "link with stop_gradient",
                      variable, variable);
    return format(d->cx,
                  "note: it depends on '%s' through '%s', which %s\n"
                  "help: to hold '%s' fixed, write stop_gradient(%s), or take the partial "
                  "derivative of a function, as in grad(f, 0)(...)",
                  variable, link->name,
                  link->id < body->counter->id ? "is computed from it before the loop"
                                               : "the loop carries from trip to trip",
                  link->name, link->name);
}

static void unroll(DiffState *d, LoopSplit *loop_split, const PeelPlan *peel_plan,
                   int peeled_trips) {
    Builder *b = loop_split->copier->b;
    const Node *derivative = peel_plan->derivative;
    int64_t trips = loop_split->body->loop.trips;
    if (loop_split->body->loop.count || trips == UNBOUNDED_TRIPS)
        fail_at(b->cx, derivative->at,
                "this derivative needs the loop on line %d unrolled, but its trips are not known "
                "until it runs\n%s",
                span_line(loop_split->body->owner->at),
                why_it_unrolls(d, peel_plan, loop_split->body));
    bool is_too_large =
        (double)trips * live_size(loop_split->copier, loop_split->body) > LIMIT_GRAPH_NODES;
    int most_quiet =
        holds_op(loop_split->body, OP_BRANCH) ? MOST_QUIET_BRANCHING_TRIPS : MOST_QUIET_TRIPS;
    if (is_too_large || trips + peeled_trips > most_quiet) {
        const char *need = format(
            b->cx, "this derivative needs the %" PRId64 " trips of the loop on line %d unrolled",
            trips + peeled_trips, span_line(loop_split->body->owner->at));
        const char *why = why_it_unrolls(d, peel_plan, loop_split->body);
        if (is_too_large)
            fail_at(b->cx, derivative->at, "%s, which is past the limit of %d operations\n%s", need,
                    LIMIT_GRAPH_NODES, why);
        warn_at(b->cx, derivative->at, "%s\n%s", need, why);
    }
    if (!d->unrolled_loop || trips > d->unrolled_loop->regions[0]->loop.trips) {
        d->unrolled_loop = loop_split->body->owner;
        d->unrolled_for = derivative;
    }
    for (int64_t trip = 0; trip < trips; trip++) {
        TripGuard guard = begin_trip_guard(loop_split, trip);
        copy_trip(loop_split, build_index(b, trip));
        end_trip_guard(loop_split, guard);
    }
}

static void peel(LoopPeeler *cutter, LoopSplit *loop_split, PeelPlan peel_plan,
                 unsigned cuts_before) {
    Builder *b = loop_split->copier->b;
    int64_t trips = loop_split->body->loop.trips;
    int first = (peel_plan.cuts & PEEL_FIRST) != 0;
    int last = (peel_plan.cuts & PEEL_LAST) != 0;
    if (first) copy_trip(loop_split, build_index(b, 0));
    int place = b->region->nodes.count;
    copy_trips(loop_split, build_index(b, first), trips - first - last, (int64_t[]){0});
    while (b->region->nodes.items[place]->op != OP_LOOP) place++;
    peel_plan.cuts |= cuts_before;
    map_put(b->cx, &cutter->peeled->after, b->region->nodes.items[place],
            duplicate(b->cx, &peel_plan, 1, sizeof peel_plan));
    if (last) copy_trip(loop_split, build_index(b, trips - 1));
}

/* New bindings after the loop set its results apart from those that it started with. */
static void guard_dynamic_loop(LoopPeeler *cutter, LoopSplit *loop_split, PeelPlan peel_plan,
                               unsigned cuts_before) {
    Builder *b = loop_split->copier->b;
    TripGuard guard = begin_trip_guard(loop_split, 0);
    int first = (peel_plan.cuts & PEEL_FIRST) != 0;
    if (first) copy_trip(loop_split, build_index(b, 0));
    Node *rest = copy_dynamic_trips(loop_split, first, UNBOUNDED_TRIPS);
    FOR_EACH_INDEXED(i, value, loop_split->state)
        if (peel_plan.cuts & GUARD_FIRST && is_float(value->type.dtype))
            loop_split->state.items[i] = build_bind(b, value, loop_split->sources.items[i]->name);
    end_trip_guard(loop_split, guard);
    peel_plan.cuts |= cuts_before;
    map_put(b->cx, &cutter->peeled->after, rest, duplicate(b->cx, &peel_plan, 1, sizeof peel_plan));
}

/* A loop that needs the same end peeled again would need it for ever. */
static Node *peel_or_unroll_loop(Copier *copier, Node *node) {
    LoopPeeler *cutter = copier->state;
    const PeelPlan *peel_plan = map_get(&cutter->conflicts.peel_plans, node);
    if (!peel_plan) return copy_remembering_peels(copier, node, cutter->peeled);
    const PeelPlan *before = map_get(&cutter->peeled->before, node);
    unsigned cuts_before = before ? before->cuts : 0;
    LoopSplit loop_split = begin_loop_split(copier, node, &cutter->loop_exits);
    LoopSpec loop = loop_split.body->loop;
    unsigned impossible = UNROLL | cuts_before | (loop.is_dynamic ? PEEL_LAST : 0);
    if (peel_plan->cuts & impossible || (loop.trips <= 2 && !loop.count))
        unroll(cutter->d, &loop_split, peel_plan, __builtin_popcount(cuts_before));
    else if (loop.is_dynamic)
        guard_dynamic_loop(cutter, &loop_split, *peel_plan, cuts_before);
    else
        peel(cutter, &loop_split, *peel_plan, cuts_before);
    end_loop_split(&loop_split);
    return NULL;
}

/* A derivative by a MERGE becomes one by each binding that it may hold, and a choice among the
 * results. A binding inside an arm gets a handle outside: a zero that is added to it. */
typedef struct {
    DiffState *d;
    Peeled *peeled;
    Map is_split, needs_choice, needs_handle;
    Map choices; /* by MERGE: the id of the binding that it holds */
    Map handles;
    Map parts; /* by derivative */
} MergeSplitter;

static Node *choice_of(Copier *copier, const Node *alias) {
    const MergeSplitter *s = copier->state;
    return alias->op == OP_MERGE ? map_get(&s->choices, alias) : build_index(copier->b, alias->id);
}

static void add_choice(Copier *copier, Node *merge) {
    MergeSplitter *s = copier->state;
    Node *branch = copy_of(copier, merge->operands[0]);
    Node *sides[2] = {choice_of(copier, merge->operands[1]), choice_of(copier, merge->operands[2])};
    map_put(s->d->cx, &s->choices, merge,
            branch->op == OP_CONSTANT ? sides[is_uniformly(branch, 0)]
                                      : build_merge(copier->b, branch, sides[0], sides[1]));
}

static Node *bind_with_handle(Copier *copier, Node *binding) {
    MergeSplitter *s = copier->state;
    Builder *b = copier->b;
    Builder outside = *b;
    while (outside.region->kind == REGION_ARM) outside.region = outside.region->parent;
    Node *handle = build_bind(&outside, build_zeros(b, binding->type), NULL);
    map_put(b->cx, &s->handles, binding, handle);
    Node *value = copy_of(copier, binding->operands[0]);
    Node *moved = build_with_gradient(b, value, build_binary(b, OP_ADD, value, handle));
    return build_bind(b, moved, binding->name);
}

/* One binding that an x may hold. */
typedef struct {
    int x;
    Node *is_held;
} HeldBinding;

typedef VECTOR(HeldBinding) HeldBindings;

static HeldBindings add_candidates(Copier *copier, const Node *derivative, Nodes *operands) {
    MergeSplitter *s = copier->state;
    Builder *b = copier->b;
    HeldBindings candidates = {0};
    Nodes xs = xs_of(derivative);
    FOR_EACH_INDEXED(x_index, x, xs) {
        Nodes aliases = find_aliases(s->d, nodes_at(&x, 1), true);
        FOR_EACH(alias, aliases) {
            if (alias->op == OP_MERGE) continue;
            Node *is_held =
                build_binary(b, OP_EQUAL, choice_of(copier, x), choice_of(copier, alias));
            Node *binding = region_contains(alias->region, derivative->region)
                                ? copy_of(copier, alias)
                                : map_get(&s->handles, alias);
            if (!binding) continue; /* its arm has been found never to run */
            PUSH(b->cx, *operands, binding);
            PUSH(b->cx, candidates, (HeldBinding){x_index, is_held});
        }
    }
    return candidates;
}

static Node *split_derivative(Copier *copier, Node *derivative) {
    MergeSplitter *s = copier->state;
    Builder *b = copier->b;
    Derivative old = derivative->derivative;
    Nodes ys = ys_of(derivative);
    Nodes seeds = seeds_of(derivative);
    Nodes operands = {0};
    FOR_EACH(y, ys) PUSH(b->cx, operands, copy_of(copier, y));
    HeldBindings candidates = add_candidates(copier, derivative, &operands);
    if (old.kind == DERIVATIVE_JVP) {
        FOR_EACH(candidate, candidates) {
            Node *seed = copy_of(copier, seeds.items[candidate.x]);
            PUSH(b->cx, operands,
                 build_where(b, candidate.is_held, seed, build_zeros(b, seed->type)));
        }
    } else {
        FOR_EACH(seed, seeds) PUSH(b->cx, operands, copy_of(copier, seed));
    }
    if (old.kind != DERIVATIVE_JVP)
        map_put(b->cx, &s->parts, derivative, duplicate(b->cx, &candidates, 1, sizeof candidates));
    return build_derivative(b, (Derivative){old.kind, old.y_count, candidates.count},
                            operands.items);
}

static Node *choose_part(Copier *copier, const Node *part, const HeldBindings *candidates) {
    Builder *b = copier->b;
    int x_count = part->operands[0]->derivative.x_count;
    int first = part->position / x_count * candidates->count;
    Node *chosen = NULL;
    FOR_EACH_INDEXED(candidate_index, candidate, *candidates) {
        if (candidate.x != part->position % x_count) continue;
        Node *result = build_part(b, copy_of(copier, part->operands[0]), first + candidate_index);
        chosen = chosen ? build_where(b, candidate.is_held, result, chosen) : result;
    }
    return chosen;
}

static Node *split_merges(Copier *copier, Node *node) {
    const MergeSplitter *s = copier->state;
    if (map_get(&s->is_split, node)) return split_derivative(copier, node);
    if (map_get(&s->needs_handle, node)) return bind_with_handle(copier, node);
    if (map_get(&s->needs_choice, node)) add_choice(copier, node);
    const HeldBindings *candidates =
        node->op == OP_PART ? map_get(&s->parts, node->operands[0]) : NULL;
    return candidates ? choose_part(copier, node, candidates)
                      : copy_remembering_peels(copier, node, s->peeled);
}

static const Graph *split_derivatives(DiffState *d, const Graph *graph, Nodes derivatives,
                                      Peeled *peeled) {
    MergeSplitter s = {.d = d, .peeled = peeled};
    FOR_EACH(derivative, derivatives) {
        map_put(d->cx, &s.is_split, derivative, derivative);
        Nodes aliases = find_aliases(d, xs_of(derivative), true);
        FOR_EACH(alias, aliases) {
            if (alias->op == OP_MERGE) {
                map_put(d->cx, &s.needs_choice, alias, alias);
            } else if (!region_contains(alias->region, derivative->region)) {
                REQUIRE(d->cx, alias->op == OP_BIND);
                map_put(d->cx, &s.needs_handle, alias, alias);
            }
        }
    }
    return copy_graph(d->cx, graph, split_merges, &s);
}

/* Relinking comes last, since it cuts the ties that the other peel plans follow. */
const Graph *resolve_conflicts(DiffState *d, const Graph *graph) {
    for (Peeled peeled = {0};; peeled = (Peeled){.before = peeled.after}) {
        Conflicts conflicts = find_conflicts(d, find_derivatives(d->cx, graph));
        if (conflicts.peel_plans.count) {
            LoopPeeler cutter = {d, conflicts, find_exits(d->cx, graph), &peeled};
            graph = copy_graph(d->cx, graph, peel_or_unroll_loop, &cutter);
        } else if (conflicts.split.count) {
            graph = split_derivatives(d, graph, conflicts.split, &peeled);
        } else if (conflicts.lingering.count) {
            graph = relink_loops(d->cx, graph, &conflicts.lingering);
        } else {
            return graph;
        }
    }
}
