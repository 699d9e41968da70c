#include "tflite/model.h"

#include "base/diagnostic.h"
#include "base/limits.h"
#include "base/text.h"
#include "io/encoding.h"
#include "tflite/import.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* The numbers of the fields in TFLite's schema. */
enum { MODEL_VERSION, MODEL_CODES, MODEL_GRAPHS, MODEL_BUFFERS = 4, MODEL_SIGNATURES = 7 };
enum { GRAPH_TENSORS, GRAPH_INPUTS, GRAPH_OUTPUTS, GRAPH_OPERATIONS };
enum { TENSOR_SHAPE, TENSOR_TYPE, TENSOR_BUFFER, TENSOR_NAME, TENSOR_QUANTISATION };
enum { TENSOR_IS_VARIABLE = 5, TENSOR_SPARSITY };
enum {
    QUANTISATION_SCALES = 2,
    QUANTISATION_ZERO_POINTS,
    QUANTISATION_KIND,
    QUANTISATION_AXIS = 6
};
enum { BUFFER_DATA, BUFFER_OFFSET, BUFFER_SIZE };
enum { OPERATION_CODE, OPERATION_INPUTS, OPERATION_OUTPUTS, OPERATION_OPTIONS = 4 };
enum { CODE_OLD_NUMBER, CODE_CUSTOM_NAME, CODE_NUMBER = 3 };
enum { SIGNATURE_INPUTS, SIGNATURE_OUTPUTS, SIGNATURE_GRAPH = 4 };
enum { PORT_NAME, PORT_TENSOR };

enum { SCHEMA_VERSION = 3, TYPE_FLOAT16 = 1 };

static const struct {
    const char *name;
    DType dtype;
} element_types[] = {{"float32", F32},      {"float16", F32},        {"int32", I32},
                     {"uint8", U8},         {"int64", I64},          {"string", DTYPE_COUNT},
                     {"bool", DTYPE_COUNT}, {"int16", DTYPE_COUNT},  {"complex64", DTYPE_COUNT},
                     {"int8", I8},          {"float64", DTYPE_COUNT}};

bool is_tflite(Bytes bytes) {
    return bytes.length >= 8 && memcmp(bytes.data + 4, "TFL3", 4) == 0;
}

static Array array_from(Context *cx, FlatList list, Type type) {
    Array array = new_array(cx, type);
    for (int i = 0; i < list.count; i++) {
        Scalar element =
            !is_float(type.dtype) ? (Scalar){.whole = integer_item(list, i)}
            : list.item_size == 2
                ? (Scalar){half_value((uint16_t)integer_item(list, i), FLOAT16_FRACTION_BITS)}
                : (Scalar){float_item(list, i)};
        write_element(array.data, type.dtype, i, element);
    }
    return array;
}

static void read_data(Context *cx, TfliteTensor *tensor, FlatTable buffer, bool is_half) {
    FlatList data = flat_list(buffer, BUFFER_DATA, 1);
    int64_t offset = flat_integer(buffer, BUFFER_OFFSET, 8, 0);
    if (offset > 1)
        data = flat_bytes_at(buffer.file, (uint64_t)offset,
                             (uint64_t)flat_integer(buffer, BUFFER_SIZE, 8, 0));
    if (!data.count) return;
    int size = is_half ? 2 : dtypes[tensor->type.dtype].bytes;
    if (data.count != element_count(tensor->type) * size)
        fail_damaged(buffer.file, "the tensor '%s' is %s, but has %d bytes",
                     printable(cx, tensor->name), type_text(cx, tensor->type), data.count);
    FlatList elements = {data.file, data.at, (size_t)size, data.count / size};
    tensor->data = array_from(cx, elements, tensor->type).data;
}

/* These two return why the tensor is unsupported, or NULL. */
static const char *read_quantisation(Context *cx, TfliteTensor *tensor, FlatTable table) {
    FlatList scales = flat_list(table, QUANTISATION_SCALES, 4);
    FlatList zero_points = flat_list(table, QUANTISATION_ZERO_POINTS, 8);
    Type type = tensor->type;
    if (flat_integer(table, QUANTISATION_KIND, 1, 0)) return "has a custom quantisation";
    if (!scales.count || is_float(type.dtype))
        return type.dtype < I32 ? "holds 8-bit integers, but has no scale" : NULL;
    /* Old converters give a depthwise layer's bias the axis of its weights. */
    int64_t axis = type.rank == 1 ? 0 : flat_integer(table, QUANTISATION_AXIS, 4, 0);
    bool fits_axis = axis >= 0 && axis < type.rank && type.dims[axis] == scales.count;
    if (zero_points.count != scales.count || (scales.count > 1 && !fits_axis))
        return "has scales or zero points that do not fit its shape";
    for (int i = 0; type.dtype < I32 && i < scales.count; i++) {
        if (!(float_item(scales, i) > 0) || isinf(float_item(scales, i)))
            return "has a scale that is not a positive number";
        if (!value_fits((Scalar){.whole = integer_item(zero_points, i)}, I64, type.dtype))
            return "has a zero point outside the range of its type";
    }
    int64_t count = scales.count;
    tensor->scales = array_from(cx, scales, tensor_type(cx, F32, 1, &count));
    tensor->zero_points = array_from(cx, zero_points, tensor_type(cx, I32, 1, &count));
    tensor->scaled_axis = count > 1 ? (int)axis : 0;
    return NULL;
}

