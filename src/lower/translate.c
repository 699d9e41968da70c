/* Graph to statements, as plainly as can be: later passes remove the copies and join the kernels.
 */
#include "graph/element_positions.h"
#include "graph/ops.h"
#include "lower/translator.h"

#include <stdlib.h>
#include <string.h>

static void append(Translator *t, Statement *statement) {
    PUSH(t->cx, *t->block, statement);
}

Index *begin_kernel(Translator *t, Type space) {
    t->kernel = NEW(t->cx, Kernel);
    return add_axes(t->cx, t->kernel, space);
}

Store *add_store(Translator *t, Buffer *buffer, Index *at, KernelExpr *value, BufferUse use) {
    PUSH(t->cx, t->kernel->stores,
         (Store){new_access(t->cx, buffer, at), value, use, .adds = false});
    return &LAST(t->kernel->stores);
}

void end_kernel(Translator *t, Span at) {
    append(t, kernel_statement(t->cx, t->kernel, at));
}

static Buffer *buffer_like(Translator *t, const Node *node) {
    return buffer_for(t, node, node->type.rank ? IN_WORKSPACE : IN_VARIABLE);
}

static void copy_buffer(Translator *t, Buffer *to, Buffer *from, Span at) {
    if (to->type.rank == 0) {
        Index *none = begin_kernel(t, to->type);
        add_store(t, to, none, new_load(t->cx, from, none), USE_DEFINE);
        end_kernel(t, at);
    } else if (element_count(to->type)) {
        Statement *copy = new_statement(t->cx, STATEMENT_COPY, at);
        copy->to = to;
        copy->from = from;
        from->is_handed_on |= to->storage == IN_OUTPUT || to->storage == IN_INOUT;
        append(t, copy);
    }
}

/* Whether the node is all of a stored tensor, in the same order. */
static bool only_reshapes(Translator *t, const Node *node) {
    if (node->op != OP_TAKE) return node->op == OP_RESHAPE;
    if (node->operand_count > 1 || !node->type.rank || !node->operands[0]->type.rank ||
        !buffer_of(t, node->operands[0]) || buffer_of(t, node->operands[0])->strides)
        return false;
    int64_t steps[MAX_RANK];
    int64_t strides[MAX_RANK];
    bool is_dense = view_steps(node, steps) == 0 &&
                    element_count(node->type) == element_count(node->operands[0]->type);
    dense_strides(node->type, strides);
    for (int j = 0; j < node->type.rank; j++)
        is_dense &= node->type.dims[j] == 1 || steps[j] == strides[j];
    return is_dense;
}

Buffer *as_row_major(Translator *t, Buffer *buffer) {
    if (buffer->strides) {
        Buffer *strided = buffer;
        buffer =
            new_buffer(t->cx, t->code, IN_WORKSPACE, strided->type, strided->name, strided->at);
        copy_buffer(t, buffer, strided, NOWHERE);
    }
    buffer->is_row_major = true;
    return buffer;
}

static void compute_into(Translator *t, Buffer *to, const Node *node, Span at) {
    if (only_reshapes(t, node)) {
        Buffer *from = as_row_major(t, buffer_of(t, node->operands[0]));
        to->is_row_major = true;
        copy_buffer(t, to, from, at);
    } else if (element_count(to->type)) {
        Index *point = begin_kernel(t, to->type);
        add_store(t, to, point, compute_element(t, node, point), USE_DEFINE);
        end_kernel(t, at);
    }
}

static void assign(Translator *t, Buffer *to, const Node *node, Span at) {
    Buffer *from = buffer_of(t, node);
    if (from)
        copy_buffer(t, to, from, at);
    else
        compute_into(t, to, node, at);
}

/* The node's own buffer if it has one, and otherwise a new one that holds it. */
static Buffer *stored(Translator *t, const Node *node, Span at) {
    Buffer *buffer = buffer_of(t, node);
    if (!buffer) compute_into(t, buffer = buffer_like(t, node), node, at);
    return buffer;
}

typedef struct {
    Buffer *to;
    const Node *value;
    Buffer *from;
} ParallelMove;

typedef VECTOR(ParallelMove) ParallelMoves;

/* As if all at once: a value that one of the moves overwrites is set aside first. */
static void move_together(Translator *t, ParallelMoves moves, Span at) {
    Map overwritten = {0};
    FOR_EACH(move, moves) map_put(t->cx, &overwritten, move.to, move.to);
    for (ParallelMove *move = moves.items; move < moves.items + moves.count; move++) {
        move->from = stored(t, move->value, at);
        if (move->from != move->to && map_get(&overwritten, move->from))
            assign(t, move->from = buffer_like(t, move->value), move->value, at);
        if (!move->from->replaces && move->from != move->to) move->from->replaces = move->to;
    }
    FOR_EACH(move, moves)
        if (move.from != move.to) copy_buffer(t, move.to, move.from, at);
}

