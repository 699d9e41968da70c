#include "nan_trace/explain_nan.h"

#include "base/text.h"
#include "driver/pipeline.h"
#include "graph/callee.h"
#include "graph/instrument.h"
#include "graph/ops.h"
#include "nan_trace/nan_origin.h"

#include <inttypes.h>
#include <math.h>

typedef struct {
    Context *cx;
    const Program *program;
    const Export *loaded;
    const Graph *graph; /* differentiated */
    NamedArrays inputs; /* arguments, then cotangents */
    Strings output_names;
    int value_count; /* the outputs that are not gradients */
    Engine engine;
    ElementOrder element_order;
} NanTrace;

typedef struct {
    const char *victim; /* NULL if every output is finite */
    const char *effect;
    ExecutionPoint point; /* with no node for a constant */
} Culprit;

static NamedArrays run_graph(const NanTrace *trace, Graph *graph) {
    Callable *callable = compile_graph(trace->cx, trace->program, trace->loaded, graph,
                                       trace->inputs, trace->engine);
    call(trace->cx, callable);
    return callable->results;
}

static const char *value_text(Context *cx, double value, DType dtype) {
    return scalar_text(cx, convert_scalar((Scalar){.real = value}, F64, dtype), dtype);
}

static const char *operation_name(const Node *node) {
    switch (node->op) {
    case OP_CALL: return node->callee->name;
    case OP_CONVERT: return dtypes[node->type.dtype].name;
    case OP_CONTRACT: return "product";
    case OP_PUT_ADD: return "sum";
    default: return op_name(node->op);
    }
}

static const char *elementwise_text(Context *cx, const Node *node, Strings operands) {
    const char *symbol = op_table[node->op].c_operator;
    if (symbol && operands.count == 2)
        return format(cx, "%s %s %s", operands.items[0], symbol, operands.items[1]);
    return format(cx, "%s(%s)", operation_name(node), join(cx, operands, ", "));
}

static const char *operation_text(Context *cx, const Node *node, const double *values) {
    Strings operands = {0};
    for (int i = 0; i < node->operand_count; i++) {
        Type type = node->operands[i]->type;
        const char *value = value_text(cx, values[i], type.dtype);
        if (acts_elementwise(node))
            PUSH(cx, operands, value);
        else if (is_float(type.dtype))
            PUSH(cx, operands,
                 format(cx, "%s with magnitudes up to %s", type_text(cx, type), value));
    }
    if (acts_elementwise(node)) return elementwise_text(cx, node, operands);
    return format(cx, "%s of %s", operation_name(node), join(cx, operands, " and "));
}

static bool has_op_at(const Region *region, const Node *like) {
    FOR_EACH(node, region->nodes) {
        if (node->op == like->op && node->at.source == like->at.source &&
            node->at.begin == like->at.begin)
            return true;
        for (int r = 0; r < region_count(node); r++)
            if (has_op_at(node->regions[r], like)) return true;
    }
    return false;
}

/* Only the gradients need it, or the model as written has no such operation there. */
static bool is_in_derivative(const NanTrace *trace, const Node *node) {
    Graph values = *trace->graph;
    values.outputs.count = trace->value_count;
    return !find_live_nodes(trace->cx, &values)[node->id] ||
           !has_op_at(trace->loaded->graph->root, node);
}

static const char *location_notes(Context *cx, const ExecutionPoint *point) {
    Text text = {0};
    Type type = ticking_type(point->node);
    if (type.rank > 0)
        text_printf(cx, &text, "\nnote: at element %s of %s",
                    position_text(cx, type, point->element), type_text(cx, type));
    const Region *region = point->node->region;
    for (int loop = point->counters.count; loop > 0; region = region->parent) {
        if (region->kind != REGION_LOOP) continue;
        int64_t counter = point->counters.items[--loop];
        if (region->loop.is_basis) continue;
        text_printf(cx, &text, "\nnote: in trip %" PRId64, counter + 1);
        if (!region->loop.is_dynamic) text_printf(cx, &text, " of %" PRId64, region->loop.trips);
        if (region->owner->at.source)
            text_printf(cx, &text, " of the loop at line %d", span_line(region->owner->at));
    }
    return text_string(&text);
}

static void blame_operation(const NanTrace *trace, Culprit culprit, const char *cause,
                            const char *advice) {
    Context *cx = trace->cx;
    const ExecutionPoint *point = &culprit.point;
    const Node *node = point->node;
    NamedArrays captured = run_graph(trace, capture_point(cx, trace->graph, point));
    const double *values = LAST(captured).array.data;
    warn_at(cx, node->at, "%s: %s%s%s gives %s%s%s", culprit.effect, cause,
            is_in_derivative(trace, node) ? "in the derivative of this, " : "",
            operation_text(cx, operation_of(node), values),
            value_text(cx, values[operation_of(node)->operand_count], node->type.dtype),
            location_notes(cx, point), advice);
}

