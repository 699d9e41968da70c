/* Shadow execution. Beside each float tensor runs one of the same shape, which holds each element's
 * origin, or infinity where the element is finite. */
#include "nan_trace/nan_origin.h"

#include "graph/callee.h"
#include "graph/instrument.h"

#include <math.h>

typedef struct {
    const ElementOrder *element_order;
    Blame blame;
    double inputs_end; /* the first tick that is not an input's */
    Map shadows;
    Node *now; /* the tick at which the current region, or its current trip, began */
} Tracer;

const Node *operation_of(const Node *node) {
    return node->op == OP_RESULT ? node->operands[0] : node;
}

bool acts_elementwise(const Node *operation) {
    return operation->op == OP_CALL ? operation->callee->is_elementwise
                                    : is_elementwise(operation->op);
}

static Node *origins_full(Builder *b, Type type, double origin) {
    return build_full(b, with_dtype(type, F64), origin);
}

static Node *is_below(Builder *b, Node *x, double limit) {
    return build_with_number(b, OP_LESS, x, limit);
}

static Node *is_nan(Builder *b, Node *x) {
    return build_binary(b, OP_NOT_EQUAL, x, x);
}

static Node *is_infinite(Builder *b, Node *x) {
    return build_with_number(b, OP_EQUAL, build_unary(b, OP_ABS, x), INFINITY);
}

static Node *least_of_all(Builder *b, Node *origins) {
    return build_reduce(b, OP_MIN, origins, ~0U);
}

static Node *shadow_of(Copier *copier, Node *node) {
    Builder *b = copier->b;
    Node *shadow = map_get(&((Tracer *)copier->state)->shadows, node);
    if (shadow) return shadow;
    Node *none = origins_full(b, node->type, INFINITY);
    if (node->op != OP_CONSTANT || !is_float(node->type.dtype)) return none;
    Builder folding = *b;
    folding.fold_limit = INT64_MAX;
    return build_where(&folding, is_infinite(&folding, copy_of(copier, node)),
                       origins_full(b, node->type, ORIGIN_CONSTANT), none);
}

static Node *is_zero(Builder *b, Node *x) {
    return build_with_number(b, OP_EQUAL, x, 0);
}

/* Where all that is not finite in the operands of `node` meets a factor of 0. */
static Node *is_masked(Copier *copier, const Node *node) {
    Builder *b = copier->b;
    if (node->op == OP_DIV) return is_zero(b, copy_of(copier, node->operands[0]));
    if (node->op != OP_MUL && node->op != OP_CONTRACT) return build_full(b, scalar_type(BOOL), 0);
    Node *unmasked[2];
    for (int i = 0; i < 2; i++) {
        Node *x = copy_of(copier, node->operands[i]), *y = copy_of(copier, node->operands[!i]);
        Node *factors[2];
        factors[i] = build_convert(b, build_binary(b, OP_OR, is_nan(b, x), is_infinite(b, x)), F64);
        factors[!i] = build_convert(b, build_unary(b, OP_NOT, is_zero(b, y)), F64);
        unmasked[i] = build_like(b, node, factors);
    }
    return is_zero(b, build_binary(b, OP_ADD, unmasked[0], unmasked[1]));
}

/* The shadow of `value`, which is made by `node` from operands whose least origin is `inherited`.
 */
static Node *origins_of_result(Copier *copier, const Node *node, Node *value, Node *inherited) {
    Builder *b = copier->b;
    const Tracer *tracer = copier->state;
    Type type = value->type;
    Node *start =
        build_with_number(b, OP_ADD, tracer->now, tracer->element_order->starts[node->id]);
    Node *elements =
        build_reshape(b, build_iota(b, I32, element_count(type)), type.rank, type.dims);
    Node *own = build_binary(b, OP_ADD, start, build_convert(b, elements, F64));

    Node *tick = build_where(b, is_below(b, inherited, 0),
                             build_with_number(b, OP_ADD, inherited, ORIGIN_CONSTANT), inherited);
    if (tracer->blame != BLAME_INPUT) {
        Node *takes_blame = is_below(b, tick, tracer->inputs_end);
        if (tracer->blame == BLAME_FAILED_MASK)
            takes_blame = build_binary(b, OP_AND, takes_blame, is_masked(copier, node));
        tick = build_where(b, takes_blame, own, tick);
    }
    Node *if_infinite = build_where(b, is_below(b, tick, INFINITY), tick, own);
    Node *if_nan = build_with_number(
        b, OP_SUB, build_where(b, is_below(b, tick, ORIGIN_CONSTANT), tick, own), ORIGIN_CONSTANT);
    return build_where(
        b, is_nan(b, value), if_nan,
        build_where(b, is_infinite(b, value), if_infinite, origins_full(b, type, INFINITY)));
}

/* The least origin along the summed axes of one factor, in the shape of the product. */
static Node *factor_origins(Copier *copier, const Node *product, int operand) {
    Node *factor = product->operands[operand];
    View view = whole_view(product->type);
    unsigned summed = 0;
    for (int axis = 0, kept = 0; axis < factor->type.rank; axis++) {
        int label = product->labels->of[operand][axis];
        if (label >= product->type.rank) {
            summed |= 1U << axis;
            continue;
        }
        for (int j = 0; j < view.rank; j++) view.axes[kept].steps[j] = j == label;
        kept++;
    }
    return build_take(copier->b, build_reduce(copier->b, OP_MIN, shadow_of(copier, factor), summed),
                      &view);
}

