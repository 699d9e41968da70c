# Small recurrent layers. A name says if the plain function has a product that is `staggered`, or
# `sunk` into its loop, or whose terms are `paired`.

fn cell(h, a, g) {
    n = size(h)
    r, z = sigmoid(a[:n] + g[:n]), sigmoid(a[n:2 * n] + g[n:2 * n])
    return (1 - z) * tanh(a[2 * n:] + r * g[2 * n:]) + z * h
}

export fn staggered_sunk_paired(param wx: f32[3, 48], param wh: f32[16, 48], xs: f32[40, 3]) {
    h = zeros(16)
    for a in xs @ wx { h = cell(h, a, h @ wh / 4) }
    return h
}

export fn staggered_paired_transposed(param h: f64[16], param wh: f64[48, 16], xs: f64[9, 48]) {
    for a in xs { h = cell(h, a, wh @ h / 4) }
    return h
}

export fn staggered_in_the_middle(param h: f32[16], param wh: f32[16, 48], xs: f32[6, 48]) {
    for a in xs {
        g = a + h @ wh / 4
        h = sigmoid(g[:16]) * tanh(g[32:] * sigmoid(g[16:32]))
    }
    return h
}

# Backward reads the rows again.
export fn sunk_only_without_a_tape(param wx: f64[2, 12], param wh: f64[12, 12], xs: f64[20, 2]) {
    h = zeros(12)
    for a in xs @ wx { h = tanh(a * (h @ wh) + a) }
    return h
}

export fn sunk_until_a_break(param wx: f32[2, 20], param wh: f32[20, 20], xs: f32[7, 2]) {
    h = zeros(20)
    for a in xs @ wx {
        h = tanh(a + h @ wh / 4)
        if h[0] > 0.2 { break }
    }
    return h
}

export fn staggered_but_rows_read_later(param wx: f32[2, 48], param wh: f32[16, 48], xs: f32[6, 2]) {
    inputs = xs @ wx
    h = zeros(16)
    for a in inputs {
        g = a + h @ wh / 4
        h = sigmoid(g[16:32]) * tanh(g[32:] * sigmoid(g[:16]))
    }
    return h + inputs[2, :16]
}

export fn rows_read_backwards(param wx: f64[2, 12], param wh: f64[12, 12], xs: f64[20, 2]) {
    inputs = xs @ wx
    h = zeros(12)
    for t in range(20) { h = tanh(inputs[19 - t] + h @ wh / 3) }
    return h
}

export fn paired_with_part_of_a_vector(param h: f32[28], param w: f32[28, 28]) {
    for _ in range(10) { h = sin(w @ h / 3) }
    return h
}

export fn odd_terms(param h: f32[21], param w: f32[21, 21]) {
    for _ in range(10) { h = sin(w @ h / 3) }
    return h
}
