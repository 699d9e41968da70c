# Large products. Those named `skips...` should skip zeros, and no others. Those named `transposes...` should do
# that in a copy of its own.

export fn skips_in_whole_blocks(a: f32[64, 128], b: f32[128, 128]) = relu(a) @ b

export fn skips_with_all_remainders(a: f32[51, 167], b: f32[167, 243], bias: f32[243]) {
    return relu(a) @ b + bias
}

export fn skips_with_one_term_over(a: f64[49, 129], b: f64[65, 129]) = maximum(a, 0) @ b.T

export fn skips_in_the_second_factor(a: f32[140, 96], b: f32[96, 50]) = a @ relu(b)

export fn skips_in_blocks_of_rows(a: f64[531, 100], b: f64[100, 70]) = tanh(relu(a) @ b / 9)

export fn skips_over_joined_axes(a: f32[5, 11, 100], b: f32[100, 130]) = relu(a) @ b

export fn skips_all(a: f32[48, 96], b: f32[96, 128]) = relu(a - 2) @ b + 1

export fn skips_none(a: f32[48, 130], b: f32[130, 128]) = relu(a + 2) @ b

export fn skips_in_a_loop(h: f64[48, 96], w: f64[3, 96, 96]) {
    for layer in w { h = relu(h) @ layer / 4 }
    return h
}

export fn skips_in_gradients(param v: f32[130, 140], param w: f32[140, 129], x: f32[97, 130]) {
    return sum(sin(relu(relu(x @ v / 8) @ w / 8))) / 64
}

export fn skips_in_an_update(inout w: f64[70, 50], x: f64[100, 70], y: f64[100, 50]) -> f64 {
    loss = sum(relu(x @ w) * y)
    w -= 0.1 * grad(loss, w)
    return loss
}

export fn narrow(a: f32[64, 128], b: f32[128, 10]) = relu(a) @ b

export fn batched(a: f32[2, 48, 96], b: f32[2, 96, 128]) = relu(a) @ b

export fn only_cleaned(a: f32[48, 96], b: f32[96, 128]) = where(isnan(a), 0, a) @ b

export fn transposed_afterwards(a: f32[37, 40], b: f32[256, 40], bias: f32[256]) = a @ b.T + bias

export fn transposed_after_blocks(a: f64[48, 700], b: f64[128, 700]) = a @ b.T

export fn in_several_depths(a: f32[70, 2100], b: f32[2100, 80]) = a @ b / 8

export fn in_slabs_of_short_rows(a: f32[19, 811], b: f32[811, 131], bias: f32[131]) = a @ b / 8 + bias

export fn in_slabs_for_few_rows(a: f64[3, 70], b: f64[70, 512]) = tanh(a @ b / 8)

export fn with_long_rows_cut(a: f32[9, 3011], b: f32[13, 3011], bias: f32[13]) = tanh(a @ b.T / 32 + bias)

export fn with_long_rows_cut_in_a_batch(a: f64[2, 5, 1024], b: f64[2, 6, 1024]) {
    return einsum("nik,njk->nij", a, b) / 32
}

export fn with_long_rows_cut_in_a_triangle(a: f64[11, 700]) = tril(a @ a.T) / 32

export fn copies_aliasing_scalars(a: f32[33, 1024], b: f32[33, 19]) = a[:, 5:700].T @ b / 4

export fn copies_aliasing_scalars_for_an_update(inout w: f64[512, 24], x: f64[17, 512]) -> f64 {
    loss = sum(sin(x @ w / 16))
    w -= 0.1 * grad(loss, w)
    return loss
}

export fn with_eight_columns(a: f32[100, 512], b: f32[512, 8]) = a @ b / 16

export fn in_a_stack_of_layers(param w: f32[5, 34, 34], param x: f32[34]) {
    for layer in w { for _ in range(12) { x = tanh(layer @ tanh(layer @ x / 4) / 4 + 0.1) } }
    return x
}

export fn transposes_what_it_sums(x: f32[50, 70], y: f32[70, 50]) = sum(sin(x) * y.T, 1)

export fn transposes_what_it_stores(x: f32[50, 70]) = (sin(x) * exp(x), tanh(sin(x)).T)
