# Transforms and sorting at many lengths, each against its definition, and the cases of this folder.
. "$(dirname "$0")/../support/test.sh"

# holds MODEL N...: at each length, the model's assertions pass.
holds() {
    local model=$1 length
    shift
    for length; do
        gradc run "$model" -D "N=$length" seed=1 --jit tcc >stdout || fail "at length $length"
    done
}

test_transforms() {
    cat >m.gd <<'END'
const N
fn agree(a, b) = all(abs(ravel(a) - ravel(b)) < 2e-14 * sqrt(N))

export fn f(seed: i32) {
    re, im = randn([2, N], (seed, 1)), randn([2, N], (seed, 2))
    k = arange(0, N, 1 + N // 64)
    angle = 2 * pi / N * (arange(N)[:, None] * k % N)
    c, s = cos(angle), sin(angle)
    a, b = fft(re, im)
    assert agree((a[:, k], b[:, k]), (re @ c + im @ s, im @ c - re @ s)), "fft"
    assert agree(ifft(a, b), (re, im)), "ifft"
    a, b = fft(re)
    half = rfft(re)
    assert agree(half, (a[:, :N // 2 + 1], b[:, :N // 2 + 1])), "rfft"
    assert agree(irfft(half[0], half[1], N), re), "irfft"
    return sum(a)
}
END
    holds m.gd 1 2 3 4 6 16 31 45 74 128 1024 2053 8400
}

test_sorting() {
    cat >m.gd <<'END'
const N
export fn f(seed: i32) {
    x = round(sqrt(N) * randn(N, seed))
    order = argsort(x)
    sorted, visits = x[order], zeros(N)
    visits[order] += 1
    assert all(visits == 1), "not a permutation"
    assert all(diff(sorted) > 0 or diff(sorted) == 0 and diff(order) > 0), "not in stable order"
    first, end = searchsorted(sorted, x), searchsorted(sorted, x, "right")
    assert all(sorted[first] == x and sorted[end - 1] == x), "misplaced"
    assert all((first == 0 or sorted[maximum(first - 1, 0)] < x) and (end == N or sorted[minimum(end, N - 1)] > x)), "not the ends"
    return sum(sorted)
}
END
    holds m.gd 1 2 16 17 32 33 1000 100001
}

# These are too slow to compile for every target, or lie where finite differences cannot follow.
test_values() {
    BUILD_DIR=$BUILD_DIR TEST_DEPTH=$(by_depth quick quick full) \
        "$BUILD_DIR/tests/cases/run" "$SOURCE_DIR"/tests/library/*.json
}

run_tests "$@"
