#include "io/json.h"

#include "base/diagnostic.h"
#include "base/limits.h"
#include "base/text.h"
#include "io/encoding.h"
#include "io/json_text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* One tensor of a document, on its way to an array. */
typedef struct {
    Context *cx;
    const char *path, *name, *missing;
    int rank;
    int64_t dims[LIMIT_RANK], position[LIMIT_RANK];
    Array array; /* without data in the first pass, which checks it and finds its type */
    int64_t count;
} JsonTensor;

static _Noreturn void refuse(const JsonTensor *tensor, int depth, const char *reason) {
    Text place = {0};
    for (int axis = 0; axis < depth; axis++)
        text_printf(tensor->cx, &place, "[%" PRId64 "]", tensor->position[axis]);
    fail_at(tensor->cx, NOWHERE, "'%s': %s%s %s", tensor->path,
            *tensor->name || depth ? printable(tensor->cx, tensor->name) : "its value",
            text_string(&place), reason);
}

static double non_finite_value(const JsonTensor *tensor, const char *text) {
    const char *word = text + (*text == '-' || *text == '+');
    if (strcasecmp(word, "nan") == 0) return NAN;
    if (strcasecmp(word, "inf") != 0 && strcasecmp(word, "infinity") != 0)
        refuse(tensor, tensor->rank,
               format(tensor->cx, "is the text '%s', not a number", printable(tensor->cx, text)));
    return *text == '-' ? -INFINITY : INFINITY;
}

static DType missing_value(const JsonTensor *tensor, Scalar *value) {
    if (!tensor->missing)
        refuse(tensor, tensor->rank, "is null or left out, not a number\n" MISSING_HELP);
    value->real = strtod(tensor->missing, NULL);
    if (value->real != floor(value->real) || fabs(value->real) > 0x1p53) return F64;
    value->whole = (int64_t)value->real;
    return I64;
}

static DType read_scalar(const JsonTensor *tensor, const json_t *json, Scalar *value) {
    switch (json_typeof(json)) {
    case JSON_TRUE:
    case JSON_FALSE: value->whole = json_is_true(json); return BOOL;
    case JSON_INTEGER: value->whole = json_integer_value(json); return I64;
    case JSON_REAL: value->real = json_real_value(json); return F64;
    case JSON_STRING: value->real = non_finite_value(tensor, json_string_value(json)); return F64;
    case JSON_NULL: return missing_value(tensor, value);
    case JSON_ARRAY: refuse(tensor, tensor->rank, "is a list, but those before it are numbers");
    default: refuse(tensor, tensor->rank, "is an object, not a number");
    }
}

static void visit(JsonTensor *tensor, const json_t *json, int depth) {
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

static Array read_tensor(Context *cx, const char *path, const char *name, const json_t *json,
                         const char *missing) {
    JsonTensor tensor = {.cx = cx, .path = path, .name = name, .missing = missing};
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

typedef struct {
    const char *name;
    json_t *value;
} Member;

typedef struct {
    Context *cx;
    const char *path;
    VECTOR(Member) members;
} Document;

static void append(Context *cx, json_t *list, json_t *item) {
    if (json_array_append(list, item ? item : json_null()) != 0) keep_json(cx, NULL);
}

static bool holds_records(const json_t *json) {
    for (size_t i = 0; i < json_array_size(json); i++)
        if (!json_is_object(json_array_get(json, i))) return false;
    return json_array_size(json) > 0;
}

/* A list for each key, with null where a record lacks it. */
static json_t *columns_of(const Document *document, const json_t *records) {
    Context *cx = document->cx;
    json_t *columns = keep_json(cx, json_object()), *column;
    size_t count = json_array_size(records);
    for (size_t i = 0; i < count; i++) {
        if (json_object_update_missing(columns, json_array_get(records, i)) != 0)
            keep_json(cx, NULL);
        if (json_object_size(columns) > LIMIT_JSON_BYTES / count)
            fail_at(cx, NOWHERE, "the records of '%s' have too many different keys",
                    document->path);
    }
    const char *key;
    json_object_foreach(columns, key, column) {
        column = keep_json(cx, json_array());
        for (size_t i = 0; i < count; i++)
            append(cx, column, json_object_get(json_array_get(records, i), key));
        json_object_set(columns, key, column);
    }
    return columns;
}

/* Lists of records, nested to any depth, become one record of such lists. Anything else stays. */
static json_t *stacked_records(const Document *document, json_t *json) {
    const json_t *first = json;
    while (json_is_array(first)) first = json_array_get(first, 0);
    if (first == json || !json_is_object(first)) return json;
    json_t *items = keep_json(document->cx, json_array());
    for (size_t i = 0; i < json_array_size(json); i++)
        append(document->cx, items, stacked_records(document, json_array_get(json, i)));
    return holds_records(items) ? columns_of(document, items) : json;
}

/* pandas writes a column as {"0": ..., "1": ...}. No field can have such a name. */
static bool is_keyed_by_row(json_t *json) {
    const char *key;
    json_t *member;
    json_object_foreach(json, key,
                        member) if (!*key || key[strspn(key, "0123456789")]) return false;
    return json_object_size(json) > 0;
}

static void find_members(Document *document, const char *name, json_t *json) {
    Context *cx = document->cx;
    const char *key;
    json_t *member;
    if (is_keyed_by_row(json)) {
        json_t *list = keep_json(cx, json_array());
        json_object_foreach(json, key, member) append(cx, list, member);
        json = list;
    }
    json = stacked_records(document, json);
    if (!json_is_object(json)) {
        PUSH(cx, document->members, (Member){name, json});
        return;
    }
    json_object_foreach(json, key, member)
        find_members(document, format(cx, "%s%s%s", name, *name ? "." : "", key), member);
}

NamedArrays select_json(Context *cx, const char *path, Bytes bytes, const EntryFilter *selection) {
    if (bytes.length > LIMIT_JSON_BYTES)
        fail_at(cx, NOWHERE, "'%s' is larger than the limit of %zu MiB", path,
                LIMIT_JSON_BYTES >> 20);
    Document document = {.cx = cx, .path = path};
    find_members(&document, "", load_json(cx, path, bytes));
    NamedArrays arrays = {0};
    FOR_EACH(member, document.members) {
        NamedArray entry = {.name = member.name};
        if (is_selected(selection, member.name, document.members.count))
            entry.array = read_tensor(cx, path, member.name, member.value, selection->missing);
        PUSH(cx, arrays, entry);
    }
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
