#include "opt/linear_recurrence.h"

#include "graph/element_positions.h"

#include <math.h>

enum { FEWEST_STRIPS = 4, NARROWEST_STRIP = 8 };

/* In cycles. */
static const double LATENCY = 3.5;
static const double DIVISION_LATENCY = 13;
static const double OPERATION = 0.5;
static const double STRIP_OVERHEAD = 5; /* for each trip */

/* The longest wait for a node after each element of the state; 0 if it does not depend on that. */
typedef struct {
    double after[MOST_STATES];
} Delays;

typedef struct {
    Context *cx;
    const BatchPlanner *planner;
    LinearRecurrence *recurrence;
    Nodes nodes, results; /* the live ones of the body; and its next totals and stacked items */
    Map readers;          /* a node's only one; or the loop, if it has several */
} RecurrenceSearch;

static void note_reader(RecurrenceSearch *search, const Node *node, const Node *reader) {
    const Node *loop = search->recurrence->body->owner;
    map_put(search->cx, &search->readers, node, map_get(&search->readers, node) ? loop : reader);
}

static bool list_nodes(RecurrenceSearch *search) {
    const Region *body = search->recurrence->body;
    FOR_EACH(node, body->nodes) {
        if (!search->planner->live[node->id]) continue;
        if (!has_trait(node->op, TRAIT_BATCHES) || is_check(node->op) ||
            node->type.rank >= MAX_RANK / 2)
            return false;
        PUSH(search->cx, search->nodes, node);
        for (int i = 0; i < node->operand_count; i++) note_reader(search, node->operands[i], node);
    }
    FOR_EACH(carry, body->carries)
        if (search->planner->live[carry->id]) note_reader(search, carry->operands[1], carry);
    FOR_EACH(exit, exits_of(&search->planner->exits, body->owner)) {
        if (exit->op != OP_STACK) continue;
        if (body->loop.is_dynamic) return false;
        note_reader(search, exit->operands[1], exit);
        PUSH(search->cx, search->results, exit->operands[1]);
    }
    return true;
}

static bool is_only_added_to(const RecurrenceSearch *search, const Node *carry) {
    for (const Node *total = carry;;) {
        const Node *reader = map_get(&search->readers, total);
        if (reader == carry) return true;
        if (!reader) return false;
        bool adds_to_first = reader->op == OP_SUB || reader->op == OP_PUT_ADD;
        if (reader->op != OP_ADD && !(adds_to_first && reader->operands[0] == total)) return false;
        total = reader;
    }
}

static bool sort_carries(RecurrenceSearch *search) {
    LinearRecurrence *recurrence = search->recurrence;
    FOR_EACH(carry, recurrence->body->carries) {
        if (!search->planner->live[carry->id]) continue;
        if (is_only_added_to(search, carry)) {
            PUSH(search->cx, recurrence->totals, carry);
            PUSH(search->cx, search->results, carry->operands[1]);
            continue;
        }
        if (carry->type.rank || !is_float(carry->type.dtype) ||
            recurrence->state.count == MOST_STATES)
            return false;
        Delays *own = NEW(search->cx, Delays);
        own->after[recurrence->state.count] = 1;
        map_put(search->cx, &recurrence->dependents, carry, own);
        PUSH(search->cx, recurrence->state, carry);
        if (carry->type.dtype != recurrence->state.items[0]->type.dtype) return false;
    }
    return recurrence->state.count;
}

/* The nodes of the body that these need, in order. */
static Nodes needed_by(const RecurrenceSearch *search, Nodes roots) {
    Map is_needed = {0};
    FOR_EACH(root, roots) map_put(search->cx, &is_needed, root, root);
    for (int place = search->nodes.count - 1; place >= 0; place--) {
        const Node *node = search->nodes.items[place];
        for (int i = 0; map_get(&is_needed, node) && i < node->operand_count; i++)
            map_put(search->cx, &is_needed, node->operands[i], node);
    }
    Nodes needed = {0};
    FOR_EACH(node, search->nodes)
        if (map_get(&is_needed, node)) PUSH(search->cx, needed, node);
    return needed;
}

/* A choice is linear too, but a matrix could not keep a NaN out of the arm that it did not take. */
static bool is_linear(const LinearRecurrence *recurrence, const Node *node) {
    if (node->op == OP_ADD || node->op == OP_SUB || node->op == OP_NEG) return true;
    if (node->op != OP_MUL && node->op != OP_DIV) return false;
    return !depends_on_state(recurrence, node->operands[1]) ||
           (node->op == OP_MUL && !depends_on_state(recurrence, node->operands[0]));
}

/* A sum takes no longer than the product that it fuses with. */
static double latency_of(const Node *node, const Node *operand) {
    if (node->op == OP_DIV) return DIVISION_LATENCY;
    return node->op == OP_NEG || (node->op != OP_MUL && operand->op == OP_MUL) ? 0 : LATENCY;
}

