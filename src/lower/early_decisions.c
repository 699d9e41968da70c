/* Backward often reads a float tensor only to learn its signs, or which element of each window was
 * greatest. Forward then finds those instead, while the tensor is in the cache, and the tape holds
 * the smaller answer. */
#include "lower/passes.h"

enum { SMALLEST_SHARE_OF_A_LARGE_BUFFER = 32, MOST_STEPS = 24 };

typedef struct {
    Context *cx;
    const Target *target;
    NodeFacts *facts;
    int argument_count;
    Nodes *readers;          /* by id */
    bool *is_read_elsewhere; /* by id: by backward, in a loop, in a branch or as an output */
} DecisionSearch;

static bool is_late(const DecisionSearch *search, const Node *node) {
    return node->op == OP_INPUT ? node->position >= search->argument_count
                                : search->facts[node->id].function;
}

static bool is_fixed_view(const Node *node) {
    return node->op == OP_TAKE && node->operand_count == 1;
}

/* Adds the backward nodes that it needs, and itself, to `steps`. False if they cannot all move. */
static bool gather_steps(const DecisionSearch *search, Node *node, Nodes *steps) {
    if (!is_late(search, node)) return true;
    FOR_EACH(step, *steps)
        if (step == node) return true;
    bool is_cheap = is_fixed_view(node) || node->op == OP_MIN || node->op == OP_MAX ||
                    node->op == OP_IOTA ||
                    (node->op == OP_WHERE && search->target->spends_memory) ||
                    (is_elementwise(node->op) && !is_float(node->type.dtype));
    if (!is_cheap || steps->count == MOST_STEPS) return false;
    PUSH(search->cx, *steps, node);
    for (int i = 0; i < node->operand_count; i++)
        if (!gather_steps(search, node->operands[i], steps)) return false;
    return true;
}

/* Whether forward could compute it, and would not just spread it out. */
static bool continues_decision(const DecisionSearch *search, Node *reader) {
    return !is_float(reader->type.dtype) && !is_fixed_view(reader) &&
           gather_steps(search, reader, &(Nodes){0});
}

static double bytes_from(Nodes nodes, int first) {
    double bytes = 0;
    for (int i = first; i < nodes.count; i++) bytes += bytes_of(nodes.items[i]);
    return bytes;
}

/* The last nodes before the cotangents, on the way from a comparison; or the position of a maximum,
 * if what follows from it is larger. */
static bool follow_decision(const DecisionSearch *search, Node *node, int depth, Nodes *decisions) {
    bool is_last = search->is_read_elsewhere[node->id];
    FOR_EACH(reader, search->readers[node->id]) is_last |= !continues_decision(search, reader);
    if (is_last) PUSH(search->cx, *decisions, node);
    if (is_last || !depth) return is_last;
    int first = decisions->count;
    FOR_EACH(reader, search->readers[node->id])
        if (decisions->count > MOST_STEPS || !follow_decision(search, reader, depth - 1, decisions))
            return false;
    if (!is_reduction(node->op) || bytes_from(*decisions, first) <= bytes_of(node)) return true;
    decisions->count = first;
    PUSH(search->cx, *decisions, node);
    return true;
}

/* False if backward needs more of the tensor than these. */
static bool find_decisions(const DecisionSearch *search, const Node *tensor, Nodes *decisions) {
    if (search->is_read_elsewhere[tensor->id]) return false;
    FOR_EACH(reader, search->readers[tensor->id]) {
        if (is_fixed_view(reader) || reader->op == OP_RESHAPE) {
            if (!find_decisions(search, reader, decisions)) return false;
        } else if (is_late(search, reader)) {
            if (!continues_decision(search, reader) ||
                !follow_decision(search, reader, MOST_STEPS, decisions))
                return false;
        } else if (is_elementwise(reader->op) && !is_float(reader->type.dtype)) {
            return false; /* backward may compute it again */
        }
    }
    return true;
}

static void note_readers(DecisionSearch *search, const Region *region, bool is_inside_backward) {
    FOR_EACH(carry, region->carries)
        for (int i = 0; is_inside_backward && i < carry->operand_count; i++)
            search->is_read_elsewhere[carry->operands[i]->id] = true;
    FOR_EACH(node, region->nodes) {
        if (!search->facts[node->id].is_live) continue;
        for (int i = 0; i < region_count(node); i++)
            note_readers(search, node->regions[i], is_late(search, node));
        for (int i = 0; i < node->operand_count; i++) {
            int id = node->operands[i]->id;
            if (!region->parent) PUSH(search->cx, search->readers[id], node);
            search->is_read_elsewhere[id] |= is_inside_backward;
        }
    }
}

static void move_if_smaller(const DecisionSearch *search, const Node *tensor) {
    Nodes decisions = {0};
    if (!find_decisions(search, tensor, &decisions)) return;
    if (2 * bytes_from(decisions, 0) > bytes_of(tensor)) return;
    FOR_EACH(decision, decisions) {
        Nodes steps = {0};
        gather_steps(search, decision, &steps);
        FOR_EACH(step, steps) search->facts[step->id].function = 0;
        search->facts[decision->id].is_stored = true;
    }
}

/* By id: whether it comes from the arguments element by element. */
static bool *find_plain_functions(Context *cx, const Graph *graph) {
    bool *is_plain = NEW_ARRAY(cx, bool, graph->node_count);
    FOR_EACH(node, graph->root->nodes) {
        is_plain[node->id] = is_elementwise(node->op) || is_fixed_view(node);
        for (int i = 0; i < node->operand_count; i++) {
            const Node *operand = node->operands[i];
            is_plain[node->id] &=
                is_plain[operand->id] || !operand->operand_count || !operand->type.rank;
        }
    }
    return is_plain;
}

void decide_in_forward(Context *cx, const Graph *graph, const CallingConvention *convention,
                       const Target *target, NodeFacts *facts) {
    if (!convention->has_backward || !target->large_bytes) return;
    DecisionSearch search = {cx,
                             target,
                             facts,
                             convention->argument_count,
                             NEW_ARRAY(cx, Nodes, graph->node_count),
                             NEW_ARRAY(cx, bool, graph->node_count)};
    note_readers(&search, graph->root, false);
    for (int i = convention->result_count; i < graph->outputs.count; i++)
        search.is_read_elsewhere[graph->outputs.items[i]->id] = true;
    const bool *is_plain = target->saves_memory ? find_plain_functions(cx, graph) : NULL;
    FOR_EACH(node, graph->root->nodes) {
        if (is_plain && is_plain[node->id]) continue; /* it may need no tape at all */
        bool is_computed = is_elementwise(node->op) || is_reduction(node->op);
        if (facts[node->id].is_live && !facts[node->id].function && is_computed &&
            is_float(node->type.dtype) && node->type.rank &&
            bytes_of(node) * SMALLEST_SHARE_OF_A_LARGE_BUFFER >= target->large_bytes)
            move_if_smaller(&search, node);
    }
}
