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

static Node *make_printable(Copier *copier, Node *node) {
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

    Copier copier = begin_copy(cx, graph, graph->inputs.count - is_scalar, make_printable, NULL);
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
