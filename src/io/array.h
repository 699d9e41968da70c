/* Tensors in memory, as data files hold them and generated code takes them. */
#ifndef GRADC_IO_ARRAY_H
#define GRADC_IO_ARRAY_H

#include "base/type.h"
#include "base/vector.h"

/* Row-major, in the host's byte order. Use read_element and write_element on `data`. */
typedef struct {
    Type type;
    void *data;
} Array;

/* A struct's field is named by its path: "net.w1". */
typedef struct {
    const char *name;
    Array array;
} NamedArray;

typedef VECTOR(NamedArray) NamedArrays;

#define MISSING_HELP "help: if it is a gap in the data, say what stands for it: --missing nan"

/* Of zeros. */
Array new_array(Context *cx, Type type);

size_t array_bytes(Type type);

/* Copies the elements of each array to the one of the same type at its position in `to`. */
void copy_arrays(NamedArrays to, NamedArrays from);

/* The value of a 16-bit float: a sign, then an exponent, then `fraction_bits`. */
enum { FLOAT16_FRACTION_BITS = 10, BFLOAT16_FRACTION_BITS = 7 };
double half_value(uint16_t bits, int fraction_bits);

/* Whether `to` holds `value`, or for a float type something that it rounds to. */
bool value_fits(Scalar value, DType from, DType to);

/* "i8, which holds whole numbers from -128 to 127" */
const char *range_text(Context *cx, DType dtype);

/* The same values as another type, sharing the data if it is the same one. Floats round; any other
 * change of value (1.5 or 300 as an i8, 1e40 as an f32) is an error that begins with `what`. */
Array convert_array(Context *cx, Array array, DType dtype, const char *what);

/* Fails if convert_array would. */
void check_convertible(Context *cx, Array array, DType dtype, const char *what);

/* Where element `index` lies: "[1, 2]", or "" in a scalar. */
const char *position_text(Context *cx, Type type, int64_t index);

/* As the language writes it: "3", "0.1", "true", "nan", "-inf". Floats read back exactly. */
const char *scalar_text(Context *cx, Scalar value, DType dtype);

#endif
