#include "gradcheck/probe.h"

#include "base/text.h"
#include "gradcheck/gradient_stops.h"
#include "gradcheck/written_rules.h"
#include "graph/instrument.h"

/* A function that is called many times, or a loop that was unrolled, repeats a derivative. */
enum { MOST_SITES_AT_ONE_PLACE = 8 };

static void add_value(Context *cx, Nodes *nodes, Leaves *leaves, Node *node, const char *name) {
    if (!is_float(node->type.dtype)) return;
    PUSH(cx, *nodes, node);
    PUSH(cx, *leaves, (Leaf){name, .type = node->type});
}

static DerivativeSite whole_site(Context *cx, const Export *export) {
    DerivativeSite site = {0};
    Node *const *input = export->graph->inputs.items;
    bool has_params = has_mark(export, MARK_PARAM);
    FOR_EACH(port, export->arguments) {
        Leaves leaves = port_leaves(cx, &port);
        FOR_EACH(leaf, leaves) {
            if (port.mark == MARK_PARAM || !has_params)
                add_value(cx, &site.xs, &site.x_leaves, *input, leaf.path);
            input++;
        }
    }
    Leaves outputs = output_leaves(cx, export);
    FOR_EACH_INDEXED(output_index, output, export->graph->outputs)
        add_value(cx, &site.ys, &site.y_leaves, output, outputs.items[output_index].path);
    return site;
}

static DerivativeSite site_of(Context *cx, const Node *derivative) {
    DerivativeSite site = {.derivative = derivative};
    Derivative counts = derivative->derivative;
    for (int i = 0; i < counts.y_count; i++) {
        Node *y = derivative->operands[i];
        add_value(cx, &site.ys, &site.y_leaves, y, y->name ? y->name : "value");
    }
    for (int i = 0; i < counts.x_count; i++) {
        Node *x = derivative->operands[counts.y_count + i];
        add_value(cx, &site.xs, &site.x_leaves, x, x->name ? x->name : "(variable)");
    }
    return site;
}

static int sites_at(DerivativeSites sites, Span at) {
    int count = 0;
    FOR_EACH(site, sites)
        count += site.derivative && site.derivative->at.source == at.source &&
                 site.derivative->at.begin == at.begin;
    return count;
}

static void collect_sites(Context *cx, const Region *region, const bool *live,
                          DerivativeSites *sites) {
    FOR_EACH(node, region->nodes) {
        if (!live[node->id] || node->op == OP_LOOP) continue;
        for (int r = 0; r < region_count(node); r++)
            collect_sites(cx, node->regions[r], live, sites);
        if (node->op == OP_DERIVATIVE && sites_at(*sites, node->at) < MOST_SITES_AT_ONE_PLACE)
            PUSH(cx, *sites, site_of(cx, node));
    }
}

DerivativeSites find_sites(Context *cx, const Export *export) {
    DerivativeSites sites = {0};
    PUSH(cx, sites, whole_site(cx, export));
    collect_sites(cx, export->graph->root, find_live_nodes(cx, export->graph), &sites);
    return sites;
}

typedef struct {
    const DerivativeSite *site;
    const bool *stops; /* NULL to keep them */
    Node *shift, *tangent;
    Map shifts;    /* from a binding to its part of `shift` */
    Node *product; /* of the model's Jacobian and `tangent` */
} ProbeBuilder;

static Node *flat(Builder *b, Node *x) {
    int64_t count = element_count(x->type);
    return build_reshape(b, x, 1, &count);
}

/* The part of `vector` that belongs to the x at `position`. */
static Node *part_for(Builder *b, const DerivativeSite *site, Node *vector, int position) {
    int64_t start = 0;
    for (int i = 0; i < position; i++) start += element_count(site->xs.items[i]->type);
    Type type = site->xs.items[position]->type;
    Node *slice = build_slice(b, vector, 0, start, element_count(type), 1);
    return build_reshape(b, slice, type.rank, type.dims);
}

