#include "onnx/node.h"

#include "onnx/names.h"

#include <inttypes.h>
#include <string.h>

const OnnxTensor refused_tensor = {0}, absent_tensor = {0};

void mark_refused(Importer *im, const char *name) {
    if (*name && !name_get(&im->tensors, name))
        name_put(im->cx, &im->tensors, name, &refused_tensor);
}

static const OnnxTensor *in_scope(const Importer *im, const char *name) {
    const OnnxTensor *tensor = name_get(&im->tensors, name);
    for (const OnnxScope *scope = im->scope; !tensor && scope && !scope->function;
         scope = scope->outer)
        tensor = name_get(&scope->outer_tensors, name);
    return tensor;
}

void define_tensor(Importer *im, const char *name, const OnnxTensor *tensor) {
    if (name_get(&im->tensors, name))
        refuse(im, "the model defines '%s' twice", printable(im->cx, name));
    if (!tensor->code->name) tensor->code->name = name;
    name_put(im->cx, &im->tensors, name, tensor);
}

const OnnxTensor *find_value(Importer *im, const char *name) {
    const OnnxTensor *tensor = in_scope(im, name);
    if (!tensor || tensor == &absent_tensor)
        refuse(im, "nothing before it defines '%s'", printable(im->cx, name));
    if (tensor == &refused_tensor) abandon_subject(im);
    return tensor;
}

const OnnxTensor *find_tensor(Importer *im, const char *name) {
    const OnnxTensor *tensor = find_value(im, name);
    if (tensor->is_sequence)
        refuse(im, "'%s' must be a tensor, but is a sequence", printable(im->cx, name));
    return tensor;
}

int input_count(const Importer *im) {
    return (int)im->node->n_input;
}

const OnnxTensor *optional_input(Importer *im, int index) {
    bool given = index >= 0 && index < input_count(im) && *im->node->input[index] &&
                 in_scope(im, im->node->input[index]) != &absent_tensor;
    return given ? find_tensor(im, im->node->input[index]) : NULL;
}

const OnnxTensor *input_at(Importer *im, int index) {
    const OnnxTensor *tensor = optional_input(im, index);
    if (!tensor) refuse(im, "input %d is missing", index + 1);
    return tensor;
}

const OnnxTensor *input_like(Importer *im, int index, const OnnxTensor *like) {
    const OnnxTensor *tensor = input_at(im, index);
    if (tensor->dtype != like->dtype)
        refuse(im, "input %d must be %s, but is %s", index + 1, dtypes[like->dtype].name,
               tensor_type_text(im->cx, tensor));
    return tensor;
}

const OnnxTensor *optional_input_like(Importer *im, int index, const OnnxTensor *like) {
    return optional_input(im, index) ? input_like(im, index, like) : NULL;
}

const OnnxTensor *float_input(Importer *im, int index) {
    const OnnxTensor *tensor = input_at(im, index);
    if (!is_float(tensor->dtype))
        refuse(im, "input %d must be a float, but is %s", index + 1,
               tensor_type_text(im->cx, tensor));
    return tensor;
}

const OnnxTensor *index_input(Importer *im, int index) {
    const OnnxTensor *indices = input_at(im, index);
    if (indices->dtype != I32 && indices->dtype != I64)
        refuse(im, "its indices must be i32 or i64, but are %s", dtypes[indices->dtype].name);
    return indices;
}

OnnxTensors all_inputs(Importer *im) {
    OnnxTensors inputs = {0};
    for (int i = 0; i < input_count(im); i++) PUSH(im->cx, inputs, input_at(im, i));
    return inputs;
}

void require_rank(Importer *im, const OnnxTensor *tensor, int least, int most) {
    int rank = tensor->shape.rank;
    if (rank >= least && rank <= most) return;
    refuse(im, "an input is %s, but must have at %s %d axes", tensor_type_text(im->cx, tensor),
           rank < least ? "least" : "most", rank < least ? least : most);
}

void require_shape(Importer *im, const OnnxTensor *tensor, Shape wanted) {
    require_rank(im, tensor, wanted.rank, wanted.rank);
    for (int axis = 0; axis < wanted.rank; axis++)
        agreed_length(im, tensor->shape.dims[axis], wanted.dims[axis]);
}

const OnnxTensor *as_scalar(Importer *im, const OnnxTensor *tensor) {
    if (followed_count(&tensor->shape) != 1)
        refuse(im, "an input is %s, but must have one element", tensor_type_text(im->cx, tensor));
    const char *entries[LIMIT_RANK];
    for (int axis = 0; axis < tensor->shape.rank; axis++) entries[axis] = "0";
    GdCode *code = code_subscript(im, tensor->code, entries, tensor->shape.rank, NULL);
    return reshaped_tensor(im, tensor, (Shape){0}, code);
}

bool wants_output(const Importer *im, int index) {
    return (size_t)index < im->node->n_output && *im->node->output[index];
}

void set_output(Importer *im, int index, const OnnxTensor *tensor) {
    if (wants_output(im, index)) define_tensor(im, im->node->output[index], tensor);
}

void set_result(Importer *im, DType dtype, Shape shape, GdCode *code) {
    set_output(im, 0, new_tensor(im, dtype, shape, code));
}

const Onnx__AttributeProto *find_attribute(Importer *im, const char *name,
                                           Onnx__AttributeProto__AttributeType type) {
    for (size_t i = 0; name && i < im->node->n_attribute; i++) {
        const Onnx__AttributeProto *attribute = im->node->attribute[i];
        if (strcmp(or_empty(attribute->name), name) != 0) continue;
        if (attribute->type != type || *or_empty(attribute->ref_attr_name) ||
            (type == ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__TENSOR && !attribute->t))
            refuse(im, "the attribute '%s' has the wrong type", name);
        return attribute;
    }
    return NULL;
}

