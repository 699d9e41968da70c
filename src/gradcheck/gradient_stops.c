#include "gradcheck/gradient_stops.h"

#include "graph/instrument.h"
#include "graph/ops.h"

#include <string.h>

/* A rounded value stays so under any scale, as in `round(w / s) * s`. A mask or a sign times a
 * smooth value is smooth. */
typedef enum { SMOOTH, STEPPED, ROUNDED } Smoothness;

static Smoothness steps_of_operands(const Node *node, const Smoothness *steps) {
    Smoothness most = node->op == OP_WHERE ? STEPPED : SMOOTH;
    bool any_smooth = false;
    int count = node->op == OP_WITH_GRADIENT ? 1 : node->operand_count;
    for (int i = 0; i < count; i++) {
        const Node *operand = node->operands[i];
        if (!is_float(operand->type.dtype)) continue;
        if (steps[operand->id] > most) most = steps[operand->id];
        any_smooth |= steps[operand->id] == SMOOTH && operand->is_runtime;
    }
    bool is_scaling = node->op == OP_MUL || node->op == OP_DIV;
    return any_smooth && !(is_scaling && most == ROUNDED) ? SMOOTH : most;
}

static Smoothness steps_of(const Node *node, const Smoothness *steps) {
    switch (node->op) {
    case OP_FLOOR:
    case OP_CEIL:
    case OP_ROUND:
    case OP_FLOOR_DIV: return ROUNDED;
    case OP_SIGN: return STEPPED;
    case OP_RESULT: return SMOOTH;
    case OP_CONVERT:
        return is_float(node->operands[0]->type.dtype) ? steps[node->operands[0]->id] : STEPPED;
    default: return steps_of_operands(node, steps);
    }
}

/* The library's own markers, whose derivatives are exact, stand at the call of something else. */
static bool is_written(const Node *node, Op marker) {
    const char *name = op_name(marker);
    return node->op == marker && node->at.source &&
           strncmp(node->at.source->text + node->at.begin, name, strlen(name)) == 0;
}

static bool takes_rule(const Node *node) {
    return node->op == OP_WITH_GRADIENT && node->operands[1]->op == OP_RESULT;
}

static void mark_surrogates(const Region *region, const bool *is_varied, Smoothness *steps,
                            bool *stops) {
    FOR_EACH(node, region->nodes) {
        for (int r = 0; r < region_count(node); r++)
            mark_surrogates(node->regions[r], is_varied, steps, stops);
        steps[node->id] = node->is_runtime && !is_varied[node->id] ? steps_of(node, steps) : SMOOTH;
        stops[node->id] =
            (is_written(node, OP_WITH_GRADIENT) || takes_rule(node)) && steps[node->id] != SMOOTH;
    }
}

/* One that only feeds a with_gradient's second operand is part of a hand-written derivative. */
static void mark_stops(Context *cx, const Graph *graph, bool *stops) {
    bool *seen = NEW_ARRAY(cx, bool, graph->node_count);
    Nodes pending = {0};
    FOR_EACH(output, graph->outputs) PUSH(cx, pending, output);
    while (pending.count > 0) {
        const Node *node = POP(pending);
        if (seen[node->id]) continue;
        seen[node->id] = true;
        stops[node->id] |= is_written(node, OP_STOP_GRADIENT);
        int count = node->op == OP_WITH_GRADIENT ? 1 : node->operand_count;
        for (int i = 0; i < count; i++) PUSH(cx, pending, node->operands[i]);
    }
}

const bool *find_gradient_stops(Context *cx, const Graph *graph) {
    bool *stops = NEW_ARRAY(cx, bool, graph->node_count);
    mark_surrogates(graph->root, find_varied(cx, graph),
                    NEW_ARRAY(cx, Smoothness, graph->node_count), stops);
    mark_stops(cx, graph, stops);
    return stops;
}
