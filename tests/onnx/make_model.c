/* Turns a description on standard input into an ONNX model on standard output. Words are separated
 * by spaces, and statements by line ends or semicolons:
 *
 *   opset 13
 *   domain ai.onnx.ml                            of that opset
 *   producer pytorch
 *   input x f32[batch,3]
 *   weight w f32[3] 1 2 3                        typed data
 *   weight v f32[3] location=v.bin offset=4      external data
 *   y,indices = MaxPool x kernel_shape=[2]       "-" is an input or output that is left out
 *   output y [TYPE]
 *   graph body                                   up to "end"; a node takes it as body=@
 *   function Name                                up to "end"; called as local:Name, with
 * alpha=^passed
 */
#include "base/map.h"
#include "base/text.h"
#include "onnx/onnx.pb-c.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A new message, with the defaults of its descriptor. */
static void *message(Context *cx, const ProtobufCMessageDescriptor *descriptor) {
    void *made = allocate(cx, 1, descriptor->sizeof_message);
    protobuf_c_message_init(descriptor, made);
    return made;
}

static void *one_longer(Context *cx, const void *items, size_t count, size_t size) {
    void *grown = allocate(cx, count + 1, size);
    if (count) memcpy(grown, items, count * size);
    return grown;
}

#define APPEND(cx, parent, field, item)                                                            \
    ((parent)->field =                                                                             \
         one_longer(cx, (parent)->field, (parent)->n_##field, sizeof *(parent)->field),            \
     (parent)->field[(parent)->n_##field++] = (item))

typedef VECTOR(char *) Words;

static Words split(Context *cx, char *text, const char *separators) {
    Words words = {0};
    for (char *word; (word = strsep(&text, separators));)
        if (*word) PUSH(cx, words, word);
    return words;
}

static int32_t type_number(const char *name) {
    static const char *const names[] = {"",    "f32", "u8",     "i8",   "u16", "i16",
                                        "i32", "i64", "string", "bool", "f16", "f64"};
    for (int32_t number = 0; number < COUNT_OF(names); number++)
        if (strcmp(names[number], name) == 0) return number;
    return 0;
}

static Onnx__TypeProto *read_type(Context *cx, char *text) {
    Words words = split(cx, text, "[,]");
    Onnx__TypeProto__Tensor *tensor = message(cx, &onnx__type_proto__tensor__descriptor);
    tensor->has_elem_type = true;
    tensor->elem_type = words.count ? type_number(words.items[0]) : 0;
    tensor->shape = message(cx, &onnx__tensor_shape_proto__descriptor);
    for (int i = 1; i < words.count; i++) {
        Onnx__TensorShapeProto__Dimension *dim =
            message(cx, &onnx__tensor_shape_proto__dimension__descriptor);
        if (isdigit(*words.items[i])) {
            dim->value_case = ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE;
            dim->dim_value = strtoll(words.items[i], NULL, 10);
        } else {
            dim->value_case = ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM;
            dim->dim_param = words.items[i];
        }
        APPEND(cx, tensor->shape, dim, dim);
    }
    Onnx__TypeProto *type = message(cx, &onnx__type_proto__descriptor);
    type->value_case = ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE;
    type->tensor_type = tensor;
    return type;
}

static Onnx__ValueInfoProto *read_port(Context *cx, Words words) {
    Onnx__ValueInfoProto *port = message(cx, &onnx__value_info_proto__descriptor);
    port->name = words.items[1];
    if (words.count > 2) port->type = read_type(cx, words.items[2]);
    return port;
}

static void add_datum(Context *cx, Onnx__TensorProto *tensor, char *word) {
    if (strchr(word, '=')) {
        Onnx__StringStringEntryProto *entry =
            message(cx, &onnx__string_string_entry_proto__descriptor);
        entry->key = strsep(&word, "=");
        entry->value = word;
        APPEND(cx, tensor, external_data, entry);
        tensor->has_data_location = true;
        tensor->data_location = ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL;
    } else if (tensor->data_type == ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT) {
        APPEND(cx, tensor, float_data, strtof(word, NULL));
    } else if (tensor->data_type == ONNX__TENSOR_PROTO__DATA_TYPE__DOUBLE) {
        APPEND(cx, tensor, double_data, strtod(word, NULL));
    } else if (tensor->data_type == ONNX__TENSOR_PROTO__DATA_TYPE__INT64) {
        APPEND(cx, tensor, int64_data, strtoll(word, NULL, 10));
    } else {
        APPEND(cx, tensor, int32_data, (int32_t)strtol(word, NULL, 10));
    }
}

static Onnx__TensorProto *read_weight(Context *cx, Words words) {
    Onnx__TensorProto *tensor = message(cx, &onnx__tensor_proto__descriptor);
    const Onnx__TypeProto__Tensor *type = read_type(cx, words.items[2])->tensor_type;
    tensor->name = words.items[1];
    tensor->has_data_type = true;
    tensor->data_type = type->elem_type;
    for (size_t i = 0; i < type->shape->n_dim; i++)
        APPEND(cx, tensor, dims, type->shape->dim[i]->dim_value);
    for (int i = 3; i < words.count; i++) add_datum(cx, tensor, words.items[i]);
    return tensor;
}

static ProtobufCBinaryData bytes_of(char *text) {
    return (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
}

static bool is_number(const char *text) {
    return isdigit(text[text[0] == '-']);
}

static Onnx__AttributeProto *read_attribute(Context *cx, char *value, const NameMap *graphs) {
    Onnx__AttributeProto *attribute = message(cx, &onnx__attribute_proto__descriptor);
    attribute->name = strsep(&value, "=");
    attribute->has_type = true;
    if (*value == '@') {
        attribute->type = ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__GRAPH;
        attribute->g = name_get(graphs, attribute->name);
    } else if (*value == '^') {
        attribute->ref_attr_name = value + 1;
    } else if (*value == '[') {
        bool numbers = is_number(value + 1);
        attribute->type = numbers ? ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INTS
                                  : ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__STRINGS;
        Words items = split(cx, value, "[,]");
        FOR_EACH(item, items) {
            if (numbers)
                APPEND(cx, attribute, ints, strtoll(item, NULL, 10));
            else
                APPEND(cx, attribute, strings, bytes_of(item));
        }
    } else if (!is_number(value)) {
        attribute->type = ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__STRING;
        attribute->has_s = true;
        attribute->s = bytes_of(value);
    } else if (strchr(value, '.')) {
        attribute->type = ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__FLOAT;
        attribute->has_f = true;
        attribute->f = strtof(value, NULL);
    } else {
        attribute->type = ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INT;
        attribute->has_i = true;
        attribute->i = strtoll(value, NULL, 10);
    }
    return attribute;
}

static char *optional_name(char *word) {
    return word + (strcmp(word, "-") == 0);
}

static Onnx__NodeProto *read_node(Context *cx, Words words, const NameMap *graphs) {
    Onnx__NodeProto *node = message(cx, &onnx__node_proto__descriptor);
    Words outputs = split(cx, words.items[0], ",");
    FOR_EACH(output, outputs) APPEND(cx, node, output, optional_name(output));
    node->op_type = words.items[2];
    if (strchr(node->op_type, ':')) node->domain = strsep(&node->op_type, ":");
    for (int i = 3; i < words.count; i++) {
        if (strchr(words.items[i], '='))
            APPEND(cx, node, attribute, read_attribute(cx, words.items[i], graphs));
        else
            APPEND(cx, node, input, optional_name(words.items[i]));
    }
    return node;
}

static bool starts(Words words, const char *keyword, int least_words) {
    return words.count >= least_words && strcmp(words.items[0], keyword) == 0;
}

static Onnx__FunctionProto *as_function(Context *cx, const Onnx__GraphProto *graph) {
    Onnx__FunctionProto *function = message(cx, &onnx__function_proto__descriptor);
    function->name = graph->name;
    function->domain = (char *)"local";
    function->node = graph->node;
    function->n_node = graph->n_node;
    for (size_t i = 0; i < graph->n_input; i++) APPEND(cx, function, input, graph->input[i]->name);
    for (size_t i = 0; i < graph->n_output; i++)
        APPEND(cx, function, output, graph->output[i]->name);
    return function;
}

static void write_model(Context *cx, void *description) {
    Onnx__ModelProto *model = message(cx, &onnx__model_proto__descriptor);
    Onnx__GraphProto *graph = model->graph = message(cx, &onnx__graph_proto__descriptor);
    Onnx__OperatorSetIdProto *opset = message(cx, &onnx__operator_set_id_proto__descriptor);
    model->has_ir_version = opset->has_version = true;
    model->ir_version = 8;
    opset->version = 21;
    APPEND(cx, model, opset_import, opset);

    Words statements = split(cx, description, "\n;");
    NameMap graphs = {0};
    FOR_EACH(statement, statements) {
        Words words = split(cx, statement, " ");
        if (starts(words, "graph", 2) || starts(words, "function", 2)) {
            graph = message(cx, &onnx__graph_proto__descriptor);
            graph->name = words.items[1];
            if (starts(words, "graph", 2)) name_put(cx, &graphs, graph->name, graph);
        } else if (starts(words, "end", 1)) {
            if (graph->name && !name_get(&graphs, graph->name))
                APPEND(cx, model, functions, as_function(cx, graph));
            graph = model->graph;
        } else if (starts(words, "domain", 2))
            opset->domain = words.items[1];
        else if (starts(words, "opset", 2))
            opset->version = strtoll(words.items[1], NULL, 10);
        else if (starts(words, "producer", 2))
            model->producer_name = words.items[1];
        else if (starts(words, "input", 2))
            APPEND(cx, graph, input, read_port(cx, words));
        else if (starts(words, "output", 2))
            APPEND(cx, graph, output, read_port(cx, words));
        else if (starts(words, "weight", 3))
            APPEND(cx, graph, initializer, read_weight(cx, words));
        else if (words.count >= 3)
            APPEND(cx, graph, node, read_node(cx, words, &graphs));
    }
    uint8_t *packed = allocate(cx, onnx__model_proto__get_packed_size(model), 1);
    fwrite(packed, 1, onnx__model_proto__pack(model, packed), stdout);
}

int main(void) {
    char *description = NULL;
    size_t capacity = 0;
    Context cx = {0};
    bool done = getdelim(&description, &capacity, '\0', stdin) > 0 &&
                context_try(&cx, write_model, description);
    context_release(&cx);
    free(description);
    return !done;
}