/* A maximum or minimum owes nothing to the elements that lost. */
static Node *winners_only(Copier *copier, Node *operand, Node *result) {
    Builder *b = copier->b;
    Node *x = copy_of(copier, operand);
    Node *wins = build_binary(b, OP_OR, build_binary(b, OP_EQUAL, x, result), is_nan(b, x));
    return build_where(b, wins, shadow_of(copier, operand), origins_full(b, x->type, INFINITY));
}

static Node *operand_origins(Copier *copier, const Node *node, Node *value, int i) {
    Builder *b = copier->b;
    Node *operand = node->operands[i];
    switch (node->op) {
    case OP_MAXIMUM:
    case OP_MINIMUM: return winners_only(copier, operand, value);
    case OP_MAX:
    case OP_MIN: {
        Node *spread = build_spread(b, value, operand->type, node->axes);
        return build_reduce(b, OP_MIN, winners_only(copier, operand, spread), node->axes);
    }
    case OP_SUM: return build_reduce(b, OP_MIN, shadow_of(copier, operand), node->axes);
    case OP_CONTRACT: return factor_origins(copier, node, i);
    default:
        return acts_elementwise(node) ? shadow_of(copier, operand)
                                      : least_of_all(b, shadow_of(copier, operand));
    }
}

static View copied_view(Copier *copier, const Node *put) {
    View view = view_of(put);
    for (int axis = 0; axis < put->type.rank; axis++)
        if (view.axes[axis].index) view.axes[axis].index = copy_of(copier, view.axes[axis].index);
    return view;
}

/* Works on the touched elements alone, so that it costs no more than the update. Where several
 * values land on one element the last is seen, and if that is finite, the worst of them all. */
static Node *shadow_of_addition(Copier *copier, const Node *put, Node *value) {
    Builder *b = copier->b;
    View view = copied_view(copier, put);
    Node *base = shadow_of(copier, put->operands[0]), *added = shadow_of(copier, put->operands[1]);
    Node *inherited = build_binary(b, OP_MINIMUM, build_take(b, base, &view), added);
    inherited = build_where(b, is_below(b, inherited, INFINITY), inherited, least_of_all(b, added));
    return build_put(b, OP_PUT, base,
                     origins_of_result(copier, put, build_take(b, value, &view), inherited), &view);
}

/* An op that only moves elements moves their origins the same way. */
static Node *moved_shadow(Copier *copier, const Node *node) {
    Node **operands = NEW_ARRAY(copier->b->cx, Node *, node->operand_count);
    for (int i = 0; i < node->operand_count; i++) {
        Node *operand = node->operands[i];
        bool is_data = !is_owner(operand->op) && is_float(operand->type.dtype);
        operands[i] = is_data ? shadow_of(copier, operand) : copy_of(copier, operand);
    }
    if (node->op == OP_MERGE && operands[0]->op == OP_CONSTANT)
        return operands[1 + is_uniformly(operands[0], 0)];
    return build_like(copier->b, node, operands);
}

static Node *make_shadow(Copier *copier, Node *node, Node *value) {
    Builder *b = copier->b;
    switch (node->op) {
    case OP_BARRIER: return shadow_of(copier, node->operands[0]);
    case OP_PUT_ADD: return shadow_of_addition(copier, node, value);
    case OP_WHERE:
    case OP_RESHAPE:
    case OP_TAKE:
    case OP_PUT:
    case OP_CONCAT:
    case OP_FINAL:
    case OP_STACK:
    case OP_MERGE: return moved_shadow(copier, node);
    default: break;
    }
    Node *inherited = origins_full(b, node->type, INFINITY);
    const Node *operation = operation_of(node);
    for (int i = 0; i < operation->operand_count; i++) {
        Node *origins = operand_origins(copier, operation, value, i);
        inherited = i == 0 ? origins : build_binary(b, OP_MINIMUM, inherited, origins);
    }
    return origins_of_result(copier, node, value, inherited);
}

static Node *trace_loop(Copier *copier, const Node *loop) {
    Builder *b = copier->b;
    Tracer *tracer = copier->state;
    const Region *old = loop->regions[0];
    Region *body = begin_loop_like(copier, old);
    Node *trip = build_convert(b, body->counter, F64);
    if (old->loop.reversed)
        trip = build_binary(
            b, OP_SUB, build_full(b, trip->type, tracer->element_order->trips[loop->id] - 1), trip);
    tracer->now =
        build_binary(b, OP_ADD, tracer->now,
                     build_with_number(b, OP_MUL, trip, tracer->element_order->lengths[loop->id]));
    Nodes carries = {0};
    FOR_EACH(carry, old->carries)
        if (copier->live[carry->id]) PUSH(b->cx, carries, carry);
    FOR_EACH(carry, carries) {
        set_copy(copier, carry, build_carry(b, body, copy_of(copier, carry->operands[0])));
        map_put(b->cx, &tracer->shadows, carry,
                build_carry(b, body, shadow_of(copier, carry->operands[0])));
    }
    copy_region(copier, old);
    FOR_EACH(carry, carries) {
        set_next(b, copy_of(copier, carry), copy_of(copier, carry->operands[1]));
        set_next(b, shadow_of(copier, carry), shadow_of(copier, carry->operands[1]));
    }
    return end_loop_like(copier, old);
}