static const char *read_tensor(Context *cx, TfliteTensor *tensor, FlatTable table,
                               FlatList buffers) {
    int64_t code = flat_integer(table, TENSOR_TYPE, 1, 0);
    if (code < 0 || code >= COUNT_OF(element_types))
        return format(cx, "has element type %" PRId64 ", which is not supported", code);
    if (element_types[code].dtype == DTYPE_COUNT)
        return format(cx, "holds %s, which is not supported", element_types[code].name);
    if (flat_integer(table, TENSOR_IS_VARIABLE, 1, 0)) return "keeps state between calls";
    if (flat_table(table, TENSOR_SPARSITY).at) return "is sparse";

    FlatList shape = flat_list(table, TENSOR_SHAPE, 4);
    if (shape.count > LIMIT_RANK) return format(cx, "has more than %d axes", LIMIT_RANK);
    int64_t dims[LIMIT_RANK];
    for (int axis = 0; axis < shape.count; axis++) {
        dims[axis] = integer_item(shape, axis);
        if (dims[axis] < 1) return "has a size that is 0 or unknown";
    }
    tensor->type = tensor_type(cx, element_types[code].dtype, shape.count, dims);
    if (element_count(tensor->type) > LIMIT_TENSOR_ELEMENTS) return "has too many elements";

    int buffer = (int)flat_integer(table, TENSOR_BUFFER, 4, 0);
    if (buffer) read_data(cx, tensor, table_item(buffers, buffer), code == TYPE_FLOAT16);
    if (code == TYPE_FLOAT16 && !tensor->data) return "is computed in float16";
    return read_quantisation(cx, tensor, flat_table(table, TENSOR_QUANTISATION));
}

static TfliteTensor *tensor_at(const TfliteModel *model, const FlatFile *file, int64_t index) {
    if (index < 0 || index >= model->tensors.count)
        fail_damaged(file, "it refers to tensor %" PRId64 " of %d", index, model->tensors.count);
    return model->tensors.items[index];
}

static TfliteTensors listed_tensors(const TfliteModel *model, FlatTable table, int field,
                                    bool may_lack) {
    FlatList indices = flat_list(table, field, 4);
    TfliteTensors tensors = {0};
    for (int i = 0; i < indices.count; i++) {
        int64_t index = integer_item(indices, i);
        PUSH(table.file->cx, tensors,
             may_lack && index == -1 ? NULL : tensor_at(model, table.file, index));
    }
    return tensors;
}

static TfliteOperation read_operation(const TfliteModel *model, FlatTable table, FlatList codes) {
    FlatTable code = table_item(codes, (int)flat_integer(table, OPERATION_CODE, 4, 0));
    /* Old files set only the first, and in new ones it stops at 127. */
    int64_t old = flat_integer(code, CODE_OLD_NUMBER, 1, 0);
    int64_t number = flat_integer(code, CODE_NUMBER, 4, 0);
    return (TfliteOperation){(int)(old > number ? old : number),
                             flat_string(code, CODE_CUSTOM_NAME),
                             listed_tensors(model, table, OPERATION_INPUTS, true),
                             listed_tensors(model, table, OPERATION_OUTPUTS, false),
                             flat_table(table, OPERATION_OPTIONS)};
}

static void read_port_names(const TfliteModel *model, FlatList signatures) {
    FlatTable first =
        signatures.count ? table_item(signatures, 0) : (FlatTable){signatures.file, 0};
    if (flat_integer(first, SIGNATURE_GRAPH, 4, 0)) return;
    for (int field = SIGNATURE_INPUTS; field <= SIGNATURE_OUTPUTS; field++) {
        FlatList ports = flat_tables(first, field);
        for (int i = 0; i < ports.count; i++) {
            FlatTable port = table_item(ports, i);
            tensor_at(model, port.file, flat_integer(port, PORT_TENSOR, 4, 0))->port_name =
                flat_string(port, PORT_NAME);
        }
    }
}

TfliteModel decode_tflite(Context *cx, const char *path, Bytes bytes) {
    if (!is_tflite(bytes))
        fail_at(cx, NOWHERE, "%s is not a TFLite model%s", path, advice_for_stray_file(bytes));
    FlatTable root = flat_root(cx, path, bytes);
    int64_t version = flat_integer(root, MODEL_VERSION, 4, 0);
    if (version != SCHEMA_VERSION)
        fail_at(cx, NOWHERE, "%s has version %" PRId64 " of TFLite's schema, and gradc reads %d",
                path, version, SCHEMA_VERSION);
    FlatTable graph = table_item(flat_tables(root, MODEL_GRAPHS), 0);
    FlatList tensors = flat_tables(graph, GRAPH_TENSORS);
    FlatList buffers = flat_tables(root, MODEL_BUFFERS);
    TfliteModel model = {0};
    for (int i = 0; i < tensors.count; i++) {
        FlatTable table = table_item(tensors, i);
        TfliteTensor *tensor = NEW(cx, TfliteTensor);
        tensor->index = i;
        tensor->name = tensor->port_name = flat_string(table, TENSOR_NAME);
        tensor->unsupported = read_tensor(cx, tensor, table, buffers);
        PUSH(cx, model.tensors, tensor);
    }
    model.inputs = listed_tensors(&model, graph, GRAPH_INPUTS, false);
    model.outputs = listed_tensors(&model, graph, GRAPH_OUTPUTS, false);
    FlatList operations = flat_tables(graph, GRAPH_OPERATIONS);
    FlatList codes = flat_tables(root, MODEL_CODES);
    for (int i = 0; i < operations.count; i++)
        PUSH(cx, model.operations, read_operation(&model, table_item(operations, i), codes));
    read_port_names(&model, flat_tables(root, MODEL_SIGNATURES));
    return model;
}
