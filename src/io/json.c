#include "io/json.h"

#include "base/diagnostic.h"
#include "base/limits.h"
#include "base/text.h"
#include "io/encoding.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <string.h>
#include <strings.h>

/* One tensor of a document, on its way to an array. */
typedef struct {
    Context *cx;
    const char *path, *name;
    int rank;
    int64_t dims[LIMIT_RANK], position[LIMIT_RANK];
    Array array; /* without data in the first pass, which checks it and finds its type */
    int64_t count;
} Tensor;

static _Noreturn void refuse(const Tensor *tensor, int depth, const char *reason) {
    Text place = {0};
    for (int axis = 0; axis < depth; axis++)
        text_printf(tensor->cx, &place, "[%" PRId64 "]", tensor->position[axis]);
    fail_at(tensor->cx, NOWHERE, "'%s': %s%s %s", tensor->path, printable(tensor->cx, tensor->name),
            text_string(&place), reason);
}

static double non_finite_value(const Tensor *tensor, const char *text) {
    const char *word = text + (*text == '-' || *text == '+');
    if (strcasecmp(word, "nan") == 0) return NAN;
    if (strcasecmp(word, "inf") != 0 && strcasecmp(word, "infinity") != 0)
        refuse(tensor, tensor->rank,
               format(tensor->cx, "is the text '%s', not a number", printable(tensor->cx, text)));
    return *text == '-' ? -INFINITY : INFINITY;
}

static DType read_scalar(const Tensor *tensor, const json_t *json, Scalar *value) {
    switch (json_typeof(json)) {
    case JSON_TRUE:
    case JSON_FALSE: value->whole = json_is_true(json); return BOOL;
    case JSON_INTEGER: value->whole = json_integer_value(json); return I64;
    case JSON_REAL: value->real = json_real_value(json); return F64;
    case JSON_STRING: value->real = non_finite_value(tensor, json_string_value(json)); return F64;
    case JSON_NULL: refuse(tensor, tensor->rank, "is null, not a number");
    case JSON_ARRAY: refuse(tensor, tensor->rank, "is a list, but those before it are numbers");
    default: refuse(tensor, tensor->rank, "is an object, not a number");
    }
}

static void visit(Tensor *tensor, const json_t *json, int depth) {
    if (depth == tensor->rank) {
        Scalar value;
        DType from = read_scalar(tensor, json, &value);
        DType *to = &tensor->array.type.dtype;
        if (from > *to) *to = from;
        if (tensor->array.data)
            write_element(tensor->array.data, *to, tensor->count++,
                          convert_scalar(value, from, *to));
        return;
    }
    int64_t size = tensor->dims[depth];
    if (!json_is_array(json) || (int64_t)json_array_size(json) != size)
        refuse(tensor, depth,
               format(tensor->cx, "is not a list of %" PRId64 ", as those before it are", size));
    for (int64_t i = 0; i < size; i++) {
        tensor->position[depth] = i;
        visit(tensor, json_array_get(json, (size_t)i), depth + 1);
    }
}

static Array read_tensor(Context *cx, const char *path, const char *name, const json_t *json) {
    Tensor tensor = {.cx = cx, .path = path, .name = name};
    for (const json_t *first = json; json_is_array(first); first = json_array_get(first, 0)) {
        if (tensor.rank == LIMIT_RANK)
            refuse(&tensor, 0, format(cx, "has more axes than the limit of %d", LIMIT_RANK));
        tensor.dims[tensor.rank++] = (int64_t)json_array_size(first);
    }
    tensor.array.type = tensor_type(cx, BOOL, tensor.rank, tensor.dims);
    visit(&tensor, json, 0);
    if (element_count(tensor.array.type) == 0) tensor.array.type.dtype = F64;
    tensor.array = new_array(cx, tensor.array.type);
    visit(&tensor, json, 0);
    return tensor.array;
}

