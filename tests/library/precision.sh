# A model in f32 and i32 never computes in 64 bits, whatever it calls.
. "$(dirname "$0")/../support/test.sh"

stays_narrow() {
    echo "export fn f(param v: f32[3], param m: f32[3, 3], param x: f32[2, 40, 40], i: i32[3], n: i32) = $1" >m.gd
    gradc build m.gd --target mcu 2>stderr
    [ ! -s stderr ] || fail "$(cat stderr)"
    # The high half of a 32-bit product is one instruction, but C spells it with uint64_t.
    ! grep -E '\b(double|int64_t)\b' m.c
}

while read -r calls; do
    run_test "$calls" stays_narrow "$calls"
done <<'END'
rsqrt(x), clip(x, -1, 0.5), clip(i, 0, n), isfinite(x), relu(x), leaky_relu(x), elu(x), gelu(x), log_sigmoid(i)
mean(i), var(x), prod(x, 1), norm(x), norm(i), logsumexp(x), argmax(x, -1), cumsum(x, -1), cumprod(i, -1), any(x), all(i)
eye(40) * x, linspace(0, 1, 4000) * n, linspace(v[0], 2, 40), pad(x, 1), flip(x, 1), one_hot(i, 4000)
take_along_axis(m, i[None], 0), tril(x, n), diag(x[0, 0]), inv(x), det(m), trace(x[0]), cross(v, i)
rand(4000, n), randn([40, 40], (n, 1)), randn([4000], 7) * n
interp(x, [0, 1, 2.5, 4], [1, 0, 2, 3]), interp(n, v, v), so3_log(so3_exp(m))
softmax(x), log_softmax(x), quiet_softmax(x), layer_norm(x), max_pool2d(x, 3, 2, 1), avg_pool1d(x, 2)
conv2d(x, x[None, :, :3, :3], padding = 1), mse(v, i), huber(v, i), sigmoid_cross_entropy(v, i > 0)
softmax_cross_entropy(m, i), cross_entropy(m, m), cross_entropy_with_logits(m, m), adam(v, v, v, v, n)[0]
cbrt(v), exp2(i), log2(v), log10(v), asinh(v), acosh(v), atanh(v), erfc(v), sinc(x), logaddexp(v, i), isinf(v), std(x, ddof = n)
sort(x), median(m), quantile(v, [0.1, 0.5]), searchsorted(v, m), diff(x), roll(x, n), repeat(v, [1, 0, 2]), kron(m, eye(2))
ravel((rfft(x), irfft(v, v, 74), fft(tile(i, 3001)), convolve(v, [1, 0.5]), polyval([1, 0.5, 2], v)))
se3_log(se3_exp(concat([v, v]))), quat_to_rotvec(quat_from_matrix(m)), attention(m, m, m), rms_norm(x), dropout(x, 0.1, n)
END
echo "1..$test_count"
