/* A Jacobian is the matrix of a linear map: the product with a direction. So each symbolic one
 * becomes that product, which src/diff expands as it would any other, and all that follows works on
 * linear code, in which rules, bindings and inner derivatives have done their work. */
#include "sparse/sparse.h"

#include "base/limits.h"
#include "graph/callee.h"
#include "sparse/linear_map.h"
#include "sparse/matrix_algebra.h"

static bool lacks_forward_rule(const Region *region) {
    FOR_EACH(node, region->nodes) {
        const Callee *callee = node->op == OP_CALL ? node->callee : NULL;
        if (callee && callee->vjp && !callee->jvp) return true;
        if (callee && callee->body && lacks_forward_rule(callee->body->root)) return true;
        for (int i = 0; i < region_count(node); i++)
            if (lacks_forward_rule(node->regions[i])) return true;
    }
    return false;
}

static Node *y_of(const Node *jacobian) {
    const Node *derivative = jacobian->operands[0];
    return ys_of(derivative).items[jacobian->position / derivative->derivative.x_count];
}

static Node *x_of(const Node *jacobian) {
    const Node *derivative = jacobian->operands[0];
    return xs_of(derivative).items[jacobian->position % derivative->derivative.x_count];
}

/* Copies what the `wanted` nodes need to a new graph. Inputs past `input_count` become variables.
 */
static Copier copy_wanted(Builder *b, const Graph *graph, Nodes wanted, int input_count) {
    Graph part = *graph;
    part.outputs = wanted;
    Copier copier = {b, .live = find_live_nodes(b->cx, &part)};
    FOR_EACH(input, graph->inputs) {
        b->at = input->at;
        set_copy(&copier, input,
                 input->position < input_count ? build_input(b, input->type, input->name)
                                               : build_bind(b, build_zeros(b, input->type), NULL));
    }
    copy_region(&copier, graph->root);
    return copier;
}

/* Its outputs are `dense`, then each Jacobian's product with a further input. */
static Graph *with_products(Context *cx, const Graph *graph, Nodes dense, Nodes jacobians,
                            DerivativeKind kind) {
    Nodes wanted = {0};
    FOR_EACH(node, dense) PUSH(cx, wanted, node);
    FOR_EACH(jacobian, jacobians) {
        PUSH(cx, wanted, y_of(jacobian));
        PUSH(cx, wanted, x_of(jacobian));
    }
    Builder b = new_builder(cx, new_graph(cx));
    Copier copier = copy_wanted(&b, graph, wanted, graph->inputs.count);
    FOR_EACH(node, dense) PUSH(cx, b.graph->outputs, copy_of(&copier, node));
    FOR_EACH(jacobian, jacobians) {
        b.at = jacobian->at;
        Node *y = copy_of(&copier, y_of(jacobian)), *x = copy_of(&copier, x_of(jacobian));
        Node *operands[] = {y, x, build_input(&b, (kind == DERIVATIVE_JVP ? x : y)->type, NULL)};
        PUSH(cx, b.graph->outputs,
             build_part(&b, build_derivative(&b, (Derivative){kind, 1, 1}, operands), 0));
    }
    return b.graph;
}

/* Gives the port its pattern, and returns its values. */
static Node *compress_columns(Sparsifier *s, Port *port, SparseEntries by_rows) {
    Context *cx = s->b->cx;
    Layout *layout = duplicate(cx, port->layout, 1, sizeof *layout);
    int64_t rows = layout->tensor.dims[0], columns = layout->tensor.dims[1], count = 0;
    SparseEntries entries = transpose_entries(s, by_rows, rows, columns);
    sort_entries(s, entries);
    int32_t *starts = NEW_ARRAY(cx, int32_t, columns + 1),
            *row_of = NEW_ARRAY(cx, int32_t, entries.count);
    for (int64_t i = 0, last = -1; i < entries.count; i++) {
        int64_t key = entries.items[i].key;
        if (key != last) {
            starts[key / rows + 1]++;
            row_of[count++] = (int32_t)(key % rows);
        }
        last = key;
        entries.items[i].key = count - 1;
    }
    if (count > LIMIT_SPARSE_ENTRIES) fail_for_entries(s);
    for (int64_t j = 0; j < columns; j++) starts[j + 1] += starts[j];
    layout->pattern = duplicate(cx, &(SparsityPattern){rows, columns, starts, row_of}, 1,
                                sizeof(SparsityPattern));
    layout->tensor = tensor_type(cx, layout->tensor.dtype, 1, &count);
    port->layout = layout;
    return assemble(s, entries, count, layout->tensor.dtype);
}

