#include "onnx/torch_parameters.h"

#include "onnx/graph.h"
#include "onnx/metadata.h"

#include <fnmatch.h>
#include <string.h>

#define SIGNATURE_KEY "pkg.torch.export.ExportedProgram.graph_signature"
#define KIND_KEY "pkg.torch.export.graph_signature.InputSpec.kind"
#define SOURCES_KEY "pkg.onnxscript.optimizer.folded_from"
#define CALL_KEY "pkg.torch.onnx.fx_node"
#define SCOPES_KEY "pkg.torch.onnx.name_scopes"

typedef struct {
    const Onnx__TensorProto *stored;
    Strings sources; /* the names that it was folded from */
    bool is_intact;  /* the exporter still vouches for it as an input of the program */
} StoredTensor;

/* "aten.linear.default](args = (%x, %p_fc_weight, None), ..." */
typedef struct {
    const char *function; /* "linear", or NULL if the node has no metadata */
    Strings arguments;
    OnnxParameters mentioned;
    const char *module; /* "encoder.fc", or NULL */
} TorchCall;

typedef struct {
    Context *cx;
    OnnxParameters parameters;
    NameMap by_name, by_placeholder;
    NameMap tensors;
    Map mentioned;     /* the parameters that some call has as an argument */
    Map tied;          /* for a parameter, the earlier one that is the same tensor */
    bool is_optimised; /* or else it has its Constant nodes, and nothing was merged */
    bool lost_a_norm;
    NameMap use_names;
    WeightUses uses;
} TorchTrace;

/* Which argument of a PyTorch function each of the inputs of an operator is. */
enum { ITS_OWN = -1, A_CONSTANT = -2, MOST_SLOTS = 5 };

typedef struct {
    const char *function; /* a shell pattern */
    const char *operators;
    int arguments[MOST_SLOTS];
    StoredLayout layout;
} ArgumentSlots;

static const ArgumentSlots slot_table[] = {
    {"linear", "Gemm", {0, 1, 2}, STORED_AS_IS},
    {"linear", "MatMul", {ITS_OWN, 1}, STORED_TRANSPOSED},
    {"linear", "Transpose", {1}, STORED_AS_IS},
    {"linear", "Add", {ITS_OWN, 2}, STORED_AS_IS},
    {"addmm", "Gemm", {1, 2, 0}, STORED_AS_IS},
    {"conv*", "Conv ConvTranspose", {0, 1, 2}, STORED_AS_IS},
    {"*layer_norm", "LayerNormalization", {0, 2, 3}, STORED_AS_IS},
    {"*batch_norm*", "BatchNormalization", {0, 1, 2, 3, 4}, STORED_AS_IS},
    {"instance_norm", "InstanceNormalization BatchNormalization", {0, 1, 2, 3, 4}, STORED_AS_IS},
    {"group_norm", "InstanceNormalization", {ITS_OWN, A_CONSTANT, A_CONSTANT}, STORED_AS_IS},
    {"group_norm", "GroupNormalization", {0, 2, 3}, STORED_AS_IS},
    {"group_norm", "Mul", {ITS_OWN, 2}, STORED_WITH_UNIT_AXES},
    {"group_norm", "Add", {ITS_OWN, 3}, STORED_WITH_UNIT_AXES},
    {"rms_norm", "RMSNormalization", {0, 2}, STORED_AS_IS},
    {"prelu", "PRelu", {0, 1}, STORED_WITH_UNIT_AXES},
    {"embedding", "Gather", {0, 1}, STORED_AS_IS},
    {"split*", "Split SplitToSequence", {0, ITS_OWN}, STORED_AS_IS},
    {"chunk", "Split", {0, ITS_OWN}, STORED_AS_IS},
    {"slice", "Slice", {0, ITS_OWN, ITS_OWN, ITS_OWN, ITS_OWN}, STORED_AS_IS},
    {"select", "Gather", {0, ITS_OWN}, STORED_AS_IS},
    {"expand", "Expand", {0, ITS_OWN}, STORED_AS_IS},
    {"add", "Add", {0, 1}, STORED_AS_IS},
    {"sub", "Sub", {0, 1}, STORED_AS_IS},
    {"mul", "Mul", {0, 1}, STORED_AS_IS},
    {"div", "Div", {0, 1}, STORED_AS_IS},
    {"matmul", "MatMul", {0, 1}, STORED_AS_IS},
};

