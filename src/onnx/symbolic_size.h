/* Whole numbers that may depend on the model's symbolic sizes, each of which is at least 1.
 * They are polynomials in a canonical form, so `batch * 12 // 4` and `3 * batch` are equal.
 * Like ONNX's int64, they wrap. */
#ifndef GRADC_ONNX_SYMBOLIC_SIZE_H
#define GRADC_ONNX_SYMBOLIC_SIZE_H

#include "base/vector.h"

/* Comes before a symbol's name in text, so that the writer can tell it from a library name. */
#define SYMBOL_MARK '\1'

typedef struct SizeTerm SizeTerm;

typedef struct {
    VECTOR(const SizeTerm *) terms;
    int64_t number; /* the constant term */
    double least;   /* a lower bound */
} SymbolicSize;

typedef VECTOR(const SymbolicSize *) SymbolicSizes;
typedef VECTOR(int64_t) Numbers;

/* From `first` up to but not including `end`. */
Numbers number_range(Context *cx, int first, int end);
bool has_number(Numbers numbers, int64_t number);

static inline bool is_fixed(const SymbolicSize *size) {
    return size->terms.count == 0;
}

static inline bool size_is(const SymbolicSize *size, int64_t number) {
    return is_fixed(size) && size->number == number;
}

const SymbolicSize *size_of(Context *cx, int64_t number);
const SymbolicSize *size_symbol(Context *cx, const char *name);

/* The same size, now known to be the length of an axis and so not negative. */
const SymbolicSize *size_as_length(Context *cx, const SymbolicSize *size);

const SymbolicSize *size_add(Context *cx, const SymbolicSize *a, const SymbolicSize *b);
const SymbolicSize *size_subtract(Context *cx, const SymbolicSize *a, const SymbolicSize *b);
const SymbolicSize *size_multiply(Context *cx, const SymbolicSize *a, const SymbolicSize *b);
const SymbolicSize *size_plus(Context *cx, const SymbolicSize *size, int64_t number);
const SymbolicSize *size_times(Context *cx, const SymbolicSize *size, int64_t number);

/* Rounds down. `b` is positive. */
const SymbolicSize *size_divide(Context *cx, const SymbolicSize *a, const SymbolicSize *b);

const SymbolicSize *size_min(Context *cx, const SymbolicSize *a, const SymbolicSize *b);
const SymbolicSize *size_max(Context *cx, const SymbolicSize *a, const SymbolicSize *b);

/* `index`, counted from the end of `length` if it is negative. */
const SymbolicSize *size_wrap(Context *cx, const SymbolicSize *index, const SymbolicSize *length);

/* These are true only if it is so for every value of the symbols. */
bool size_equals(const SymbolicSize *a, const SymbolicSize *b);
bool size_at_least(Context *cx, const SymbolicSize *a, const SymbolicSize *b);
bool size_exceeds(Context *cx, const SymbolicSize *a, const SymbolicSize *b);

/* As a .gd expression, which has no brackets around it. */
const char *size_text(Context *cx, const SymbolicSize *size);

#endif
