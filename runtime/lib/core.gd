# The core: constants, casts, elementwise functions, shapes, products and derivatives.
# The compiler provides the body of each `extern fn`.

# The ratio of a circle's circumference to its diameter.
const pi = 3.141592653589793

# Infinity.
const inf = 1.0 / 0.0

# Not a number.
const nan = abs(inf - inf)

# `x` as a 32-bit float.
extern fn f32(x)

# `x` as a 64-bit float.
extern fn f64(x)

# `x` as an 8-bit integer. A float is truncated and saturates, NaN gives 0, and an integer wraps.
extern fn i8(x)

# `x` as an unsigned byte. A float is truncated and saturates, NaN gives 0, and an integer wraps.
extern fn u8(x)

# `x` as a 16-bit integer. A float is truncated and saturates, NaN gives 0, and an integer wraps.
extern fn i16(x)

# `x` as a 32-bit integer. A float is truncated and saturates, NaN gives 0, and an integer wraps.
extern fn i32(x)

# `x` as a 64-bit integer. A float is truncated and saturates, NaN gives 0, and an integer wraps.
extern fn i64(x)

# Whether `x` is not 0.
extern fn bool(x)

# The absolute value. Its slope at 0 is 0.
extern fn abs(x)

# -1, 0 or 1.
extern fn sign(x)

# The greatest whole number not above `x`.
extern fn floor(x)

# The least whole number not below `x`.
extern fn ceil(x)

# The nearest whole number; halves go to the even one.
extern fn round(x)

# The square root.
extern fn sqrt(x)

# e to the power `x`.
extern fn exp(x)

# `exp(x) - 1`, accurate near 0.
extern fn expm1(x)

# The natural logarithm.
extern fn log(x)

# `log(1 + x)`, accurate near 0.
extern fn log1p(x)

# The sine of `x` radians.
extern fn sin(x)

# The cosine of `x` radians.
extern fn cos(x)

# The tangent of `x` radians.
extern fn tan(x)

# The inverse sine, in radians.
extern fn asin(x)

# The inverse cosine, in radians.
extern fn acos(x)

# The inverse tangent, in radians.
extern fn atan(x)

# The hyperbolic sine.
extern fn sinh(x)

# The hyperbolic cosine.
extern fn cosh(x)

# The hyperbolic tangent.
extern fn tanh(x)

# `1 / (1 + exp(-x))`, without overflow.
extern fn sigmoid(x)

# `log(1 + exp(x))`, without overflow.
extern fn softplus(x)

# The error function.
extern fn erf(x)

# The logarithm of the magnitude of the gamma function.
extern fn lgamma(x)

# The derivative of `lgamma` of order `order + 1`; order 0 is the digamma function.
extern fn polygamma(order, x)

# `x^y`.
extern fn pow(x, y)

# The angle of the point (x, y), from -pi to pi.
extern fn atan2(y, x)

# `sqrt(x^2 + y^2)`, without overflow, and with gradient 0 at 0.
extern fn hypot(x, y)

# The greater of the two. NaN wins, and a tie shares the gradient.
extern fn maximum(a, b)

# The lesser of the two. NaN wins, and a tie shares the gradient.
extern fn minimum(a, b)

# `a` where `c` is true, else `b`. The other side adds exactly 0 to every derivative.
extern fn where(c, a, b)

# `a * b`, but 0 if either is 0, even against NaN or infinity.
extern fn mul_or_zero(a, b)

# The exclusive or of the 32 bits of two integers.
extern fn xor(a, b)

# The 32 bits of `a`, taken as unsigned, moved right by 0 to 31 places.
extern fn shift_right(a, bits)

# The upper half of the 64-bit product of two 32-bit integers, taken as unsigned.
extern fn mul_high(a, b)

# The sum over an axis, a list of axes, or all axes and fields.
extern fn sum(x, axis = None, keepdims = false)

# The greatest element, over `axis` given by name; `max(a, b)` is `maximum(a, b)`.
extern fn max(x, other = None, axis = None, keepdims = false)

# The least element, over `axis` given by name; `min(a, b)` is `minimum(a, b)`.
extern fn min(x, other = None, axis = None, keepdims = false)

# The counts that a `for` runs over, up to but without `stop`; `range(n)` starts at 0.
extern fn range(start, stop = None, step = 1)

# Evenly spaced numbers, up to but without `stop`; `arange(n)` starts at 0.
extern fn arange(start, stop = None, step = 1)

# Zeros of the working float type.
extern fn zeros(shape)

# Ones of the working float type.
fn ones(shape) = ones_like(zeros(shape))

# A tensor whose every element is `v`.
fn full(shape, v) = broadcast_to(v, shape)

# Zeros with the shape and type of `x`.
extern fn zeros_like(x)

# `n` rows of zeros, each like `row`, to fill in by index and return. `n` may be a run-time length.
extern fn new_rows(n, row)

# Ones with the shape and type of `x`.
extern fn ones_like(x)

# The array in a .npy file, relative to this file, as a constant of the file's type.
extern fn load(path)

# The sizes of `x` as a tuple, or the size of one axis.
extern fn shape(x, axis = None)

# The number of axes.
extern fn rank(x)

# The number of elements.
extern fn size(x)

# The length of the first axis, or of a tuple or a range.
extern fn len(x)

# The same elements, in row-major order, in another shape; one size may be -1.
extern fn reshape(x, shape)

