/* Graphs for Graphviz: a box for each operation, and a cluster for each function, loop and arm. */
#include "base/text.h"
#include "decompile/listing.h"
#include "graph/callee.h"
#include "graph/instrument.h"
#include "graph/ops.h"

#include <inttypes.h>

typedef struct {
    Context *cx;
    Text out;
    int function; /* keeps apart the ids of several graphs */
    const bool *live;
    Text edges; /* after the clusters, since an edge would pull its ends into the one it is in */
} Drawing;

/* Graphviz reads quotes, backslashes and HTML entities in a label. */
static const char *label(Context *cx, const char *text) {
    Text out = {0};
    for (const char *c = text; *c; c++) {
        if (*c == '"' || *c == '\\')
            text_printf(cx, &out, "\\%c", *c);
        else if (*c == '&')
            text_printf(cx, &out, "&amp;");
        else if (*c == '\n')
            text_printf(cx, &out, "\\n");
        else
            text_append(cx, &out, (unsigned char)*c < ' ' ? " " : c, 1);
    }
    return format(cx, "label=\"%s\"", text_string(&out));
}

static const char *id_of(const Drawing *d, const Node *node) {
    return format(d->cx, "n%d_%d", d->function, node->id);
}

static const char *operation_text(Context *cx, const Node *node) {
    if (node->op == OP_ASSERT) return format(cx, "assert\n%s", node->check->message);
    if (node->op == OP_BRANCH) return "if";
    if (node->op == OP_CALL) return format(cx, "extern %s", node->callee->name);
    const char *type = type_text(cx, node->type);
    if (node->name) return format(cx, "%s = %s\n%s", node->name, op_name(node->op), type);
    return format(cx, "%s\n%s", op_name(node->op), type);
}

static const char *constant_text(Context *cx, const Node *node) {
    if (!node->constant.is_uniform) return operation_text(cx, node);
    Scalar value = constant_element(node, 0);
    return is_float(node->type.dtype) ? format(cx, "%g", value.real)
                                      : format(cx, "%" PRId64, value.whole);
}

/* A constant is drawn afresh beside each user, which saves long edges. */
static void draw_edge(Drawing *d, const Node *from, const char *to, int position,
                      const char *style) {
    const char *id = id_of(d, from);
    if (from->op == OP_CONSTANT) {
        id = format(d->cx, "%s_%d", to, position);
        text_printf(d->cx, &d->out, "  %s [%s, shape=plaintext];\n", id,
                    label(d->cx, constant_text(d->cx, from)));
    }
    text_printf(d->cx, &d->edges, "  %s -> %s [%s];\n", id, to, style);
}

static const char *edge_style(const Node *user, int operand) {
    if (user->op == OP_CARRY && operand == 1) return "style=dashed, constraint=false";
    if (user->op == OP_MERGE && operand == 0) return "style=dotted";
    bool order_matters =
        is_elementwise(user->op) && user->operand_count > 1 && !op_table[user->op].commutes;
    return order_matters && operand == 0 ? "arrowhead=empty" : "";
}

static void draw_node(Drawing *d, const Node *node) {
    if (!d->live[node->id] || node->op == OP_LOOP) return;
    const char *id = id_of(d, node);
    text_printf(d->cx, &d->out, "  %s [%s];\n", id, label(d->cx, operation_text(d->cx, node)));
    for (int i = 0; i < node->operand_count; i++)
        if (node->operands[i]->op != OP_LOOP)
            draw_edge(d, node->operands[i], id, i, edge_style(node, i));
}

static const char *loop_title(Context *cx, const Region *body) {
    LoopSpec loop = body->loop;
    const char *trips =
        loop.trips == UNBOUNDED_TRIPS
            ? "any number of"
            : format(cx, "%s%" PRId64, loop.is_dynamic ? "at most " : "", loop.trips);
    return format(cx, "%s trips%s", trips, loop.reversed ? ", backwards" : "");
}

/* What ends a dynamic loop points at the loop's own box. */
static void draw_loop_ends(Drawing *d, const Node *loop) {
    const Region *body = loop->regions[0];
    if (loop->op != OP_LOOP || !loop->operand_count) return;
    const char *id = id_of(d, loop);
    text_printf(d->cx, &d->out, "  %s [%s];\n", id,
                label(d->cx, body->condition ? "while" : "for"));
    for (int i = 0; i < loop->operand_count; i++)
        draw_edge(d, loop->operands[i], id, i, "style=dotted");
}

static void draw_region(Drawing *d, const Region *region) {
    if (region->counter) draw_node(d, region->counter);
    FOR_EACH(carry, region->carries) draw_node(d, carry);
    FOR_EACH(node, region->nodes) {
        draw_node(d, node);
        for (int r = 0; d->live[node->id] && r < region_count(node); r++) {
            const Region *inner = node->regions[r];
            const char *title =
                node->op == OP_BRANCH ? (r == 0 ? "then" : "else") : loop_title(d->cx, inner);
            text_printf(d->cx, &d->out, "  subgraph cluster_%s_%d {\n  %s;\n", id_of(d, node), r,
                        label(d->cx, title));
            draw_region(d, inner);
            draw_loop_ends(d, node);
            text_printf(d->cx, &d->out, "  }\n");
        }
    }
}

static void draw_port(Drawing *d, const char *id, Leaf leaf) {
    const char *text = format(d->cx, "%s\n%s", leaf.path, type_text(d->cx, leaf.type));
    text_printf(d->cx, &d->out, "  %s [%s, shape=ellipse];\n", id, label(d->cx, text));
}

static void draw_export(Drawing *d, const Export *export) {
    Context *cx = d->cx;
    const Graph *graph = export->graph;
    Leaves inputs = leaves_of_ports(cx, export->arguments), outputs = output_leaves(cx, export);
    d->live = find_live_nodes(cx, graph);
    text_printf(cx, &d->out, "  subgraph cluster_%d {\n  %s;\n", d->function,
                label(cx, export->name));
    FOR_EACH_INDEXED(input_index, input, graph->inputs)
        draw_port(d, id_of(d, input), inputs.items[input_index]);
    draw_region(d, graph->root);
    FOR_EACH_INDEXED(output_index, output, graph->outputs) {
        const char *id = format(cx, "out%d_%d", d->function, output_index);
        draw_port(d, id, outputs.items[output_index]);
        draw_edge(d, output, id, 0, "");
    }
    text_printf(cx, &d->out, "  }\n");
}

const char *dot_listing(Context *cx, const Export *const *exports, int count) {
    Drawing d = {.cx = cx};
    for (; d.function < count; d.function++) draw_export(&d, exports[d.function]);
    return format(cx, "digraph gradc {\n  node [shape=box];\n%s%s}\n", text_string(&d.out),
                  text_string(&d.edges));
}
