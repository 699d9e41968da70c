#include "onnx/graph.h"

#include "base/diagnostic.h"
#include "onnx/metadata.h"
#include "onnx/names.h"
#include "onnx/operators.h"
#include "onnx/quantised.h"
#include "onnx/tensor_data.h"
#include "onnx/torch_parameters.h"

#include <string.h>

enum { DEEPEST_SCOPE = 64, MOST_INLINED_NODES = 200000 };

bool is_standard_domain(const char *domain) {
    return !*or_empty(domain) || strcmp(domain, "ai.onnx") == 0;
}

bool is_operator(const Onnx__NodeProto *node, const char *spaced_names) {
    return word_position(spaced_names, or_empty(node->op_type)) >= 0;
}

const char *subject_named(Context *cx, const char *kind, const char *name) {
    return format(cx, "%s '%s'", kind, printable(cx, name));
}

static void add_names_read(Context *cx, Strings *names, const Onnx__NodeProto *node) {
    for (size_t i = 0; i < node->n_input; i++) PUSH(cx, *names, node->input[i]);
    for (size_t i = 0; i < node->n_attribute; i++) {
        const Onnx__GraphProto *graph = node->attribute[i]->g;
        for (size_t at = 0; graph && at < graph->n_node; at++)
            add_names_read(cx, names, graph->node[at]);
        for (size_t at = 0; graph && at < graph->n_output; at++)
            PUSH(cx, *names, or_empty(graph->output[at]->name));
    }
}

Strings names_read_by(Context *cx, const Onnx__NodeProto *node) {
    Strings names = {0};
    add_names_read(cx, &names, node);
    return names;
}

static const char *function_key(Context *cx, const char *domain, const char *name,
                                const char *overload) {
    return CONCATENATE(cx, or_empty(domain), "\n", or_empty(name), "\n", overload);
}

void declare_functions(Importer *im, const Onnx__ModelProto *model) {
    for (size_t i = 0; i < model->n_functions; i++) {
        const Onnx__FunctionProto *function = model->functions[i];
        const char *overload = function_overload(im->cx, function);
        name_put(im->cx, &im->functions,
                 function_key(im->cx, function->domain, function->name, overload), function);
    }
}

/* A subgraph or a function. */
typedef struct {
    Onnx__NodeProto *const *nodes;
    size_t count;
    Strings inputs, outputs;
    const Onnx__GraphProto *graph;
    const Onnx__FunctionProto *function;
    OnnxTensors arguments;
    OnnxTensors *results;
} OnnxBody;

static void translate_body(Importer *im, const void *item) {
    const OnnxBody *body = item;
    const char *subject = im->subject;
    FOR_EACH_INDEXED(i, name, body->inputs) {
        const OnnxTensor *argument = i < body->arguments.count ? body->arguments.items[i] : NULL;
        name_put(im->cx, &im->tensors, name, argument ? argument : &absent_tensor);
    }
    for (size_t i = 0; body->graph && i < body->graph->n_initializer; i++) {
        const Onnx__TensorProto *stored = body->graph->initializer[i];
        define_tensor(im, or_empty(stored->name), constant_tensor(im, stored_array(im, stored)));
    }
    translate_nodes(im, body->nodes, body->count);
    im->subject = subject;
    FOR_EACH(name, body->outputs) PUSH(im->cx, *body->results, find_tensor(im, name));
}

/* Its nodes are translated in the place of the current one. */
static OnnxTensors inlined(Importer *im, OnnxBody body) {
    OnnxScope scope = {im->scope, im->tensors, body.function, im->node,
                       im->scope ? im->scope->depth + 1 : 1};
    if (scope.depth > DEEPEST_SCOPE)
        fail_at(im->cx, NOWHERE, "the functions and subgraphs of %s nest more than %d deep",
                im->options->path, DEEPEST_SCOPE);
    im->inlined_nodes += body.count + 1;
    if (im->inlined_nodes > MOST_INLINED_NODES)
        fail_at(im->cx, NOWHERE, "the functions and loops of %s unfold into more than %d nodes",
                im->options->path, MOST_INLINED_NODES);
    if (body.arguments.count > body.inputs.count) refuse(im, "it has too many inputs");

    OnnxTensors results = {0};
    body.results = &results;
    const OnnxOperator *op = im->op;
    const char *subject = im->subject;
    im->scope = &scope;
    im->tensors = (NameMap){0};
    bool is_done = attempt(im, subject, translate_body, &body);
    im->scope = scope.outer;
    im->tensors = scope.outer_tensors;
    im->node = scope.caller;
    im->op = op;
    im->subject = subject;
    if (!is_done) abandon_subject(im);
    return results;
}

OnnxTensors translate_subgraph(Importer *im, const char *attribute, OnnxTensors arguments) {
    const Onnx__AttributeProto *given = ATTRIBUTE(im, attribute, GRAPH);
    if (!given || !given->g) refuse(im, "the attribute '%s' is missing", attribute);
    const Onnx__GraphProto *graph = given->g;
    OnnxBody body = {graph->node, graph->n_node, .graph = graph, .arguments = arguments};
    for (size_t i = 0; i < graph->n_input; i++)
        PUSH(im->cx, body.inputs, or_empty(graph->input[i]->name));
    for (size_t i = 0; i < graph->n_output; i++)
        PUSH(im->cx, body.outputs, or_empty(graph->output[i]->name));
    return inlined(im, body);
}

static void call_function(Importer *im, const Onnx__FunctionProto *function) {
    OnnxBody body = {function->node, function->n_node, .function = function};
    for (int i = 0; i < input_count(im); i++) PUSH(im->cx, body.arguments, optional_input(im, i));
    for (size_t i = 0; i < function->n_input; i++) PUSH(im->cx, body.inputs, function->input[i]);
    for (size_t i = 0; i < function->n_output; i++) PUSH(im->cx, body.outputs, function->output[i]);
    OnnxTensors results = inlined(im, body);
    FOR_EACH_INDEXED(i, result, results) set_output(im, i, result);
}