# `x` with its axes in the given order, or else reversed.
extern fn transpose(x, axes = None)

# `x` repeated to that shape.
extern fn broadcast_to(x, shape)

# A list or tuple of tensors, joined along an axis that they have.
extern fn concat(parts, axis = 0)

# A list or tuple of tensors of one shape, joined along a new axis.
extern fn stack(parts, axis = 0)

# A sum of products in NumPy's notation: `einsum("ij,jk->ik", a, b)`.
extern fn einsum(spec, ...)

# The matrix product `a @ b`.
fn matmul(a, b) = a @ b

# The `x` for which `a @ x` is the vector or matrix `b`, with partial pivoting.
fn solve(a, b) = _solve(a, b, None)

# Like `solve`, reading only the lower or the upper triangle of `a`.
fn solve_triangular(a, b, lower = true) = _solve(a, b, lower)

# The lower triangular `l` for which `l @ l.T` is the positive definite `a`.
fn cholesky(a) {
    if rank(a) <= 2 { return _cholesky_one(a) }
    return reshape([_cholesky_one(matrix) for matrix in _matrices(a)], shape(a))
}

fn _det(a) {
    if rank(a) <= 2 { return _det_one(a) }
    return reshape([_det_one(matrix) for matrix in _matrices(a)], shape(a)[:-2])
}

fn _matrices(a) = reshape(a, concat([size(zeros(shape(a)[:-2])), shape(a)[-2:]]))

fn _solve(a, b, lower) {
    assert rank(a) >= 2 and rank(b) >= 1, _text("cannot solve ", _type(a), " for ", _type(b))
    assert shape(a, -2) == shape(b, -min(rank(b), 2)),
        _text("cannot solve ", _type(a), " for ", _type(b), ": the numbers of rows differ")
    columns = b
    if rank(b) == 1 { columns = b[:, None] }
    if rank(a) == 2 and rank(columns) == 2 {
        x = _solve_one(a, columns, lower)
    } else {
        x = _solve_batch(a, columns, lower)
    }
    if rank(b) == 1 { return x[..., 0] }
    return x
}

fn _solve_batch(a, b, lower) {
    batch = shape(zeros(shape(a)[:-2]) + zeros(shape(b)[:-2]))
    b = broadcast_to(b, concat([batch, shape(b)[-2:]]))
    if size(b) == 0 { return _like(b, _real(a)) }
    left, right = _matrices(broadcast_to(a, concat([batch, shape(a)[-2:]]))), _matrices(b)
    return reshape([_solve_one(left[i], right[i], lower) for i in range(shape(left, 0))], shape(b))
}

# The gradient of the scalar `y` by the variable `x`, shaped like `x`; a tuple for several.
# Of a function, `grad(f, position = 0)` is a function: its partial derivative.
extern fn grad(y, x, ...)

# The derivative of `y` by the variable `x`: the shape of `y`, then that of `x`; a tuple for several.
# Also `jacobian(f, position = 0)`.
extern fn jacobian(y, x, ...)

# `jacobian(grad(y, x), x)`.
# Also `hessian(f, position = 0)`.
extern fn hessian(y, x)

# The change in `y` when the variable `x` moves along `dx`: a forward product.
extern fn jvp(y, x, dx)

# The gradient of `sum(y * dy)` by the variable `x`, with `dy` held fixed: a reverse product.
extern fn vjp(y, x, dy)

# The value of `e`, with no derivative.
extern fn stop_gradient(e)

# The first's value with the second's derivative.
extern fn with_gradient(value, like)

# `e`; what is computed inside the brackets is recomputed in the backward pass, not stored.
extern fn checkpoint(e)

# What follows is private to the library.

# The arguments of `grad`, `jacobian` and `hessian` when the first is a function.
extern fn _partial(f, position = 0)

# For one matrix `a`; `lower` is None unless it is triangular.
extern fn _solve_one(a, b, lower)

# For one matrix.
extern fn _cholesky_one(a)

# For one matrix.
extern fn _det_one(a)

# A view in which `axis` counts windows and a new last axis runs within each.
extern fn _window(x, axis, size, stride = 1, dilation = 1)

# `widths` broadcasts to a pair, before and after, for each axis.
extern fn _pad(x, widths, value)

# `i`, after a range error unless all of it lies in 0..n-1.
extern fn _check_index(i, n)

# Floats as they are; anything else as the working float.
extern fn _real(x)

# `x` in the element type of `other`.
extern fn _like(x, other)

# "tensor", "tuple", "struct", "None", "string", "function" or "range".
extern fn _kind(x)

# The element type, as "f32".
extern fn _dtype(x)

# The whole type, as "f32[2, 3]".
extern fn _type(x)

# Whether the elements are floats.
extern fn _is_float(x)

# Whether the value is known at compile time.
extern fn _is_constant(x)

# The tensors of a struct or tuple, as a flat tuple.
extern fn _leaves(x)

# The structure of `like`, with the tuple `leaves` for its own.
extern fn _with_leaves(like, leaves)

# `f` applied field by field; an argument that has no fields goes to each.
extern fn _map(f, ...)

# A tuple of axes of `x` counted from 0, from a number, a list, or None for all.
extern fn _axes(x, axis)

# A number, list or tuple of compile-time integers, as a tuple.
extern fn _sizes(s)

# One string: strings as they are, short constants by value, and the rest by type.
extern fn _text(...)
