#include "base/type.h"
#include "host/symbols.h"
#include "support/test.h"

typedef enum { BY_ROWS, BY_COLUMNS, BACKWARDS_WITH_GAPS, ORDER_COUNT } Order;

typedef struct {
    DType dtype;
    void *data;
    int size, first, row, column;
} Matrix;

/* Of small whole numbers, whose products are exact. */
static Matrix new_matrix(Context *cx, DType dtype, int rows, int columns, Order order) {
    Matrix x = {dtype, NULL, rows * columns, 0, columns, 1};
    if (order == BY_COLUMNS) x = (Matrix){dtype, NULL, x.size, 0, 1, rows};
    if (order == BACKWARDS_WITH_GAPS)
        x = (Matrix){dtype, NULL, 2 * x.size + 1, 2 * x.size, -2 * columns, -2};
    x.data = allocate(cx, (size_t)x.size, (size_t)dtypes[dtype].bytes);
    for (int i = 0; i < x.size; i++)
        write_element(x.data, dtype, i, (Scalar){.real = i * 7 % 11 - 5});
    return x;
}

static int place(Matrix x, int i, int j) {
    return x.first + i * x.row + j * x.column;
}

static double at(Matrix x, int position) {
    return read_element(x.data, x.dtype, position).real;
}

static void check_product(Context *cx, DType dtype, const int sizes[3], int orders, bool adds) {
    int m = sizes[0];
    int n = sizes[1];
    int k = sizes[2];
    Matrix a = new_matrix(cx, dtype, m, k, orders % ORDER_COUNT);
    Matrix b = new_matrix(cx, dtype, k, n, orders / ORDER_COUNT % ORDER_COUNT);
    Matrix c = new_matrix(cx, dtype, m, n, orders / ORDER_COUNT / ORDER_COUNT);
    Matrix want = new_matrix(cx, dtype, m, n, orders / ORDER_COUNT / ORDER_COUNT);
    for (int i = 0; i < m * n; i++) {
        int position = place(c, i / n, i % n);
        double sum = adds ? at(want, position) : 0;
        for (int p = 0; p < k; p++) sum += at(a, place(a, i / n, p)) * at(b, place(b, p, i % n));
        write_element(want.data, dtype, position, (Scalar){.real = sum});
    }
    if (dtype == F32)
        gradc_host_matmul_f32(m, n, k, (float *)a.data + a.first, a.row, a.column,
                              (float *)b.data + b.first, b.row, b.column, (float *)c.data + c.first,
                              c.row, c.column, adds);
    else
        gradc_host_matmul_f64(m, n, k, (double *)a.data + a.first, a.row, a.column,
                              (double *)b.data + b.first, b.row, b.column,
                              (double *)c.data + c.first, c.row, c.column, adds);
    for (int i = 0; i < c.size; i++) assert_close(at(c, i), at(want, i), 0);
}

static void products_are_right_in_every_order(Context *cx) {
    static const int sizes[][3] = {{1, 1, 1},  {0, 3, 2},  {3, 5, 0},    {6, 16, 4},
                                   {7, 35, 9}, {40, 1, 7}, {2, 17, 515}, {199, 18, 3}};
    for (int i = 0; i < COUNT_OF(sizes); i++)
        for (int orders = 0; orders < ORDER_COUNT * ORDER_COUNT * ORDER_COUNT; orders++)
            for (int variant = 0; variant < 4; variant++)
                check_product(cx, variant / 2 ? F32 : F64, sizes[i], orders, variant % 2);
}

static void long_products_are_right_in_every_patch(Context *cx) {
    static const int sizes[][3] = {{50, 1, 16500}, {2, 49, 16385}};
    for (int i = 0; i < COUNT_OF(sizes); i++)
        for (Order order = 0; order < ORDER_COUNT; order++)
            check_product(cx, F32, sizes[i], (int)order * (1 + ORDER_COUNT * (1 + ORDER_COUNT)),
                          order == BY_COLUMNS);
}

static void a_long_dot_keeps_its_digits(Context *cx) {
    enum { TERMS = 5000001 };
    const float tenth = 0.1F, one = 1;
    float dot;
    (void)cx;
    gradc_host_matmul_f32(1, 1, TERMS, &tenth, 0, 0, &one, 0, 0, &dot, 0, 0, 0);
    assert_close(dot / (TERMS * (double)tenth), 1, 5e-6);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(products_are_right_in_every_order),
                                       TEST(long_products_are_right_in_every_patch),
                                       TEST(a_long_dot_keeps_its_digits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
