#include "base/type.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>

const DTypeInfo dtypes[DTYPE_COUNT] = {
    [BOOL] = {"bool", "uint8_t", 1, 0, 1},
    [I8] = {"i8", "int8_t", 1, INT8_MIN, INT8_MAX},
    [U8] = {"u8", "uint8_t", 1, 0, UINT8_MAX},
    [I16] = {"i16", "int16_t", 2, INT16_MIN, INT16_MAX},
    [I32] = {"i32", "int32_t", 4, INT32_MIN, INT32_MAX},
    [I64] = {"i64", "int64_t", 8, INT64_MIN, INT64_MAX},
    [F32] = {"f32", "float", 4, 0, 0},
    [F64] = {"f64", "double", 8, 0, 0},
};

Type tensor_type(Context *cx, DType dtype, int rank, const int64_t *dims) {
    if (rank == 0) return scalar_type(dtype);
    return (Type){dtype, rank, duplicate(cx, dims, (size_t)rank, sizeof *dims)};
}

int64_t element_count(Type type) {
    int64_t count = 1;
    for (int axis = 0; axis < type.rank; axis++)
        if (__builtin_mul_overflow(count, type.dims[axis], &count)) count = INT64_MAX;
    return count;
}

bool same_shape(Type a, Type b) {
    if (a.rank != b.rank) return false;
    for (int axis = 0; axis < a.rank; axis++)
        if (a.dims[axis] != b.dims[axis]) return false;
    return true;
}

bool same_type(Type a, Type b) {
    return a.dtype == b.dtype && same_shape(a, b);
}

const char *type_text(Context *cx, Type type) {
    Text text = {0};
    text_printf(cx, &text, "%s", dtypes[type.dtype].name);
    for (int axis = 0; axis < type.rank; axis++)
        text_printf(cx, &text, "%s%" PRId64, axis ? ", " : "[", type.dims[axis]);
    if (type.rank) text_printf(cx, &text, "]");
    return text_string(&text);
}

static int64_t saturate(double value, DType to) {
    if (isnan(value)) return 0;
    if (value <= (double)dtypes[to].least) return dtypes[to].least;
    if (value >= (double)dtypes[to].greatest) return dtypes[to].greatest;
    return (int64_t)value;
}

static int64_t wrap(int64_t value, DType to) {
    if (to == I64) return value;
    uint64_t least = (uint64_t)dtypes[to].least;
    uint64_t mask = (uint64_t)dtypes[to].greatest - least;
    return (int64_t)(((uint64_t)value - least) & mask) + dtypes[to].least;
}

Scalar convert_scalar(Scalar value, DType from, DType to) {
    bool real = is_float(from);
    if (to == BOOL) return (Scalar){.whole = real ? value.real != 0 : value.whole != 0};
    if (to == F32) return (Scalar){.real = real ? (float)value.real : (float)value.whole};
    if (to == F64) return (Scalar){.real = real ? value.real : (double)value.whole};
    return (Scalar){.whole = real ? saturate(value.real, to) : wrap(value.whole, to)};
}

Scalar read_element(const void *array, DType dtype, int64_t index) {
    switch (dtype) {
    case F32: return (Scalar){.real = ((const float *)array)[index]};
    case F64: return (Scalar){.real = ((const double *)array)[index]};
    case I8: return (Scalar){.whole = ((const int8_t *)array)[index]};
    case I16: return (Scalar){.whole = ((const int16_t *)array)[index]};
    case I32: return (Scalar){.whole = ((const int32_t *)array)[index]};
    case I64: return (Scalar){.whole = ((const int64_t *)array)[index]};
    case BOOL: return (Scalar){.whole = ((const uint8_t *)array)[index] != 0};
    default: return (Scalar){.whole = ((const uint8_t *)array)[index]};
    }
}

void write_element(void *array, DType dtype, int64_t index, Scalar value) {
    switch (dtype) {
    case F32: ((float *)array)[index] = (float)value.real; break;
    case F64: ((double *)array)[index] = value.real; break;
    case I8: ((int8_t *)array)[index] = (int8_t)value.whole; break;
    case I16: ((int16_t *)array)[index] = (int16_t)value.whole; break;
    case I32: ((int32_t *)array)[index] = (int32_t)value.whole; break;
    case I64: ((int64_t *)array)[index] = value.whole; break;
    default: ((uint8_t *)array)[index] = (uint8_t)value.whole; break;
    }
}
