# The cost of K centroids for N points of D dimensions, and Newton's direction for them.

const N
const K
const D

export fn cost(points: f64[N, D], centroids: f64[K, D]) -> f64 =
    sum([min(sum((centroids - point)^2, axis = 1)) for point in points])

# The Hessian is diagonal, so its product with ones is all of it.
export fn dir(points: f64[N, D], centroids: f64[K, D]) -> f64[K, D] {
    slope = grad(cost(points, centroids), centroids)
    return slope / jvp(slope, centroids, ones([K, D]))
}
