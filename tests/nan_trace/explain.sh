# gradc run --explain-nan.
. "$(dirname "$0")/../support/test.sh"

explain() {
    exits 0 gradc run m.gd --explain-nan "$@"
}

test_names_line_operation_and_operands() {
    cat >m.gd <<'END'
export fn f(x: f32[3]) {
    y = x - 2
    z = log(y)
    return sum(z * z)
}
END
    explain 'x=[3, 0.5, 1]'
    contains stderr "m.gd:3:9: warning: 'out' holds a NaN: log(-1.5) gives nan"
    contains stderr "at element [1] of f32[3]"
}

test_discarded_nan_is_not_blamed() {
    cat >m.gd <<'END'
export fn f(x: f64[2]) {
    safe = where(x > 0, sqrt(x), 0) + 1 / exp(1000 - x) + maximum(log(0 * x), 0)
    return safe[0] + asin(x[1])
}
END
    explain 'x=[-1, 4]'
    contains stderr "m.gd:3:"
    contains stderr "asin(4.0) gives nan"
}

test_mask_is_not_blamed() {
    cat >m.gd <<'END'
export fn f(x: f64[3], bias: f64[3]) {
    masked = mask_fill(x, x > 5, -inf) + bias
    return softmax(masked + sqrt(x))
}
END
    explain 'x=[9, 1, -4]' 'bias=[0, -inf, 0]'
    contains stderr "sqrt(-4.0) gives nan"
}

test_nan_made_from_masks() {
    echo 'export fn f(x: f64[2]) { m = mask_fill(x, x > 0, -inf); return m - max(m) }' >m.gd
    explain 'x=[1, 2]'
    contains stderr "-inf - -inf gives nan"
    explain 'x=[-1, 2]'
    contains stderr "among the model's constants"
}

test_overflow_is_blamed_for_the_nan_that_it_becomes() {
    echo 'export fn f(x: f32[2]) = exp(x) / sum(exp(x))' >m.gd
    explain 'x=[1, 100]'
    contains stderr "'out' holds a NaN: exp(100.0) gives inf"
}

test_input() {
    echo 'struct S { w: f64[2, 2] }
          export fn f(s: S, x: f64[2]) = (s.w @ x)[1]' >m.gd
    explain 's.w=[[nan, 1], [2, nan]]' 'x=[1, 1]'
    contains stderr "the input s.w[1, 1] is already nan"
}

test_the_line_that_leaks_a_masked_input() {
    cat >m.gd <<'END'
export fn product(y: f64[3], keep: f64[3]) {
    r = (y - 1)^2
    return sum(keep * r)
}
export fn contraction(y: f64[3], keep: f64[3]) = keep @ exp(y)
export fn forgotten(y: f64[3], keep: f64[3]) {
    total = sum(where(keep > 0, y - 1, 0))
    return total / sum(y)
}
export fn copied(y: f64[3], keep: f64[3]) = y[1]
END
    explain product 'y=[1, nan, 2]' 'keep=[1, 0, 1]'
    contains stderr "m.gd:3:21: warning: 'out' holds a NaN:"
    contains stderr "the input y[1] is already nan, and a factor of 0 does not mask it"
    explain product 'y=[nan, 1, nan]' 'keep=[0, 1, 1]'
    contains stderr "m.gd:2:"
    contains stderr "the input y[2] is already nan"
    explain contraction 'y=[1, inf, 2]' 'keep=[1, 0, 1]'
    contains stderr "m.gd:5:"
    contains stderr "does not mask it"
    explain forgotten 'y=[1, nan, 2]' 'keep=[1, 0, 1]'
    contains stderr "m.gd:8:"
    explain copied 'y=[1, nan, 2]' 'keep=[1, 0, 1]'
    contains stderr "'out' holds a NaN: the input y[1] is already nan"
}

test_backward() {
    printf 'export fn f(param x: f64[3], i: i32[3]) {\n  y = sqrt(x[i])\n  return sum(y)\n}\n' >m.gd
    explain --grad 'x=[1, 0, 4]' 'i=[1, 2, 2]'
    contains stderr "m.gd:2:7: warning: 'd_x' holds an infinity: in the derivative of this, "
    contains stderr "/ 0.0 gives inf"
}

test_derivative_in_the_model() {
    echo 'export fn f(inout x: f64) { x -= grad(sqrt(x), x) }' >m.gd
    explain x=0
    contains stderr "'new x' holds an infinity: in the derivative of this, "
}

test_first_in_time_within_loops_and_arms() {
    cat >m.gd <<'END'
export fn f(x: f64) {
    a, b = 0, 0
    for t in range(100) {
        a += sqrt(x + 30 - t)
        for k in range(50) {
            if k > 40 { b += log(x + 60 - t - k) }
        }
    }
    return a + b
}
END
    explain x=0.5
    contains stderr "m.gd:6:"
    contains stderr "log(-0.5) gives nan"
    contains stderr "in trip 50 of 50 of the loop at line 5"
    contains stderr "in trip 13 of 100 of the loop at line 3"
}

test_library_and_matrices() {
    printf 'export fn f(a: f64[2, 2]) {\n  return sum(cholesky(a))\n}\n' >m.gd
    explain 'a=[[1, 2], [2, 1]]'
    contains stderr "m.gd:2:14:"
    contains stderr "cholesky of f64[2, 2] with magnitudes up to 2.0 gives nan"
    printf 'export fn f(x: f64[2]) {\n  return layer_norm(x, eps = -9)\n}\n' >m.gd
    explain 'x=[1, 3]'
    contains stderr "m.gd:2:10:"
    contains stderr "sqrt(-8.0)"
}

test_overflow_in_a_product() {
    echo 'export fn f(a: f32[2, 2]) = a @ a' >m.gd
    explain 'a=[[1, 2], [3, 1e30]]'
    contains stderr "product of f32[2, 2] with magnitudes up to 1e+30"
    contains stderr "at element [1, 1]"
}

test_loops_with_run_time_trips() {
    cat >m.gd <<'EOF'
export fn f(param h: f64, n: i32) {
    total = 0
    while h > 0 {
        h -= 1
        for i in range(n) { total += sqrt(h + i) }
    }
    return total
}
EOF
    exits 0 gradc run m.gd h=5000 n=3 --grad --explain-nan --jit tcc
    contains stderr "m.gd:5:38: warning: 'd_h' holds an infinity"
    contains stderr "in trip 1 of the loop at line 5"
    contains stderr "in trip 5000 of the loop at line 3"
    exits 0 gradc run m.gd h=2.5 n=3 --explain-nan --jit tcc
    contains stderr "sqrt(-0.5) gives nan"
    contains stderr "in trip 3 of the loop at line 3"
}

run_tests "$@"
