# What is legal but seldom meant gets a warning, and each warning has a spelling that silences it.
. "$(dirname "$0")/../support/test.sh"

build() {
    cat >m.gd <<END
const N = 300
const SEED = 7
struct S { a: f64[2], b: f64 }
fn H(q, p) = sum(p^2 * (1 + q^2))
fn slope(y, x) = grad(y, x)
export fn f(x: f64[N], m: f64[2, 3], q: f64[2], p: f64[2], s: S, i: i32) { $1 }
END
    exits 0 gradc build m.gd
}

warns() {
    build "$1"
    contains stderr "warning: "
    contains stderr "$2"
}

is_quiet() {
    build "$1"
    [ ! -s stderr ] || fail "$(cat stderr)"
}

while IFS='|' read -r body message; do
    run_test "warns: $body" warns "$body" "$message"
done <<'END'
old = q; q = sin(q); return jacobian(q, old)|what 'old' was copied or cut from
v = [1.0, 2.0]; old = v; v = sin(v); return jacobian(v, old)|what 'old' was copied or cut from
for _ in range(N) { old = q; q = sin(q); p = jacobian(q, old) @ p } return p|what 'old' was copied
a = s.a; return grad(sum(s.a^2), a)|what 'a' was copied or cut from
a = x[:2]; return grad(sum(x^2), a)|what 'a' was copied or cut from
a, b = q; return grad(q[0] * b, a)|what 'a' was copied or cut from
v = concat([q, p]); return grad(H(q, p), v)|what 'v' was copied or cut from
return slope(sum(q^2), q)|what 'x' was copied or cut from
y = sum(q^2); q += 1; return grad(y, q)|old = q; y = f(old); grad(y, old)
p = 2 * q; return grad(H(q, p), q)|write grad(H, 0)(q, p)
q = sin(p); return hessian(H(q + 1, p) + sum(p), p)|write hessian(H, 1)(q + 1, p)
p = 2 * q; return jvp(H(q, p), q, 1)|pass stop_gradient(p)
q -= grad(H(q, p), q); p -= grad(H(q, p), p); return p|'q' was computed from this 'p'
for _ in range(3) { p -= grad(H(q, p), q) } return p|'p' was computed from this 'q'
for _ in range(3) { p -= grad(H(q, p), q); q += p; p -= sin(q) } return p|'p' was computed from this 'q'
for _ in range(8) { y = H(q, p); q -= grad(y, q); p -= sin(q) } return p|depends on 'q' through 'p', which the loop carries
return max(m, 1)|max(x, axis = 1) to reduce, or maximum(x, 1)
return min(x, 0)|minimum(x, 0)
return max(m, (0, 1))|max(x, axis = (0, 1))
return norm(m, 1)|NumPy's is the order
return zeros(shape(q) + (2,))|Python would join them
return shape(m) + [2]|Python would join them
return rand(3, 2)|rand([3, 2], seed) for a matrix
return randn(3, N)|randn(3, seed = N) for this vector
return argmax(m)|argmax(x, axis = None)
return argmin(m)|argmin(x, axis = -1)
return cumsum(m)|NumPy's flattens it
return cumprod(m)|NumPy's flattens it
m[[i, i]][:, 0] += 1; return m|only the last of their additions is kept
END

while read -r body; do
    run_test "is quiet: $body" is_quiet "$body"
done <<'END'
old = q; q = sin(old); return jacobian(q, old)
v = [1.0, 2.0]; old = v; v = sin(old); return jacobian(v, old)
a, b = q; return grad(b^2, a)
return grad(sum(p), q)
a = stop_gradient(q); return grad(sum(q), a)
p = 2 * q; y = H(q, p); return grad(y, q)
p = 2 * q; return grad(H)(q, p), grad(H(q, stop_gradient(p)), q)
return grad(H(q, 2 * q), q), grad(H(q, p), q, p)
for _ in range(N) { p -= grad(H(q, p), q); q += grad(H(q, p), p) } return grad(H(q, p), q)
for t in range(2) { if x[t] > 0 { p -= grad(H(q, p), q); q += p } } return grad(H(q, p), q)
for _ in range(N) { q -= grad(H, 0)(q, p); p -= grad(H, 1)(q, p) } return p
for _ in range(N) { y = H(q, stop_gradient(p)); q -= grad(y, q); p -= sin(q) } return p
scale = norm(p); for t in range(N) { if x[t] > 0 { p -= grad(sin(p[0] * x[t]) / scale, p) } } return p
scale = norm(p); for _ in range(N) { for u in x { if u > 0 { p -= grad(sin(p[0] * u) / scale, p) } } } return p
scale = norm(s); for t in range(N) { if x[t] > 0 { s -= grad(sum(s.a) * s.b / scale, s) } } return s
return max(m, axis = 1), maximum(m, 1), max(m, 1.0), max(m, 2), max(s.b, 0), max(m, i)
return norm(m, axis = 1), norm(m), norm(m, [0, 1])
m[[i, i], 0] += 1; m[i][0] += 1; m[:1][:, [i, i]] -= 1; m[[i, i]][:, 0] = 1; return m
return zeros(concat([shape(q), 2])), stack(shape(q)) + [2], shape(m) + 1, (q, p) + (p, q)
return rand([3], 2), rand(3, seed = 2), rand(3, SEED), rand(3, i), rand(3, 0), rand(3, (1, 2))
return argmax(m, axis = -1), argmin(m, 1), cumsum(m, axis = None), cumprod(x), argmax(x)
END

test_the_examples_raise_none() {
    local model
    gradc import "$SOURCE_DIR/examples/fine_tune/clothes.tflite" --train 'dense*'
    for model in "$SOURCE_DIR"/examples/*/*.gd; do
        grep -q '^const [A-Z]*\( *#.*\)\?$' "$model" && continue
        exits 0 gradc build "$model" -I . -o out.c
        lacks stderr warning
        rm out.[ch]
    done
}

test_a_loop_too_long_to_unroll_names_the_link() {
    echo 'export fn f(a: f64, b: f64) {
        for _ in range(1000000) { y = sin(a * b); a -= grad(y, a); b -= a^2 }
        return a }' >m.gd
    exits 1 gradc build m.gd
    contains stderr "depends on 'a' through 'b'"
    contains stderr "stop_gradient(b)"
}

test_a_carried_literal_that_fits_stays_i32() {
    echo 'export fn f(x: f32) {
        power, total, state, k = 1, 0, 1, 0
        for _ in range(30) { power *= 2 }
        for t in range(60000) { total += t; state = (5 * state + 1) % 16 }
        for t in range(100) { if k < 50 { k = 2 * k + 1 } else { k -= 50 } }
        return power, total, state, k }' >m.gd
    exits 0 gradc run m.gd x=0 --jit tcc
    lacks stdout i64
    contains stdout 1799970000
}

run_tests "$@"
