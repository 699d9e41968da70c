# The gradient of a loop with run-time trips is the same however little memory it is given.
. "$(dirname "$0")/../support/test.sh"

write_model() {
    cat >m.gd <<'EOF'
export fn f(param x: f64[2], param k: f64, end: f64) -> f64 {
    t, loss = 0, 0
    while t < end {
        x += 0.001 * sin(k * flip(x, 0) + 0.01 * t)
        t += 1
        if x[0] > x[1] { loss += 0.001 * x[0]^2 }
    }
    return loss + x[1]
}

export fn slope(x: f64[2], k: f64, end: f64) -> f64 = jvp(f(x, k, end), k, 1)
EOF
    cat >main.c <<'EOF'
#include "m.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Every count of trips up to the first argument, then those after it. */
static int check(double trips) {
    static m_slope_workspace workspace;
    m_f_tape *tape = memset(malloc(sizeof *tape), 0xFF, sizeof *tape);
    double x[2] = {0.5, 0.51}, y, slope, d_x[2], d_k, again;
    int fails = m_slope(&workspace, x, 1.5, trips, &slope) || m_f_forward(tape, x, 1.5, trips, &y) ||
                m_f_backward(tape, x, 1.5, trips, 1, d_x, &d_k) ||
                m_f_backward(tape, x, 1.5, trips, 2, d_x, &again) || again != 2 * d_k ||
                !(fabs(d_k - slope) <= 1e-10 * fabs(slope));
    if (fails) printf("wrong at %g trips\n", trips);
    free(tape);
    return fails;
}

int main(int argc, char **argv) {
    int failures = 0;
    for (int trips = 0; trips <= atoi(argv[1]); trips++) failures += check(trips);
    for (int i = 2; i < argc; i++) failures += check(atof(argv[i]));
    return failures != 0;
}
EOF
}

# agrees "BUILD FLAGS" TRIPS...
agrees() {
    write_model
    exits 0 gradc build m.gd -o m.c $1
    $CC -O1 -fsanitize=address,undefined -fno-sanitize-recover=all main.c m.c -lm -o program
    exits 0 ./program "${@:2}"
}

test_default_memory() { agrees "--target portable" 3 2047 2048 2049 6144 6145 50000; }
test_more_blocks_than_snapshots() { agrees "--target portable --max-ram 4K" 300 40000; }
test_snapshots_alone_on_a_microcontroller() { agrees "--target mcu" 100 5000; }

test_fewest_snapshots() {
    agrees "--target mcu --max-ram 150" 40 300
    exits 0 gradc show m.gd f --cost --target mcu --max-ram 150
    contains stdout "time grows faster than n log n"
}

test_cost_is_told_by_the_trip() {
    write_model
    exits 0 gradc show m.gd f --cost
    contains stdout "for each trip of a loop at m.gd:3"
    contains stdout "time is not bounded"
    contains stdout "in n log n time at worst"
}

test_state_of_eight_doubles_fits_one_mebibyte() {
    echo 'export fn f(param p: f64[8], end: f64) {
        x, t = p, 0
        while t < end { x += 0.01 * tanh(p * sin(x)); t += 1 }
        return x
    }' >m.gd
    exits 0 gradc show m.gd --cost
    [ "$(awk '$1 == "tape" { print $2 }' stdout)" -lt 1048576 ]
}

test_sums_in_a_replay_round_as_they_first_did() {
    echo 'export fn f(param a: f64, n: i32, level: f64) {
        t, y = 0, 0
        for _ in range(n) {
            t += 0.1
            if t <= level { y += a }
            if t < level { y += a }
        }
        return y
    }
    export fn last(n: i32) {
        t = 0
        while n > 0 { t += 0.1; n -= 1 }
        return t
    }' >m.gd
    for trips in 7000 11000; do
        exits 0 gradc run m.gd last n=$trips --json --jit tcc
        exits 0 gradc run m.gd f a=1 n=12000 level="$(tr -cd 0-9. <stdout)" --grad --jit tcc
        contains stdout "d_a: f64 = $((2 * trips - 1)).0"
    done
}

test_three_reversals_agree_with_forward_mode() {
    echo 'export fn f(k: f64, n: i32) {
        y = 0.3
        for _ in range(n) { y += 0.01 * sin(k * y) }
        forward = jvp(jvp(jvp(y, k, 1), k, 1), k, 1)
        assert abs(grad(grad(grad(y, k), k), k) / forward - 1) < 1e-9
        return forward
    }' >m.gd
    exits 0 gradc run m.gd k=0.05 n=25 --jit tcc
    exits 0 gradc run m.gd k=0.05 n=7000 --jit tcc
}

test_two_reversals_of_large_trips_match_a_fixed_loop() {
    echo 'fn slope(w, n) {
        h = reshape(sin(arange(4000.0)), [100, 40])
        for _ in range(n) { for _ in range(9) { h = sin(h @ (w * eye(40))) } }
        return grad(sum(h), w)
    }
    export fn f(w: f64, n: i32) { assert abs(grad(slope(w, n), w) / grad(slope(w, 3), w) - 1) < 1e-9; return w }' >m.gd
    exits 0 gradc run m.gd w=0.9 n=3 --jit tcc
}

test_a_link_between_trips_is_refused() {
    echo 'export fn f(x: f64, n: i32) {
        y = x
        for _ in range(n) { y = y * x; x -= grad(y, x); y += x }
        return x
    }' >m.gd
    exits 1 gradc build m.gd
    contains stderr "its trips are not known until it runs"
    contains stderr "stop_gradient(y)"
}

run_tests "$@"