static void read_object(Context *cx, const char *path, const char *prefix, json_t *object,
                        NamedArrays *arrays) {
    const char *key;
    json_t *member;
    json_object_foreach(object, key, member) {
        const char *name = format(cx, "%s%s", prefix, key);
        if (json_is_object(member))
            read_object(cx, path, format(cx, "%s.", name), member, arrays);
        else
            PUSH(cx, *arrays, (NamedArray){name, read_tensor(cx, path, name, member)});
    }
}

static const char *advice_for(const json_error_t *error) {
    if (strstr(error->text, "'NaN'") || strstr(error->text, "'Infinity'") ||
        strstr(error->text, "near '-'"))
        return "\nhelp: JSON has no NaN or Infinity: write \"nan\", \"inf\" or \"-inf\", in quotes";
    if (strstr(error->text, "near '/'")) return "\nnote: JSON has no comments";
    if (strstr(error->text, "near '}'") || strstr(error->text, "near ']'"))
        return "\nnote: JSON allows no comma after the last item";
    return "";
}

static void release_document(void *document) {
    json_decref(document);
}

NamedArrays parse_json(Context *cx, const char *path, Bytes bytes) {
    Bytes text = decode_text(cx, path, bytes);
    if (text.length == 0) fail_at(cx, NOWHERE, "'%s' is empty", path);
    json_error_t error;
    json_t *document = json_loadb(text.data, text.length, JSON_REJECT_DUPLICATES, &error);
    if (!document) {
        uint32_t last_read = error.position > 0 ? (uint32_t)error.position - 1 : 0;
        Span at = {new_source(cx, path, text.data, text.length), last_read, last_read};
        fail_at(cx, at, "not valid JSON: %s%s", error.text, advice_for(&error));
    }
    context_defer(cx, release_document, document);
    if (!json_is_object(document))
        fail_at(cx, NOWHERE, "'%s' holds a list, not an object such as {\"x\": [1, 2]}", path);
    NamedArrays arrays = {0};
    read_object(cx, path, "", document, &arrays);
    return arrays;
}

/* jansson is no use for writing: it gives every float 17 digits, and takes a node per element. */
static void write_axes(Context *cx, Text *out, Array array, int axis, int64_t *index) {
    DType dtype = array.type.dtype;
    if (axis == array.type.rank) {
        Scalar value = read_element(array.data, dtype, (*index)++);
        const char *quote = is_float(dtype) && !isfinite(value.real) ? "\"" : "";
        text_printf(cx, out, "%s%s%s", quote, scalar_text(cx, value, dtype), quote);
        return;
    }
    text_append(cx, out, "[", 1);
    for (int64_t i = 0; i < array.type.dims[axis]; i++) {
        if (i) text_append(cx, out, ", ", 2);
        write_axes(cx, out, array, axis + 1, index);
    }
    text_append(cx, out, "]", 1);
}

/* Writes those from `*next` on whose names begin with `prefix`. */
static void write_object(Context *cx, Text *out, NamedArrays arrays, const char *prefix,
                         int *next) {
    size_t skipped = strlen(prefix);
    const char *separator = "";
    text_append(cx, out, "{", 1);
    while (*next < arrays.count && strncmp(arrays.items[*next].name, prefix, skipped) == 0) {
        const char *name = arrays.items[*next].name;
        size_t length = strcspn(name + skipped, ".");
        text_printf(cx, out, "%s\"%.*s\": ", separator, (int)length, name + skipped);
        if (name[skipped + length] == '.')
            write_object(cx, out, arrays, copy_string(cx, name, skipped + length + 1), next);
        else
            write_axes(cx, out, arrays.items[(*next)++].array, 0, &(int64_t){0});
        separator = ", ";
    }
    text_append(cx, out, "}", 1);
}

const char *encode_json(Context *cx, NamedArrays arrays) {
    Text out = {0};
    write_object(cx, &out, arrays, "", &(int){0});
    return text_string(&out);
}
