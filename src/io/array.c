#include "io/array.h"

#include "base/diagnostic.h"
#include "base/text.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

Array new_array(Context *cx, Type type) {
    size_t count = (size_t)element_count(type);
    return (Array){type, allocate(cx, count, (size_t)dtypes[type.dtype].bytes)};
}

size_t array_bytes(Type type) {
    return (size_t)element_count(type) * (size_t)dtypes[type.dtype].bytes;
}

void copy_arrays(NamedArrays to, NamedArrays from) {
    FOR_EACH_INDEXED(position, entry, from)
        memcpy(to.items[position].array.data, entry.array.data, array_bytes(entry.array.type));
}

double half_value(uint16_t bits, int fraction_bits) {
    int greatest = 0x7FFF >> fraction_bits, exponent = (bits & 0x7FFF) >> fraction_bits;
    int unit = 1 << fraction_bits, fraction = bits % unit;
    double magnitude = exponent ? ldexp(unit + fraction, exponent - 1) : fraction;
    magnitude = ldexp(magnitude, 1 - greatest / 2 - fraction_bits);
    if (exponent == greatest) magnitude = fraction ? NAN : INFINITY;
    return bits & 0x8000 ? -magnitude : magnitude;
}

bool value_fits(Scalar value, DType from, DType to) {
    if (is_float(to))
        return !is_float(from) || isinf(value.real) || !isinf(convert_scalar(value, from, to).real);
    if (is_float(from)) {
        if (value.real != floor(value.real) || value.real < -0x1p63 || value.real >= 0x1p63)
            return false;
        value.whole = (int64_t)value.real;
    }
    return value.whole >= dtypes[to].least && value.whole <= dtypes[to].greatest;
}

const char *range_text(Context *cx, DType dtype) {
    const DTypeInfo *info = &dtypes[dtype];
    if (dtype == BOOL) return "bool, which is true, false, 1 or 0";
    if (is_float(dtype))
        return format(cx, "%s, which ends at %.2g", info->name, dtype == F32 ? FLT_MAX : DBL_MAX);
    return format(cx, "%s, which holds whole numbers from %" PRId64 " to %" PRId64, info->name,
                  info->least, info->greatest);
}

void check_convertible(Context *cx, Array array, DType dtype, const char *what) {
    DType from = array.type.dtype;
    if (from == dtype || (is_float(dtype) && from != F64)) return;
    int64_t count = element_count(array.type);
    for (int64_t i = 0; i < count; i++) {
        Scalar value = read_element(array.data, from, i);
        if (!value_fits(value, from, dtype))
            fail_at(cx, NOWHERE, "%s: %s%s%s does not fit %s", what, scalar_text(cx, value, from),
                    array.type.rank ? " at " : "", position_text(cx, array.type, i),
                    range_text(cx, dtype));
    }
}

Array convert_array(Context *cx, Array array, DType dtype, const char *what) {
    DType from = array.type.dtype;
    if (from == dtype) return array;
    check_convertible(cx, array, dtype, what);
    Array converted = new_array(cx, with_dtype(array.type, dtype));
    int64_t count = element_count(array.type);
    for (int64_t i = 0; i < count; i++)
        write_element(converted.data, dtype, i,
                      convert_scalar(read_element(array.data, from, i), from, dtype));
    return converted;
}

const char *position_text(Context *cx, Type type, int64_t index) {
    if (type.rank == 0) return "";
    int64_t position[MAX_RANK];
    for (int axis = type.rank - 1; axis >= 0; axis--) {
        position[axis] = index % type.dims[axis];
        index /= type.dims[axis];
    }
    Text text = {0};
    for (int axis = 0; axis < type.rank; axis++)
        text_printf(cx, &text, "%s%" PRId64, axis ? ", " : "[", position[axis]);
    text_printf(cx, &text, "]");
    return text_string(&text);
}

const char *scalar_text(Context *cx, Scalar value, DType dtype) {
    if (dtype == BOOL) return value.whole ? "true" : "false";
    if (!is_float(dtype)) return format(cx, "%" PRId64, value.whole);
    if (isnan(value.real)) return "nan";
    if (isinf(value.real)) return value.real > 0 ? "inf" : "-inf";
    return real_text(cx, value.real, dtype == F32);
}
