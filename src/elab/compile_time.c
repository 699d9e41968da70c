#include "elab/compile_time.h"

#include "graph/evaluate.h"

enum { SURVEYED_TRIPS = 4096, SURVEYED_ELEMENTS = 1 << 18, SURVEYED_LOOPS = 10 };

typedef VECTOR(const Region *) Regions;

static const bool answers[] = {false, true};

Node *try_constant(Elab *e, Node *node) {
    if (node->op == OP_CONSTANT) return node;
    if (!node->is_runtime) return evaluate(&e->b, node, &e->known);
    if (is_float(node->type.dtype)) return NULL;
    IntRange range = range_of(e->scope.guards, node);
    if (range.least != range.greatest || !is_static(e, node)) return NULL;
    return build_uniform(&e->b, node->type, (Scalar){.whole = range.least});
}

Node *demand_constant(Elab *e, Node *node, const char *what) {
    Node *constant = try_constant(e, node);
    if (constant) return constant;
    request_unrolling(e, node, INT64_MAX, format(e->cx, "%s depends on it", what));
    FAIL(e,
         "%s must be known at compile time, but this one is known only at run time\nhelp: make it "
         "a const; or allow for the most that it can be, and skip the rest with 'if' or where",
         what);
}

static Node *demand_integer_constant(Elab *e, Node *node, const char *what) {
    if (is_float(node->type.dtype) && element_count(node->type))
        FAIL(e,
             "%s must be an integer, but this is a float\nhelp: '/' always gives a float; '//' "
             "divides integers, and i32(x) converts",
             what);
    if (node->type.dtype == BOOL) FAIL(e, "%s must be an integer, but this is a bool", what);
    return demand_constant(e, node, what);
}

static Node *scalar_node(Elab *e, Value value, const char *what, const char *wanted) {
    if (value.kind != VALUE_TENSOR || value.node->type.rank)
        FAIL(e, "%s must be %s, but this is %s", what, wanted, describe(e->cx, value));
    return value.node;
}

int64_t demand_integer(Elab *e, Value value, const char *what) {
    Node *node = scalar_node(e, value, what, "an integer");
    return constant_element(demand_integer_constant(e, node, what), 0).whole;
}

bool demand_truth(Elab *e, Value value, const char *what) {
    Node *node = build_convert(&e->b, scalar_node(e, value, what, "true or false"), BOOL);
    return is_uniformly(demand_constant(e, node, what), 1);
}

const char *demand_string(Elab *e, Value value, const char *what) {
    if (value.kind != VALUE_STRING)
        FAIL(e, "%s must be a string, but this is %s", what, describe(e->cx, value));
    return value.text;
}

Integers demand_integers(Elab *e, Value value, const char *what) {
    Integers wholes = {0};
    if (value.kind == VALUE_TUPLE) {
        for (int i = 0; i < value.count; i++)
            PUSH(e->cx, wholes, demand_integer(e, value.items[i], what));
        return wholes;
    }
    if (value.kind != VALUE_TENSOR || value.node->type.rank > 1)
        FAIL(e, "expected an integer, or a list or tuple of them, for %s; found %s", what,
             describe(e->cx, value));
    Node *constant = demand_integer_constant(e, value.node, what);
    count_steps(e, element_count(constant->type));
    for (int64_t i = 0; i < element_count(constant->type); i++)
        PUSH(e->cx, wholes, constant_element(constant, i).whole);
    return wholes;
}

/* Whether no amount of unrolling would fold it. */
static bool is_opaque(Op op) {
    return op == OP_INPUT || op == OP_DERIVATIVE || op == OP_CALL || has_trait(op, TRAIT_MATRIX);
}

void declare_static(Elab *e, Node *carry) {
    map_put(e->cx, &e->staticness, carry, &answers[true]);
}

void declare_run_time(Elab *e, Node *counter) {
    map_put(e->cx, &e->staticness, counter, &answers[false]);
}

static const bool *recorded_staticness(const Elab *e, const Node *node) {
    if (!node->is_runtime) return &answers[true];
    const bool *answer = map_get(&e->staticness, node);
    return !answer && (is_opaque(node->op) || node->op == OP_CARRY) ? &answers[false] : answer;
}

bool is_static(Elab *e, Node *node) {
    if (recorded_staticness(e, node)) return *recorded_staticness(e, node);
    Nodes path = {0};
    PUSH(e->cx, path, node);
    while (path.count) {
        Node *top = LAST(path);
        int waiting = path.count;
        bool all_static = true;
        for (int i = 0; i < top->operand_count; i++) {
            const bool *answer = recorded_staticness(e, top->operands[i]);
            all_static &= !answer || *answer;
        }
        for (int i = 0; all_static && i < top->operand_count; i++)
            if (!recorded_staticness(e, top->operands[i])) PUSH(e->cx, path, top->operands[i]);
        if (path.count == waiting) map_put(e->cx, &e->staticness, POP(path), &answers[all_static]);
    }
    return *recorded_staticness(e, node);
}

