#include "diff/diff.h"

#include "base/text.h"
#include "diff/binding_conflicts.h"
#include "diff/checkpoint_loops.h"
#include "diff/pool_before_relu.h"
#include "diff/second_moments.h"
#include "diff/stable_forms.h"
#include "diff/stack_trajectories.h"
#include "graph/callee.h"
#include "graph/integer_layer.h"
#include "graph/masks.h"

typedef struct {
    DiffState *d;
    Map is_variable; /* the bindings that a derivative may be taken by */
    Map results;     /* Nodes, by derivative */
    Map stable_forms;
} Expander;

static Nodes copies_of(Copier *copier, Nodes nodes) {
    Nodes copies = {0};
    FOR_EACH(node, nodes) PUSH(copier->b->cx, copies, copy_of(copier, node));
    return copies;
}

static void begin_derivative(DiffState *d, Builder *b, Span at) {
    d->b = b;
    d->at = b->at = at;
    d->first_id = b->graph->node_count;
}

static Nodes take_derivative(DiffState *d, Copier *copier, const Node *derivative) {
    Nodes ys = copies_of(copier, ys_of(derivative));
    Nodes xs = copies_of(copier, xs_of(derivative));
    Nodes seeds = copies_of(copier, seeds_of(derivative));
    begin_derivative(d, copier->b, derivative->at);
    switch (derivative->derivative.kind) {
    case DERIVATIVE_JVP: return push_forward(d, ys, xs, seeds, d->b->region->loop.is_basis);
    case DERIVATIVE_VJP: return pull_back(d, ys, xs, seeds);
    default: return build_jacobians(d, ys, xs);
    }
}

/* Each derivative is taken on nodes that are already copied, so inner ones are gone by then. Other
 * bindings are dropped at once, which lets the builders share and hoist what uses them. */
static Node *expand(Copier *copier, Node *node) {
    Expander *e = copier->state;
    if (node->op == OP_BIND && !map_get(&e->is_variable, node))
        return copy_of(copier, node->operands[0]);
    if (node->op == OP_PART)
        return ((const Nodes *)map_get(&e->results, node->operands[0]))->items[node->position];
    if (node->op != OP_DERIVATIVE) return copy_in_stable_form(copier, node, &e->stable_forms);
    Nodes results = take_derivative(e->d, copier, node);
    map_put(e->d->cx, &e->results, node, duplicate(e->d->cx, &results, 1, sizeof results));
    return NULL;
}

static Graph *expand_derivatives(DiffState *d, const Graph *graph) {
    Expander e = {.d = d};
    Nodes derivatives = find_derivatives(d->cx, graph);
    Nodes xs = {0};
    FOR_EACH(derivative, derivatives) {
        Nodes own = xs_of(derivative);
        FOR_EACH(x, own) PUSH(d->cx, xs, x);
    }
    Nodes variables = find_aliases(d, xs, false);
    FOR_EACH(variable, variables) map_put(d->cx, &e.is_variable, variable, variable);
    return copy_graph(d->cx, graph, expand, &e);
}

static Node *strip_marker(Copier *copier, Node *node) {
    switch (node->op) {
    case OP_BIND:
    case OP_STOP_GRADIENT:
    case OP_WITH_GRADIENT: return copy_of(copier, node->operands[0]);
    case OP_LEAVE: return copy_of(copier, node->operands[1]);
    case OP_CHECKPOINT: copy_region(copier, node->regions[0]); return NULL;
    default: return copy_node(copier, node);
    }
}

static Graph *strip_markers(Context *cx, const Graph *graph, const DiffOptions *options) {
    Graph *stripped = copy_graph(cx, graph, strip_marker, NULL);
    if (!options->keeps_plain_forms)
        stripped = supersede(stripped, regroup_as_second_moments(cx, stripped));
    return supersede(stripped, drop_needless_masks(cx, stripped));
}

/* Adds an input for each cotangent, and gives the float results with their seeds. */
static void add_seeds(Builder *b, const Export *export, Nodes *ys, Nodes *seeds) {
    int position = 0;
    FOR_EACH(result, export->results) {
        Leaves leaves = port_leaves(b->cx, &result);
        b->at = result.at;
        FOR_EACH(leaf, leaves) {
            Node *y = b->graph->outputs.items[position++];
            if (!has_float_leaf(result.layout)) continue;
            Node *seed = build_input(b, leaf.type, format(b->cx, "d_%s", leaf.path));
            if (!is_float(leaf.type.dtype)) continue;
            PUSH(b->cx, *ys, y);
            PUSH(b->cx, *seeds, seed);
        }
    }
}

