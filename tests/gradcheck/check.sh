# gradc check: what it catches, what it excuses, and how it finds inputs.
. "$(dirname "$0")/../support/test.sh"

# model 'SIGNATURE AND BODY': writes m.gd with one export, f, and a function with a 1% error.
model() {
    printf 'fn off(y) = with_gradient(y, 1.01 * y)\nexport fn f%s\n' "$1" >m.gd
}

is_right() {
    exits 0 gradc check m.gd "$@"
    contains stdout " ok, worst error"
    ! grep -E 'kink|unclear|stopped|nothing' stdout
}

is_wrong() {
    exits 1 gradc check m.gd "$@"
    contains stdout WRONG
    contains stderr "failed the check"
}

test_planted_error_is_placed() {
    model '(param x: f32[3], param y: f32) = [x[0] * y, off(x[1]^2), x[2]]'
    is_wrong 'x=[1, 2, 3]'
    contains stdout "x  WRONG, worst error 9.9e-03 in d out[1] / d x[1]"
    contains stdout "reverse 4.04, forward 4.04, differences 4"
    contains stdout "y  ok"
}

test_one_wrong_element_among_many_is_found() {
    model '(param w: f32[200, 100]) = sum(sin(w)) - sin(w[123, 45]) + off(sin(w[123, 45]))'
    is_wrong
    contains stdout "d out / d w[123, 45]"
}

test_one_wrong_result_among_many_is_found() {
    model '(param k: f64, x: f64[20000]) { y = sin(k * x); y[12345] = off(y[12345]); return y }'
    is_wrong
}

test_error_is_found_at_any_scale() {
    model '(param a: f64, param b: f64) = 1e-20 * exp(a * 1e9) + 1e-20 * sin(b)'
    is_right a=1e-9 b=1e7
    model '(param a: f64, param b: f64) = 1e-20 * off(exp(a * 1e9)) + 1e-20 * off(sin(b))'
    is_wrong a=1e-9 b=1e7
    lacks stdout " ok"
}

test_error_beside_a_kink_or_the_librarys_stop_gradient() {
    model '(param x: f64[50], w: f64[50, 50]) = norm(off(softmax(relu(w @ x))))'
    is_wrong
}

test_error_beside_a_stop_gradient() {
    model '(param x: f64) = stop_gradient(x) * x + off(sin(x))'
    is_wrong
}

test_missing_and_invented_slopes() {
    model '(param x: f64, param y: f64) = with_gradient(x^2, y)'
    is_wrong
    lacks stdout " ok"
}

test_hand_written_derivative() {
    model '(param x: f64[3]) = with_gradient(sin(x), stop_gradient(cos(x)) * x)'
    is_right
    model '(param x: f64[3]) = with_gradient(sin(x), stop_gradient(-cos(x)) * x)'
    is_wrong
}

test_stop_gradient_is_excused() {
    model '(param x: f64[3]) = norm(stop_gradient(x) * x)'
    exits 0 gradc check m.gd
    contains stdout "x  stopped"
    contains stdout stop_gradient
}

test_straight_through_estimator_is_excused() {
    model '(param x: f64[3], step: f64) = with_gradient(round(x / step) * step, x)'
    exits 0 gradc check m.gd
    contains stdout "x  stopped"
}

test_kinks_jumps_and_edges() {
    model '(param a: f64, param b: f64, param c: f64[3]) = relu(a) + a^2 + floor(b) + max(c)'
    exits 0 gradc check m.gd a=0 b=2 'c=[1, 1, 1]'
    [ "$(grep -c '  kink' stdout)" = 3 ]
    is_right a=1e-7 b=2.000001 'c=[1, 2, 3]'
    model '(param x: f64) = sqrt(x)'
    exits 0 gradc check m.gd x=0
    contains stdout "x  kink"
}

test_derivative_that_is_not_finite() {
    model '(param x: f64[2]) = sqrt(sum(x^2))'
    exits 1 gradc check m.gd 'x=[0, 0]'
    contains stdout "NOT FINITE"
}

