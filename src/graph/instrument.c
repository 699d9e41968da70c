#include "graph/instrument.h"

#include "base/text.h"

Copier begin_copy(Context *cx, const Graph *graph, int input_count, Rewrite *rewrite, void *state) {
    Builder *b = NEW(cx, Builder);
    *b = new_builder(cx, new_graph(cx));
    Copier copier = {b, rewrite, state, find_live_nodes(cx, graph), {0}};
    for (int i = 0; i < input_count; i++) {
        const Node *input = graph->inputs.items[i];
        b->at = input->at;
        set_copy(&copier, input, build_input(b, input->type, input->name));
    }
    return copier;
}

Node *carry_out(Copier *copier, const Region *region, Node *value) {
    Builder *b = copier->b;
    Node *owner = copy_of(copier, region->owner);
    if (owner->op == OP_CHECKPOINT) return build_leave(b, owner, value);
    if (owner->op != OP_BRANCH) return value; /* the arm was inlined */
    Node *zeros = build_full(b, value->type, 0);
    return region == region->owner->regions[0] ? build_merge(b, owner, value, zeros)
                                               : build_merge(b, owner, zeros, value);
}

static Node *copy_loop_with(Copier *copier, const Region *old, Reading *reading) {
    Builder *b = copier->b;
    bool may_stop = reading->goes_on && old->loop.is_dynamic && !old->loop.reversed;
    Node *condition = old->condition;
    bool is_carried = condition && condition->region == old;
    Node *starts = may_stop ? reading->goes_on(b, reading->value) : NULL;
    if (starts && condition)
        starts = build_binary(b, OP_AND, starts,
                              copy_of(copier, is_carried ? condition->operands[0] : condition));
    Region *body = begin_loop_like(copier, old);
    Node *carry = reading->value = build_carry(b, body, reading->value);
    copy_loop_body(copier, old);
    set_next(b, carry, reading->value);
    if (starts) {
        Node *next = reading->goes_on(b, reading->value);
        if (is_carried)
            next = build_binary(b, OP_AND, next, copy_of(copier, condition->operands[1]));
        set_condition(b, body, build_carry(b, body, starts));
        set_next(b, body->condition, next);
    }
    Node *loop = starts ? end_loop(b) : end_loop_like(copier, old);
    reading->value = build_final(b, carry);
    return loop;
}

static Node *copy_branch_with(Copier *copier, const Node *old, Reading *reading) {
    Builder *b = copier->b;
    Node *before = reading->value, *after[2];
    Region *arms[2];
    for (int i = 0; i < 2; i++) {
        arms[i] = begin_arm(b);
        reading->value = before;
        copy_region(copier, old->regions[i]);
        after[i] = reading->value;
        end_arm(b);
    }
    Node *branch = build_branch(b, copy_of(copier, old->operands[0]), arms[0], arms[1]);
    reading->value = build_merge(b, branch, after[0], after[1]);
    return branch;
}

Node *copy_owner_with(Copier *copier, const Node *owner, Reading *reading) {
    if (owner->op == OP_LOOP) return copy_loop_with(copier, owner->regions[0], reading);
    if (owner->op == OP_BRANCH && copy_of(copier, owner->operands[0])->op != OP_CONSTANT)
        return copy_branch_with(copier, owner, reading);
    Node *copy = copy_node(copier, (Node *)owner);
    if (owner->op == OP_CHECKPOINT) reading->value = build_leave(copier->b, copy, reading->value);
    return copy;
}

static void mark_varied(const Region *region, bool *is_varied) {
    FOR_EACH(node, region->nodes) {
        for (int r = 0; r < region_count(node); r++) mark_varied(node->regions[r], is_varied);
        for (int i = 0; node->op == OP_DERIVATIVE && i < node->derivative.x_count; i++)
            is_varied[node->operands[node->derivative.y_count + i]->id] = true;
    }
}

bool *find_varied(Context *cx, const Graph *graph) {
    bool *is_varied = NEW_ARRAY(cx, bool, graph->node_count);
    mark_varied(graph->root, is_varied);
    return is_varied;
}

static Ports tensor_ports(Context *cx, Nodes nodes, const char *stem, Span at) {
    Ports ports = {0};
    FOR_EACH_INDEXED(node_index, node, nodes) {
        Layout *layout = NEW(cx, Layout);
        layout->tensor = node->type;
        PUSH(cx, ports, (Port){format(cx, "%s%d", stem, node_index), layout, MARK_NONE, at});
    }
    return ports;
}

Export *export_of_graph(Context *cx, const Export *like, Graph *graph) {
    Export *export = NEW(cx, Export);
    *export = (Export){.name = like->name, .at = like->at, .graph = graph};
    export->arguments = tensor_ports(cx, graph->inputs, "in", like->at);
    export->results = tensor_ports(cx, graph->outputs, "out", like->at);
    return export;
}

Leaves leaves_of_ports(Context *cx, Ports ports) {
    Leaves all = {0};
    FOR_EACH(port, ports) {
        Leaves leaves = port_leaves(cx, &port);
        FOR_EACH(leaf, leaves) PUSH(cx, all, leaf);
    }
    return all;
}

Leaves marked_leaves(Context *cx, const Export *export, Mark mark) {
    Ports marked = {0};
    FOR_EACH(port, export->arguments)
        if (port.mark == mark) PUSH(cx, marked, port);
    return leaves_of_ports(cx, marked);
}

Leaves output_leaves(Context *cx, const Export *export) {
    Leaves outputs = leaves_of_ports(cx, export->results);
    Leaves updated = marked_leaves(cx, export, MARK_INOUT);
    FOR_EACH(leaf, updated)
        PUSH(cx, outputs, (Leaf){format(cx, "new %s", leaf.path), .type = leaf.type});
    return outputs;
}
