# What the generated code must look like, and what memory it may take. tests/cases checks its results.
. "$(dirname "$0")/../support/test.sh"

workloads=$SOURCE_DIR/bench/workloads

# bytes FUNCTION: its workspace, from the head of m.h.
bytes() {
    awk -v name="m_$1" '$2 == name { print $3; exit }' m.h
}

at_most() {
    [ "$1" -le "$2" ] || fail "$1 is over $2"
}

test_elementwise_chains_need_no_memory() {
    echo 'export fn f(x: f32[1000], y: f32[1000]) -> f32 = sum(tanh(x * y + 1)[::2] * exp(-x[1::2]))' >m.gd
    gradc build m.gd
    at_most "$(bytes f)" 1
}

test_a_loop_updates_its_tensor_in_place() {
    cat >m.gd <<'END'
export fn f(x: f64[100000]) -> f64[100000] {
    for t in range(1, 100000) { if x[t] > 0 { x[t] = x[t - 1] * x[t] } }
    return x
}
END
    gradc build m.gd
    at_most "$(bytes f)" 1
}

test_a_loop_reads_back_what_it_stored_in_place() {
    gradc build "$SOURCE_DIR/bench/recurrence.gd" -D T=100000 -o m.c
    at_most "$(bytes recurrence)" 64
}

test_a_shared_weight_keeps_one_gradient() {
    {
        echo 'export fn f(w: f32[256, 256], x: f32[2, 256]) -> f32[256, 256] {'
        for _ in $(seq 20); do echo '    x = tanh(x @ w)'; done
        echo '    return grad(sum(x), w) }'
    } >m.gd
    gradc build m.gd --target mcu
    at_most "$(bytes f)" $((256 * 256 * 4))
}

test_descent_keeps_no_gradient_of_the_weights() {
    cat >m.gd <<'END'
import "mlp.gd"
struct Net { w1: f32[I, H], b1: f32[H], w2: f32[H, C], b2: f32[C] }
export fn step(inout net: Net, x: f32[1, I], label: i32[1]) {
    net -= 0.1 * grad(mlp(net.w1, net.b1, net.w2, net.b2, x, label), net)
}
END
    gradc build m.gd -I "$workloads" -D B=1 --target mcu
    at_most "$(bytes step)" 2047
}

test_descent_on_convolutions_keeps_no_windows() {
    cat >m.gd <<'END'
import "cnn.gd"
struct Net { k1: f32[8, 1, 3, 3], c1: f32[8], k2: f32[16, 8, 3, 3], c2: f32[16], w: f32[784, 10], b: f32[10] }
export fn step(inout net: Net, x: f32[1, 1, 28, 28], label: i32[1]) {
    net -= 0.1 * grad(cnn(x, net.k1, net.c1, net.k2, net.c2, net.w, net.b, label), net)
}
END
    gradc build m.gd -I "$workloads" -D B=1 --target mcu
    at_most "$(bytes step)" 65535
}

test_attention_keeps_a_strip_of_its_scores() {
    gradc build "$workloads/attention.gd" -D T=1024 --target avx2 -o m.c
    at_most "$(bytes attention)" $((4 * 1024 * 1024 * 4 / 2))
    gradc build "$workloads/attention.gd" -D T=256 --target mcu -o m.c
    at_most "$(bytes attention)" $((4 * 256 * 256 * 4 / 2))
}

test_the_tape_keeps_no_table_of_differences() {
    echo 'export fn f(param x: f32[400, 8]) = sum(exp(-sum((x[:, None] - x)^2, 2)))' >m.gd
    gradc build m.gd --target avx2
    at_most "$(bytes f_forward)" $((400 * 400 * 4 * 3))
}

test_a_long_sum_needs_no_memory() {
    echo 'export fn f(x: f32[3000017]) = sum(exp(x))' >m.gd
    gradc build m.gd
    at_most "$(bytes f)" 1
}

test_a_loop_packs_its_weights_once() {
    echo 'export fn f(w: f32[64, 64], x: f32[16, 64]) { for _ in range(50) { x = tanh(x @ w.T) } return x }' >m.gd
    gradc build m.gd --target avx2
    contains m.c w_packed
    sed -n '/^int m_f/,$p' m.c | sed -n '/for (/,$p' >loop.c
    lacks loop.c m_copy_w
}

test_a_layer_of_a_stack_is_packed_outside_its_steps() {
    cat >m.gd <<'END'
export fn f(w: f32[9, 64, 64], x: f32[16, 64]) {
    for layer in w { for _ in range(50) { x = tanh(x @ layer.T) } }
    return x
}
END
    gradc build m.gd --target avx2
    contains m.c m_copy_w
    sed -n '/^int m_f/,$p' m.c | sed -n '/ < 50; /,$p' >loop.c
    contains loop.c m_multiply
    lacks loop.c m_copy_w
}