static const char *up_to(Context *cx, const char *text, const char *ends) {
    return copy_string(cx, text, strcspn(text, ends));
}

/* The strings of a Python list. */
static Strings quoted_in(Context *cx, const char *text) {
    Strings strings = {0};
    for (const char *open; text && (open = strchr(text, '\'')); text = strchr(open + 1, '\'')) {
        if (strings.count) open = strchr(open + 1, '\'');
        if (!open) break;
        PUSH(cx, strings, up_to(cx, open + 1, "'"));
    }
    return strings;
}

static OnnxParameter *new_parameter(TorchTrace *t, const char *name, int place) {
    OnnxParameter *parameter = NEW(t->cx, OnnxParameter);
    *parameter = (OnnxParameter){.name = name, .place = place};
    PUSH(t->cx, t->parameters, parameter);
    name_put(t->cx, &t->by_name, name, parameter);
    return parameter;
}

/* "p_fc_weight: PARAMETER target='fc.weight'". Places leave room for a bias after each. */
static void read_signature(TorchTrace *t, const char *signature) {
    char *rest = (char *)format(t->cx, "%s", signature);
    for (const char *line; (line = strsep(&rest, "\n")) && strcmp(line, "# outputs") != 0;) {
        Strings quoted = quoted_in(t->cx, line);
        if (quoted.count == 0) continue;
        OnnxParameter *parameter = new_parameter(t, quoted.items[0], 2 * t->parameters.count);
        parameter->is_buffer = !strstr(line, ": PARAMETER ");
        name_put(t->cx, &t->by_placeholder, format(t->cx, "%%%s", up_to(t->cx, line, ":")),
                 parameter);
        t->lost_a_norm |= fnmatch("*running_var", parameter->name, 0) == 0 &&
                          !name_get(&t->tensors, parameter->name);
    }
}

static void read_tensors(TorchTrace *t, const Onnx__GraphProto *graph) {
    for (size_t i = 0; i < graph->n_initializer; i++) {
        StoredTensor tensor = {.stored = graph->initializer[i]};
        name_put(t->cx, &t->tensors, or_empty(tensor.stored->name),
                 duplicate(t->cx, &tensor, 1, sizeof tensor));
    }
    for (size_t i = 0; i < graph->n_value_info; i++) {
        const Onnx__ValueInfoProto *value = graph->value_info[i];
        StoredTensor *tensor = name_get(&t->tensors, or_empty(value->name));
        if (!tensor) continue;
        tensor->sources = quoted_in(t->cx, value_metadata(t->cx, value, SOURCES_KEY));
        tensor->is_intact = value_metadata(t->cx, value, KIND_KEY);
        t->is_optimised |= !tensor->is_intact;
    }
}

const char *torch_module(Context *cx, const Onnx__NodeProto *node) {
    Strings scopes = quoted_in(cx, node_metadata(cx, node, SCOPES_KEY));
    return scopes.count >= 2 && *scopes.items[scopes.count - 2] ? scopes.items[scopes.count - 2]
                                                                : NULL;
}

