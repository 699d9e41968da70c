#include "onnx/tensor_data.h"

#include "base/diagnostic.h"
#include "base/limits.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "ONNX's raw data is used as it is");

bool is_half(int64_t data_type) {
    return data_type == ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT16 ||
           data_type == ONNX__TENSOR_PROTO__DATA_TYPE__BFLOAT16;
}

DType dtype_of_onnx(Importer *im, int64_t data_type) {
    static const char *const names[] = {"undefined",  "float32", "uint8",  "int8",   "uint16",
                                        "int16",      "int32",   "int64",  "string", "bool",
                                        "float16",    "float64", "uint32", "uint64", "complex64",
                                        "complex128", "bfloat16"};
    switch (data_type) {
    case ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT16:
    case ONNX__TENSOR_PROTO__DATA_TYPE__BFLOAT16:
    case ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT: return F32;
    case ONNX__TENSOR_PROTO__DATA_TYPE__DOUBLE: return F64;
    case ONNX__TENSOR_PROTO__DATA_TYPE__BOOL: return BOOL;
    case ONNX__TENSOR_PROTO__DATA_TYPE__INT8: return I8;
    case ONNX__TENSOR_PROTO__DATA_TYPE__UINT8: return U8;
    case ONNX__TENSOR_PROTO__DATA_TYPE__INT16: return I16;
    case ONNX__TENSOR_PROTO__DATA_TYPE__INT32: return I32;
    case ONNX__TENSOR_PROTO__DATA_TYPE__INT64: return I64;
    default: break;
    }
    if (data_type >= 0 && data_type < COUNT_OF(names))
        refuse(im, "the element type %s is not supported", names[data_type]);
    refuse(im, "the element type with number %" PRId64 " is not supported", data_type);
}

static Type stored_type(Importer *im, const Onnx__TensorProto *stored) {
    if (stored->n_dims > LIMIT_RANK) refuse(im, "it has more than %d axes", LIMIT_RANK);
    for (size_t axis = 0; axis < stored->n_dims; axis++)
        if (stored->dims[axis] < 0 || stored->dims[axis] > LIMIT_TENSOR_ELEMENTS)
            refuse(im, "%" PRId64 " cannot be the length of an axis", stored->dims[axis]);
    DType dtype = dtype_of_onnx(im, stored->data_type);
    Type type = tensor_type(im->cx, dtype, (int)stored->n_dims, stored->dims);
    if (element_count(type) > LIMIT_TENSOR_ELEMENTS)
        refuse(im, "%s has too many elements", type_text(im->cx, type));
    return type;
}

static const char *external_entry(const Onnx__TensorProto *stored, const char *key) {
    for (size_t i = 0; i < stored->n_external_data; i++)
        if (strcmp(or_empty(stored->external_data[i]->key), key) == 0)
            return or_empty(stored->external_data[i]->value);
    return NULL;
}

static size_t external_number(Importer *im, const Onnx__TensorProto *stored, const char *key,
                              size_t otherwise) {
    const char *text = external_entry(stored, key);
    if (!text) return otherwise;
    if (!*text || text[strspn(text, "0123456789")])
        refuse(im, "the %s of its external data, '%s', is not a number", key,
               printable(im->cx, text));
    return strtoull(text, NULL, 10);
}

/* Without links, `.` or `..`; NULL if there is no such file. */
static const char *real_path(Context *cx, const char *path) {
    char *resolved = realpath(path, NULL);
    if (resolved) context_defer(cx, free, resolved);
    return resolved;
}

static bool is_inside(const char *path, const char *folder) {
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && path[length] == '/';
}

static const char *external_path(Importer *im, const char *location) {
    Context *cx = im->cx;
    const char *shown = printable(cx, location);
    const char *folder = im->options->data_folder ? real_path(cx, im->options->data_folder) : NULL;
    if (!folder || location[0] == '/' || strstr(format(cx, "/%s/", location), "/../"))
        refuse(im, "its external data, '%s', is outside the model's folder", shown);
    const char *path = real_path(cx, format(cx, "%s/%s", folder, location));
    struct stat status;
    if (!path || stat(path, &status) != 0)
        refuse(im, "cannot read its external data, '%s': %s", shown, strerror(errno));
    if (!S_ISREG(status.st_mode)) refuse(im, "its external data, '%s', is not a file", shown);
    if (!is_inside(path, folder))
        refuse(im, "its external data, '%s', is a link that leaves the model's folder", shown);
    return path;
}