static void add_shift(Builder *b, ProbeBuilder *probing, const Node *binding, Node *shift) {
    Node *earlier = map_get(&probing->shifts, binding);
    map_put(b->cx, &probing->shifts, binding,
            earlier ? build_binary(b, OP_ADD, earlier, shift) : shift);
}

/* After a loop or a branch, a variable stands for the binding that was made last inside it, which
 * other values that leave may have used. The shift belongs there. */
static bool is_bound_inside(const Node *exit, int operand) {
    const Node *owner = exit->operands[0], *value = exit->operands[operand];
    if (exit->op == OP_FINAL) value = value->operands[1];
    return value->op == OP_BIND && value->region == owner->regions[operand - 1];
}

static bool has_inner_bindings(const Node *x) {
    if (x->op == OP_MERGE) return is_bound_inside(x, 1) && is_bound_inside(x, 2);
    return x->op == OP_FINAL && !x->operands[1]->region->loop.is_dynamic && is_bound_inside(x, 1);
}

static void plan_shift(Builder *b, ProbeBuilder *probing, const Node *x, Node *shift) {
    if (!has_inner_bindings(x)) {
        add_shift(b, probing, x, shift);
    } else if (x->op == OP_FINAL) {
        add_shift(b, probing, x->operands[1]->operands[1], shift);
    } else {
        add_shift(b, probing, x->operands[1], shift);
        add_shift(b, probing, x->operands[2], shift);
    }
}

static Node *shifted(Copier *copier, const Node *binding, Node *value, Node *shift) {
    Builder *b = copier->b;
    const Region *region = binding->region;
    if (region->kind == REGION_LOOP) {
        double last = region->loop.reversed ? 0 : (double)(region->loop.trips - 1);
        Node *is_last = build_with_number(b, OP_EQUAL, copy_of(copier, region->counter), last);
        shift = build_where(b, is_last, shift, build_full(b, shift->type, 0));
    }
    return build_bind(b, build_binary(b, OP_ADD, value, shift), binding->name);
}

static Node *jacobian_product(Builder *b, const ProbeBuilder *probing, Node *derivative) {
    const DerivativeSite *site = probing->site;
    Nodes rows = {0};
    FOR_EACH_INDEXED(y_index, y, site->ys) {
        int64_t dims[2] = {element_count(y->type)};
        Node *row = build_full(b, (Type){F64, 1, dims}, 0);
        FOR_EACH_INDEXED(x_index, x, site->xs) {
            dims[1] = element_count(x->type);
            Node *block = build_reshape(
                b, build_part(b, derivative, y_index * site->xs.count + x_index), 2, dims);
            Node *direction = flat(b, part_for(b, site, probing->tangent, x_index));
            Node *terms = build_binary(b, OP_MUL_OR_ZERO, block, direction);
            row = build_binary(b, OP_ADD, row, build_reduce(b, OP_SUM, terms, 2));
        }
        PUSH(b->cx, rows, row);
    }
    return build_concat(b, rows.items, rows.count, 0);
}

static bool shifts_every_use(const DerivativeSite *site) {
    FOR_EACH(x, site->xs)
        if (is_exit(x->op) && !has_inner_bindings(x)) return false;
    return true;
}

static Node *copy_for_probe(Copier *copier, Node *node) {
    ProbeBuilder *probing = copier->state;
    if (probing->stops && probing->stops[node->id]) return copy_of(copier, node->operands[0]);
    Node *shift = map_get(&probing->shifts, node);
    if (shift && node->op == OP_BIND)
        return shifted(copier, node, copy_of(copier, node->operands[0]), shift);
    Node *copy = copy_node(copier, node);
    if (node == probing->site->derivative && node->derivative.kind == DERIVATIVE_JACOBIAN &&
        probing->tangent && shifts_every_use(probing->site))
        probing->product = jacobian_product(copier->b, probing, copy);
    return shift ? shifted(copier, node, copy, shift) : copy;
}

