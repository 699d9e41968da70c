/* Matrix products for code from libtcc, whose own loops are dozens of times slower. */
#include "host/symbols.h"

#include "target/target.h"

enum { TILE_ROWS = 6, BLOCK_ROWS = 32 * TILE_ROWS, BLOCK_DEPTH = 256 };

typedef struct {
    ptrdiff_t row, column;
} Strides;

typedef struct {
    int m, n, k;
    const void *a, *b;
    void *c;
    Strides a_by, b_by, c_by;
    bool accumulates;
} Product;

typedef void BlockKernel(const Product *x, int top, int first);

static inline int smaller(int a, int b) {
    return a < b ? a : b;
}

#define BYTES 16
#define FEATURES
#define REAL float
#define NAMED(name) name##_f32
#include "host/matmul.h"
#define REAL double
#define NAMED(name) name##_f64
#include "host/matmul.h"

#ifdef __x86_64__
#undef BYTES
#undef FEATURES
#define BYTES 32
#define FEATURES __attribute__((target("avx2,fma")))
#define REAL float
#define NAMED(name) name##_f32_avx2
#include "host/matmul.h"
#define REAL double
#define NAMED(name) name##_f64_avx2
#include "host/matmul.h"
#define FASTEST(name) (find_target("native")->isa == ISA_NONE ? (name) : name##_avx2)
#else
#define FASTEST(name) (name)
#endif

static Strides swapped(Strides by) {
    return (Strides){by.column, by.row};
}

static void multiply(Product x, BlockKernel *block) {
    /* Vectors lie along c's rows, so a narrow c is made as its transpose. */
    if (x.n < x.m && (x.n < TILE_ROWS || x.c_by.row == 1))
        x = (Product){x.n,
                      x.m,
                      x.k,
                      x.b,
                      x.a,
                      x.c,
                      swapped(x.b_by),
                      swapped(x.a_by),
                      swapped(x.c_by),
                      x.accumulates};
    /* With no terms at all, one block still clears c. */
    for (int64_t first = 0; first < x.k || first == 0; first += BLOCK_DEPTH)
        for (int64_t top = 0; top < x.m; top += BLOCK_ROWS) block(&x, (int)top, (int)first);
}

/* The error of an f32 sum grows with the number of additions into one accumulator. So a long one
 * goes in runs, and runs of runs, each with accumulators of its own for a patch of c. */
enum { PARTS_OF_A_RUN = 64, SHORTEST_RUN = PARTS_OF_A_RUN * BLOCK_DEPTH, PATCH = 8 * TILE_ROWS };

static void multiply_patch(Product x, BlockKernel *block) {
    float sums[PATCH * PATCH];
    Product part = {x.m, x.n, x.k, x.a, x.b, sums, x.a_by, x.b_by, {PATCH, 1}, false};
    if (x.k <= SHORTEST_RUN) {
        multiply(part, block);
    } else {
        int step = SHORTEST_RUN;
        while (x.k / step > PARTS_OF_A_RUN) step *= PARTS_OF_A_RUN;
        for (int64_t first = 0; first < x.k; first += step) {
            part.k = smaller(step, (int)(x.k - first));
            part.a = (const float *)x.a + first * x.a_by.column;
            part.b = (const float *)x.b + first * x.b_by.row;
            part.accumulates = first > 0;
            multiply_patch(part, block);
        }
    }
    for (int i = 0; i < x.m; i++)
        for (int j = 0; j < x.n; j++) {
            float *to = (float *)x.c + i * x.c_by.row + j * x.c_by.column;
            *to = x.accumulates ? *to + sums[i * PATCH + j] : sums[i * PATCH + j];
        }
}

static void multiply_in_runs(Product x, BlockKernel *block) {
    for (int64_t top = 0; top < x.m; top += PATCH)
        for (int64_t left = 0; left < x.n; left += PATCH) {
            Product patch = x;
            patch.m = smaller(PATCH, (int)(x.m - top));
            patch.n = smaller(PATCH, (int)(x.n - left));
            patch.a = (const float *)x.a + top * x.a_by.row;
            patch.b = (const float *)x.b + left * x.b_by.column;
            patch.c = (float *)x.c + top * x.c_by.row + left * x.c_by.column;
            multiply_patch(patch, block);
        }
}

/* NOLINTBEGIN(readability-non-const-parameter): c is written through the Product. */
void gradc_host_matmul_f32(int m, int n, int k, const float *a, int a_row, int a_col,
                           const float *b, int b_row, int b_col, float *c, int c_row, int c_col,
                           int accumulate) {
    Product x = {m, n, k, a, b, c, {a_row, a_col}, {b_row, b_col}, {c_row, c_col}, accumulate};
    (k > SHORTEST_RUN ? multiply_in_runs : multiply)(x, FASTEST(block_f32));
}

void gradc_host_matmul_f64(int m, int n, int k, const double *a, int a_row, int a_col,
                           const double *b, int b_row, int b_col, double *c, int c_row, int c_col,
                           int accumulate) {
    Product x = {m, n, k, a, b, c, {a_row, a_col}, {b_row, b_col}, {c_row, c_col}, accumulate};
    multiply(x, FASTEST(block_f64));
}
/* NOLINTEND(readability-non-const-parameter) */