static Bytes external_bytes(Importer *im, const Onnx__TensorProto *stored, size_t needed) {
    const char *location = or_empty(external_entry(stored, "location"));
    const char *path = external_path(im, location);
    const Bytes *file = name_get(&im->external_files, path);
    if (!file) {
        Bytes contents = read_file(im->cx, NOWHERE, path, LIMIT_DATA_FILE_BYTES);
        file = duplicate(im->cx, &contents, 1, sizeof contents);
        name_put(im->cx, &im->external_files, path, file);
    }
    size_t offset = external_number(im, stored, "offset", 0);
    size_t length = external_number(im, stored, "length", needed);
    if (offset > file->length || length > file->length - offset)
        refuse(im,
               "its external data, '%s', is truncated: %zu bytes do not hold %zu from offset %zu",
               printable(im->cx, location), file->length, length, offset);
    /* A copy is aligned, whatever the offset. */
    return (Bytes){duplicate(im->cx, file->data + offset, length, 1), length};
}

static Bytes typed_bytes(Importer *im, const Onnx__TensorProto *stored, DType dtype) {
    switch (dtype) {
    case F32: return (Bytes){(const char *)stored->float_data, stored->n_float_data * 4};
    case F64: return (Bytes){(const char *)stored->double_data, stored->n_double_data * 8};
    case I64: return (Bytes){(const char *)stored->int64_data, stored->n_int64_data * 8};
    default: break;
    }
    /* The narrow types share the field of int32. */
    size_t count = stored->n_int32_data, width = (size_t)dtypes[dtype].bytes;
    void *data = allocate(im->cx, count, width);
    for (size_t i = 0; i < count; i++)
        write_element(data, dtype, (int64_t)i, (Scalar){.whole = stored->int32_data[i]});
    return (Bytes){data, count * width};
}

static Array widened(Context *cx, Type type, const uint16_t *halves, int32_t data_type) {
    Array array = new_array(cx, type);
    int fraction_bits = data_type == ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT16
                            ? FLOAT16_FRACTION_BITS
                            : BFLOAT16_FRACTION_BITS;
    for (int64_t i = 0; i < element_count(type); i++)
        write_element(array.data, F32, i, (Scalar){.real = half_value(halves[i], fraction_bits)});
    return array;
}

Array stored_array(Importer *im, const Onnx__TensorProto *stored) {
    if (stored->segment) refuse(im, "a tensor in segments is not supported");
    Type type = stored_type(im, stored);
    bool widens = is_half(stored->data_type);
    size_t needed = array_bytes(type) / (widens ? 2 : 1);
    Bytes bytes = {(const char *)stored->raw_data.data, stored->raw_data.len};
    if (stored->data_location == ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL)
        bytes = external_bytes(im, stored, needed);
    else if (bytes.length == 0)
        bytes = typed_bytes(im, stored, widens ? I16 : type.dtype);
    if (bytes.length != needed)
        refuse(im, "it holds %zu bytes, but %s takes %zu", bytes.length, type_text(im->cx, type),
               needed);
    if (needed == 0) return new_array(im->cx, type);
    return widens ? widened(im->cx, type, (const void *)bytes.data, stored->data_type)
                  : (Array){type, (void *)bytes.data};
}

Array with_axis_last(Context *cx, Array array, int axis) {
    int rank = array.type.rank;
    int64_t dims[LIMIT_RANK], length = array.type.dims[axis], inner = 1;
    for (int at = 0; at < rank; at++) {
        dims[at == axis ? rank - 1 : at - (at > axis)] = array.type.dims[at];
        if (at > axis) inner *= array.type.dims[at];
    }
    Array moved = new_array(cx, tensor_type(cx, array.type.dtype, rank, dims));
    int64_t width = dtypes[array.type.dtype].bytes, count = element_count(array.type);
    for (int64_t i = 0; i < count; i++) {
        int64_t place = (i / (length * inner) * inner + i % inner) * length + i / inner % length;
        memcpy((char *)moved.data + place * width, (const char *)array.data + i * width,
               (size_t)width);
    }
    return moved;
}
