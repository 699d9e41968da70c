# What goes into a tape, and how. tests/lower/tapes.c compares each with its unoptimised code.

export fn inner_tapes(param p: f64[3], param x: f64[300]) -> f64 {
    total = 0.0
    for v in x {
        r = v
        for _ in range(12) { r = p[0] * r / (1 + r^2) + p[1] * v }
        if abs(r) < 0.3 { total += r^2 } else { total += p[2] * r }
    }
    return total
}

export fn items_taped_and_reversed_together(p: f64[3], x: f64[300]) {
    total = inner_tapes(p, x)
    return total, grad(total, p, x)
}

export fn total_needed_first(p: f64[3], x: f64[300]) = grad(sin(inner_tapes(p, x) / 50), p, x)

export fn three_levels(param w: f64[5, 9, 10, 20], param x: f64[20]) {
    for block in w {
        for group in block {
            for row in group { x = sin(x * row + 0.5) }
            x = x[::-1]
        }
        x = x * x
    }
    return x
}

export fn gates(param w: f32[19, 57], param xs: f32[12, 57]) {
    h = zeros(19)
    for a in xs {
        g = h @ w
        h = sigmoid(a[:19] + g[:19]) * tanh(a[19:38] + g[19:38]) + a[38:] * g[38:] / 9
    }
    return h
}

export fn pooled(param x: f32[3, 5, 22, 18], param k: f32[7, 5, 3, 3]) =
    max_pool2d(relu(conv2d(max_pool2d(relu(x * 2 - 1), 3, 1, 1), k)), 2)

export fn signs(param x: f32[70, 301], param y: f64[9000]) = (sum(relu(x - 0.5), 0), sum(abs(y * 3 + 1)))

export fn bytes(x: f32[9, 37], mask: i32[9, 37]) {
    small, signed = u8(30 * mask), i8(20 * mask - 100)
    for _ in range(10) { small, signed = where(x > 0, small, u8(signed)), where(x < 0.5, signed, i8(small)) }
    return f32(small) * x + f32(signed), f64(signed), f32(i16(small))
}

# The unselected points are infinite, so that a tile must start again with its masks.
export fn nearest(points: f64[400, 8], centres: f64[50, 8]) {
    points = where(points[:, :1] > 0.9, inf, points)
    return grad(sum(min(sum((points[:, None] - centres)^2, -1), axis = 0)), centres)
}