test_two_products_in_a_loop_share_one_packed_copy() {
    echo 'export fn f(w: f32[64, 64], x: f32[16, 64]) { for _ in range(50) { x = tanh(x @ w.T) @ w.T } return x }' >m.gd
    gradc build m.gd --target avx2
    [ "$(grep -c '^    m_copy_w' m.c)" -eq 1 ]
}

test_a_budget_closes_the_gaps_between_threads() {
    local model=$SOURCE_DIR/bench/targets/mixture.gd spread
    gradc build "$model" --target avx2 --threads 2 -o m.c
    spread=$(bytes plain)
    gradc build "$model" --target avx2 --threads 2 -o m.c --max-ram $((spread - 1))
    at_most "$(bytes plain)" $((spread - 2 * 32768))
}

test_a_tight_budget_undoes_what_only_gains_speed() {
    echo 'export fn f(param w: f64[30, 30], x: f64[1000, 30]) = sum((x @ w)^2)
        export fn g(w: f32[50, 70], x: f32[100, 50]) = sum(x @ w, 1)' >m.gd
    gradc build m.gd --target avx2 --max-ram 240
    gradc build m.gd --target mcu --max-ram 136
    echo 'export fn f(param x: f64[2, 16, 8, 8], param k: f64[64, 16, 3, 3]) =
        max_pool2d(conv2d(x, k, padding = 1), 2)' >m.gd
    gradc build m.gd --target avx2 --accumulate --max-ram 100K
}

test_a_budget_gives_up_threads_last() {
    echo 'export fn f(a: f32[512, 512], b: f32[512, 512]) = tanh(a @ b.T) @ b' >m.gd
    exits 1 gradc build m.gd --target avx2 --max-ram 1
    local least
    least=$(sed -n 's/.*found is \([0-9]*\) bytes/\1/p' stderr)
    gradc build m.gd --target avx2 --threads 4 --max-ram "$least" 2>stderr
    contains stderr "'f' runs on one thread"
    lacks m.c 'pragma omp'
}

test_the_loop_over_a_small_state_is_unrolled() {
    echo 'export fn f(param p: f64[8], end: f64) {
        x, t = 0.5 + 0.1 * p, 0.0
        while t < end { x += 0.0001 * p * x * (1 - x); t += 1 }
        return sum(x)
    }' >m.gd
    gradc build m.gd --target avx2
    grep -B1 'for (int i = 0; i < 8; i += 4)' m.c >loops.c
    [ "$(grep -c 'pragma GCC unroll 2' loops.c)" -eq "$(grep -c 'for (' loops.c)" ]
}

test_equal_layers_share_their_code() {
    echo 'export fn f(a: f32[64, 64], b: f32[64, 64], x: f32[16, 64]) = tanh(tanh(x @ a) @ b)' >m.gd
    gradc build m.gd --target avx2
    at_most "$(grep -c '^static void m_multiply' m.c)" 1
}

test_a_fusing_compiler_finds_the_maximum_again() {
    cat >m.gd <<'END'
export fn f(param a: f64[20, 33], b: f64[20, 33], c: f64[20, 33]) {
    y = 0.1
    for t in range(20) { y = y * 0.9 + max(a[t] * b[t] + c[t] * tanh(y)) }
    return y
}
END
    cat >main.c <<'END'
#include "m.h"
#include <math.h>
int main(void) {
    static m_f_tape tape;
    double a[660], b[660], c[660], d_a[660], out;
    for (int i = 0; i < 660; i++) a[i] = sin(i), b[i] = 2 + cos(3 * i), c[i] = sin(7 * i);
    m_f_forward(&tape, a, b, c, &out);
    m_f_backward(&tape, a, b, c, 1, d_a);
    int winners = 0;
    for (int i = 0; i < 660; i++) winners += isfinite(d_a[i]) && d_a[i] != 0;
    return winners != 20;
}
END
    gradc build m.gd --target mcu
    $CC -O2 -march=native -ffp-contract=fast main.c m.c -lm -o main
    ./main
}

test_small_powers_are_products() {
    echo 'export fn f(param x: f32[50]) -> f32 = sum(tanh(x)^3 + x^-2)' >m.gd
    gradc build m.gd
    lacks m.c powf
}

test_a_sparse_jacobian_is_straight_line_code() {
    gradc build "$workloads/quadrotor.gd" -o m.c
    lacks m.c 'for ('
}

