# Sparse results as their users meet them. tests/sparse/random.c checks the values of many more.
. "$(dirname "$0")/../support/test.sh"

strict=(-std=c99 -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wdouble-promotion -Werror)

# entries COUNT BODY: at a size whose dense form no tensor could hold, or else at $N.
entries() {
    echo "const N = ${N:-60000}
          export fn f(z: f64[N], w: f64[N], at: i32) -> (m: sparse f64[N, N]) { $2 }" >m.gd
    gradc build m.gd
    grep -qx "#define M_F_M_NNZ $1" m.h || fail "$2: $(grep -m1 NNZ m.h), not $1"
}

write_chain() {
    cat >chain.gd <<'END'
const N = 3
export fn f(z: f64[N + 1]) -> (r: f64[N], jac: sparse f64[N, N + 1]) {
    r = [z[k] * z[k + 1] for k in range(N)]
    return r, jacobian(r, z)
}
END
}

test_patterns_are_tight() {
    entries 120000 'return jacobian(z * roll(z, 1), z)'
    entries 179998 'return hessian(sum(sin(diff(z))), z)'
    entries 119999 'return tril(hessian(sum(sin(z[0] * z)), z))'
    entries 119999 'return jacobian(concat([z[1:]^2, [sum(z)]]) + z * (arange(N) == N - 1), z)'
    entries 30000 'return jacobian([z[k]^2 * (k % 2) for k in range(N)], z)'
    entries 119999 'r = zeros(N)
        for k in range(N) { if k > 0 { r[k] = z[k - 1] * z[k] } else { r[k] = z[k] } }
        return jacobian(r, z)'
    entries 120000 'r = zeros(N)
        for k in range(N // 2) { for j in range(2) { r[2 * k + j] = z[2 * k] * z[2 * k + 1] } }
        return jacobian(r, z)'
    entries 119998 'r = sin(z)
        for k in range(N) {
            if k > 0 and k < N - 1 { r[k] = z[k + 1] * z[k - 1] }
            if k % 2 == 0 { r[k] *= 2 }
        }
        return jacobian(r, z)'
    entries 120000 'r = z
        if at > 0 { r = roll(z, 1)^2 }
        return jacobian(r, z)'
    entries 60000 'r = z
        for _ in range(at) { r = sin(r) }
        return jacobian(r, z)'
    entries 60000 'p = reshape(z, [N // 3, 3])
        return jacobian(flatten([[p[k, at]^2, 0, 0] for k in range(N // 3)]), z)'
    N=30 entries 49 'return jacobian(concat([reshape(z, [10, 3])[at], z[3:] * (arange(27) < 19)]), z)'
}

test_matrix_algebra_keeps_a_jacobian_sparse() {
    local j='j = jacobian(roll(z, 1)^2, z)'
    entries 120000 "$j; return eye(N) - w[0] * j"
    entries 180000 "$j; return j * w[:, None] + j.T / 2 + diag(w)"
    entries 180000 "$j; j += eye(N); return j.T @ j"
    entries 59998 "$j; h = N // 2; return block([[j[:h, :h], zeros([h, h])], [j[h:, h:].T, zeros([h, h])]])"
    entries 119998 "$j; return j + diag(w[2:], 2)"
    entries 60000 "$j; return j[arange(N) * 7 % N]"
    entries 59999 "$j; m = zeros([N, N]); m[1:, :] = j[:-1]; return m"
}

test_the_c_of_stages_does_not_grow() {
    cp "$SOURCE_DIR/examples/trajectory/car.gd" .
    gradc build car.gd -D N=1000 -o small.c --prefix car
    gradc build car.gd -D N=9000 -o large.c --prefix car
    (($(wc -c <large.c) < $(wc -c <small.c) * 21 / 20)) || fail "$(wc -c small.c large.c)"
}

test_stages_write_their_entries_in_place() {
    exits 0 gradc show --cost "$SOURCE_DIR/examples/trajectory/car.gd" linearise -D N=1000 --target avx2
    local bytes
    bytes=$(awk '$1 == "workspace" { print $2 }' stdout)
    ((bytes < 22000 * 8 / 2)) || fail "the workspace has $bytes bytes for 22,000 entries"
}

test_the_pattern_function_and_the_count() {
    write_chain
    cat >main.c <<'END'
#include "chain.h"
static chain_f_workspace ws;
static double z[CHAIN_N + 1], r[CHAIN_N], jac[CHAIN_F_JAC_NNZ];
static int32_t starts[CHAIN_N + 2], rows[CHAIN_F_JAC_NNZ];
int main(void) {
    for (int j = 0; j <= CHAIN_N; j++) z[j] = j + 1;
    chain_f_jac_pattern(starts, rows);
    if (chain_f(&ws, z, r, jac) || starts[CHAIN_N + 1] != 2 * CHAIN_N) return 1;
    int at = 0;
    for (int j = 0; j <= CHAIN_N; j++) {
        if (starts[j] != at) return 2;
        if (j > 0 && (rows[at] != j - 1 || jac[at++] != z[j - 1])) return 3;
        if (j < CHAIN_N && (rows[at] != j || jac[at++] != z[j + 1])) return 4;
    }
    return 0;
}
END
    for target in portable mcu; do
        gradc build chain.gd -D N=1001 --target $target
        $CC "${strict[@]}" main.c chain.c -lm
        ./a.out
    done
}

test_run_prints_and_saves_compressed_columns() {
    write_chain
    exits 0 gradc run chain.gd 'z=[1, 2, 3, 4]' --json -o out
    contains stdout '"jac": {"shape": [3, 4], "indptr": [0, 1, 3, 5, 6], "indices": [0, 0, 1, 1, 2, 2], "data": [2.0, 1.0, 3.0, 2.0, 4.0, 3.0]}'
    grep -aq "'|S3'.*" out/jac.npz
    echo 'export fn g(indptr: i32[5], indices: i32[6], data: f64[6], shape: i64[2]) = dot(indices, data) + indptr[2] + shape[1]' >read.gd
    gradc run chain.gd 'z=[1, 2, 3, 4]' -o again >/dev/null
    cmp out/jac.npz again/jac.npz
    exits 0 gradc run read.gd --inputs out/jac.npz
    contains stdout '= 26'
}

test_check_and_show() {
    write_chain
    exits 0 gradc check chain.gd
    contains stdout 'ok: 6 entries agree'
    exits 1 gradc check chain.gd -D N=20000
    contains stderr 'check the model at a smaller size'
    exits 0 gradc show chain.gd
    contains stdout '# │▀█▄ │'
    mv stdout shown.gd
    exits 0 gradc run shown.gd 'z=[1, 2, 3, 4]' --json
    contains stdout '"jac": [2.0, 1.0, 3.0, 2.0, 4.0, 3.0]'
}

test_a_gradient_goes_through_the_entries() {
    echo 'export fn f(param z: f64[3]) -> (jac: sparse f64[3, 3]) = jacobian([z[k]^3 for k in range(3)], z)' >m.gd
    exits 0 gradc run m.gd 'z=[1, 2, 3]' --grad 'd_jac=[1, 0, 2]' --json
    contains stdout '"d_z": [6.0, 0.0, 36.0]'
}

test_a_matrix_with_no_entries() {
    echo 'export fn f(z: f32[3]) -> (h: sparse f32[3, 3]) = hessian(sum(z), z)' >m.gd
    exits 0 gradc run m.gd 'z=[1, 2, 3]' --json
    contains stdout '"indptr": [0, 0, 0, 0], "indices": [], "data": []'
    for interface in c casadi; do
        gradc build m.gd --interface $interface
        $CC "${strict[@]}" -c m.c
    done
}

refuses() {
    echo "$2" >m.gd
    exits 1 gradc build m.gd "${@:3}"
    contains stderr "$1"
}

test_refusals() {
    refuses 'must be a matrix of floats' 'export fn f(z: f64[3]) -> (j: sparse f64[3]) = z'
    refuses "only for the results of an 'export fn'" 'fn f(z) -> (j: sparse f64[3, 3]) = eye(3)'
    refuses 'limit of 10000000 entries' \
        'export fn f(z: f64[9000]) -> (j: sparse f64[9000, 9000]) = jacobian(z * sum(z), z)'
    refuses 'limit of 10000000 entries' \
        'export fn f(z: f64[9000]) -> (j: sparse f64[9000, 9000]) = jacobian(z^2, z) + 1'
    refuses 'limit of 2147483647 elements' \
        'export fn f(z: f64[90000]) -> (j: sparse f64[90000, 90000], t: f64) { j = jacobian(z^2, z); return j, sum(j) }'
    refuses "CasADi's functions have fixed sizes" \
        'export fn f(n: i32, x: f64[n]) -> f64 = sum([v for v in x])' --interface casadi
}

test_casadi_convention() {
    cat >m.gd <<'END'
struct Link { count: i32, axis: f32[2] }
export fn f(a: f64[2, 3], links: Link[2], inout total: f64, z: f64[2], on: bool)
        -> (b: f64[3, 2], jac: sparse f64[2, 2]) {
    total += links[1].count + links[0].axis[1] + on
    assert z[0] >= 0, "negative"
    return 2 * a.T, jacobian(z^2 + z, z)
}
END
    cat >main.c <<'END'
#include "m.h"
#include <stdio.h>
#include <stdlib.h>
static void print(const double *x, int count) {
    for (int i = 0; i < count; i++) printf("%g%s", x[i], i + 1 < count ? " " : "\n");
}
int main(void) {
    casadi_int args, results, integers, reals;
    m_f_work(&args, &results, &integers, &reals);
    double *w = malloc((size_t)reals * sizeof *w), b[6], jac[2], next;
    const double a[] = {1, 4, 2, 5, 3, 6}, count[] = {7, 20}, axis[] = {1, 2, 300, 4}, one = 1;
    const double *arg[] = {a, count, axis, &one, NULL, &one};
    double *res[] = {b, jac, &next};
    if (args != 6 || m_f_n_in() != 6 || results != 3 || m_f_n_out() != 3) return 1;
    if (m_f(arg, res, NULL, w, 0)) return 2;
    print(b, 6), print(jac, 2), print(&next, 1);
    const casadi_int *dense = m_f_sparsity_out(0), *sparse = m_f_sparsity_out(1);
    printf("%s %s %lld %lld %lld:", m_f_name_in(2), m_f_name_out(2), dense[0], dense[1], dense[2]);
    for (int i = 0; i < 7; i++) printf(" %lld", sparse[i]);
    res[0] = res[1] = res[2] = NULL;
    if (m_f(arg, res, NULL, w, 0) || m_f_sparsity_in(6)) return 3;
    arg[4] = (const double[]){-1, 0};
    int status = m_f(arg, res, NULL, w, 0);
    free(w);
    return status != M_ASSERT_FAILED;
}
END
    gradc build m.gd --interface casadi
    $CC "${strict[@]}" main.c m.c -lm
    { ./a.out && echo; } >printed
    equals printed $'2 4 6 8 10 12\n1 1\n322\nlinks_axis total_next 3 2 1: 2 2 0 1 2 0 1'
}

test_ipopt_plans_the_trajectory() {
    local flags
    flags=$(pkg-config --cflags --libs ipopt) || skip "ipopt is not installed"
    cp "$SOURCE_DIR"/examples/trajectory/* .
    gradc build car.gd
    $CC -Wall -Wextra -Werror main.c car.c $flags -lm
    exits 0 ./a.out
    contains stdout 'effort 1.531, from 604 variables'
}

test_a_hessian_goes_through_a_while_in_each_stage() {
    cat >m.gd <<'END'
export fn f(x: f64[40]) -> (h: sparse f64[40, 40]) {
    total = 0.0
    for i in range(38) {
        r, k = x[i], 0
        while k < 2 + i % 2 { r, k = sin(r * x[i + 2]), k + 1 }
        total += where(x[i + 1] > 0, sqrt(x[i + 1]), 0) * r
    }
    return hessian(total, x)
}
END
    exits 0 gradc check m.gd --jit tcc
    contains stdout '194 entries agree'
}

test_the_listing_of_a_sparse_result_runs() {
    echo 'export fn f(x: f64[3]) -> (j: sparse f64[2, 3]) = jacobian(x[1:] * x[:-1], x)' >m.gd
    gradc show m.gd >shown.gd
    exits 0 gradc run shown.gd 'x=[2, 3, 5]' --json
    equals stdout '{"j": [3.0, 2.0, 5.0, 3.0]}'
}

run_tests "$@"