static TorchCall call_of(TorchTrace *t, const Onnx__NodeProto *node) {
    static const char library[] = "torch.ops.aten.", opening[] = "(args = (";
    const char *text = or_empty(node_metadata(t->cx, node, CALL_KEY));
    const char *function = strstr(text, library), *start = strstr(text, opening);
    if (!start) return (TorchCall){0};
    TorchCall call = {.function = function ? up_to(t->cx, function + strlen(library), ".") : ""};
    start += strlen(opening);
    int depth = 0;
    for (const char *at = start; *at && depth >= 0; at++) {
        OnnxParameter *parameter =
            *at == '%' ? name_get(&t->by_placeholder, up_to(t->cx, at, ",)]")) : NULL;
        if (parameter) PUSH(t->cx, call.mentioned, parameter);
        depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
        if (depth < 0 || (depth == 0 && *at == ',')) {
            PUSH(t->cx, call.arguments, copy_string(t->cx, start, (size_t)(at - start)));
            start = at + 1 + (at[1] == ' ');
        }
    }
    call.module = torch_module(t->cx, node);
    return call;
}

static OnnxParameter *untied(const TorchTrace *t, OnnxParameter *parameter) {
    while (parameter && map_get(&t->tied, parameter)) parameter = map_get(&t->tied, parameter);
    return parameter;
}

/* Of a tensor that two modules share, the exporter uses one name and PyTorch the first. A module
 * shows the tie by reading another's parameter while nothing reads its own of that name. */
static void find_ties(TorchTrace *t, const TorchCall *call) {
    FOR_EACH(read, call->mentioned) {
        const char *leaf = strrchr(read->name, '.');
        if (!call->module || !leaf || read->is_buffer) continue;
        OnnxParameter *own = name_get(&t->by_name, format(t->cx, "%s%s", call->module, leaf));
        if (!own || map_get(&t->mentioned, own) || name_get(&t->tensors, own->name)) continue;
        OnnxParameter *a = untied(t, own), *b = untied(t, read);
        if (a == b) continue;
        OnnxParameter *first = a->place < b->place ? a : b, *second = first == a ? b : a;
        map_put(t->cx, &t->tied, second, first);
        PUSH(t->cx, first->aliases, second->name);
        FOR_EACH(alias, second->aliases) PUSH(t->cx, first->aliases, alias);
        second->is_unused = true;
    }
}

static bool has_argument(const TorchCall *call, const OnnxParameter *parameter) {
    FOR_EACH(mentioned, call->mentioned)
        if (mentioned == parameter) return true;
    return false;
}

/* What its own name and sources say that it is. The result of `w.T` has the name of that call. */
static WeightUse own_use(TorchTrace *t, const StoredTensor *tensor) {
    const char *name = or_empty(tensor->stored->name);
    WeightUse use = {.stored = tensor->stored, .parameter = name_get(&t->by_name, name)};
    if (tensor->sources.count == 1 && tensor->stored->n_dims == 2 &&
        is_among(up_to(t->cx, name, "_"), "numpy permute t transpose")) {
        use.parameter = name_get(&t->by_name, tensor->sources.items[0]);
        use.layout = STORED_TRANSPOSED;
    }
    return use;
}

static const ArgumentSlots *slots_of(const TorchCall *call, const Onnx__NodeProto *node) {
    for (int i = 0; call->function && i < COUNT_OF(slot_table); i++)
        if (fnmatch(slot_table[i].function, call->function, 0) == 0 &&
            is_operator(node, slot_table[i].operators))
            return &slot_table[i];
    return NULL;
}

/* Copies of a module start out equal. For a node with no call, its neighbour's `module` tells them
 * apart, if that has a parameter named like `stored` which nothing else accounts for. */
static OnnxParameter *twin_within(const TorchTrace *t, const char *module, OnnxParameter *stored) {
    if (!module || strncmp(stored->name, format(t->cx, "%s.", module), strlen(module) + 1) == 0)
        return stored;
    for (const char *tail = strchr(stored->name, '.'); tail && !is_among(tail, ".weight .bias");
         tail = strchr(tail + 1, '.')) {
        OnnxParameter *twin = name_get(&t->by_name, format(t->cx, "%s%s", module, tail));
        if (twin && !map_get(&t->mentioned, twin) && !name_get(&t->tensors, twin->name))
            return twin;
    }
    return stored;
}

