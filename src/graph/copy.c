#include "graph/copy.h"

#include "graph/callee.h"

static Node *rebuild_view(Builder *b, const Node *like, Node *const *operands) {
    View view = view_of(like);
    for (int axis = 0; axis < operands[0]->type.rank; axis++)
        if (view.axes[axis].index) view.axes[axis].index = operands[like->map[axis].index_operand];
    return like->op == OP_TAKE ? build_take(b, operands[0], &view)
                               : build_put(b, like->op, operands[0], operands[1], &view);
}

static Node *rebuild_contraction(Builder *b, const Node *like, Node *const *operands) {
    uint8_t labels[MAX_RANK];
    for (int j = 0; j < like->type.rank; j++) labels[j] = (uint8_t)j;
    return build_contract(b, operands[0], like->labels->of[0], operands[1], like->labels->of[1],
                          like->type.rank, labels);
}

Node *build_like(Builder *b, const Node *like, Node *const *operands) {
    Node *x = like->operand_count ? operands[0] : NULL;
    switch (like->op) {
    case OP_CONVERT: return build_convert(b, x, like->type.dtype);
    case OP_RESHAPE: return build_reshape(b, x, like->type.rank, like->type.dims);
    case OP_TAKE:
    case OP_PUT:
    case OP_PUT_ADD: return rebuild_view(b, like, operands);
    case OP_CONCAT: return build_concat(b, operands, like->operand_count, like->axis);
    case OP_SUM:
    case OP_MAX:
    case OP_MIN: return build_reduce(b, like->op, x, like->axes);
    case OP_CONTRACT: return rebuild_contraction(b, like, operands);
    case OP_SOLVE: return build_solve(b, x, operands[1]);
    case OP_SOLVE_TRIANGULAR: return build_solve_triangular(b, x, operands[1], like->lower);
    case OP_CHOLESKY: return build_cholesky(b, x);
    case OP_SLOGDET: return build_slogdet(b, x);
    case OP_DET: return build_det(b, x);
    case OP_CALL: return build_call(b, like->callee, operands, like->operand_count);
    case OP_RESULT: return build_result(b, x, like->position);
    case OP_ASSERT:
        build_assert_showing(b, x, like->check->witness ? operands[1] : NULL, *like->check);
        return NULL;
    case OP_CHECKED_INDEX: return build_checked_index(b, x, like->check->limit);
    case OP_FINAL: return build_final(b, operands[1]);
    case OP_STACK: return build_stack(b, x, operands[1]);
    case OP_TRIP_COUNT: return build_trip_count(b, x);
    case OP_MERGE: return build_merge(b, x, operands[1], operands[2]);
    case OP_LEAVE: return build_leave(b, x, operands[1]);
    case OP_BARRIER: return build_barrier(b, x, operands + 1, like->operand_count - 1);
    case OP_BIND: return build_bind(b, x, like->name);
    case OP_STOP_GRADIENT: return build_stop_gradient(b, x);
    case OP_WITH_GRADIENT: return build_with_gradient(b, x, operands[1]);
    case OP_DERIVATIVE: return build_derivative(b, like->derivative, operands);
    case OP_PART: return build_part(b, x, like->position);
    default:
        REQUIRE(b->cx, is_elementwise(like->op));
        return build_elementwise(b, like->op, operands);
    }
}

void set_copy(Copier *copier, const Node *node, Node *copy) {
    if (copy && !copy->name) copy->name = node->name;
    map_put(copier->b->cx, &copier->copies, node, copy);
}

Node *copy_of(Copier *copier, Node *node) {
    Node *copy = map_get(&copier->copies, node);
    if (copy) return copy;
    if (node->op != OP_CONSTANT || node->region == copier->b->graph->root) return node;
    Builder b = *copier->b;
    b.at = node->at;
    copy = node->constant.is_uniform ? build_uniform(&b, node->type, node->constant.elements[0])
                                     : build_constant(&b, node->type, node->constant.elements);
    set_copy(copier, node, copy);
    return copy;
}

static bool is_wanted(const Copier *copier, const Node *node) {
    return !copier->live || copier->live[node->id];
}

static bool never_changes(const Node *carry) {
    return carry->operands[1] == carry;
}

Region *begin_loop_like(Copier *copier, const Region *old) {
    LoopSpec loop = old->loop;
    if (loop.count) loop.count = copy_of(copier, loop.count);
    Region *body = begin_loop(copier->b, loop);
    set_copy(copier, old->counter, body->counter);
    return body;
}

