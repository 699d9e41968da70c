# Every variant of the default target, and every number of threads, gives the results of plain code.
. "$(dirname "$0")/../support/test.sh"

strict=(-std=c99 -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wdouble-promotion -Werror)

# Each export takes a vector and gives one; the sizes are awkward on purpose.
write_models() {
    cat >m.gd <<'END'
const IN = 60000
const OUT = 4000
fn part(x, first, sizes) = reshape(x[first:first + prod(sizes)], sizes)
fn padded(all) {
    return concat([all, zeros(OUT)])[:OUT] + sum(all) / size(all)
}
export fn layers(x: f32[IN]) -> f32[OUT] {
    a, w, v = part(x, 0, [101, 190]), part(x, 20000, [190, 131]), part(x, 50000, [131, 7])
    return padded(concat([ravel(grad(sum(logsumexp(tanh(a @ w / 9) @ v, -1)), v, w))]))
}
export fn rectified(x: f32[IN]) -> f32[OUT] {
    a, w = part(x, 0, [171, 190]), part(x, 33000, [190, 139])
    return padded(ravel(grad(sum(sin(relu(relu(a) @ w / 9))), w)))
}
export fn pictures(x: f32[IN]) -> f32[OUT] {
    a, k, l = part(x, 0, [9, 3, 21, 21]), part(x, 20000, [10, 3, 3, 3]), part(x, 50000, [5, 10, 3, 3])
    return padded(concat([ravel(grad(sum(conv2d(tanh(conv2d(a, k, padding = 1)), l)^2), k, l, a))]))
}
export fn mixture(x: f32[IN]) -> f32[OUT] {
    a, mu = f64(part(x, 0, [7001, 5])), f64(part(x, 50000, [33, 5]))
    factor = f64(part(x, 51000, [33, 5, 5]))
    y = sum(logsumexp(-sum((a[:, None] - mu)^2, -1), -1)) + sum(tanh((a - mu[:, None]) @ factor))
    return padded(concat([[y / 100], ravel(grad(y, mu, factor))]))
}
export fn totals(x: f32[IN]) -> f32[OUT] {
    table = x[:901, None] * x[1000:1703]
    places = i32(abs(x) * 990)
    counts = zeros(1000)
    counts[places] += sin(x)
    return padded(concat([[sum(sin(table)), max(table)], counts, [sum(exp(x * row)) / 1000 for row in x[:13]]]))
}
END
    gradc build m.gd --target mcu -o plain.c
    "$CC" -O1 -c plain.c
    cat >main.c <<'END'
#include "m.h"
#include "plain.h"
#include <math.h>
#include <stdio.h>
static float x[M_IN], got[M_OUT], want[M_OUT];
static int differ(const char *name) {
    double largest = 0, error = 0, print = 0;
    for (int i = 0; i < M_OUT; i++) {
        largest = fmax(largest, fabs(want[i]));
        error += fabs(got[i] - want[i]) / M_OUT;
        print += got[i] * (double)(i + 1);
    }
    printf("%s %a\n", name, print);
    return !(largest > 0 && error <= 1e-5 * largest);
}
#define CHECK(f) { static m_##f##_workspace a; static plain_##f##_workspace b; \
    if (m_##f(&a, x, got) || plain_##f(&b, x, want) || differ(#f)) return 1; }
int main(void) {
    for (int i = 0; i < M_IN; i++) x[i] = (float)sin(i * (double)i);
    CHECK(layers) CHECK(rectified) CHECK(pictures) CHECK(mixture) CHECK(totals)
    return 0;
}
END
}

run_with() {
    "$CC" "${strict[@]}" -O1 "$@" -c m.c
    "$CC" "$@" main.c m.o plain.o -lm -o main
    ./main
}

test_plain_c_and_the_default_vectors() {
    write_models
    gradc build m.gd
    contains m.c '#elif GRADC_VECTOR_BYTES == 16'
    run_with -DGRADC_PLAIN_C
    run_with
    "$CC" -E -DGRADC_PLAIN_C m.c >plain.i
    lacks plain.i vector_size
}

test_avx2_variant() {
    need_cpu avx2
    write_models
    gradc build m.gd
    run_with -mavx2 -mfma
    "$CC" -E -mavx2 -mfma m.c >m.i
    contains m.i 'vector_size(32)'
}

test_avx512_variant() {
    need_cpu avx512vl
    write_models
    gradc build m.gd
    run_with -march=skylake-avx512
}

test_threads_give_one_result_however_many_run() {
    write_models
    gradc build m.gd --target native --threads 3
    [ "$(grep -c 'pragma omp parallel for num_threads' m.c)" -ge 8 ]
    contains m.c 'schedule(dynamic'
    contains m.c 'thread_number_i32();'
    run_with -fopenmp >three
    OMP_THREAD_LIMIT=2 ./main | diff three -
    OMP_THREAD_LIMIT=1 ./main | diff three -
    "$CC" "${strict[@]}" -fsyntax-only m.c
    echo 'export fn f(s: f64) = sum(sin(s * arange(1000000.0) / 1000000)) / 1000' >sum.gd
    gradc run sum.gd s=1 --threads 2 --jit cc --time >stdout 2>stderr
    contains stdout '459.69'
    contains stderr 'a call, at best over'
}

test_a_scalar_model_has_no_variants() {
    echo 'export fn f(param x: f64[3]) = sum(sin(x))' >m.gd
    gradc build m.gd
    lacks m.c GRADC_VECTOR_BYTES
}

test_overlapping_vectors_survive_the_optimiser() {
    echo 'export fn f(x: f64[7], h: f64[4], dy: f64[10]) = vjp(convolve(x, h), x, dy)' >m.gd
    gradc build m.gd --target mcu -o plain.c
    cat >main.c <<'END'
#include "m.h"
#include "plain.h"
#include <string.h>
static m_f_workspace ws;
static plain_f_workspace plain_ws;
int main(void) {
    double x[7] = {0}, h[4] = {1, 2, 4, 8}, dy[10] = {3, 1, 4, 1, 5, 9, 2, 6, 5, 3}, got[7], want[7];
    return m_f(&ws, x, h, dy, got) || plain_f(&plain_ws, x, h, dy, want) || memcmp(got, want, sizeof got);
}
END
    need aarch64-linux-gnu-gcc qemu-aarch64
    gradc build m.gd --target neon
    aarch64-linux-gnu-gcc -O2 -static main.c m.c plain.c -o main
    qemu-aarch64 main
}

run_tests "$@"