static Culprit find_culprit(const NanTrace *trace, Blame blame) {
    Context *cx = trace->cx;
    NamedArrays origins = run_graph(trace, trace_origins(cx, &trace->element_order, blame));
    double first = INFINITY;
    Culprit culprit = {0};
    FOR_EACH_INDEXED(name_index, name, trace->output_names) {
        if (name_index == origins.count) break; /* the gradients were not asked for */
        double origin = *(const double *)origins.items[name_index].array.data;
        if (tick_of_origin(origin) >= tick_of_origin(first)) continue;
        first = origin;
        culprit.victim = name;
    }
    if (!culprit.victim || first == ORIGIN_CONSTANT) return culprit;
    culprit.effect =
        format(cx, "'%s' holds %s", culprit.victim, first < 0 ? "a NaN" : "an infinity");
    culprit.point = point_at(cx, &trace->element_order, tick_of_origin(first));
    return culprit;
}

static bool is_operation(Culprit culprit) {
    return culprit.point.node && culprit.point.node->op != OP_INPUT;
}

static const char *input_text(const NanTrace *trace, ExecutionPoint point) {
    Context *cx = trace->cx;
    NamedArray input = trace->inputs.items[point.node->position];
    Type type = input.array.type;
    Scalar value = read_element(input.array.data, type.dtype, point.element);
    return format(cx, "the input %s%s is already %s", input.name,
                  position_text(cx, type, point.element), scalar_text(cx, value, type.dtype));
}

/* Gaps in the data may be meant, and then the fault lies with the line that lets them through. */
static void blame_leak(const NanTrace *trace, Culprit input) {
    Context *cx = trace->cx;
    Culprit mask = find_culprit(trace, BLAME_FAILED_MASK);
    if (is_operation(mask)) {
        Op op = mask.point.node->op;
        bool is_product = op == OP_MUL || op == OP_DIV || op == OP_CONTRACT;
        blame_operation(
            trace, mask, "",
            !is_product
                ? ""
                : format(cx,
                         "\nnote: %s, and a factor of 0 does not mask it\n"
                         "help: replace it before any arithmetic, as in where(isfinite(x), x, 0)",
                         input_text(trace, input.point)));
        return;
    }
    if (mask.point.node) input = mask;
    Culprit use = find_culprit(trace, BLAME_FIRST_USE);
    if (is_operation(use))
        blame_operation(trace, use, "an input that is not finite gets in here: ",
                        format(cx, "\nnote: %s", input_text(trace, input.point)));
    else
        warn_at(cx, input.point.node->at, "%s: %s", input.effect, input_text(trace, input.point));
}

static NanTrace begin_trace(Context *cx, const Export *loaded, NamedArrays arguments,
                            NamedArrays cotangents) {
    /* With no room for tapes a dynamic loop is not cut up, so its trips keep their numbers. */
    const Export *export = differentiate_export(cx, loaded, (DiffOptions){.loop_bytes = 1});
    NanTrace trace = {
        .cx = cx, .loaded = loaded, .graph = cotangents.count ? export->gradient : export->graph};
    FOR_EACH(argument, arguments) PUSH(cx, trace.inputs, argument);
    FOR_EACH(cotangent, cotangents) PUSH(cx, trace.inputs, cotangent);

    Leaves values = output_leaves(cx, loaded), params = marked_leaves(cx, loaded, MARK_PARAM);
    FOR_EACH(leaf, values) PUSH(cx, trace.output_names, leaf.path);
    FOR_EACH(leaf, params) PUSH(cx, trace.output_names, format(cx, "d_%s", leaf.path));
    trace.value_count = values.count;
    return trace;
}

bool explain_nan(Context *cx, const Program *program, const Export *export, NamedArrays arguments,
                 NamedArrays cotangents, Engine engine) {
    NanTrace trace = begin_trace(cx, export, arguments, cotangents);
    trace.program = program;
    trace.engine = engine;
    Nodes loops = {0};
    Graph *counting = count_trips_made(cx, trace.graph, &loops);
    const int32_t *trips = loops.count ? run_graph(&trace, counting).items[0].array.data : NULL;
    trace.element_order = new_element_order(cx, trace.graph, loops, trips);
    Culprit culprit = find_culprit(&trace, BLAME_INPUT);
    if (!culprit.victim) return false;
    if (!culprit.point.node)
        warn_at(cx, export->at,
                "'%s' is not finite only because of an inf or nan among the model's constants",
                culprit.victim);
    else if (is_operation(culprit))
        blame_operation(&trace, culprit, "", "");
    else
        blame_leak(&trace, culprit);
    return true;
}
