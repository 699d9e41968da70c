# A two-layer classifier of 28 x 28 grey images.
const BATCH = 32
const PIXELS = 28 * 28
const HIDDEN = 128
const CLASSES = 10

struct Net { w1: f32[PIXELS, HIDDEN], b1: f32[HIDDEN], w2: f32[HIDDEN, CLASSES], b2: f32[CLASSES] }

fn scores(net, pixels) = relu(pixels / 255 @ net.w1 + net.b1) @ net.w2 + net.b2

fn weights(inputs, outputs, seed) = randn([inputs, outputs], seed) / sqrt(inputs)

# Random starting weights.
export fn init(seed: i32) -> (net: Net) = Net(
    w1 = weights(PIXELS, HIDDEN, (seed, 1)), b1 = zeros(HIDDEN),
    w2 = weights(HIDDEN, CLASSES, (seed, 2)), b2 = zeros(CLASSES),
)

# One step of gradient descent on a batch. Gives the loss before the step.
export fn train(inout net: Net, images: u8[BATCH, PIXELS], labels: u8[BATCH], rate: f32) -> (loss: f32) {
    loss = softmax_cross_entropy(scores(net, images), labels)
    net -= rate * grad(loss, net)
    return loss
}

# The most likely class of one image.
export fn classify(net: Net, image: u8[PIXELS]) -> (label: i32) = argmax(scores(net, image))