int64_t int_attribute(Importer *im, const char *name, int64_t otherwise) {
    const Onnx__AttributeProto *attribute = ATTRIBUTE(im, name, INT);
    return attribute ? attribute->i : otherwise;
}

float float_attribute(Importer *im, const char *name, float otherwise) {
    const Onnx__AttributeProto *attribute = ATTRIBUTE(im, name, FLOAT);
    return attribute ? attribute->f : otherwise;
}

const char *attribute_string(Importer *im, ProtobufCBinaryData bytes) {
    const char *text = copy_string(im->cx, (const char *)bytes.data, bytes.len);
    if (strlen(text) != bytes.len) refuse(im, "the text of an attribute holds a NUL");
    return text;
}

int choice_attribute(Importer *im, const char *name, const char *choices) {
    const Onnx__AttributeProto *attribute = ATTRIBUTE(im, name, STRING);
    if (!attribute || attribute->s.len == 0) return 0;
    const char *value = attribute_string(im, attribute->s);
    int position = word_position(choices, value);
    if (position < 0)
        refuse(im, "the attribute %s = '%s' is not supported", name, printable(im->cx, value));
    return position;
}

const char *word_attribute(Importer *im, const char *name, const char *choices) {
    for (int skipped = choice_attribute(im, name, choices); skipped > 0; skipped--)
        choices = strchr(choices, ' ') + 1;
    return copy_string(im->cx, choices, strcspn(choices, " "));
}

int64_t positive_attribute(Importer *im, const char *name) {
    if (!ATTRIBUTE(im, name, INT)) refuse(im, "the attribute '%s' is missing", name);
    int64_t value = int_attribute(im, name, 0);
    if (value < 1 || value > LIMIT_TENSOR_ELEMENTS)
        refuse(im, "'%s' cannot be %" PRId64, name, value);
    return value;
}

static const OnnxTensor *known_input(Importer *im, int index) {
    const OnnxTensor *tensor = input_at(im, index);
    if (tensor->code->kind == CODE_WEIGHT && !tensor->code->is_trained)
        tensor = constant_tensor(im, tensor->code->array);
    if (!tensor->elements)
        refuse(im, "'%s' decides a shape, so it must follow from constants and the inputs' shapes",
               printable(im->cx, im->node->input[index]));
    return tensor;
}

static const SymbolicSize *element_as_size(Importer *im, Element element, DType dtype) {
    if (element.size) return element.size;
    return size_of(im->cx, convert_scalar((Scalar){.real = element.real}, dtype, I64).whole);
}

SymbolicSizes static_sizes(Importer *im, const char *attribute, int index) {
    Context *cx = im->cx;
    const Onnx__AttributeProto *listed = ATTRIBUTE(im, attribute, INTS);
    const OnnxTensor *tensor = optional_input(im, index);
    if (listed && tensor) refuse(im, "'%s' is both an attribute and an input", attribute);
    SymbolicSizes sizes = {0};
    for (size_t i = 0; listed && i < listed->n_ints; i++)
        PUSH(cx, sizes, size_of(cx, listed->ints[i]));
    if (!tensor) return sizes;

    tensor = known_input(im, index);
    for (int i = 0; i < followed_count(&tensor->shape); i++)
        PUSH(cx, sizes, element_as_size(im, tensor->elements[i], tensor->dtype));
    return sizes;
}

static int64_t fixed_number(Importer *im, const SymbolicSize *size, int index) {
    if (!is_fixed(size))
        refuse(im, "input %d must be a fixed number, but is %s", index + 1,
               size_text(im->cx, size));
    return size->number;
}

Numbers static_numbers(Importer *im, const char *attribute, int index) {
    SymbolicSizes sizes = static_sizes(im, attribute, index);
    Numbers numbers = {0};
    FOR_EACH(size, sizes) PUSH(im->cx, numbers, fixed_number(im, size, index));
    return numbers;
}

Reals static_reals(Importer *im, const char *attribute, int index) {
    const Onnx__AttributeProto *listed = ATTRIBUTE(im, attribute, FLOATS);
    Reals reals = {0};
    for (size_t i = 0; listed && i < listed->n_floats; i++) PUSH(im->cx, reals, listed->floats[i]);
    if (!optional_input(im, index)) return reals;
    const OnnxTensor *tensor = known_input(im, index);
    for (int i = 0; i < followed_count(&tensor->shape); i++) {
        if (tensor->elements[i].size) refuse(im, "input %d must hold fixed floats", index + 1);
        PUSH(im->cx, reals, tensor->elements[i].real);
    }
    return reals;
}

int64_t static_number(Importer *im, int index) {
    return fixed_number(im, static_size(im, index), index);
}

int checked_axis(Importer *im, int64_t axis, int rank) {
    if (axis < -rank || axis >= rank)
        refuse(im, "there is no axis %" PRId64 " among %d", axis, rank);
    return (int)(axis < 0 ? axis + rank : axis);
}

Numbers checked_axes(Importer *im, Numbers axes, int rank) {
    Numbers checked = {0};
    FOR_EACH(given, axes) {
        int axis = checked_axis(im, given, rank);
        if (has_number(checked, axis)) refuse(im, "axis %d is given twice", axis);
        PUSH(im->cx, checked, axis);
    }
    return checked;
}

const SymbolicSize *static_size(Importer *im, int index) {
    as_scalar(im, input_at(im, index));
    return static_sizes(im, NULL, index).items[0];
}

Shape static_shape(Importer *im, int index) {
    require_rank(im, input_at(im, index), 0, 1);
    SymbolicSizes lengths = static_sizes(im, NULL, index);
    Shape shape = {0};
    FOR_EACH(length, lengths) add_axis(im, &shape, length);
    return shape;
}