static bool trace_delays(const RecurrenceSearch *search) {
    LinearRecurrence *recurrence = search->recurrence;
    FOR_EACH(node, recurrence->step) {
        Delays *delays = NULL;
        for (int k = 0; k < node->operand_count; k++) {
            const Delays *before = map_get(&recurrence->dependents, node->operands[k]);
            if (!before) continue;
            if (!is_linear(recurrence, node)) return false;
            if (!delays) delays = NEW(search->cx, Delays);
            for (int i = 0; i < MOST_STATES; i++)
                if (before->after[i])
                    delays->after[i] = fmax(delays->after[i],
                                            before->after[i] + latency_of(node, node->operands[k]));
        }
        if (delays) map_put(search->cx, &recurrence->dependents, node, delays);
    }
    return true;
}

static Delays delays_of(const LinearRecurrence *recurrence, const Node *node) {
    const Delays *delays = map_get(&recurrence->dependents, node);
    return delays ? *delays : (Delays){0};
}

static int states_read(Delays delays) {
    int count = 0;
    for (int i = 0; i < MOST_STATES; i++) count += delays.after[i] > 0;
    return count;
}

/* In additions, for one trip of so many that share a vector. */
static double cost_in_lanes(const Node *node, double lanes) {
    Type type = has_map(node->op) ? view_type(node) : node->type;
    double elements =
        (double)element_count(is_reduction(node->op) ? node->operands[0]->type : type);
    if (is_elementwise(node->op))
        return elements * op_table[node->op].cost / (goes_lane_by_lane(node) ? 1 : lanes);
    bool is_strided =
        node->op == OP_PUT_ADD || (node->op == OP_TAKE && node->operands[0]->op != OP_STACK &&
                                   node->operands[0]->type.rank > 1);
    return elements / (is_strided ? 1 : lanes);
}

static double cycles_one_by_one(const RecurrenceSearch *search) {
    const LinearRecurrence *recurrence = search->recurrence;
    double cycles = 0;
    FOR_EACH(node, search->nodes) cycles += cost_in_lanes(node, 1) * OPERATION / 2;
    FOR_EACH_INDEXED(i, first, recurrence->state) {
        FOR_EACH_INDEXED(j, second, recurrence->state) {
            double there = delays_of(recurrence, second->operands[1]).after[i];
            double back = delays_of(recurrence, first->operands[1]).after[j];
            if (there && back) cycles = fmax(cycles, (there + back) / 2);
        }
    }
    return cycles;
}

static double cycles_in_strips(const RecurrenceSearch *search, double lanes) {
    const LinearRecurrence *recurrence = search->recurrence;
    double operations = 0;
    FOR_EACH(node, recurrence->step)
        operations += cost_in_lanes(node, lanes) * (1 + states_read(delays_of(recurrence, node)));
    if (operations * lanes > search->planner->target->scalar_budget) return INFINITY;
    Nodes gradients = needed_by(search, search->results);
    FOR_EACH(node, gradients) operations += cost_in_lanes(node, lanes);
    int entries = 0;
    int longest_row = 0;
    FOR_EACH(carry, recurrence->state) {
        int row = 1 + states_read(delays_of(recurrence, carry->operands[1]));
        entries += row;
        if (row > longest_row) longest_row = row;
    }
    double serial = fmax(entries * OPERATION, LATENCY * (1 + longest_row / 2.0));
    return operations * OPERATION / 2 + serial + STRIP_OVERHEAD;
}

/* Its width is 0 if the loop is better left as it is. */
static LinearRecurrence recurrence_of(Context *cx, const BatchPlanner *planner, const Node *loop,
                                      double share) {
    LinearRecurrence recurrence = {.body = loop->regions[0]};
    RecurrenceSearch search = {cx, planner, &recurrence, .nodes = {0}};
    LoopSpec spec = recurrence.body->loop;
    if (!spec.is_adjoint || !spec.reversed || (spec.is_dynamic && !spec.count) ||
        !list_nodes(&search) || !sort_carries(&search))
        return recurrence;
    Nodes nexts = {0};
    FOR_EACH(carry, recurrence.state) PUSH(cx, nexts, carry->operands[1]);
    recurrence.step = needed_by(&search, nexts);
    int bytes = dtypes[recurrence.state.items[0]->type.dtype].bytes;
    int lanes = planner->target->vector_bytes / bytes;
    int64_t width = widest_vector_bytes(planner->target) / bytes;
    if (width < NARROWEST_STRIP) width = NARROWEST_STRIP;
    if (spec.trips >= FEWEST_STRIPS * width && trace_delays(&search) &&
        cycles_in_strips(&search, lanes) < share * cycles_one_by_one(&search))
        recurrence.width = width;
    return recurrence;
}

static void search_region(Context *cx, const BatchPlanner *planner, const Region *region,
                          double share, Map *found) {
    FOR_EACH(node, region->nodes) {
        if (!planner->live[node->id]) continue;
        if (node->op == OP_LOOP) {
            /* Lanes are better given to independent trips. */
            if (node->regions[0]->loop.keeps_order || plan_batch(cx, planner, node).width) continue;
            LinearRecurrence recurrence = recurrence_of(cx, planner, node, share);
            if (recurrence.width)
                map_put(cx, found, recurrence.body,
                        duplicate(cx, &recurrence, 1, sizeof recurrence));
        }
        for (int i = 0; i < region_count(node); i++)
            search_region(cx, planner, node->regions[i], share, found);
    }
}

Map find_linear_recurrences(Context *cx, const BatchPlanner *planner, const Graph *graph,
                            double share) {
    Map found = {0};
    search_region(cx, planner, graph->root, share, &found);
    return found;
}
