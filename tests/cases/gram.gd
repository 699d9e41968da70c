# Products of a tensor with itself, of which only some are Gram matrices. Each is long enough for that to matter.

fn spread(v, sizes) = reshape(sin(arange(prod(sizes))^2 * 0.37 + tile(v, prod(sizes) // 3)), sizes)
fn score(m) = sum(sin(m / 4 + reshape(arange(size(m)), shape(m))))

export fn symmetric(param v: f64[3]) {
    x, batch = spread(v, [9, 24]), spread(v, [2, 3, 4, 24])
    return [score(x @ x.T), score(tril(x @ x.T)), score(spread(v, [24, 9]).T @ spread(v, [24, 9])),
            score(einsum("nijk,nlmk->imnlj", batch, batch))]
}

export fn lookalikes(param v: f64[3]) {
    x, cube, wide = spread(v, [24, 24]), spread(v, [8, 6, 6]), spread(v, [8, 8, 24])
    return [score(x @ x), score(x @ flip(x, 0).T), score(x @ flip(x, 1).T),
            score(einsum("ijk,lkj->il", cube, cube)), score(einsum("ijk,jlk->ijl", wide, wide)),
            score(einsum("ijk,jik->ij", wide, wide))]
}