test_chaos_is_not_an_error() {
    model '(param x: f64) { for _ in range(200) { x = 3.9 * x * (1 - x) } return x }'
    exits 0 gradc check m.gd x=0.3
    contains stdout "x  unclear"
}

test_badly_scaled_models() {
    model '(param b: f64[3], x: f64) = (b[0] * exp(b[1] / (x + b[2])) - 34780)^2'
    is_right 'b=[2, 400000, 25000]' x=50
    model '(param b: f64[3], x: f64[2]) = b[0] / b[1] * exp(-0.5 * ((x - b[2]) / b[1])^2)'
    is_right 'b=[1, 0.001, 451]' 'x=[451.001, 500]'
    model '(param x: f64) = (1e8 + sin(x)) - 1e8'
    is_right
}

test_derivatives_in_the_model_are_checked_where_they_are_taken() {
    # The result does not vary with n, and x is no argument.
    model '(n: i32) {
        x = [0.5, 0.25] * (n + 1)
        return jacobian(off(sin(x)), x)
    }'
    is_wrong
    contains stdout "m.gd:4: jacobian(off(sin(x)), x)"
    contains stdout ", jacobian "
}

test_derivative_in_an_arm() {
    model '(c: bool, x: f64) { if c { return grad(off(x^2), x) > 0 } return false }'
    is_wrong c=true
    exits 0 gradc check m.gd c=false
    contains stdout "not reached"
}

test_derivative_after_a_loop() {
    model '(n: i32) {
        x, y = 1.0 * n, 0.0
        for _ in range(50) { x = cos(x); y = off(x^2) }
        return grad(y, x) > 0
    }'
    is_wrong
}

test_only_param_arguments_are_checked() {
    model '(param a: f64, b: f64) = a * off(b)'
    is_right
    model '(a: f64, b: f64) = a * off(b)'
    is_wrong
}

test_inputs_are_redrawn_until_they_suit() {
    model '(param x: f32[40, 3], label: i32[40]) = softmax_cross_entropy(log(x), label)'
    is_right
    model '(param a: f64[6, 6], n: i32[30]) = cholesky(a) * sum(7 // n)'
    is_right
}

test_inputs_that_never_suit() {
    model '(param x: f64) = log(x - 1000)'
    exits 1 gradc check m.gd
    contains stderr "no finite result for each of 100 random inputs"
    is_right x=1001
    model '(param x: f64[3], i: i32) = x[i]'
    exits 1 gradc check m.gd 'x=[1, 2, 3]' i=3
    contains stderr range
}

test_a_tape_past_the_limit_is_refused_before_anything_runs() {
    model '(param x: f64[1000]) { for _ in range(2000000000) { x = sin(x) } return sum(x) }'
    exits 1 gradc check m.gd
    contains stderr 'm.gd:2:'
    contains stderr 'past the limit'
}

test_a_cotangent_is_refused() {
    model '(param x: f64) = x^2'
    exits 1 gradc check m.gd d_out=2
    contains stderr 'no cotangent'
}

test_terms_that_cancel() {
    model '(param x: f64) = (1 + x) - 1 - x'
    exits 0 gradc check m.gd x=0
    model '(param x: f64) = 1e-20 * off(sin(x))'
    is_wrong x=0
}

test_nothing_to_check() {
    model '(n: i32) = n + 1'
    exits 0 gradc check m.gd
    contains stdout 'no derivative to check'
    model '(x: f64) = x > 0'
    exits 0 gradc check m.gd
    contains stdout 'no derivative to check'
}

test_seed() {
    model '(param x: f64) = off(sin(x))'
    is_wrong && mv stdout first
    is_wrong && cmp first stdout
    is_wrong --seed 1
    ! cmp -s first stdout
}

test_workloads() {
    for workload in "$SOURCE_DIR"/bench/workloads/*.gd; do
        exits 0 gradc check "$workload"
        contains stdout " ok, worst error"
    done
}

run_tests "$@"