/* That of the call of the function being translated, or its default, or NULL. */
static const Onnx__AttributeProto *passed_attribute(Importer *im, const char *name) {
    const OnnxScope *scope = im->scope;
    while (scope && !scope->function) scope = scope->outer;
    if (!scope) refuse(im, "an attribute refers to that of a function, outside any");
    for (size_t i = 0; i < scope->caller->n_attribute; i++)
        if (strcmp(or_empty(scope->caller->attribute[i]->name), name) == 0)
            return scope->caller->attribute[i];
    OnnxAttributes defaults = function_defaults(im->cx, scope->function);
    FOR_EACH(attribute, defaults)
        if (strcmp(or_empty(attribute->name), name) == 0) return attribute;
    return NULL;
}

static const Onnx__NodeProto *with_attributes_passed(Importer *im, const Onnx__NodeProto *node) {
    Onnx__NodeProto *copy = duplicate(im->cx, node, 1, sizeof *node);
    copy->attribute = NEW_ARRAY(im->cx, Onnx__AttributeProto *, node->n_attribute);
    copy->n_attribute = 0;
    for (size_t i = 0; i < node->n_attribute; i++) {
        const Onnx__AttributeProto *given = node->attribute[i];
        if (*or_empty(given->ref_attr_name)) given = passed_attribute(im, given->ref_attr_name);
        if (!given) continue;
        Onnx__AttributeProto *attribute = duplicate(im->cx, given, 1, sizeof *given);
        attribute->name = node->attribute[i]->name;
        copy->attribute[copy->n_attribute++] = attribute;
    }
    return copy;
}

static void apply_operator(Importer *im) {
    const Onnx__NodeProto *node = im->node;
    if (!is_standard_domain(node->domain))
        refuse(im, "operators of the domain '%s' are not supported",
               printable(im->cx, node->domain));
    im->op = find_operator(or_empty(node->op_type));
    if (!im->op) refuse(im, "the operator is not supported");
    for (size_t i = 0; i < node->n_attribute; i++)
        if (word_position(im->op->attributes, or_empty(node->attribute[i]->name)) < 0)
            add_refusal(im, "the attribute '%s' is not supported",
                        printable(im->cx, node->attribute[i]->name));
    if (input_count(im) > im->op->most_inputs) refuse(im, "it has too many inputs");
    if (node->n_output == 0) refuse(im, "it has no output");
    im->op->convert(im);
    note_integer_layer(im);
}

/* As a path through its layer, from which the writer takes lines and their names. */
static void name_after_module(Importer *im) {
    const char *module = torch_module(im->cx, im->node);
    for (size_t i = 0; module && i < im->node->n_output; i++) {
        const char *name = im->node->output[i];
        const OnnxTensor *tensor = name_get(&im->tensors, name);
        if (tensor && tensor->code && tensor->code->name == name)
            tensor->code->name = format(im->cx, "/%s/%s", module, name);
    }
}

static void translate_node(Importer *im, const void *item) {
    const Onnx__NodeProto *node = im->node = item;
    im->node = with_attributes_passed(im, node);
    const char *key =
        function_key(im->cx, node->domain, node->op_type, node_overload(im->cx, node));
    const Onnx__FunctionProto *function = name_get(&im->functions, key);
    if (function)
        call_function(im, function);
    else
        apply_operator(im);
    name_after_module(im);
    for (int i = 0; i < (int)node->n_output; i++)
        if (wants_output(im, i) && !name_get(&im->tensors, node->output[i]))
            add_refusal(im, "output %d is not supported", i + 1);
}

static const char *node_subject(Context *cx, const Onnx__NodeProto *node, size_t index) {
    const char *type = printable(cx, node->op_type);
    if (*or_empty(node->name)) return format(cx, "node '%s' (%s)", printable(cx, node->name), type);
    return format(cx, "node %zu (%s, giving '%s')", index, type,
                  printable(cx, node->n_output ? node->output[0] : ""));
}

typedef struct {
    const Onnx__NodeProto *node;
    Strings unvisited; /* of the names that it reads */
    bool is_reached;
} WaitingNode;

void translate_nodes(Importer *im, Onnx__NodeProto *const *nodes, size_t count) {
    Context *cx = im->cx;
    WaitingNode *all = NEW_ARRAY(cx, WaitingNode, count);
    NameMap makers = {0};
    for (size_t i = 0; i < count; i++) {
        all[i] = (WaitingNode){nodes[i], names_read_by(cx, nodes[i]), false};
        for (size_t at = 0; at < nodes[i]->n_output; at++)
            if (*nodes[i]->output[at] && !name_get(&makers, nodes[i]->output[at]))
                name_put(cx, &makers, nodes[i]->output[at], &all[i]);
    }
    VECTOR(WaitingNode *) path = {0};
    for (size_t i = 0; i < count; i++) {
        if (!all[i].is_reached) PUSH(cx, path, &all[i]);
        while (path.count) {
            WaitingNode *last = LAST(path);
            last->is_reached = true;
            if (last->unvisited.count) {
                WaitingNode *maker = name_get(&makers, POP(last->unvisited));
                if (maker && !maker->is_reached) PUSH(cx, path, maker);
                continue;
            }
            const Onnx__NodeProto *node = POP(path)->node;
            attempt(im, node_subject(cx, node, (size_t)(last - all)), translate_node, node);
            for (size_t at = 0; at < node->n_output; at++) mark_refused(im, node->output[at]);
        }
    }
    im->node = NULL;
}