test_independent_trips_run_in_vectors() {
    echo 'export fn f(p: f32[100, 3]) = [exp(q[0] * q[1]) + q[2] for q in p]' >m.gd
    gradc build m.gd --target avx2
    contains m.c exp_f32x8
}

test_a_wide_product_is_packed_only_for_many_rows() {
    printf 'const B = 32\nexport fn f(x: f32[B, 784], w: f32[784, 1280]) = x @ w\n' >m.gd
    gradc build m.gd --target avx2
    contains m.c 'int32_t block'
    at_most "$(bytes f)" 1
    gradc build m.gd --target avx2 -D B=320
    contains m.c w_packed
}

test_a_batch_packs_only_rows_that_crowd_the_cache() {
    printf 'const B\nconst H\nexport fn f(x: f32[B, 784], w: f32[784, H]) = x @ w\n' >m.gd
    for target in avx2 avx512; do
        gradc build m.gd --target $target -D B=32 -D H=1024
        contains m.c w_packed
        gradc build m.gd --target $target -D B=48 -D H=1536
        contains m.c w_packed
        gradc build m.gd --target $target -D B=32 -D H=400
        lacks m.c w_packed
    done
}

test_a_rolled_loop_differs_only_in_its_numbers() {
    mkdir short long
    gradc build "$workloads/rollout.gd" --target avx2 -D T=200 -o short/m.c
    gradc build "$workloads/rollout.gd" --target avx2 -D T=200000 -o long/m.c
    diff <(tr -d 0-9 <short/m.c) <(tr -d 0-9 <long/m.c)
    at_most "$(wc -c <long/m.c)" 30000
}

test_backward_refuses_after_a_failed_forward() {
    echo 'export fn f(param x: f32[20], i: i32) -> f32 = x[i]^2' >m.gd
    cat >main.c <<'END'
#include "m.h"
int main(void) {
    m_f_tape tape;
    float x[20] = {0}, d_x[20], out;
    return m_f_forward(&tape, x, 1 << 28, &out) != M_RANGE_ERROR ||
           m_f_backward(&tape, x, 1 << 28, 1, d_x) != M_RANGE_ERROR;
}
END
    gradc build m.gd
    $CC main.c m.c -lm -o main
    ./main
}

test_long_f32_products_keep_their_digits() {
    cat >m.gd <<'END'
export fn dot(x: f32[4000000]) -> bool = abs(x @ x / 40000 - 1) < 1e-5
export fn made(a: f32) -> bool {
    x = a + f32(arange(4000000) % 2) * a
    return abs(x @ x / 100000 - 1) < 1e-5
}
export fn crossed(x: f32[2000, 2000]) -> bool = abs(einsum("ij,ji->", x, x) / 40000 - 1) < 1e-4
END
    export XDG_CACHE_HOME=$PWD
    {
        gradc run m.gd dot 'x=full(4000000, 0.1)' --jit tcc
        gradc run m.gd made a=0.1 --jit tcc
        gradc run m.gd crossed 'x=full([2000, 2000], 0.1)' --jit tcc
        gradc run m.gd crossed 'x=full([2000, 2000], 0.1)' --jit cc
    } >results
    lacks results false
}

test_backward_stays_in_bounds_whatever_its_indices() {
    cat >m.gd <<'END'
export fn f(param x: f32[500], param table: f32[500, 8], i: i32, ids: i32[40], at: f32) -> f32 {
    y = x[i]^2 + sum(table[ids]^2) + sum(x[i:i + 3]^2) + x[i32(at)]^3
    y += softmax_cross_entropy(x, i) + sum(softmax_cross_entropy(table[:40], ids))
    if i >= 0 and i < 499 { y *= x[i + 1] }
    for t in range(40) { y = sin(y) * x[ids[t]] }
    return y
}
END
    cat >main.c <<'END'
#include "m.h"
static m_f_tape tape;
static float x[500], table[4000], d_x[500], d_table[4000];
int main(void) {
    const int32_t strays[] = {-1, 498, 500, 1 << 28, INT32_MIN, INT32_MAX};
    int32_t ids[40] = {0};
    float out;
    if (m_f_forward(&tape, x, table, 2, ids, 1, &out) != M_OK) return 1;
    for (int k = 0; k < 6; k++) {
        for (int t = 0; t < 40; t++) ids[t] = strays[k];
        m_f_backward(&tape, x, table, strays[k], ids, (float)strays[k], 1, d_x, d_table);
    }
    return 0;
}
END
    for target in mcu native; do
        gradc build m.gd --target $target
        $CC -fsanitize=address,undefined -fno-sanitize-recover=all main.c m.c -lm -o main
        ASAN_OPTIONS=detect_leaks=0 ./main
    done
}