static Node *trace_node(Copier *copier, Node *node) {
    Tracer *tracer = copier->state;
    if (is_owner(node->op)) {
        Node *outer = tracer->now;
        tracer->now =
            build_with_number(copier->b, OP_ADD, outer, tracer->element_order->starts[node->id]);
        Node *owner = node->op == OP_LOOP ? trace_loop(copier, node) : copy_node(copier, node);
        tracer->now = outer;
        return owner;
    }
    Node *value = copy_node(copier, node);
    if (value && is_float(node->type.dtype))
        map_put(copier->b->cx, &tracer->shadows, node, make_shadow(copier, node, value));
    return value;
}

Graph *trace_origins(Context *cx, const ElementOrder *element_order, Blame blame) {
    const Graph *graph = element_order->graph;
    if (element_order->total >= ORIGIN_CONSTANT)
        fail_at(cx, NOWHERE, "the model has too many operations to trace");
    Tracer tracer = {.element_order = element_order, .blame = blame};
    FOR_EACH(input, graph->inputs) tracer.inputs_end += element_order->lengths[input->id];
    Copier copier = begin_copy(cx, graph, graph->inputs.count, trace_node, &tracer);
    Builder *b = copier.b;
    tracer.now = build_full(b, scalar_type(F64), 0);
    FOR_EACH(input, graph->inputs)
        if (is_float(input->type.dtype))
            map_put(cx, &tracer.shadows, input,
                    make_shadow(&copier, input, copy_of(&copier, input)));
    copy_region(&copier, graph->root);

    /* A NaN constant has no origin until something computes with it. */
    FOR_EACH(output, graph->outputs) {
        Node *origins = shadow_of(&copier, output);
        if (is_float(output->type.dtype)) {
            Node *constant = build_with_number(b, OP_MINIMUM, origins, ORIGIN_CONSTANT);
            origins = build_where(b, is_nan(b, copy_of(&copier, output)), constant, origins);
        }
        PUSH(cx, b->graph->outputs, least_of_all(b, origins));
    }
    return b->graph;
}

typedef struct {
    const ExecutionPoint *point;
    Reading values;
} Capture;

static Node *as_item(Builder *b, Node *scalar) {
    return build_reshape(b, build_convert(b, scalar, F64), 1, (int64_t[]){1});
}

static Node *captured_values(Copier *copier, const ExecutionPoint *point, Node *result) {
    Builder *b = copier->b;
    const Node *node = operation_of(point->node);
    Nodes items = {0};
    for (int i = 0; i < node->operand_count; i++) {
        Node *x = build_convert(b, copy_of(copier, node->operands[i]), F64);
        x = acts_elementwise(node) ? build_element(b, x, point->element)
                                   : build_reduce(b, OP_MAX, build_unary(b, OP_ABS, x), ~0U);
        PUSH(b->cx, items, as_item(b, x));
    }
    if (node->op == OP_PUT_ADD) {
        View view = copied_view(copier, node);
        result = build_take(b, result, &view);
    }
    PUSH(b->cx, items, as_item(b, build_element(b, result, point->element)));
    return build_concat(b, items.items, items.count, 0);
}

static Node *is_at_point(Copier *copier, const ExecutionPoint *point) {
    Builder *b = copier->b;
    Node *is_there = build_full(b, scalar_type(BOOL), 1);
    int loop = point->counters.count;
    for (const Region *region = point->node->region; region; region = region->parent)
        if (region->kind == REGION_LOOP)
            is_there = build_binary(b, OP_AND, is_there,
                                    build_with_number(b, OP_EQUAL, copy_of(copier, region->counter),
                                                      (double)point->counters.items[--loop]));
    return is_there;
}

static Node *capture_node(Copier *copier, Node *node) {
    Capture *capture = copier->state;
    if (is_owner(node->op)) return copy_owner_with(copier, node, &capture->values);
    Node *copy = copy_node(copier, node);
    if (node == capture->point->node)
        capture->values.value =
            build_where(copier->b, is_at_point(copier, capture->point),
                        captured_values(copier, capture->point, copy), capture->values.value);
    return copy;
}

Graph *capture_point(Context *cx, const Graph *graph, const ExecutionPoint *point) {
    Capture capture = {.point = point};
    Copier copier = begin_copy(cx, graph, graph->inputs.count, capture_node, &capture);
    int64_t count = operation_of(point->node)->operand_count + 1;
    capture.values.value = build_full(copier.b, tensor_type(cx, F64, 1, &count), 0);
    copy_region(&copier, graph->root);
    PUSH(cx, copier.b->graph->outputs, capture.values.value);
    return copier.b->graph;
}
