# A classifier of 28 x 28 pictures that learns on the device, one picture at a time.
const SIDE = 28
const INPUTS = (SIDE // 2)^2
const HIDDEN = 32
const CLASSES = 10

struct Net { w1: f32[INPUTS, HIDDEN], b1: f32[HIDDEN], w2: f32[HIDDEN, CLASSES], b2: f32[CLASSES] }

fn scores(net, picture) {
    x = flatten(mean(reshape(picture / 255, [SIDE // 2, 2, SIDE // 2, 2]), axis = [1, 3])) - 0.3
    return relu(x @ net.w1 + net.b1) @ net.w2 + net.b2
}

# Random starting weights, drawn a row at a time to keep the workspace small.
export fn start(seed: i32) -> (net: Net) {
    w1 = [randn(HIDDEN, (seed, i)) * sqrt(2 / INPUTS) for i in range(INPUTS)]
    w2 = [randn(CLASSES, (seed, INPUTS + i)) * sqrt(1 / HIDDEN) for i in range(HIDDEN)]
    return Net(w1, zeros(HIDDEN), w2, zeros(CLASSES))
}

export fn classify(net: Net, picture: u8[SIDE, SIDE]) -> (label: i32) = argmax(scores(net, picture))

# One step of gradient descent. A label out of range is an error, and leaves `net` as it was.
export fn learn(inout net: Net, picture: u8[SIDE, SIDE], label: i32, rate: f32) -> (loss: f32) {
    loss = softmax_cross_entropy(scores(net, picture), label)
    net -= rate * grad(loss, net)
    return loss
}