static WeightUse meant_use(TorchTrace *t, const TorchCall *call, const Onnx__NodeProto *node,
                           size_t input, const StoredTensor *tensor) {
    const ArgumentSlots *slots = slots_of(call, node);
    int position = slots && input < MOST_SLOTS ? slots->arguments[input] : ITS_OWN;
    WeightUse use = own_use(t, tensor), constant = {.stored = tensor->stored};
    if (position == A_CONSTANT || position >= call->arguments.count) return constant;
    if (position >= 0) {
        const char *argument = call->arguments.items[position];
        if (*argument != '%') return constant;
        OnnxParameter *meant = name_get(&t->by_placeholder, argument);
        bool fits =
            meant && (slots->layout == STORED_AS_IS
                          ? !is_listed(tensor->sources, meant->name)
                          : slots->layout != STORED_TRANSPOSED || tensor->stored->n_dims == 2);
        if (fits) return (WeightUse){NULL, tensor->stored, meant, slots->layout, false};
    }
    if (!call->function && use.parameter && tensor->is_intact)
        use.parameter = twin_within(t, call->module, use.parameter);
    use.may_be_constant = t->is_optimised && call->function && use.parameter &&
                          use.layout == STORED_AS_IS && !has_argument(call, use.parameter) &&
                          map_get(&t->mentioned, use.parameter);
    return use;
}

/* Gives the use a name that says all of it, and so is shared by the nodes that read the same. */
static char *named_use(TorchTrace *t, WeightUse use) {
    const char *own = or_empty(use.stored->name);
    bool is_plain = use.parameter == name_get(&t->by_name, own) && use.layout == STORED_AS_IS &&
                    !use.may_be_constant;
    use.name = is_plain ? own
                        : format(t->cx, "%s:%s%.*s%s", own,
                                 use.parameter ? use.parameter->name : "constant", (int)use.layout,
                                 "''", use.may_be_constant ? "?" : "");
    use.parameter = untied(t, use.parameter);
    if (!name_get(&t->use_names, use.name)) {
        name_put(t->cx, &t->use_names, use.name, t);
        PUSH(t->cx, t->uses, use);
    }
    return (char *)use.name;
}

static void trace_inputs(TorchTrace *t, const TorchCall *call, Onnx__NodeProto *node) {
    for (size_t input = 0; input < node->n_input; input++) {
        const StoredTensor *tensor = name_get(&t->tensors, node->input[input]);
        if (!tensor) continue;
        WeightUse use = meant_use(t, call, node, input, tensor);
        FOR_EACH(source, tensor->sources) {
            OnnxParameter *folded = untied(t, name_get(&t->by_name, source));
            if (folded && !use.parameter) folded->is_lost = true;
        }
        node->input[input] = named_use(t, use);
    }
}

static const Onnx__TensorProto *zeros_of(Context *cx, int64_t length) {
    Onnx__TensorProto *zeros = NEW(cx, Onnx__TensorProto);
    onnx__tensor_proto__init(zeros);
    zeros->name = (char *)format(cx, "zeros%d", (int)length);
    zeros->data_type = ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT;
    zeros->n_dims = 1;
    zeros->dims = duplicate(cx, &length, 1, sizeof length);
    zeros->n_float_data = (size_t)length;
    zeros->float_data = NEW_ARRAY(cx, float, length);
    return zeros;
}

/* How many results the layer has for each item of its input, or 0 if that makes no sense. */
static int64_t bias_length(const Onnx__NodeProto *node, const Onnx__TensorProto *weight) {
    int64_t groups = 1, transposed = is_operator(node, "Conv");
    for (size_t i = 0; i < node->n_attribute; i++) {
        const Onnx__AttributeProto *attribute = node->attribute[i];
        if (is_among(or_empty(attribute->name), "transB")) transposed = attribute->i;
        if (is_among(or_empty(attribute->name), "group")) groups = attribute->i;
    }
    enum { LONGEST = 1 << 20 };
    if (weight->n_dims < 2 || weight->data_type == ONNX__TENSOR_PROTO__DATA_TYPE__DOUBLE) return 0;
    double length = transposed ? (double)weight->dims[0] : (double)weight->dims[1] * (double)groups;
    return length > 0 && length <= LONGEST ? (int64_t)length : 0;
}

