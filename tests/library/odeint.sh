# odeint and root: known solutions, second derivatives, the order of the methods, and failures.
. "$(dirname "$0")/../support/test.sh"

# These are apart from tests/cases, since their C is long to compile for every target.
test_known_solutions() {
    local program
    for program in cases/run $(by_depth '' '' gradcheck/no_false_alarm); do
        TEST_DEPTH=$(by_depth quick quick full) env -C "$BUILD_DIR" "tests/$program" \
            "$SOURCE_DIR/tests/library/integrals.json" >log 2>&1 || fail "$(cat log)"
    done
}

# second_derivatives_hold CAPTURES STIFF: by the rate, the start and both ends, forwards and backwards in time.
second_derivatives_hold() {
    cat >m.gd <<END
export fn f(p: f64[4]) {
    k = full($1, p[0] / $1)
    x = odeint(fn(x, t) = -sum(k) * t * x^2, p[1], p[2:], rtol = 1e-10, atol = 1e-12, stiff = $2)[1]
    miss = x - 1 / (1 / p[1] + p[0] * (p[3]^2 - p[2]^2) / 2)
    assert abs(ravel((miss, grad(miss, p), hessian(miss, p)))) < 1e-6
    return x
}
END
    exits 0 gradc run m.gd 'p=[0.7, 2, 0.5, 1.5]' --jit tcc
    exits 0 gradc run m.gd 'p=[0.3, 1, 1.5, 0.5]' --jit tcc
}

test_second_derivatives_by_sensitivities() {
    second_derivatives_hold 1 false
    second_derivatives_hold 1 true
}

test_second_derivatives_through_the_steps() {
    second_derivatives_hold 20 false
    [ "$(by_depth no no yes)" = no ] || second_derivatives_hold 20 true
}

# A wrong coefficient would lower the order, which the control of error would hide behind many more steps.
test_steps_suit_the_order() {
    cat >m.gd <<'END'
export fn f(x0: f64) {
    rate = fn(x, t) = cos(t) * x^2
    explicit = odeint(rate, x0, [0, 3], rtol = 1e-10, atol = 0, steps = 120)[1]
    implicit = odeint(rate, x0, [0, 3], rtol = 1e-10, atol = 0, steps = 600, stiff = true)[1]
    assert abs([explicit, implicit] - 1 / (1 / x0 - sin(3))) < 1e-9
    return x0
}
END
    exits 0 gradc run m.gd x0=0.5 --jit tcc
}

test_failure_gives_the_time_reached() {
    echo 'export fn f(param x: f64) = odeint(fn(y, t) = y^2, x, [0, 2], rtol = 1e-10)' >m.gd
    exits 1 gradc run m.gd x=4 --grad
    grep -Eq "m.gd:1:.*odeint's steps shrank.*time_reached = 0\.(250000|249999)" stderr || fail "$(cat stderr)"
}

test_derivatives_that_need_more_steps_fail() {
    local captures
    for captures in 1 20; do
        echo "export fn f(param x: f64[2], k: f64[$captures]) =
            odeint(fn(x, t) = [x[1], -sum(k) * x[0]], x, [0, 100], steps = 20)" >m.gd
        exits 0 gradc run m.gd 'x=[0, 0]' "k=ones($captures)" --jit tcc
        exits 1 gradc run m.gd 'x=[0, 0]' "k=ones($captures)" --jit tcc --grad
        contains stderr 'not its derivatives'
    done
}

test_any_assert_can_show_a_number() {
    echo 'export fn f(x: f32[40]) { for i in range(40) { assert x[i] < 7, "too large", 2 * i } return x }' >m.gd
    exits 1 gradc run m.gd 'x=arange(40)'
    contains stderr 'too large (2 * i = 14)'
    echo 'export fn f(x: f32[4]) { assert x < 7, "too large", x return x }' >m.gd
    exits 1 gradc build m.gd
    contains stderr 'an assert can show one number, but this is f32[4]'
}

test_check_still_finds_a_wrong_rule() {
    cat >m.gd <<'END'
fn square(k) = k^2
fn square.jvp(k, dk) = 2.02 * k * dk
export fn f(param k: f64) = odeint(fn(x, t) = -square(k) * x, 1, [0, 1])[1]
END
    exits 1 gradc check m.gd k=1 --jit tcc
    contains stdout WRONG
}

run_tests "$@"