test_products_with_a_large_cholesky_factor_match_dense_ones() {
    cat >m.gd <<'END'
export fn f(s: f64) {
    m = s * sin(reshape(arange(77.0 * 77), [77, 77]))
    l = cholesky(m @ m.T + 77 * eye(77))
    k, x = l + (s - 1) * m, m[:, :9]
    errors = (l @ x - k @ x, l.T @ x - k.T @ x, x.T @ l - x.T @ k, x.T @ l.T - x.T @ k.T, l @ l.T - m @ m.T - 77 * eye(77))
    return norm(errors) < 1e-10 and norm(l @ x) > 1
}
END
    exits 0 gradc run m.gd s=1 --jit tcc
    contains stdout true
}

test_a_table_between_two_sums_runs_in_strips() {
    cat >m.gd <<'END'
export fn f(points: f64[10000, 8], centres: f64[1000, 8]) {
    slope = grad(sum(min(sum((points[:, None] - centres)^2, -1), axis = 1)), centres)
    return slope / (1 + jvp(slope, centres, ones_like(centres)))
}
END
    gradc show m.gd --cost --target avx2 >cost
    [ "$(awk '$1 == "workspace" { print $2 }' cost)" -lt 1048576 ]
}

test_a_product_subtracts_centres_as_it_reads_points() {
    cat >m.gd <<'END'
export fn f(x: f64[1000, 6], mu: f64[9, 6], w: f64[9, 6, 1000]) = w @ (x - mu[:, None])
END
    gradc build m.gd --target avx2
    at_most "$(bytes f)" $((1000 * 6 * 8 * 2))
}

test_a_long_unit_vector_is_not_written_element_by_element() {
    cat >m.gd <<'END'
export fn f(x: f64[1000]) {
    y = x
    for _ in range(20) { y = concat([1, y[:-1]]) * x }
    return grad(y[-1], x)
}
END
    gradc build m.gd
    at_most "$(grep -c '= 0.0;' m.c)" 20
}

test_pooling_tapes_positions_and_not_activations() {
    echo 'export fn f(param x: f32[8, 8, 32, 32], param b: f32) = sum(max_pool2d(relu(x + b), 2)^2)' >m.gd
    gradc build m.gd --target avx2
    at_most "$(bytes f_forward)" $((8 * 8 * 32 * 32 * 4 * 7 / 4))
}

test_a_microcontroller_tapes_no_decision_that_the_arguments_give() {
    echo 'export fn f(param x: f32[500], param lo: f32, param hi: f32) = clip(x, lo, hi)' >m.gd
    gradc build m.gd --target mcu
    at_most "$(bytes f_forward)" 16
}

test_a_relu_that_others_read_stays_before_its_pool() {
    cat >m.gd <<'END'
export fn f(param w: f32[8, 1, 3, 3], x: f32[1, 32, 32], u: f32[8, 32, 32]) {
    y = relu(conv2d(x, w, padding = 1))
    return sum(max_pool2d(y, 2)^2) + sum((y - u)^2)
}
END
    gradc show m.gd >shown.gd
    [ "$(grep -c '<= 0' shown.gd)" -eq 2 ]
}

test_the_gradient_of_cholesky_holds_three_matrices_on_a_microcontroller() {
    echo 'export fn f(a: f32[40, 40]) = grad(sum(log(diag(cholesky(a)))), a)' >m.gd
    gradc build m.gd --target mcu
    at_most "$(bytes f)" $((40 * 40 * 4 * 7 / 2))
}

test_the_search_for_packs_gives_up_on_rows_that_only_look_alike() {
    awk 'BEGIN {
        print "export fn f(x: f32[4]) {"
        for (row = 0; row < 4; row++) {
            for (i = 0; i < 4; i++) print "r" row "_" i " = x[" i "] * " row + 2
            for (; i < 300; i++) {
                seed = (seed * 75 + 74) % 65537
                print "r" row "_" i " = r" row "_" i - 1 - seed % 2 " - r" row "_" i - 3 - int(seed / 2) % 2
            }
            rows = rows "[r" row "_299, r" row "_298, r" row "_297, r" row "_296, r" row "_295], "
        }
        print "return [" rows "] }"
    }' >m.gd
    gradc build m.gd --target avx2
    at_most "$(wc -l <m.c)" 4000
}

test_items_with_inner_loops_are_reversed_as_they_come() {
    gradc build "$SOURCE_DIR/bench/spellings/branches.gd" --target avx2 -o m.c
    at_most "$(bytes plain)" 65536
}