/* A layer that the optimiser rewrote has no call, so its bias is known by the name of its weight.
 * One that took in a batch norm has a bias whether or not it had before, and even if that is zero.
 */
static void trace_rewritten_layer(TorchTrace *t, Onnx__NodeProto *node, const char *module) {
    if (!is_operator(node, "Conv ConvTranspose Gemm") || node->n_input < 2) return;
    const StoredTensor *weight = name_get(&t->tensors, node->input[1]);
    OnnxParameter *kernel = name_get(&t->by_name, node->input[1]);
    if (!weight || !kernel || fnmatch("*weight", kernel->name, 0) != 0) return;
    if (weight->is_intact) kernel = twin_within(t, module, kernel);
    node->input[1] = named_use(t, (WeightUse){.stored = weight->stored, .parameter = kernel});
    const char *name =
        format(t->cx, "%.*sbias", (int)(strlen(kernel->name) - strlen("weight")), kernel->name);
    OnnxParameter *bias = name_get(&t->by_name, name);
    if (t->lost_a_norm && !weight->is_intact) {
        if (!bias) bias = new_parameter(t, name, kernel->place + 1);
        kernel->is_rescaled = bias->is_rescaled = true;
    }
    bool is_given = node->n_input > 2 && *node->input[2];
    const StoredTensor *given = is_given ? name_get(&t->tensors, node->input[2]) : NULL;
    int64_t length = bias_length(node, weight->stored);
    if (!bias || (is_given ? !given || (given->is_intact && !kernel->is_rescaled) : length == 0))
        return;
    WeightUse use = {.stored = given ? given->stored : zeros_of(t->cx, length), .parameter = bias};
    char *inputs[] = {node->input[0], node->input[1], named_use(t, use)};
    node->input = duplicate(t->cx, inputs, COUNT_OF(inputs), sizeof *inputs);
    node->n_input = COUNT_OF(inputs);
}

bool trace_torch_parameters(Context *cx, Onnx__GraphProto *graph, OnnxParameters *parameters,
                            WeightUses *uses) {
    const char *signature = graph_metadata(cx, graph, SIGNATURE_KEY);
    if (!signature) return false;
    TorchTrace t = {.cx = cx, .is_optimised = true};
    for (size_t i = 0; i < graph->n_node; i++)
        t.is_optimised &= !is_operator(graph->node[i], "Constant");
    read_tensors(&t, graph);
    read_signature(&t, signature);
    TorchCall *calls = NEW_ARRAY(cx, TorchCall, graph->n_node);
    for (size_t i = 0; i < graph->n_node; i++) {
        calls[i] = call_of(&t, graph->node[i]);
        FOR_EACH(parameter, calls[i].mentioned) map_put(cx, &t.mentioned, parameter, parameter);
    }
    for (size_t i = 0; i < graph->n_node; i++) find_ties(&t, &calls[i]);
    for (size_t i = graph->n_node; i > 1; i--)
        if (is_operator(graph->node[i - 2], "Split") && !calls[i - 2].function)
            calls[i - 2].module = calls[i - 1].module;
    for (size_t i = 0; i < graph->n_node; i++) {
        if (!calls[i].function)
            trace_rewritten_layer(&t, graph->node[i], i ? calls[i - 1].module : NULL);
        trace_inputs(&t, &calls[i], graph->node[i]);
    }
    /* Subgraphs and results read a tensor by its own name. */
    for (size_t i = 0; i < graph->n_initializer; i++) {
        const Onnx__TensorProto *stored = graph->initializer[i];
        OnnxParameter *parameter = name_get(&t.by_name, or_empty(stored->name));
        named_use(&t, (WeightUse){.stored = stored, .parameter = parameter});
    }
    FOR_EACH(parameter, t.parameters) parameter->is_unused |= !t.is_optimised;
    *parameters = t.parameters;
    *uses = t.uses;
    return true;
}