Node *end_loop_like(Copier *copier, const Region *old) {
    Builder *b = copier->b;
    if (old->condition) set_condition(b, b->region, copy_of(copier, old->condition));
    b->at = old->owner->at;
    return end_loop(b);
}

void copy_loop_body(Copier *copier, const Region *old) {
    Builder *b = copier->b;
    FOR_EACH(carry, old->carries) {
        if (!is_wanted(copier, carry)) continue;
        Node *initial = copy_of(copier, carry->operands[0]);
        b->at = carry->at;
        set_copy(copier, carry,
                 never_changes(carry) ? initial : build_carry(b, b->region, initial));
    }
    copy_region(copier, old);
    FOR_EACH(carry, old->carries)
        if (is_wanted(copier, carry) && !never_changes(carry))
            set_next(b, copy_of(copier, carry), copy_of(copier, carry->operands[1]));
}

static Node *copy_loop(Copier *copier, const Region *old) {
    begin_loop_like(copier, old);
    copy_loop_body(copier, old);
    return end_loop_like(copier, old);
}

/* A branch whose condition is now known is replaced by that constant, and its arm inlined. */
static Node *copy_branch(Copier *copier, const Node *branch) {
    Builder *b = copier->b;
    Node *condition = copy_of(copier, branch->operands[0]);
    if (condition->op == OP_CONSTANT) {
        copy_region(copier, branch->regions[is_uniformly(condition, 0)]);
        return condition;
    }
    Region *arms[2];
    for (int i = 0; i < 2; i++) {
        arms[i] = begin_arm(b);
        copy_region(copier, branch->regions[i]);
        end_arm(b);
    }
    b->at = branch->at;
    return build_branch(b, condition, arms[0], arms[1]);
}

Node *copy_node(Copier *copier, Node *node) {
    Builder *b = copier->b;
    switch (node->op) {
    case OP_CONSTANT: return copy_of(copier, node);
    case OP_IOTA: return build_iota(b, node->type.dtype, node->type.dims[0]);
    case OP_LOOP: return copy_loop(copier, node->regions[0]);
    case OP_BRANCH: return copy_branch(copier, node);
    case OP_CHECKPOINT:
        begin_checkpoint(b);
        copy_region(copier, node->regions[0]);
        b->at = node->at;
        return end_checkpoint(b);
    case OP_FINAL:
        if (never_changes(node->operands[1]))
            return copy_of(copier, node->operands[1]->operands[0]);
        break;
    case OP_MERGE: {
        const Node *branch = copy_of(copier, node->operands[0]);
        if (branch->op != OP_CONSTANT) break;
        return copy_of(copier, node->operands[1 + is_uniformly(branch, 0)]);
    }
    default: break;
    }
    Node *few[4] = {0};
    REQUIRE(b->cx, node->operand_count > 0 || node->op == OP_CALL);
    Node **operands =
        node->operand_count <= COUNT_OF(few) ? few : NEW_ARRAY(b->cx, Node *, node->operand_count);
    for (int i = 0; i < node->operand_count; i++) operands[i] = copy_of(copier, node->operands[i]);
    return build_like(b, node, operands);
}

void copy_region(Copier *copier, const Region *region) {
    for (int i = 0, count = region->nodes.count; i < count; i++) {
        Node *node = region->nodes.items[i];
        if (!is_wanted(copier, node)) continue;
        copier->b->at = node->at;
        set_copy(copier, node, (copier->rewrite ? copier->rewrite : copy_node)(copier, node));
    }
}

Graph *copy_graph(Context *cx, const Graph *graph, Rewrite *rewrite, void *state) {
    Builder b = new_builder(cx, new_graph(cx));
    Context *scratch = open_scratch(cx);
    const bool *live = find_live_nodes(scratch, graph);
    size_t live_count = 0;
    for (int id = 0; id < graph->node_count; id++) live_count += live[id];
    Copier copier = {&b, rewrite, state, live, map_for(scratch, live_count)};
    FOR_EACH(input, graph->inputs) {
        b.at = input->at;
        set_copy(&copier, input, build_input(&b, input->type, input->name));
    }
    copy_region(&copier, graph->root);
    FOR_EACH(output, graph->outputs) PUSH(cx, b.graph->outputs, copy_of(&copier, output));
    close_scratch(scratch);
    return b.graph;
}