/* For each output of the export's graph, its port if that is sparse. */
static Port **find_sparse_ports(Context *cx, const Export *export) {
    Port **ports = NEW_ARRAY(cx, Port *, export->graph->outputs.count);
    for (int i = 0, output = 0; i < export->results.count; i++) {
        if (export->results.items[i].layout->is_sparse) ports[output] = &export->results.items[i];
        output += leaf_count(export->results.items[i].layout);
    }
    return ports;
}

static void find_jacobians(MatrixAlgebra *algebra, Copier *copier, const Graph *linear,
                           DerivativeKind kind) {
    Sparsifier *s = algebra->s;
    FOR_EACH_INDEXED(i, jacobian, algebra->jacobians) {
        int back = algebra->jacobians.count - i;
        Node *value = copy_of(copier, linear->outputs.items[linear->outputs.count - back]);
        Node *seed = copy_of(copier, linear->inputs.items[linear->inputs.count - back]);
        s->b->at = jacobian->at;
        SparseEntries entries = matrix_of_map(s, value, seed);
        if (kind == DERIVATIVE_VJP)
            entries = transpose_entries(s, entries, element_count(value->type),
                                        element_count(seed->type));
        sort_entries(s, entries);
        map_put(s->cx, &algebra->forms, jacobian, duplicate(s->cx, &entries, 1, sizeof entries));
    }
}

void sparsify(Context *cx, Export *export) {
    const Graph *graph = export->graph;
    Export loaded = *export;
    loaded.results.items =
        duplicate(cx, export->results.items, (size_t) export->results.count, sizeof(Port));
    Port **ports = find_sparse_ports(cx, export);
    Nodes sparse = {0}, dense = {0};
    const Port *first = NULL;
    FOR_EACH_INDEXED(i, output, graph->outputs) {
        if (!first) first = ports[i];
        if (ports[i]) PUSH(cx, sparse, output);
        if (!ports[i]) PUSH(cx, dense, output);
    }
    if (!first) return;
    export->dense = duplicate(cx, &loaded, 1, sizeof loaded);
    Builder b = new_builder(cx, new_graph(cx));
    Sparsifier s = {open_scratch(cx), &b, .result = first};
    s.dependence = new_dependence(s.cx, first->at);
    MatrixAlgebra algebra = {.s = &s};
    find_matrix_algebra(s.cx, graph, sparse, &algebra);
    int first_leaf = dense.count;
    FOR_EACH(leaf, algebra.leaves) PUSH(cx, dense, leaf);

    DerivativeKind kind = lacks_forward_rule(graph->root) ? DERIVATIVE_VJP : DERIVATIVE_JVP;
    Graph *linear =
        expand_for_stages(cx, with_products(cx, graph, dense, algebra.jacobians, kind), export->at);
    Copier copier = copy_wanted(&b, linear, linear->outputs, graph->inputs.count);
    add_source(&s, build_full(&b, scalar_type(F64), 1), NULL);
    FOR_EACH_INDEXED(i, leaf, algebra.leaves)
        map_put(s.cx, &algebra.copies, leaf,
                copy_of(&copier, linear->outputs.items[first_leaf + i]));
    find_jacobians(&algebra, &copier, linear, kind);

    int next_dense = 0;
    FOR_EACH_INDEXED(i, output, graph->outputs) {
        if (ports[i]) s.result = ports[i];
        b.at = s.result->at;
        PUSH(cx, b.graph->outputs,
             ports[i] ? compress_columns(&s, ports[i], entries_of(&algebra, output))
                      : copy_of(&copier, linear->outputs.items[next_dense++]));
    }
    close_scratch(s.cx);
    discard_graph(linear);
    export->graph = supersede(b.graph, copy_graph(cx, b.graph, NULL, NULL));
}
