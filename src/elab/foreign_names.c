#include "elab/foreign_names.h"

#include "base/text.h"

typedef struct {
    const char *names, *advice;
} ForeignNames;

static const ForeignNames habits[] = {
    {"True", "write 'true'"},
    {"False", "write 'false'"},
    {"null NULL nil", "write 'None'"},
    {"np numpy torch jnp jax math", "the library is always in scope: write sin(x)"},
    {"float double", "the float casts are f32(x) and f64(x)"},
    {"int", "the integer casts are i32(x) and i64(x)"},
    {"array tensor", "a list is already a tensor: [1.0, 2.0]"},
    {"enumerate zip", "write 'for i in range(N)', and index with it"},
    {"ln", "the natural logarithm is log(x)"},
    {"e", "Euler's number is exp(1)"},
    {"linalg nn", "the library has no modules: write solve(a, b), or relu(x)"},
    {"float32 float64 int32 int64", "the casts are f32(x), f64(x), i32(x) and i64(x)"},
    {"vmap", "write a comprehension: [f(row) for row in x]"},
    {"scan fori_loop", "write a 'for', which stays a loop in the C"},
    {"value_and_grad", "compute the value, then its gradient: y = f(x); g = grad(y, x)"},
    {"jacfwd jacrev", "write jacobian(f(x), x), which chooses the cheaper mode"},
    {"detach", "write stop_gradient(x)"},
    {"_", "'_' discards what is bound to it"},
    {"newaxis unsqueeze atleast_1d atleast_2d atleast_3d",
     "an axis is added by x[:, None], or by expand_dims(x, axis)"},
};

static const ForeignNames functions[] = {
    {"absolute fabs", "write abs(x)"},
    {"arcsin arccos arctan arctan2", "write asin(x), acos(x), atan(x) or atan2(y, x)"},
    {"arcsinh arccosh arctanh", "write asinh(x), acosh(x) or atanh(x)"},
    {"add subtract multiply divide true_divide negative reciprocal",
     "write the operator: a + b, a - b, a * b or a / b"},
    {"floor_divide mod remainder divmod", "write a // b or a % b"},
    {"fmod", "write sign(a) * (abs(a) % abs(b))"},
    {"power float_power", "write a^b"},
    {"square", "write x^2"},
    {"equal not_equal less less_equal greater greater_equal",
     "write the operator, such as a == b or a < b"},
    {"logical_and logical_or logical_not logical_xor", "write a and b, a or b, not a, or a != b"},
    {"rint around", "write round(x)"},
    {"trunc fix", "write sign(x) * floor(abs(x))"},
    {"copysign", "write where(b < 0, -abs(a), abs(a))"},
    {"heaviside", "write where(x == 0, value, x > 0)"},
    {"clamp", "write clip(x, lo, hi)"},
    {"fmax fmin", "write where(isnan(b) or a > b, a, b), or with < for the lesser"},
    {"amax amin", "write max(x, axis = ...) or min(x, axis = ...)"},
    {"ptp", "write max(x) - min(x)"},
    {"average", "write mean(x), or with weights sum(w * x) / sum(w)"},
    {"percentile", "write quantile(x, q / 100)"},
    {"nansum nanmean nanmax nanmin nan_to_num", "replace the NaNs first: where(isnan(x), 0, x)"},
    {"count_nonzero", "write sum(x != 0)"},
    {"nonzero argwhere flatnonzero unique compress extract",
     "its shape would depend on the values; mask with where(c, x, 0)"},
    {"isclose allclose",
     "write abs(a - b) <= atol + rtol * abs(b), within all(...) for one answer"},
    {"array_equal", "write all(a == b)"},
    {"deg2rad radians", "write x * (pi / 180)"},
    {"rad2deg degrees", "write x * (180 / pi)"},
    {"logaddexp2", "write logaddexp(a * log(2), b * log(2)) / log(2)"},
    {"expit", "write sigmoid(x)"},
    {"logit", "write log(p) - log1p(-p)"},
    {"gammaln", "write lgamma(x)"},
    {"gamma factorial", "for x > 0, gamma is exp(lgamma(x)), and a factorial exp(lgamma(n + 1))"},
    {"xlogy", "write mul_or_zero(x, log(y))"},
    {"ndtr", "write erfc(-x / sqrt(2)) / 2"},
    {"concatenate cat hstack vstack dstack column_stack append",
     "write concat([a, b], axis), or stack([a, b], axis)"},
    {"array_split hsplit vsplit dsplit unstack chunk", "write split(x, positions, axis)"},
    {"fliplr flipud", "write flip(x, axis)"},
    {"rot90", "write flip(x, 1).T"},
    {"permute permute_dims", "write transpose(x, axes)"},
    {"ndim", "write rank(x)"},
    {"take gather", "index with the integers: x[ids], or take_along_axis(x, ids, axis)"},
    {"identity", "write eye(n)"},
    {"empty empty_like", "write zeros(shape) or zeros_like(x)"},
    {"full_like", "write zeros_like(x) + v"},
    {"copy asarray", "every value is a copy already: write b = a"},
    {"tri", "write tril(ones([n, m]))"},
    {"diagonal diagflat", "write diag(x, k)"},
    {"logspace geomspace", "write 10^linspace(a, b, n), or exp(linspace(log(a), log(b), n))"},
    {"meshgrid", "broadcast the two instead: x[None, :] and y[:, None]"},
    {"vander", "write x[:, None]^arange(n - 1, -1, -1)"},
    {"inner vdot", "of two vectors, write dot(a, b)"},
    {"vecdot", "write sum(a * b, -1)"},
    {"matvec vecmat", "write a @ b"},
    {"matrix_transpose", "write x.T"},
    {"vector_norm matrix_norm", "write norm(x, axis)"},
    {"loadtxt genfromtxt fromfile",
     "a constant is read by load(\"table.npy\"), and a run's data by --data"},
    {"astype", "a type's name is its cast: f32(x)"},
    {"tensordot", "write an einsum"},
    {"eig eigvals", "eigh(a) takes a symmetric matrix; nothing takes a general one"},
    {"eigvalsh", "write eigh(a)[0]"},
    {"solve_ivp ode45 ode15s",
     "write odeint(fn(x, t) = rate, x0, times), perhaps with stiff = true"},
    {"fsolve root_scalar brentq rootfinder", "write root(fn(x) = residual, x0)"},
    {"matrix_exp", "write expm(a)"},
    {"cholesky_solve cho_factor", "write cho_solve(cholesky(a), b)"},
    {"svdvals", "write svd(a)[1]"},
    {"cov", "write d = x - mean(x, 1, true); d @ d.T / (shape(x, 1) - 1)"},
    {"corrcoef", "write d = x - mean(x, 1, true); d /= norm(d, 1, true); d @ d.T"},
    {"polyfit", "write lstsq(x[:, None]^arange(degree, -1, -1), y)"},
    {"correlate", "write convolve(a, flip(v, -1), mode)"},
    {"gradient", "a derivative is grad(y, x); central differences are (x[2:] - x[:-2]) / 2"},
    {"trapz trapezoid", "write sum(diff(x) * (y[1:] + y[:-1])) / 2"},
    {"digitize", "write searchsorted(bins, x, \"right\")"},
    {"bincount histogram", "write counts = zeros(n); counts[ids] += 1"},
    {"real imag conj conjugate angle complex",
     "a complex value is two tensors, re and im; its angle is atan2(im, re)"},
    {"fft2 ifft2 fftn ifftn rfft2 irfft2",
     "transform one axis at a time: re, im = fft(re, im); fft(re.T, im.T)"},
    {"fftshift ifftshift", "write roll(x, n // 2, -1), and to undo it roll(x, -(n // 2), -1)"},
    {"fftfreq", "write ((arange(n) + n // 2) % n - n // 2) / (n * d)"},
    {"rfftfreq", "write arange(n // 2 + 1) / (n * d)"},
    {"hanning", "write 0.5 - 0.5 * cos(linspace(0, 2 * pi, n))"},
    {"hamming", "write 0.54 - 0.46 * cos(linspace(0, 2 * pi, n))"},
};