static Node *at_root(Copier *copier, const DerivativeSite *site, Node *value) {
    const Region *region = site->derivative ? site->derivative->region : NULL;
    for (; region && region->parent; region = region->parent)
        value = carry_out(copier, region, value);
    return value;
}

static Node *joined(Copier *copier, const DerivativeSite *site, Nodes nodes) {
    Builder *b = copier->b;
    Nodes parts = {0};
    PUSH(b->cx, parts, build_full(b, (Type){F64, 1, (int64_t[]){0}}, 0));
    FOR_EACH(node, nodes) PUSH(b->cx, parts, flat(b, at_root(copier, site, copy_of(copier, node))));
    return build_concat(b, parts.items, parts.count, 0);
}

static Copier copy_shifted(Context *cx, const Graph *graph, ProbeBuilder *probing,
                           bool has_tangent) {
    const DerivativeSite *site = probing->site;
    Copier copier = begin_copy(cx, graph, graph->inputs.count, copy_for_probe, probing);
    Builder *b = copier.b;
    int64_t size = 0;
    FOR_EACH(x, site->xs) size += element_count(x->type);
    Type vector = tensor_type(cx, F64, 1, &size);
    probing->shift = build_input(b, vector, "shift");
    if (has_tangent) probing->tangent = build_input(b, vector, "tangent");

    FOR_EACH_INDEXED(x_index, x, site->xs)
        plan_shift(b, probing, x, part_for(b, site, probing->shift, x_index));
    FOR_EACH(input, graph->inputs) {
        Node *shift = map_get(&probing->shifts, input);
        if (shift)
            set_copy(&copier, input, shifted(&copier, input, copy_of(&copier, input), shift));
    }
    copy_region(&copier, graph->root);
    return copier;
}

static Export *value_export(Context *cx, const Export *export, ProbeBuilder probing) {
    Copier copier = copy_shifted(cx, export->graph, &probing, false);
    Graph *graph = copier.b->graph;
    PUSH(cx, graph->outputs, joined(&copier, probing.site, probing.site->ys));
    Export *value = export_of_graph(cx, export, graph);
    LAST(value->arguments).mark = MARK_PARAM;
    return value;
}

static Export *tangent_export(Context *cx, const Export *export, ProbeBuilder probing,
                              bool has_forward_mode) {
    Copier copier = copy_shifted(cx, export->graph, &probing, true);
    Builder *b = copier.b;
    const DerivativeSite *site = probing.site;
    Node *operands[] = {joined(&copier, site, site->ys), probing.shift, probing.tangent};
    Node *forward =
        has_forward_mode
            ? build_part(b, build_derivative(b, (Derivative){DERIVATIVE_JVP, 1, 1}, operands), 0)
            : build_full(b, operands[0]->type, 0);
    Node *results[] = {
        [TANGENT_FORWARD] = forward,
        [TANGENT_JACOBIAN] = probing.product ? at_root(&copier, site, probing.product)
                                             : joined(&copier, site, (Nodes){0}),
        [TANGENT_POINT] = joined(&copier, site, site->xs),
        [TANGENT_REACHED] = at_root(&copier, site, build_full(b, scalar_type(F64), 1)),
    };
    for (int i = 0; i < COUNT_OF(results); i++) PUSH(cx, b->graph->outputs, results[i]);
    return export_of_graph(cx, export, b->graph);
}

Probe make_probe(Context *cx, const Export *export, const DerivativeSite *site,
                 bool ignores_stops) {
    ProbeBuilder probing = {.site = site,
                            .stops = ignores_stops ? find_gradient_stops(cx, export->graph) : NULL};
    bool has_forward_mode = !find_written_rules(cx, export->graph).lacks_forward_mode;
    return (Probe){value_export(cx, export, probing),
                   tangent_export(cx, export, probing, has_forward_mode), has_forward_mode};
}
