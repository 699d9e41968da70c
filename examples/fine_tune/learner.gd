# clothes.tflite learnt from upright pictures, but this device's camera lies on its side. The convolutions stay int8
# in flash, and the last layer learns again.
import "clothes.gd"

const SIDE = 28

struct Net { head: Weights }

fn probabilities(net, picture) = predict(net.head, picture.T[None, :, :, None])[0]

export fn start(_seed: i32) -> (net: Net) = Net(initial_weights())

export fn classify(net: Net, picture: u8[SIDE, SIDE]) -> (label: i32) = argmax(probabilities(net, picture))

# One step of gradient descent. A label out of range is an error, and leaves `net` as it was.
export fn learn(inout net: Net, picture: u8[SIDE, SIDE], label: i32, rate: f32) -> (loss: f32) {
    loss = -log(probabilities(net, picture)[label])
    net -= rate * grad(loss, net)
    return loss
}
