/* Calls lengths.gd's C with arrays of exactly n rows, and compares it with plain loops. */
#include "model.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int32_t n;
static void *blocks[16];
static int block_count;

#define REQUIRE(condition) require(condition, __LINE__)
#define REQUIRE_CLOSE(got, want) REQUIRE(fabs((got) - (want)) <= 1e-9 * (1 + fabs(want)))

static void require(int holds, int line) {
    if (holds) return;
    printf("line %d fails for n = %d\n", line, (int)n);
    exit(1);
}

/* Of NaN. With no rows it points past the end of a block, which the sanitizer guards. */
static void *rows_of(size_t row_size) {
    size_t size = n ? (size_t)n * row_size : sizeof(double);
    char *block = blocks[block_count++] = memset(malloc(size), 0xff, size);
    return n ? block : block + size;
}

static double *numbers(int width) {
    double *x = rows_of((size_t)width * sizeof *x);
    for (int i = 0; i < n * width; i++) x[i] = sin(i + 1.0);
    return x;
}

static void squares(void) {
    static model_squares_tape tape;
    double *x = numbers(2), *d_x = rows_of(2 * sizeof *x), out, d_a, want = 0, want_d_a = 0;
    REQUIRE(!model_squares_forward(&tape, 3, n, x, &out));
    REQUIRE(!model_squares_backward(&tape, 3, n, x, 1, &d_a, d_x));
    for (int i = 0; i < 2 * n; i += 2) {
        double miss = 3 * x[i] - x[i + 1];
        want += miss * miss;
        want_d_a += 2 * miss * x[i];
        REQUIRE_CLOSE(d_x[i], 6 * miss);
        REQUIRE_CLOSE(d_x[i + 1], -2 * miss);
    }
    REQUIRE_CLOSE(out, want);
    REQUIRE_CLOSE(d_a, want_d_a);
    REQUIRE(model_squares_forward(&tape, 3, -1, x, &out) == MODEL_RANGE_ERROR);
    REQUIRE(model_squares_forward(&tape, 3, INT32_MAX, x, &out) == MODEL_RANGE_ERROR);
    REQUIRE(model_squares_backward(&tape, 3, INT32_MAX, x, 1, &d_a, d_x) == MODEL_RANGE_ERROR);
}

static void windows(void) {
    static model_windows_tape tape;
    double *x = numbers(1), *d_x = rows_of(sizeof *x), *slopes = rows_of(sizeof *x), out, want = 0;
    REQUIRE(!model_windows_forward(&tape, n, x, &out));
    REQUIRE(!model_windows_backward(&tape, n, x, 1, d_x));
    for (int i = 0; i < n; i++) {
        want += x[i] * x[0] + (i == n - 1) * x[i] * x[i];
        slopes[i] = x[0] + (i == n - 1) * 2 * x[i];
        slopes[0] += x[i];
    }
    for (int i = 0; i + 2 < n; i++) {
        want += x[i] * x[i + 1] * x[i + 2];
        for (int j = 0; j < 3; j++) slopes[i + j] += x[i + (j + 1) % 3] * x[i + (j + 2) % 3];
    }
    REQUIRE_CLOSE(out, want);
    for (int i = 0; i < n; i++) REQUIRE_CLOSE(d_x[i], slopes[i]);
}

static void recurrence(void) {
    static model_recurrence_tape tape;
    double *x = numbers(1), *d_x = rows_of(sizeof *x), out, d_a, state = 1, slope = 0;
    REQUIRE(!model_recurrence_forward(&tape, 0.99, n, x, &out));
    REQUIRE(!model_recurrence_backward(&tape, 0.99, n, x, 1, &d_a, d_x));
    for (int i = 0; i < n; i++) {
        slope = state + 0.99 * slope;
        state = 0.99 * state + x[i];
        REQUIRE_CLOSE(d_x[i], pow(0.99, n - 1 - i));
    }
    REQUIRE_CLOSE(out, state);
    REQUIRE_CLOSE(d_a, slope);
}

