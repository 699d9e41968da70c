# The decompositions by their identities, on seeded and on hard matrices, and their derivatives against finite differences.
. "$(dirname "$0")/../support/test.sh"

write_matrices() {
    cat >matrices.gd <<'END'
const M
const N
const K = minimum(M, N)
const KINDS = 14

# `eps` is the type's precision, and `huge` a number whose square overflows.
fn hard_matrix(kind, seed, eps, huge) {
    a, b = randn([M, N], (seed, 1)), randn([M, N], (seed, 2))
    i, j = arange(M)[:, None], arange(N)
    left, right = qr(a)[0], qr(b.T)[0].T
    sparse = where(b > 0.5, round(a), 0)
    return [
        a, a * huge, a / huge, 0 * a, ones([M, N]), sparse,
        outer(a[:, 0], b[0]) + outer(b[:, 0], a[0]),
        left @ right,
        left * eps^(2 * arange(K) / K) @ right,
        left * (1 + eps * arange(K)) @ right,
        a * eps^(3 * (i + j) / (M + N)),
        a * eps^(3 * (M + N - i - j) / (M + N)),
        where(j == i or j == i + 1, a * eps^(2 * abs(b)) * (b < 1), 0),
        where(i == j, abs(i - K // 2), abs(i - j) == 1),
    ][kind]
}

fn is_small(error, scale, eps) = all(abs(error) <= 10 * (M + N) * eps * scale)
fn is_orthonormal(q, eps) = is_small(q.T @ q - eye(shape(q, 1)), 1, eps)
END
}

# holds MODEL ROWSxCOLUMNS...: the model's assertions pass at each size, in both precisions.
holds() {
    local model=$1 size
    shift
    write_matrices
    for size; do
        local run=(gradc run "$model" -D "M=${size%x*}" -D "N=${size#*x}" --jit tcc "seeds=$(by_depth 1 2 50)")
        "${run[@]}" eps=2.2e-16 huge=1e290 >stdout || fail "at $size in f64"
        "${run[@]}" eps=1.2e-7 huge=1e30 --float f32 >stdout || fail "at $size in f32"
    done
}

# model_of FILE: the statements on standard input, for each hard matrix `a` with its largest element `size`.
model_of() {
    cat >"$1" <<END
import "matrices.gd"
export fn f(seeds: i32, eps: f64, huge: f64) {
    for trial in range(seeds * KINDS) {
        a = hard_matrix(trial % KINDS, trial, eps, huge)
        size = max(abs(a))
$(cat)
    }
    return seeds
}
END
}

test_eigh() {
    model_of m.gd <<'END'
        w, v = eigh(a)
        assert is_small(v * w @ v.T - tril(a) - tril(a, -1).T, size, eps), "the product"
        assert is_orthonormal(v, eps), "the vectors"
        assert diff(w) >= 0, "the order"
END
    holds m.gd 1x1 2x2 3x3 6x6 21x21 50x50
}

test_svd() {
    model_of m.gd <<'END'
        u, s, vt = svd(a)
        assert is_small(u * s @ vt - a, size, eps), "the product"
        assert is_orthonormal(u, eps) and is_orthonormal(vt.T, eps), "the vectors"
        assert all(diff(s) <= 0) and all(s >= 0), "the order"
END
    holds m.gd 1x1 4x1 2x2 3x3 4x7 21x21 50x40
}

test_qr() {
    model_of m.gd <<'END'
        q, r = qr(a)
        assert is_small(q @ r - a, max(abs(a), axis = 0), eps), "the product, column by column"
        assert is_orthonormal(q, eps) and all(tril(r, -1) == 0), "the factors"
END
    holds m.gd 1x3 3x3 4x7 20x12
}

test_least_squares() {
    model_of m.gd <<'END'
        b, unit = randn(M, trial), where(size > 0, size, 1)
        p, x = pinv(a) * unit, lstsq(a, b) * unit
        a /= unit
        condition = 1 + norm(a) * norm(p)
        assert is_small(a @ p @ a - a, condition, eps) and is_small(p @ a @ p - p, condition * norm(p), eps), "the products"
        assert is_small(a @ p - (a @ p).T, condition, eps) and is_small(p @ a - (p @ a).T, condition, eps), "the symmetries"
        assert is_small(a.T @ (a @ x - b), norm(a) * (norm(a) * norm(x) + norm(b)), eps), "the normal equations"
        assert is_small(x - p @ b, norm(p) * norm(b), eps), "the shortest solution"
END
    holds m.gd 1x1 3x3 4x7 12x9
}

test_expm() {
    model_of m.gd <<'END'
        a = a / where(size > 0, size, 1) * 3.0^(trial % 4 - 1) / sqrt(N)
        w, v = eigh(a + a.T)
        assert is_small(expm(a + a.T) - v * exp(w) @ v.T, exp(w[-1]) * (1 + norm(a)), eps), "a symmetric matrix"
        assert is_orthonormal(expm(a - a.T), eps * (1 + norm(a))), "a skew matrix"
        units = 2.0^(20 * arange(N) // N)
        e = expm(a)
        assert is_small(expm(a * units / units[:, None]) / units * units[:, None] - e, 30 * norm(e) * (1 + norm(a)), eps), "other units"
END
    holds m.gd 1x1 2x2 7x7
}

test_expm_keeps_slow_modes() {
    cat >m.gd <<'END'
export fn f(large: f64) {
    assert abs(expm([[1, large], [0, -1]]) / [[exp(1), large * sinh(1)], [1, exp(-1)]] - triu(ones([2, 2]))) < 1e-13
    assert abs(diag(expm(diag([-large, 1, -40]))) / [1, exp(1), exp(-40)] - [0, 1, 1]) < 1e-13
    return large
}
END
    local large
    for large in 1e3 1e20 1e300; do exits 0 gradc run m.gd "large=$large" --jit tcc; done
}

test_derivatives() {
    cat >m.gd <<'END'
fn with_slope(f, a) {
    y = ravel(f(a))
    return y, grad(sum(sin(y + arange(size(y)))), a)
}
export fn of_eigh(a: f64[2, 4, 4]) = with_slope(eigh, a)
export fn of_svd(a: f64[2, 3, 3], b: f64[2, 4]) = with_slope(svd, a)[1], with_slope(svd, b)[1], ravel(svd(b.T))
export fn of_qr(a: f64[2, 4, 3], b: f64[2, 4]) = with_slope(qr, a)[1], with_slope(qr, b)[1], ravel(qr(b))
export fn of_pinv(a: f64[5, 2], b: f64[2, 4]) = with_slope(fn(a) = pinv(a @ b), a)
export fn of_lstsq(a: f64[4, 2], b: f64[2, 5], y: f64[2, 4, 3]) = with_slope(fn(a) = lstsq(a @ b, y), a)
export fn of_expm(a: f64[2, 3, 3]) = with_slope(fn(a) = expm(2 * a), a)
export fn of_cho_solve(l: f64[2, 3, 3], b: f64[3]) = with_slope(fn(l) = cho_solve(l + 4 * eye(3), b), l)
END
    local name
    for name in eigh svd qr pinv lstsq expm cho_solve; do gradc check m.gd "of_$name" --jit tcc >stdout || fail "$(cat stdout)"; done
}

run_tests "$@"
