/* The functions that generated code may call outside itself. Code from libtcc finds them all in the
 * host: the gradc process. */
#ifndef GRADC_HOST_SYMBOLS_H
#define GRADC_HOST_SYMBOLS_H

typedef struct {
    const char *name;
    const void *address;
    const char *declaration;
} HostSymbol;

/* Ends with a NULL name. */
extern const HostSymbol host_symbols[];

/* c = a b, or c += a b, for an m x k and a k x n matrix. Strides count elements. Those of a and b
 * may be anything; c must overlap neither them nor itself. */
void gradc_host_matmul_f32(int m, int n, int k, const float *a, int a_row, int a_col,
                           const float *b, int b_row, int b_col, float *c, int c_row, int c_col,
                           int accumulate);
void gradc_host_matmul_f64(int m, int n, int k, const double *a, int a_row, int a_col,
                           const double *b, int b_row, int b_col, double *c, int c_row, int c_col,
                           int accumulate);

#endif