test_a_short_product_is_made_again_rather_than_taped() {
    gradc build "$workloads/gmm.gd" --target avx2 -o m.c
    at_most "$(bytes gmm_forward)" $((25 * 1000 * 10 * 8 / 2))
}

test_a_kernel_that_writes_into_padding_is_not_shared_with_one_that_has_none() {
    cat >m.gd <<'END'
export fn f(x: f32[63], a: f32[63, 63]) = a @ tanh(x)
export fn g(x: f32[63]) = tanh(x)
END
    gradc build m.gd
    cat >main.c <<'END'
#include "m.h"
int main(void) {
    static m_g_workspace workspace;
    float x[63] = {0}, y[64] = {[63] = 7};
    m_g(&workspace, x, y);
    return y[63] != 7;
}
END
    gcc -O1 main.c m.c -lm -o main
    ./main
}

test_backward_finds_the_status_in_a_tape_that_aligns_itself() {
    echo 'export fn f(param x: f64[600], n: i32) = sum(x[argsort(x)]^2) * x[n]' >m.gd
    gradc build m.gd --accumulate
    cat >main.c <<'END'
#include "m.h"
#include <stdlib.h>
static double x[600], d_x[600];
int main(void) {
    for (int i = 0; i < 600; i++) x[i] = i % 7;
    char *memory = malloc(64 + sizeof(m_f_tape));
    for (int shift = 0; shift < 64; shift += 8) {
        m_f_tape *tape = (m_f_tape *)(memory + shift);
        double y;
        d_x[1] = 0;
        if (m_f_forward(tape, x, 3, &y) || m_f_backward(tape, x, 3, 1, d_x) || d_x[1] != 6) return 1;
        if (!m_f_forward(tape, x, 600, &y) || !m_f_backward(tape, x, 600, 1, d_x) || d_x[1] != 6) return 2;
    }
    free(memory);
    return 0;
}
END
    gcc -O1 main.c m.c -lm -o main
    ./main
}

test_a_tape_may_lie_anywhere_and_be_moved() {
    echo 'export fn f(param x: f32[3000]) = sum(tanh(x)^2)' >m.gd
    gradc build m.gd
    cat >main.c <<'END'
#include "m.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>
static float x[3000], d_x[3000];
int main(void) {
    for (int i = 0; i < 3000; i++) x[i] = (float)sin(i);
    for (size_t shift = 0; shift < 64; shift += 4) {
        char *first = malloc(shift + sizeof(m_f_tape)), *second = malloc(20 + sizeof(m_f_tape));
        float y;
        m_f_forward((m_f_tape *)(first + shift), x, &y);
        memcpy(second + 20, first + shift, sizeof(m_f_tape));
        free(first);
        m_f_backward((m_f_tape *)(second + 20), x, 1, d_x);
        free(second);
        for (int i = 0; i < 3000; i++)
            if (!(fabs(d_x[i] - 2 * tanh(x[i]) / pow(cosh(x[i]), 2)) < 1e-5)) return 1;
    }
    return 0;
}
END
    contains m.c '(uintptr_t)'
    gcc -O1 -fsanitize=address,undefined -fno-sanitize-recover=all main.c m.c -lm -o main
    ./main
}

test_a_tight_budget_is_not_spent_on_alignment() {
    echo 'export fn f(x: f32[1001, 3]) = exp(x) / sum(exp(x), 0) + sum(exp(x))' >m.gd
    gradc build m.gd --target avx2
    local roomy
    roomy=$(bytes f)
    gradc build m.gd --target avx2 --max-ram 1M
    [ "$(bytes f)" -eq "$roomy" ]
    gradc build m.gd --target avx2 --max-ram $((roomy - 1))
    lacks m.c '(uintptr_t)'
}

test_a_budget_takes_shallower_blocks_of_a_product() {
    echo 'export fn f(param a: f64[48, 768], param b: f64[768, 128]) = tanh(a @ b)' >m.gd
    gradc build m.gd --max-ram 180224
    at_most "$(bytes f_forward)" 180224
}

test_signs_and_indices_of_the_counter_are_not_taped() {
    cat >m.gd <<'END'
export fn f(param x: f64[1000]) {
    s = 1.0
    for i in range(1000) { s = s / 2 + (-1)^(i - 7) * x[(i + 1) % 1000] + x[(i // 10 * 3 + 7) % 1000] }
    return s
}
END
    gradc build m.gd
    at_most "$(bytes f_forward)" 64
    lacks m.c 'pow('
}

run_tests "$@"