static Nodes param_leaves(Context *cx, const Export *export, const Graph *graph) {
    Nodes params = {0};
    int position = 0;
    FOR_EACH(argument, export->arguments)
        for (int i = leaf_count(argument.layout); i > 0; i--, position++)
            if (argument.mark == MARK_PARAM) PUSH(cx, params, graph->inputs.items[position]);
    return params;
}

static void add_gradients(DiffState *d, const Export *export, Graph *graph) {
    Builder b = new_builder(d->cx, graph);
    Nodes ys = {0};
    Nodes seeds = {0};
    add_seeds(&b, export, &ys, &seeds);
    begin_derivative(d, &b, export->at);
    d->keeps_tape = true;
    Nodes params = param_leaves(d->cx, export, graph);
    Nodes old = {0};
    for (int i = 0; export->accumulates && i < params.count; i++) {
        /* As the seed of the `param` itself, it starts the running sum. */
        Node *param = params.items[i];
        PUSH(d->cx, old, build_input(&b, param->type, format(d->cx, "d_%s", param->name)));
        PUSH(d->cx, ys, param);
        PUSH(d->cx, seeds, LAST(old));
    }
    d->accumulates = export->accumulates;
    Nodes gradients = pull_back(d, ys, params, seeds);
    FOR_EACH_INDEXED(i, gradient, old)
        if (!is_float(gradient->type.dtype)) gradients.items[i] = gradient;
    FOR_EACH(gradient, gradients) PUSH(d->cx, graph->outputs, gradient);
    d->b = NULL;
}

static Node *drop_binding(Copier *copier, Node *node) {
    return node->op == OP_BIND ? copy_of(copier, node->operands[0]) : copy_node(copier, node);
}

static DiffState new_state(Context *cx, const DiffOptions *options, Span at, Map *rules) {
    return (DiffState){cx, options, .formulas = new_builder(cx, new_graph(cx)), .at = at,
                       .rules = rules};
}

static const Graph *made_ready(DiffState *d, const Graph *graph) {
    graph = settle_integer_layers(d->cx, graph, d->options->spells_out_layers);
    if (!d->options->keeps_calls) graph = inline_calls(d->cx, graph);
    graph = pool_before_relu(d->cx, graph, d->options);
    return stack_trajectories(d->cx, resolve_conflicts(d, graph));
}

Graph *expand_apart(const DiffState *outer, const Graph *graph) {
    DiffState d = new_state(outer->cx, outer->options, outer->at, outer->rules);
    graph = checkpoint_long_loops(&d, made_ready(&d, graph), (Nodes){0});
    return copy_graph(d.cx, expand_derivatives(&d, graph), drop_binding, NULL);
}

Graph *expand_for_stages(Context *cx, const Graph *graph, Span at) {
    DiffState outer = {cx, &(DiffOptions){.replays_stages = true}, .at = at, .rules = &(Map){0}};
    return expand_apart(&outer, graph);
}

void differentiate(Context *cx, Export *export, const DiffOptions *options) {
    Map rules = {0};
    DiffState d = new_state(cx, options, export->at, &rules);
    const Graph *resolved = made_ready(&d, export->graph);
    Graph *graph = expand_derivatives(&d, checkpoint_long_loops(&d, resolved, (Nodes){0}));
    export->graph = strip_markers(cx, graph, options);
    export->snapshots[0] = d.fewest_snapshots;
    if (!has_mark(export, MARK_PARAM)) {
        discard_graph(graph);
        return;
    }
    if (may_checkpoint_loops(options, resolved)) {
        Nodes params = param_leaves(cx, export, resolved);
        graph = expand_derivatives(&d, checkpoint_long_loops(&d, resolved, params));
    }
    add_gradients(&d, export, graph);
    export->snapshots[1] = d.fewest_snapshots;
    export->gradient = supersede(graph, strip_markers(cx, graph, options));
}
