# Long f32 sums of a constant, which drift furthest when added one after another.

fn filled(x, dims) = broadcast_to(x + 1e-30 * arange(dims[0] * dims[1]), [1, dims[0] * dims[1]])
fn table(x, dims) = reshape(filled(x, dims), dims)

export fn ragged_sum(x: f32) = sum(filled(x, [3000017, 1]))
export fn column_sums(x: f32) = sum(table(x, [300007, 3]), 0)
export fn row_sums(x: f32) = sum(table(x, [3, 300007]), 1)
export fn cropped_sum(x: f32) = sum(table(x, [1500, 700])[:, 1:])
export fn narrow_sum(x: f32) = sum(table(x, [300007, 4])[:, 1:])
export fn long_dot(x: f32) = dot(filled(x, [3000017, 1])[0], filled(2 * x, [3000017, 1])[0])
export fn long_gradient(param x: f32) = sum((x + 1e-30 * arange(1000003))^2)