/* Proved by each axis stepping further than all those with smaller steps can reach. */
static bool writes_each_element_once(const Node *put) {
    for (int i = 2; i < put->operand_count; i++)
        if (put->operands[i]->type.rank) return false;
    Type space = view_type(put);
    int64_t steps[MAX_RANK];
    view_steps(put, steps);
    for (int j = 0; j < space.rank; j++) {
        int64_t reach = 0;
        for (int k = 0; k < space.rank; k++)
            if (k != j && llabs(steps[k]) <= llabs(steps[j]))
                reach += llabs(steps[k]) * (space.dims[k] - 1);
        if (space.dims[j] > 1 && llabs(steps[j]) <= reach) return false;
    }
    return true;
}

static void translate_put(Translator *t, const Node *node, Buffer *result) {
    const Node *base = node->operands[0];
    const Node *values = node->operands[1];
    bool is_once = writes_each_element_once(node);
    bool adds = node->op == OP_PUT_ADD && !(is_once && is_uniformly(base, 0));
    bool covers = is_once && !adds && element_count(values->type) == element_count(node->type);
    if (!covers) {
        assign(t, result, base, node->at);
        result->replaces = buffer_of(t, base);
    }
    Index *point = begin_kernel(t, values->type);
    Store *store = add_store(t, result, viewed_indices(t, node, point),
                             element_of(t, values, point), covers ? USE_DEFINE : USE_UPDATE);
    store->adds = adds;
    store->may_repeat = !is_once;
    result->is_reassigned = !covers;
    end_kernel(t, node->at);
}

/* `corner` is where the node lies in the result. */
static void fill_with_parts(Translator *t, const Node *node, Buffer *result,
                            const int64_t *corner) {
    int64_t start[MAX_RANK];
    memcpy(start, corner, sizeof start);
    for (int i = 0; i < node->operand_count; i++) {
        const Node *part = node->operands[i];
        if (part->op == OP_CONCAT && !t->facts[part->id].is_stored) {
            fill_with_parts(t, part, result, start);
        } else {
            Index *point = begin_kernel(t, part->type);
            Store *store = add_store(t, result, point, element_of(t, part, point), USE_FILL);
            for (int axis = 0; axis < part->type.rank; axis++)
                store->access->indices[axis].offset = start[axis];
            end_kernel(t, node->at);
        }
        start[node->axis] += part->type.dims[node->axis];
    }
}

static void translate_twins(Translator *t, const Node *node, Buffer *result) {
    const Node *twin = t->facts[node->id].twin;
    Index *at = begin_kernel(t, node->type);
    add_store(t, result, at, compute_element(t, node, at), USE_DEFINE);
    add_store(t, t->buffers[twin->id] = buffer_like(t, twin), at, compute_element(t, twin, at),
              USE_DEFINE);
    end_kernel(t, node->at);
}

static void translate_region(Translator *t, const Region *region, int function);

static ScaledIndex first_row(Context *cx, KernelExpr *strip, int64_t width, int64_t rows) {
    if (rows % width == 0) return (ScaledIndex){strip, width};
    KernelExpr *due = index_with_number(cx, OP_MUL, strip, width);
    return (ScaledIndex){index_with_number(cx, OP_MINIMUM, due, rows - width), 1};
}

static void stack_item(Translator *t, const Node *stack, Statement *loop) {
    const Node *item = stack->operands[1];
    Buffer *buffer = t->buffers[stack->id] = buffer_like(t, stack);
    if (!buffer->name) buffer->name = item->name;
    PUSH(t->cx, loop->stacks, buffer);
    Index *point = begin_kernel(t, item->type);
    Index *at = NEW_ARRAY(t->cx, Index, stack->type.rank);
    bool is_strip = stack->type.rank == item->type.rank;
    for (int axis = 0; axis < item->type.rank; axis++) at[axis + !is_strip] = point[axis];
    ScaledIndex row = {new_load(t->cx, loop->variable, point), 1};
    if (is_strip) row = first_row(t->cx, row.value, item->type.dims[0], stack->type.dims[0]);
    PUSH(t->cx, at[0].run_time, row);
    add_store(t, buffer, at, element_of(t, item, point), USE_FILL);
    end_kernel(t, item->at);
}

