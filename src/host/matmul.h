/* One matrix product, which matmul.c includes for each element type REAL and vector width
 * BYTES. NAMED(x) makes its names unique, and FEATURES is the attribute for its instructions.
 *
 * A panel of b, two vectors wide, is packed on the stack, where it stays in the first-level cache
 * while a block of a's rows passes over it. Elements of a are broadcast from where they lie. */

#define VEC NAMED(Vector)
#define LANES (BYTES / (int)sizeof(REAL))

typedef REAL VEC __attribute__((vector_size(BYTES)));
typedef REAL NAMED(Unaligned) __attribute__((vector_size(BYTES), aligned(sizeof(REAL))));

FEATURES static void NAMED(pack)(VEC panel[][2], const REAL *b, Strides by, int depth, int width) {
    for (int p = 0; p < depth; p++, b += by.row) {
        if (by.column == 1 && width == 2 * LANES) {
            panel[p][0] = *(const NAMED(Unaligned) *)b;
            panel[p][1] = *(const NAMED(Unaligned) *)(b + LANES);
        } else {
            panel[p][0] = panel[p][1] = (VEC){0};
            for (int j = 0; j < width; j++) ((REAL *)panel[p])[j] = b[j * by.column];
        }
    }
}

/* Rows past `height` repeat the last one, so that the loop has one shape. */
FEATURES static void NAMED(tile)(VEC tile[][2], const REAL *a, Strides by, int height,
                                 VEC panel[][2], int depth) {
    VEC sums[TILE_ROWS][2];
    const REAL *rows[TILE_ROWS];
#pragma GCC unroll 8
    for (int i = 0; i < TILE_ROWS; i++) {
        sums[i][0] = sums[i][1] = (VEC){0};
        rows[i] = a + smaller(i, height - 1) * by.row;
    }
    for (int p = 0; p < depth; p++) {
#pragma GCC unroll 8
        for (int i = 0; i < TILE_ROWS; i++) {
            sums[i][0] += rows[i][p * by.column] * panel[p][0];
            sums[i][1] += rows[i][p * by.column] * panel[p][1];
        }
    }
#pragma GCC unroll 8
    for (int i = 0; i < TILE_ROWS; i++) {
        tile[i][0] = sums[i][0];
        tile[i][1] = sums[i][1];
    }
}

FEATURES static void NAMED(write_row)(REAL *c, ptrdiff_t step, const VEC row[2], int width,
                                      bool adds) {
    if (step == 1 && width == 2 * LANES) {
        NAMED(Unaligned) *to = (NAMED(Unaligned) *)c;
        for (int half = 0; half < 2; half++) to[half] = adds ? to[half] + row[half] : row[half];
    } else {
        const REAL *from = (const REAL *)row;
        for (int j = 0; j < width; j++) c[j * step] = adds ? c[j * step] + from[j] : from[j];
    }
}

/* The rows from `top` and the terms from `first`, as many of each as a block has. */
FEATURES static void NAMED(block)(const Product *x, int top, int first) {
    VEC panel[BLOCK_DEPTH][2];
    VEC tile[TILE_ROWS][2];
    const REAL *a = (const REAL *)x->a + top * x->a_by.row + first * x->a_by.column;
    const REAL *b = (const REAL *)x->b + first * x->b_by.row;
    REAL *c = (REAL *)x->c + top * x->c_by.row;
    int depth = smaller(BLOCK_DEPTH, x->k - first);
    int rows = smaller(BLOCK_ROWS, x->m - top);
    for (int j = 0, width; j < x->n; j += width) {
        width = smaller(2 * LANES, x->n - j);
        NAMED(pack)(panel, b + j * x->b_by.column, x->b_by, depth, width);
        for (int i = 0; i < rows; i += TILE_ROWS) {
            int height = smaller(TILE_ROWS, rows - i);
            NAMED(tile)(tile, a + i * x->a_by.row, x->a_by, height, panel, depth);
            for (int row = 0; row < height; row++) {
                REAL *to = c + (i + row) * x->c_by.row + j * x->c_by.column;
                NAMED(write_row)(to, x->c_by.column, tile[row], width, x->accumulates || first);
            }
        }
    }
}

#undef VEC
#undef LANES
#undef REAL
#undef NAMED