static const char functions_without_advice[] =
    "apply_along_axis apply_over_axes argpartition bartlett beta betaln bitwise_and bitwise_or "
    "bitwise_xor blackman bitwise_not bmat broadcast_arrays broadcast_shapes choose cond "
    "cumulative_sum cumulative_prod dct delete diag_indices dst ediff1d erfcinv erfcx erfinv exp1 "
    "expi fill_diagonal frexp gammainc gcd hfft histogram2d histogramdd i0 i1 idct idst ihfft "
    "indices insert intersect1d invert irfftn iscomplex isin isnat isscalar isneginf isposinf "
    "isreal kaiser lcm ldexp left_shift lexsort logm lu matrix_rank modf multi_dot nanargmax "
    "nanargmin nancumsum nancumprod nanmedian nanpercentile nanprod nanquantile nanstd nanvar "
    "ndtri nextafter partition piecewise place poly polyadd polyder polydiv polyint polymul "
    "polysub positive put putmask put_along_axis ravel_multi_index resize rfftn right_shift "
    "rollaxis roots schur select setdiff1d setxor1d signbit sinm cosm tanm spacing sqrtm tensorinv "
    "tensorsolve toeplitz tril_indices trim_zeros triu_indices union1d unravel_index unwrap zeta";

static const char *advice_in(const ForeignNames *table, int count, const char *name) {
    for (int i = 0; i < count; i++)
        if (is_among(name, table[i].names)) return table[i].advice;
    return NULL;
}

const char *foreign_name_advice(const char *name) {
    const char *advice = advice_in(habits, COUNT_OF(habits), name);
    return advice ? advice : advice_in(functions, COUNT_OF(functions), name);
}

bool is_missing_function(const char *name) {
    return advice_in(functions, COUNT_OF(functions), name) ||
           is_among(name, functions_without_advice);
}