static void translate_loop(Translator *t, const Node *node) {
    const Region *body = node->regions[0];
    Statement *loop = new_statement(t->cx, STATEMENT_LOOP, node->at);
    loop->trips = body->loop.trips;
    loop->reversed = body->loop.reversed;
    loop->is_dynamic = body->loop.is_dynamic;
    loop->reads_counter = t->facts[body->counter->id].is_live;
    if (body->loop.count) loop->count = stored(t, body->loop.count, node->at);
    loop->variable = t->buffers[body->counter->id] = buffer_like(t, body->counter);
    ParallelMoves moves = {0};
    FOR_EACH(carry, body->carries) {
        if (!t->facts[carry->id].is_live) continue;
        Buffer *buffer = t->buffers[carry->id] = buffer_like(t, carry);
        buffer->is_reassigned = true;
        buffer->replaces = buffer_of(t, carry->operands[0]);
        assign(t, buffer, carry->operands[0], node->at);
        PUSH(t->cx, loop->passed, buffer);
        PUSH(t->cx, moves, (ParallelMove){buffer, carry->operands[1], NULL});
    }
    if (body->condition) loop->condition = stored(t, body->condition, node->at);
    Block *outer = t->block;
    t->block = &loop->blocks[0];
    translate_region(t, body, t->facts[node->id].function);
    FOR_EACH(exit, t->facts[node->id].exits) {
        if (exit->op == OP_STACK)
            stack_item(t, exit, loop);
        else
            t->buffers[exit->id] = t->buffers[exit->operands[1]->id];
    }
    move_together(t, moves, NOWHERE);
    t->block = outer;
    append(t, loop);
}

static void translate_branch(Translator *t, const Node *node) {
    Statement *branch = new_statement(t->cx, STATEMENT_BRANCH, node->at);
    branch->variable = stored(t, node->operands[0], node->at);
    Nodes merges = t->facts[node->id].exits;
    FOR_EACH(merge, merges) {
        PUSH(t->cx, branch->passed, t->buffers[merge->id] = buffer_like(t, merge));
        LAST(branch->passed)->is_reassigned = true;
    }
    Block *outer = t->block;
    for (int arm = 0; arm < 2; arm++) {
        t->block = &branch->blocks[arm];
        translate_region(t, node->regions[arm], t->facts[node->id].function);
        FOR_EACH(merge, merges) assign(t, t->buffers[merge->id], merge->operands[1 + arm], NOWHERE);
    }
    t->block = outer;
    append(t, branch);
}

static void translate_assert(Translator *t, const Node *node) {
    Statement *check = new_statement(t->cx, STATEMENT_CHECK, node->at);
    check->variable = stored(t, node->operands[0], node->at);
    check->check = node->check;
    append(t, check);
}

static void translate_call(Translator *t, const Node *node) {
    Statement *statement = new_statement(t->cx, STATEMENT_CALL, node->at);
    CallStatement *call = statement->call = NEW(t->cx, CallStatement);
    call->callee = node->callee;
    for (int i = 0; i < node->operand_count; i++)
        PUSH(t->cx, call->arguments, as_row_major(t, stored(t, node->operands[i], node->at)));
    FOR_EACH(type, node->callee->results)
        PUSH(t->cx, call->results,
             new_buffer(t->cx, t->code, type.rank ? IN_WORKSPACE : IN_VARIABLE, type, "unused",
                        node->at));
    FOR_EACH(result, t->facts[node->id].exits)
        call->results.items[result->position] = t->buffers[result->id] = buffer_like(t, result);
    FOR_EACH(buffer, call->results) buffer->is_row_major = true;
    append(t, statement);
}

static void translate_value(Translator *t, const Node *node) {
    Buffer *result = buffer_like(t, node);
    if (is_reduction(node->op))
        translate_reduction(t, node, result);
    else if (node->op == OP_PUT || node->op == OP_PUT_ADD)
        translate_put(t, node, result);
    else if (node->op == OP_CONCAT)
        fill_with_parts(t, node, result, (int64_t[MAX_RANK]){0});
    else if (t->facts[node->id].twin)
        translate_twins(t, node, result);
    else
        compute_into(t, result, node, node->at);
    t->buffers[node->id] = result;
}

static void translate_region(Translator *t, const Region *region, int function) {
    FOR_EACH(node, region->nodes) {
        const NodeFacts *facts = &t->facts[node->id];
        if (!facts->is_live || facts->function != function || t->buffers[node->id]) continue;
        if (node->op == OP_BARRIER) append(t, new_statement(t->cx, STATEMENT_FENCE, NOWHERE));
        if (node->op == OP_LOOP)
            translate_loop(t, node);
        else if (node->op == OP_BRANCH)
            translate_branch(t, node);
        else if (node->op == OP_CALL)
            translate_call(t, node);
        else if (node->op == OP_ASSERT)
            translate_assert(t, node);
        else if (facts->is_stored)
            translate_value(t, node);
    }
}

