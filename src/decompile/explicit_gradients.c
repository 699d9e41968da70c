#include "decompile/explicit_gradients.h"

#include "decompile/printer.h"
#include "graph/instrument.h"

#include <string.h>

/* Of many writes to one place, only their sum or the last of them matters. */
static Node *without_overwriting(Builder *b, Node *put) {
    unsigned axes = overwritten_axes(put);
    if (!axes) return put;
    View view = view_of(put);
    Node *values = put->operands[1];
    for (int j = 0; j < view.rank; j++) {
        if (!(axes >> j & 1)) continue;
        int64_t last = view.dims[j] - 1;
        view.dims[j] = 1;
        values = put->op == OP_PUT ? build_slice(b, values, j, last, 1, 1)
                                   : build_reshape(b, build_reduce(b, OP_SUM, values, 1U << j),
                                                   view.rank, view.dims);
        for (int axis = 0; axis < put->type.rank; axis++) {
            Node **index = &view.axes[axis].index;
            if (*index && (*index)->type.rank) *index = build_slice(b, *index, j, last, 1, 1);
        }
    }
    return build_put(b, put->op, put->operands[0], values, &view);
}

/* The input that is the node's first size, if that is a run-time length; otherwise NULL. */
static Node *length_of_rows(Copier *copier, const Node *node) {
    const Export *export = copier->state;
    int position = 0;
    FOR_EACH(port, export->arguments) {
        int64_t capacity = length_capacity(export, port.name);
        if (capacity && node->type.rank && node->type.dims[0] == capacity)
            return copier->b->graph->inputs.items[position];
        position += leaf_count(port.layout);
    }
    return NULL;
}

/* Applies the view to the operands of elementwise nodes, and not to their results. */
static Node *view_of_operands(Copier *copier, Node *node, const View *view) {
    if (!is_elementwise(node->op)) return build_take(copier->b, copy_of(copier, node), view);
    Node *operands[3] = {0};
    for (int i = 0; i < node->operand_count; i++)
        operands[i] = view_of_operands(copier, node->operands[i], view);
    return build_like(copier->b, node, operands);
}

/* The language has no arithmetic on all the rows of a run-time length. NULL for any other node. */
static Node *row_by_row(Copier *copier, Node *node) {
    Builder *b = copier->b;
    Node *whole = node->op == OP_TAKE ? node->operands[0] : node;
    Node *length = is_elementwise(whole->op) ? length_of_rows(copier, whole) : NULL;
    if (!length) return NULL;
    if (node->op == OP_TAKE) {
        View view = view_of(node);
        for (int axis = 0; axis < whole->type.rank; axis++)
            if (view.axes[axis].index)
                view.axes[axis].index = copy_of(copier, view.axes[axis].index);
        return view_of_operands(copier, whole, &view);
    }
    Region *body =
        begin_loop(b, (LoopSpec){node->type.dims[0], .is_dynamic = true, .count = length});
    View view = item_view(node->type, body->counter);
    Node *row = view_of_operands(copier, node, &view);
    return build_stack(b, end_loop(b), row);
}

static Node *make_printable(Copier *copier, Node *node) {
    Node *rows = row_by_row(copier, node);
    if (rows) return rows;
    if (node->op == OP_BARRIER) return copy_of(copier, node->operands[0]);
    Node *copy = copy_node(copier, node);
    bool is_put = copy && (copy->op == OP_PUT || copy->op == OP_PUT_ADD);
    return is_put ? without_overwriting(copier->b, copy) : copy;
}

static bool has_port(Ports ports, const char *name) {
    FOR_EACH(port, ports)
        if (strcmp(port.name, name) == 0) return true;
    return false;
}

static void add_derivative_port(Context *cx, Export *export, Ports *ports, Port of) {
    of.name = format(cx, "d_%s", of.name);
    while (has_port(export->arguments, of.name) || has_port(export->results, of.name))
        of.name = format(cx, "%s_", of.name);
    of.mark = MARK_NONE;
    PUSH(cx, *ports, of);
}

Export *explicit_export(Context *cx, const Export *export) {
    const Graph *graph = export->gradient ? export->gradient : export->graph;
    int argument_count = export->graph->inputs.count;
    bool is_scalar =
        graph->inputs.count == argument_count + 1 && LAST(graph->inputs)->type.rank == 0;

    Export *shown = NEW(cx, Export);
    *shown = (Export){.name = export->name, .comment = export->comment, .at = export->at};
    FOR_EACH(port, export->arguments) {
        if (port.mark == MARK_PARAM) port.mark = MARK_NONE;
        PUSH(cx, shown->arguments, port);
    }
    FOR_EACH(port, export->results) PUSH(cx, shown->results, port);
    FOR_EACH(port, export->results)
        if (export->gradient && !is_scalar && has_float_leaf(port.layout))
            add_derivative_port(cx, shown, &shown->arguments, port);
    FOR_EACH(port, export->arguments)
        if (port.mark == MARK_PARAM) add_derivative_port(cx, shown, &shown->results, port);

    Copier copier = begin_copy(cx, graph, graph->inputs.count - is_scalar, make_printable, shown);
    if (is_scalar)
        set_copy(&copier, LAST(graph->inputs), build_full(copier.b, LAST(graph->inputs)->type, 1));
    copy_region(&copier, graph->root);
    shown->graph = copier.b->graph;
    FOR_EACH(output, graph->outputs) PUSH(cx, shown->graph->outputs, copy_of(&copier, output));
    return shown;
}

static Node *free_variable(Copier *copier, Node *node) {
    const bool *is_varied = copier->state;
    if (node->op != OP_BIND || !is_varied[node->id] || node->operands[0]->op != OP_CONSTANT)
        return copy_node(copier, node);
    return build_input(copier->b, node->type, node->name);
}

Export *with_free_variables(Context *cx, const Export *export) {
    const Graph *graph = export->graph;
    return export_of_graph(cx, export,
                           copy_graph(cx, graph, free_variable, find_varied(cx, graph)));
}
