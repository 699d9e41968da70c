# A determinant by Laplace's expansion along the first row, with all of its N! terms.

const N

fn expand(a) {
    n = len(a)
    if n == 1 { return a[0, 0] }
    total = 0
    for j in range(n) {
        others = arange(n - 1) + (arange(n - 1) >= j)
        minor = a[1:, others]
        # A tape of every term would take gigabytes.
        if n == 8 { cofactor = checkpoint(expand(minor)) } else { cofactor = expand(minor) }
        total += (1 - 2 * (j % 2)) * a[0, j] * cofactor
    }
    return total
}

export fn primal(A: f64[N, N]) -> f64 = expand(A)
export fn gradient(A: f64[N, N]) -> f64[N, N] = grad(primal(A), A)
