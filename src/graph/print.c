/* A graph as text, for GRADC_DUMP. */
#include "base/text.h"
#include "graph/callee.h"

#include <inttypes.h>

enum { PRINTED_ELEMENTS = 6 };

static void print_operand(Context *cx, Text *out, const Node *node) {
    if (node->op != OP_CONSTANT) {
        text_printf(cx, out, " %%%d", node->id);
        return;
    }
    int64_t count = node->constant.is_uniform ? 1 : element_count(node->type);
    for (int64_t i = 0; i < count && i < PRINTED_ELEMENTS; i++) {
        Scalar element = convert_scalar(node->constant.elements[i], node->type.dtype, F64);
        text_printf(cx, out, "%s%g", i ? "," : " ", element.real);
    }
    if (count > PRINTED_ELEMENTS) text_printf(cx, out, ",...");
}

static void print_map(Context *cx, Text *out, const Node *node) {
    for (int axis = 0; axis < node->operands[0]->type.rank; axis++) {
        const AxisMap *map = &node->map[axis];
        text_printf(cx, out, " [%" PRId64, map->offset);
        for (int j = 0; j < view_type(node).rank; j++)
            if (map->steps[j]) text_printf(cx, out, "%+" PRId64 "%c", map->steps[j], 'i' + j);
        if (map->index_operand) print_operand(cx, out, node->operands[map->index_operand]);
        text_printf(cx, out, "]");
    }
}

static void print_attributes(Context *cx, Text *out, const Node *node) {
    if (has_map(node->op)) print_map(cx, out, node);
    if (node->op == OP_CONCAT) text_printf(cx, out, " axis=%d", node->axis);
    if (node->op == OP_CALL) text_printf(cx, out, " callee=%s", node->callee->name);
    if (node->op == OP_PART || node->op == OP_RESULT)
        text_printf(cx, out, " position=%d", node->position);
    if (node->op == OP_CONTRACT) {
        for (int k = 0; k < 2; k++) {
            text_printf(cx, out, k ? "," : " ");
            for (int axis = 0; axis < node->operands[k]->type.rank; axis++)
                text_printf(cx, out, "%c", 'i' + node->labels->of[k][axis]);
        }
    } else if (is_reduction(node->op)) {
        text_printf(cx, out, " axes=%#x", node->axes);
    }
    if (node->op == OP_LOOP)
        text_printf(cx, out, " trips%s%" PRId64 "%s",
                    node->regions[0]->loop.is_dynamic ? "<=" : "=", node->regions[0]->loop.trips,
                    node->regions[0]->loop.reversed ? " reversed" : "");
}

static void print_node(Context *cx, Text *out, const Node *node) {
    text_printf(cx, out, "%*s%%%d", 2 * node->region->depth, "", node->id);
    if (node->name) text_printf(cx, out, " %s", node->name);
    text_printf(cx, out, ": %s = %s", type_text(cx, node->type), op_name(node->op));
    for (int i = 0; i < node->operand_count; i++) print_operand(cx, out, node->operands[i]);
    print_attributes(cx, out, node);
    text_printf(cx, out, "\n");
}

static void print_region(Context *cx, Text *out, const Region *region) {
    if (region->counter) print_node(cx, out, region->counter);
    FOR_EACH(carry, region->carries) print_node(cx, out, carry);
    FOR_EACH(node, region->nodes) {
        print_node(cx, out, node);
        for (int i = 0; i < region_count(node); i++) {
            if (i) text_printf(cx, out, "%*selse\n", 2 * region->depth, "");
            print_region(cx, out, node->regions[i]);
        }
    }
}

const char *graph_text(Context *cx, const Graph *graph) {
    Text out = {0};
    FOR_EACH(input, graph->inputs) print_node(cx, &out, input);
    print_region(cx, &out, graph->root);
    text_printf(cx, &out, "return");
    FOR_EACH(output, graph->outputs) print_operand(cx, &out, output);
    text_printf(cx, &out, "\n");
    return text_string(&out);
}
