const B = 2
struct Net { w: f32[3, 4], b: f32[4] }
export fn loss(param net: Net, x: f32[B, 3], label: i32[B]) -> f32 =
    softmax_cross_entropy(checkpoint(relu(x @ net.w + net.b)), label)
export fn train(inout net: Net, x: f32[B, 3], label: i32[B]) {
    net -= 0.1 * grad(loss(net, x, label), net)
}
