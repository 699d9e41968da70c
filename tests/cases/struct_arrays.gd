# Arrays of structs. The fields have unequal sizes, so that C pads the structs.

struct Link { mass: f64, kind: i8, com: f32[3] }
struct Arm { gain: f64, links: Link[2] }
struct Point { x: f64, y: f64 }

# given: {"links": [{"mass": 2, "kind": 1, "com": [1, 2, 3]}, {"mass": 5, "kind": -3, "com": [4, 5, 6]}]}
# expect: {"out": -213, "d_links": {"mass": [6, -45], "kind": [0, 0], "com": [[2, 2, 2], [-15, -15, -15]]}}
export fn looped_over(param links: Link[2]) -> f64 {
    total = 0
    for link in links { total += link.mass * link.kind * sum(link.com) }
    return total
}

# given: {"links": {"mass": [2, 5, 7], "kind": [0, 0, 0], "com": [[1, 2, 3], [4, 5, 6], [7, 8, 9]]}, "i": 1}
# expect: {"out": 147, "d_links": {"mass": [4, 22, 14], "com": [[0, 0, 0], [0, 0, 0], [0, 1, 0]]}}
export fn indexed(param links: Link[3], i: i32) {
    return sum(links.mass^2) + links[i].mass * 12 + links[-1].com[1] + len(links[1:]) - 1
}

# given: {"points": {"x": [1, 2, 3], "y": [4, 5, 6]}, "i": 3}
# fails: range error
export fn index_too_far(points: Point[3], i: i32) = points[i].x

# given: {"points": {"x": [1, 2, 3, 4], "y": [5, 6, 7, 8]}, "ids": [3, 0]}
# expect: {"out0": {"x": [4, 2], "y": [8, 6]}, "out1": {"x": [4, 1], "y": [8, 5]}, "out2": {"x": [1, 2, 3, 4, 0], "y": [5, 6, 7, 8, 9]}}
export fn sliced(points: Point[4], ids: i32[2]) = points[::-2], points[ids], concat([points, Point(0, 9)])

# given: {"links": {"mass": [2, 5, 7], "kind": [1, 2, 3], "com": [[1, 2, 3], [4, 5, 6], [7, 8, 9]]}, "i": 2}
# expect: {"links": {"mass": [14, 10, 6], "kind": [3, 2, 1], "com": [[7, 8, 9], [4, 0, 6], [1, 2, 3]]}}
export fn updated(inout links: Link[3], i: i32) {
    links[0], links[i] = links[i], links[0]
    links[i].mass += 1
    links[1].com[1] = 0
    links.mass *= 2
}

# given: {"t": [1, 2, 3, 4, 5], "d_out": {"x": [1, 1, 1, 1, 1], "y": [1, 0, 1, 0, 1]}}
# expect: {"out": {"x": [1, 2, 3, 4, 5], "y": [1, 4, 9, 16, 25]}, "d_t": [3, 1, 7, 1, 11]}
export fn built(param t: f64[5]) -> Point[5] = [Point(v, v^2) for v in t]

# given: {"arms": [{"gain": 2, "links": [{"mass": 1, "kind": 1, "com": [1, 0, 0]}, {"mass": 2, "kind": 2, "com": [0, 1, 0]}]}, {"gain": 3, "links": [{"mass": 3, "kind": 3, "com": [0, 0, 1]}, {"mass": 4, "kind": 4, "com": [5, 6, 7]}]}]}
# expect: {"out": 33, "d_arms": {"gain": [3, 7], "links": {"mass": [[2, 2], [3, 3]], "com": [[[0, 0, 0], [0, 0, 0]], [[0, 0, 0], [0, 1, 0]]]}}}
export fn nested(param arms: Arm[2]) -> f64 {
    return sum([arm.gain * sum(arm.links.mass) for arm in arms]) + flatten(arms.links.com)[10]
}

# given: {"arm": {"gain": 0.25, "links": {"mass": [2, 4], "kind": [1, 2], "com": [[1, 2, 3], [4, 5, 6]]}}}
# expect: {"out": 2, "arm": {"gain": 0.25, "links": {"mass": [1, 2], "kind": [1, 2], "com": [[6, 5, 4], [3, 2, 1]]}}}
export fn in_a_struct(inout arm: Arm) {
    links = arm.links
    arm.links.mass -= arm.gain * grad(sum(links.mass^2), links).mass
    arm.links.com = reshape(flatten(links.com)[::-1], [2, 3])
    return links[0].mass
}

# given: {"a": 2}
# expect: {"out": {"x": [[2, 1], [4, 3]], "y": [[1, 4], [3, 6]]}}
export fn grid(a: f64) -> Point[2, 2] {
    row = [Point(a, 1), Point(1, a^2)]
    return [row, row + 2]
}

# given: {"points": {"x": [1, 2, 3, 4, 5, 6, 7, 8, 9], "y": [9, 8, 7, 6, 5, 4, 3, 2, 1]}}
# expect: {"out": 165, "d_points": {"x": [9, 8, 7, 6, 5, 4, 3, 2, 1], "y": [1, 2, 3, 4, 5, 6, 7, 8, 9]}}
export fn in_vectors(param points: Point[9]) = points.x @ points.y

# given: {"points": {"x": [1, 2, 3], "y": [4, 5, 6]}, "push": [1, 2, 4], "ids": [1, 1, 0]}
# expect: {"out": 67, "d_push": [9, 9, 9]}
export fn added_at_repeated_indices(points: Point[3], param push: f64[3], ids: i32[3]) {
    points[ids].x += push
    points[ids].y -= push
    return sum(points.x^2) + sum(points.y)
}
