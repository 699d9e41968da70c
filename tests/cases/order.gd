# Sorting, searching and arranging, against NumPy.

export fn stable(x: f32[2, 37]) = argsort(x), round(sort(x)), argsort(x[:, :9]), argsort(x[:, :3], 0), argsort(x[:, :17], None), round(median(x, 1))

export fn unread_adds_nothing(param x: f64[20]) = sort(sqrt(x))[1] + sort(sqrt(x[:4]))[0]

export fn shares(param x: f64[2, 3, 4], param q: f64[2]) = ravel((quantile(x, q, 1), median(x, [0, 2], true), quantile(x, 1)))

export fn places(a: f64[7], v: f64[2, 3]) = searchsorted(a, v), searchsorted(a, v, "right"), searchsorted(a[:0], v[0, 0])

export fn arranged(m: i32[2, 3], shift: i32) =
    roll(m, shift), roll(m, [shift, 1], [1, 0]), repeat(m, [2, 0, 1], 1), repeat(m, 2, 0), diff(m, 2), diff(m > 0, axis = 0),
    moveaxis(expand_dims(m, [0, -1]), [0, 1], [-1, 2]), squeeze(m[None, :1], 0), swapaxes(m[None], 0, -1), split(m, 3, -1)[2]

export fn assembled(m: i32[2, 3]) =
    diag(m, 1), diag(m, -1), diag(m[0], -2), eye(2, 3, 1), kron(m, m[0]), kron(m[:, None], m.T[:2]), matrix_power(m[:, :2], 5),
    matrix_power(m[:, 1:], -2), block([[m, m[:, :1]], [m[0], 7]]), block([[m[None], m[None, :, :1]]])

# Few enough to be selected: ties, infinities, and rows that run out of numbers.
export fn first_few(x: f32[3, 20], n: i32[20, 2]) =
    top_k(x, 5)[1], top_k(x, 5, largest = false)[1], top_k(n, 4, 0)[1], top_k(n, 4, 0, false)[0]
