/* Element types and tensor types, which every stage and the data files share. */
#ifndef GRADC_BASE_TYPE_H
#define GRADC_BASE_TYPE_H

#include "base/context.h"

/* From I32 on, in order of promotion. */
typedef enum { BOOL, I8, U8, I16, I32, I64, F32, F64, DTYPE_COUNT } DType;

typedef struct {
    const char *name;
    const char *c_name;
    int bytes;
    int64_t least, greatest; /* of an integer type */
} DTypeInfo;

extern const DTypeInfo dtypes[DTYPE_COUNT];

/* Above LIMIT_RANK, since windows and the stacks of nested loops add axes that users never see. */
enum { MAX_RANK = 16 };

typedef struct {
    DType dtype;
    int rank;
    const int64_t *dims;
} Type;

/* One element: `real` for a float type (already rounded, for f32), `whole` for the others. */
typedef union {
    double real;
    int64_t whole;
} Scalar;

static inline bool is_float(DType dtype) {
    return dtype == F32 || dtype == F64;
}

static inline Type scalar_type(DType dtype) {
    return (Type){.dtype = dtype};
}

static inline Type with_dtype(Type type, DType dtype) {
    type.dtype = dtype;
    return type;
}

/* Copies `dims`. */
Type tensor_type(Context *cx, DType dtype, int rank, const int64_t *dims);

/* Saturates at INT64_MAX. */
int64_t element_count(Type type);

bool same_shape(Type a, Type b);
bool same_type(Type a, Type b);

/* As the language writes it: "f32" or "f32[2, 3]". */
const char *type_text(Context *cx, Type type);

/* The language's cast: float to integer truncates and saturates, NaN gives 0, integers wrap. */
Scalar convert_scalar(Scalar value, DType from, DType to);

/* Element `index` of a C array of that type. */
Scalar read_element(const void *array, DType dtype, int64_t index);
void write_element(void *array, DType dtype, int64_t index, Scalar value);

#endif