static void scaled(void) {
    static model_scaled_tape tape;
    model_Sample *samples = rows_of(sizeof *samples), *out = rows_of(sizeof *out);
    model_Sample *d_samples = rows_of(sizeof *d_samples);
    double d_a, want_d_a = 0;
    for (int i = 0; i < n; i++) samples[i] = (model_Sample){i % 2, i, {1, (float)-i}};
    REQUIRE(!model_scaled_forward(&tape, 3, n, samples, out));
    REQUIRE(!model_scaled_backward(&tape, 3, n, samples, samples, &d_a, d_samples));
    for (int i = 0; i < n; i++) {
        REQUIRE(out[i].flag == !(i % 2) && out[i].value == 3 * i);
        REQUIRE(out[i].pair[0] == -i && out[i].pair[1] == 1);
        REQUIRE(d_samples[i].flag == 0 && d_samples[i].value == 3 * i);
        REQUIRE(d_samples[i].pair[0] == -i && d_samples[i].pair[1] == 1);
        want_d_a += (double)i * i;
    }
    REQUIRE_CLOSE(d_a, want_d_a);
}

static void copied(void) {
    model_copied_workspace workspace;
    double *x = numbers(1);
    float *out = rows_of(sizeof *out);
    REQUIRE(model_copied(&workspace, INT32_MAX, x, out) == MODEL_RANGE_ERROR);
    REQUIRE(!model_copied(&workspace, n, x, out));
    for (int i = 0; i < n; i++) REQUIRE(out[i] == (float)x[i]);
}

static void picked(void) {
    model_picked_tape tape;
    double *x = numbers(1), *d_x = rows_of(sizeof *x), out;
    REQUIRE(model_picked_forward(&tape, n, x, n, &out) == MODEL_RANGE_ERROR);
    REQUIRE(model_picked_forward(&tape, n, x, -1, &out) == MODEL_RANGE_ERROR);
    if (!n) return;
    REQUIRE(!model_picked_forward(&tape, n, x, n - 1, &out));
    REQUIRE(!model_picked_backward(&tape, n, x, n - 1, 1, d_x));
    for (int i = 0; i < n; i++) REQUIRE_CLOSE(d_x[i], i == n - 1 ? 2 * x[i] : 0);
}

/* A plain f32 sum of these is off by several percent. */
static void average(void) {
    static model_average_workspace workspace;
    float *x = rows_of(sizeof *x), out;
    for (int i = 0; i < n; i++) x[i] = 0.1f;
    REQUIRE(!model_average(&workspace, n, x, &out));
    REQUIRE(fabsf(out - 0.1f) < 1e-7f);
}

static double *copies_of(double value, int count) {
    double *x = blocks[block_count++] = malloc((size_t)count * sizeof *x);
    for (int i = 0; i < count; i++) x[i] = value;
    return x;
}

static void require_units(const model_Unit *units, double gain, double weight) {
    for (int i = 0; i < 2; i++) {
        REQUIRE(units[i].gain == gain);
        for (int j = 0; j < 48; j++) REQUIRE_CLOSE(units[i].weights[j], weight);
    }
}

static void sums_in_a_field(void) {
    static model_used_twice_tape tape;
    static model_set_to_a_sum_workspace workspace;
    model_Unit units[2] = {{.gain = 5}, {.gain = 5}}, d_units[2];
    double *x = copies_of(1, 9 * 48), *y = copies_of(2, 9 * 48), out;
    REQUIRE(!model_used_twice_forward(&tape, units, x, y, &out));
    REQUIRE(!model_used_twice_backward(&tape, units, x, y, 1, d_units));
    require_units(d_units, 0, 27);
    REQUIRE(!model_set_to_a_sum(&workspace, units, x, x, y));
    require_units(units, 5, 27);
}

static void run(void (*test)(void), int32_t rows) {
    n = rows;
    test();
    while (block_count) free(blocks[--block_count]);
}

int main(void) {
    static void (*const tests[])(void) = {squares, windows, recurrence, scaled, copied, picked};
    static const int32_t lengths[] = {0, 1, 2, 3, 63, 64, 65, 66, 128, 1000, 70001};
    for (size_t i = 0; i < sizeof tests / sizeof *tests; i++)
        for (size_t j = 0; j < sizeof lengths / sizeof *lengths; j++) run(tests[i], lengths[j]);
    run(average, 4000000);
    run(sums_in_a_field, 0);
    return 0;
}