static void add_region(Context *cx, Regions *regions, const Region *region) {
    FOR_EACH(old, *regions)
        if (old == region) return;
    PUSH(cx, *regions, region);
}

/* Adds the loops that `node` depends on. False if it depends on something opaque too, or on
 * a loop that cannot be unrolled. */
static bool find_loops(Elab *e, Node *node, Regions *loops) {
    Map seen = {0};
    Nodes pending = {0};
    PUSH(e->cx, pending, node);
    while (pending.count) {
        Node *top = POP(pending);
        if (!top->is_runtime || map_get(&seen, top)) continue;
        if (is_opaque(top->op)) return false;
        count_steps(e, 1);
        map_put(e->cx, &seen, top, top);
        if (top->op == OP_COUNTER || top->op == OP_CARRY) add_region(e->cx, loops, top->region);
        if (top->op == OP_LOOP) add_region(e->cx, loops, top->regions[0]);
        for (int i = 0; i < top->operand_count; i++) PUSH(e->cx, pending, top->operands[i]);
    }
    FOR_EACH(loop, *loops)
        if (!map_get(&e->loop_syntax, loop)) return false;
    return true;
}

bool must_unroll(const Elab *e, const void *syntax, int64_t trips) {
    const int64_t *most = map_get(&e->unrolled, syntax);
    return most && trips <= *most;
}

void remember_to_unroll(Elab *e, const void *syntax, int64_t trips) {
    if (!must_unroll(e, syntax, trips))
        map_put(e->cx, &e->unrolled, syntax, duplicate(e->cx, &trips, 1, sizeof trips));
}

void request_unrolling(Elab *e, Node *node, int64_t most_trips, const char *reason) {
    Regions loops = {0};
    if (!find_loops(e, node, &loops) || !loops.count) return;
    FOR_EACH(loop, loops)
        if (loop->loop.trips > most_trips) return;
    e->stop = STOP_TO_UNROLL;
    e->to_unroll = NULL;
    e->unroll_at = e->b.at;
    e->unroll_reason = reason;
    FOR_EACH(loop, loops) {
        if (!loop->is_open) {
            /* Twice over, so that a loop met with ever more trips restarts only a few times. */
            remember_to_unroll(e, map_get(&e->loop_syntax, loop), 2 * loop->loop.trips);
            e->stop = STOP_TO_RESTART;
        } else if (!e->to_unroll || loop->depth < e->to_unroll->depth) {
            e->to_unroll = loop;
        }
    }
    context_unwind(e->cx);
}

/* Adds the node's values on the trip whose counters are `known`. False if it cannot tell. */
static bool sample(Elab *e, Node *node, Map *known, SampledRange *found) {
    count_steps(e, 8);
    for (const Guard *guard = e->scope.guards; guard; guard = guard->outer) {
        if (!is_static(e, guard->condition)) continue;
        Node *truth = evaluate(&e->b, guard->condition, known);
        if (!truth) return false;
        if (!is_uniformly(truth, guard->holds)) return true;
    }
    Node *value = evaluate(&e->b, node, known);
    if (value) found->seen = range_union(found->seen, range_of(NULL, value));
    return value != NULL;
}

static bool find_sampled_loops(Elab *e, Node *node, Regions *loops) {
    if (!find_loops(e, node, loops)) return false;
    for (const Guard *guard = e->scope.guards; guard; guard = guard->outer)
        if (is_static(e, guard->condition)) find_loops(e, guard->condition, loops);
    return loops->count <= SURVEYED_LOOPS;
}

SampledRange sample_range(Elab *e, Node *node) {
    SampledRange found = {.seen = {INT64_MAX, INT64_MIN}};
    Regions loops = {0};
    if (!find_sampled_loops(e, node, &loops)) return found;
    IntRange counters[SURVEYED_LOOPS];
    double all_trips = 1;
    for (int i = 0; i < loops.count; i++) {
        counters[i] = range_of(e->scope.guards, loops.items[i]->counter);
        if (counters[i].least > counters[i].greatest) return (SampledRange){found.seen, true};
        all_trips *= (double)(counters[i].greatest - counters[i].least + 1);
    }
    bool takes_all =
        !loops.count || (all_trips <= SURVEYED_TRIPS &&
                         all_trips * (double)element_count(node->type) <= SURVEYED_ELEMENTS);
    int64_t samples = takes_all ? (int64_t)all_trips : 1 << loops.count;
    for (int64_t number = 0; number < samples; number++) {
        Map known = {0};
        int64_t digits = number;
        for (int i = 0; i < loops.count; i++) {
            int64_t reach = counters[i].greatest - counters[i].least;
            int64_t trip =
                counters[i].least + (takes_all ? digits % (reach + 1) : digits % 2 * reach);
            digits /= takes_all ? reach + 1 : 2;
            map_put(e->cx, &known, loops.items[i]->counter, build_index(&e->b, trip));
        }
        if (!sample(e, node, &known, &found)) return found;
    }
    found.is_complete = takes_all;
    return found;
}