static void describe_port(Translator *t, Buffer *port, Leaf leaf, const Graph *graph,
                          const CallingConvention *convention) {
    port->strides = leaf.strides;
    if (!leaf.length) return;
    int position = 0;
    while (strcmp(convention->inputs.items[position].path, leaf.length) != 0) position++;
    port->length = t->buffers[graph->inputs.items[position]->id];
    PUSH(t->cx, t->code->rows, port);
}

static void bind_inputs(Translator *t, const Graph *graph, const CallingConvention *convention) {
    FOR_EACH(input, graph->inputs) {
        t->buffers[input->id] = buffer_for(t, input, IN_INPUT);
        t->buffers[input->id]->position = input->position;
        describe_port(t, t->buffers[input->id], convention->inputs.items[input->position], graph,
                      convention);
    }
    FOR_EACH(position, convention->inouts) {
        PUSH(t->cx, t->code->inouts, t->buffers[graph->inputs.items[position]->id]);
        LAST(t->code->inouts)->storage = IN_INOUT;
    }
}

static void write_outputs(Translator *t, const Graph *graph, const CallingConvention *convention,
                          int function) {
    int end = function ? graph->outputs.count : convention->result_count;
    for (int i = function ? convention->result_count : 0; i < end; i++) {
        const Node *value = graph->outputs.items[i];
        Buffer *output = new_buffer(t->cx, t->code, IN_OUTPUT, value->type,
                                    convention->outputs.items[i].path, value->at);
        output->position = i;
        describe_port(t, output, convention->outputs.items[i], graph, convention);
        output->function = function;
        assign(t, output, value, value->at);
    }
}

/* Each old gradient lies in the output that takes the new one. */
static ParallelMoves bind_old_gradients(Translator *t, const Graph *graph,
                                        const CallingConvention *convention) {
    ParallelMoves moves = {0};
    for (int i = convention->result_count; i < graph->outputs.count; i++) {
        Buffer *old =
            t->buffers[graph->inputs.items[graph->inputs.count - graph->outputs.count + i]->id];
        old->storage = IN_OUTPUT;
        old->position = i;
        old->function = 1;
        PUSH(t->cx, t->code->old_gradients, old);
        PUSH(t->cx, moves, (ParallelMove){old, graph->outputs.items[i], NULL});
    }
    return moves;
}

static void write_inouts(Translator *t, const Graph *graph, int first) {
    ParallelMoves moves = {0};
    FOR_EACH(inout, t->code->inouts)
        PUSH(t->cx, moves, (ParallelMove){inout, graph->outputs.items[first++], NULL});
    move_together(t, moves, NOWHERE);
}

void rematerialise(Translator *t, const Node *node) {
    Translator interrupted = *t;
    t->block = &t->code->functions[1];
    translate_value(t, node);
    *t = interrupted;
}

/* Tensors are in the tape already, but a variable ends with its function. */
static void save_variables(Translator *t, const Graph *graph) {
    FOR_EACH(node, graph->root->nodes) {
        Buffer *variable = t->buffers[node->id];
        if (!variable || variable->storage != IN_VARIABLE || !t->facts[node->id].is_saved) continue;
        t->buffers[node->id] = buffer_for(t, node, IN_WORKSPACE);
        copy_buffer(t, t->buffers[node->id], variable, NOWHERE);
    }
}

LoopCode *translate_graph(Context *cx, const Graph *graph, const CallingConvention *convention,
                          const Target *target, const NodeFacts *facts) {
    LoopCode *code = NEW(cx, LoopCode);
    code->function_count = 1 + convention->has_backward;
    code->guard = new_buffer(cx, code, IN_INPUT, scalar_type(BOOL), NULL, NOWHERE);
    Translator t = {cx,
                    code,
                    facts,
                    NEW_ARRAY(cx, Buffer *, graph->node_count),
                    NEW_ARRAY(cx, Memo, graph->node_count),
                    .block = &code->functions[0],
                    .target = target};
    bind_inputs(&t, graph, convention);
    translate_region(&t, graph->root, 0);
    write_outputs(&t, graph, convention, 0);
    write_inouts(&t, graph, convention->result_count);
    if (!convention->has_backward) return code;

    save_variables(&t, graph);
    Occurrences forward = all_statements(cx, code);
    FOR_EACH(found, forward)
        if (found.statement->kind == STATEMENT_CHECK && !code->status)
            code->status = new_buffer(cx, code, IN_WORKSPACE, scalar_type(I32), "status", NOWHERE);
    for (int id = 0; id < graph->node_count; id++)
        if (facts[id].is_remade) t.buffers[id] = NULL;
    t.block = &code->functions[1];
    t.is_backward = true;
    translate_region(&t, graph->root, 1);
    if (convention->accumulates)
        move_together(&t, bind_old_gradients(&t, graph, convention), NOWHERE);
    else
        write_outputs(&t, graph, convention, 1);
    return code;
}
