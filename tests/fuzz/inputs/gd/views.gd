export fn f(param x: f32[1, 2, 4, 4], param w: f32[3, 2, 2, 2], ids: i64[3]) -> f32 {
    h = flatten(max_pool2d(conv2d(x, w, padding = 1), 2))
    h[ids] += cumsum(h[1:4])
    return mean(concat((h[None, ...], pad(h[2:], 1)[None]), axis = 0)) % 3
}
