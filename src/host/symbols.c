#include "host/symbols.h"

#include <math.h>
#include <string.h>

#define PARAMETERS_1(T) "(" #T ")"
#define PARAMETERS_2(T) "(" #T ", " #T ")"
#define IN_TYPE(name, arity, T)                                                                    \
    { #name, (const void *)(name), #T " " #name PARAMETERS_##arity(T) }
#define LIBM(name, arity) IN_TYPE(name, arity, double), IN_TYPE(name##f, arity, float)

#define MATMUL(name, T)                                                                            \
    {                                                                                              \
#name, (const void *)(name),                                                               \
            "void " #name "(int, int, int, const " #T " *, int, int, const " #T                    \
            " *, int, int, " #T " *, int, int, int)"                                               \
    }

const HostSymbol host_symbols[] = {
    {"memcpy", (const void *)memcpy, "void *memcpy(void *, const void *, size_t)"},
    {"memmove", (const void *)memmove, "void *memmove(void *, const void *, size_t)"},
    {"memset", (const void *)memset, "void *memset(void *, int, size_t)"},
    MATMUL(gradc_host_matmul_f32, float),
    MATMUL(gradc_host_matmul_f64, double),
    LIBM(fabs, 1),
    LIBM(floor, 1),
    LIBM(ceil, 1),
    LIBM(rint, 1),
    LIBM(sqrt, 1),
    LIBM(cbrt, 1),
    LIBM(exp, 1),
    LIBM(exp2, 1),
    LIBM(expm1, 1),
    LIBM(log, 1),
    LIBM(log2, 1),
    LIBM(log10, 1),
    LIBM(log1p, 1),
    LIBM(sin, 1),
    LIBM(cos, 1),
    LIBM(tan, 1),
    LIBM(asin, 1),
    LIBM(acos, 1),
    LIBM(atan, 1),
    LIBM(sinh, 1),
    LIBM(cosh, 1),
    LIBM(tanh, 1),
    LIBM(asinh, 1),
    LIBM(acosh, 1),
    LIBM(atanh, 1),
    LIBM(erf, 1),
    LIBM(erfc, 1),
    LIBM(lgamma, 1),
    {"lgamma_r", (const void *)lgamma_r, "double lgamma_r(double, int *)"},
    {"lgammaf_r", (const void *)lgammaf_r, "float lgammaf_r(float, int *)"},
    LIBM(fmod, 2),
    LIBM(pow, 2),
    LIBM(atan2, 2),
    LIBM(hypot, 2),
    {0},
};
