# A library function refuses a bad argument at the user's call, and says why.
. "$(dirname "$0")/../support/test.sh"

refuses() {
    echo "export fn f(v: f32[4], m: f32[2, 3], x: f32[1, 2, 5, 5], i: i32[2], n: i32) = $1" >m.gd
    exits 1 gradc build m.gd
    grep -q '^m.gd:1:[0-9]*: error:' stderr || fail "not reported in the model: $(cat stderr)"
    contains stderr "$2"
}

while IFS='|' read -r call message; do
    run_test "$call" refuses "$call" "$message"
done <<'END'
argmax(v[:0])|an axis of length 0
cumsum(m, [0, 1])|`axis` must be one number
eye(n)|`n` must be an integer that is known at compile time
linspace(0, 1, -2)|`num` must not be negative, and is -2
take_along_axis(m, i, 1)|as many axes as f32[2, 3], not i32[2]
take_along_axis(m, i[None], 0)|do not broadcast
reverse_reshape(v, [0, 0])|f32[4] has no axis -2
one_hot(v, 3)|integer indices, not f32[4]
rand(3, 0.5)|a seed is an integer or a pair
randn(3, [1, 2, 3])|a seed is an integer or a pair
randn(-1, 0)|must not be negative
dot(m, x)|use `@` or einsum
cross(v, m)|length 3, not f32[4] and f32[2, 3]
diag(x)|a vector or a matrix, not f32[1, 2, 5, 5]
trace(v)|needs a matrix, not f32[4]
tril(v)|only a matrix has a triangle
inv(m)|inv needs a square matrix, not f32[2, 3]
det(v)|det needs a square matrix, not f32[4]
interp(1, v, v[1:])|not f32[4] and f32[3]
interp(v, [2, 1], [0, 1])|increasing order
rk4(v, v, 0, 0.1)|the name of a function
rk4(outer, v, v, 0.1)|the state's shape, f32[4], but the function gives f32[4, 4]
so3_exp(v)|length 3, not f32[4]
so3_log(m)|3 x 3 matrix, not f32[2, 3]
se3_exp(v)|length 6, rotation then translation, not f32[4]
se3_log(m)|4 x 4 matrix, not f32[2, 3]
quat_mul(v, m)|a quaternion [w, x, y, z], not f32[2, 3]
median(v[:0])|no median of no elements
quantile(v, 50)|`q` from 0 to 1
searchsorted(v, 1, "up")|must be 'left' or 'right', not up
diff(v[0])|a derivative is grad(y, x)
squeeze(m, 0)|only an axis of length 1
moveaxis(m, [0, 1], 0)|a destination for each source
roll(v, 0.5, 0)|a whole number of places
repeat(v, [1, 2])|one for each of 4 elements, not 2
split(v, 3)|does not split into 3 equal parts
block([m, m])|[[a, b], [c, d]]
matrix_power(m[:, :2], n)|known at compile time
fft(v, m)|parts of one shape, not f32[4] and f32[2, 3]
rfft(v[0])|a last axis with at least one element
irfft(v[:1], v[:1])|at least 1
convolve(v, v, "wrap")|'full', 'same' or 'valid', not wrap
attention(m, m.T, m)|differ in their features
dropout(v, 10, n)|from 0 to 1, not 10
conv_transpose2d(x, x)|has 2 channels, but the weights f32[1, 2, 5, 5] take 1
conv_transpose2d(x[:, :1], x, output_padding = 1)|less than the stride or the dilation
conv2d(m, x)|an input [batch, channels, height, width], not f32[2, 3]
conv1d(m, x)|weights [filters, channels, length], not f32[1, 2, 5, 5]
conv2d(x, x[:, :1])|has 2 channels, but the weights f32[1, 1, 5, 5] take 1
conv2d(x, x[:, :1], groups = 2)|1 filters do not divide into 2 groups
conv2d(x, x, v)|each of 1 filters, but is f32[4]
conv2d(x, x, stride = 0)|`stride` must be at least 1, not 0
conv2d(x, x, padding = [1, 1, 1])|`padding` must be one number, or one for each of 2 axes
conv2d(x, x, dilation = 2)|does not fit
max_pool2d(v, 2)|cannot pool over 2 axes of f32[4]
avg_pool1d(m, 2, padding = 2)|a window would hold nothing else
mse(v, v[:, None])|one shape, not f32[4] and f32[4, 1]
huber(v, v, 0)|a positive `delta`
sigmoid_cross_entropy(m, i)|one shape, not f32[2, 3] and i32[2]
cross_entropy_with_logits(m, i)|one shape, not f32[2, 3] and i32[2]
softmax_cross_entropy(m, m)|labels must be integers
softmax_cross_entropy(m, n)|one label for each row, not i32
softmax_cross_entropy(v, -1)|range
sgd(v, m, v, 0.1)|`g` must have the shape of the parameter, f32[4], not f32[2, 3]
adam(v, v, v, v, 0)|counts its `step` from 1
END
echo "1..$test_count"
