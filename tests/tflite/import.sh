# gradc import of .tflite files: what it writes, what it refuses, and learning on top.
. "$(dirname "$0")/support.sh"

# workspace_of FUNCTION: its bytes, from the table in m.h.
workspace_of() {
    awk -v name="m_$1" '$2 == name { gsub(",", ""); print $3; exit }' m.h
}

at_most() {
    [ "$1" -le "$2" ] || fail "$1 is more than $2"
}

test_a_layer_to_a_line() {
    import_network separable
    contains m.gd 'first = quantised_conv2d(x_2, quantised(first_weights, first_scales), first_bias, '
    contains m.gd 'stride = 2, padding = "same", activation = "relu")'
    contains m.gd 'head = quantised_dense('
    contains m.gd 'const head_weights = load("m.head_weights.npy")  # i8[12, 16]'
    gives_the_reference m.gd
}

test_floats() {
    import_network floats
    contains m.gd 'relu(conv2d_nhwc(x, conv_weights, conv_bias, stride = [2, 1], padding = "same"))'
    gives_the_reference m.gd
}

test_shape_operators() {
    import_network shapes
    gives_the_reference m.gd
}

test_padding_makes_no_copy() {
    import_network residual
    contains m.gd 'padding = [[0, 1], [2, 1]]'
    lacks m.gd quantised_pad
}

test_the_definitions_give_the_same_integers() {
    import_network assorted
    gradc show m.gd >spelt_out.gd
    gives_the_reference spelt_out.gd
}

test_float_flag_changes_no_integer() {
    import_network dense
    exits 0 gradc run m.gd --inputs x.json --json --jit tcc --float f32
    numbers_in stdout | diff y.txt -
}

# Each of its nine images takes 2,000 bytes.
test_chains_keep_only_rows() {
    import_network separable
    exits 0 gradc build m.gd --target cortex-m4 --max-ram 1900
    at_most "$(workspace_of predict)" 1900
    exits 1 gradc build m.gd --target cortex-m4 --max-ram 500
    contains stderr "the least that was found is"
}

# Each of its images takes 1,152 bytes, and three rows half of that.
test_depthwise_layers_work_in_place() {
    import_network in_place
    gradc build m.gd --target mcu
    at_most "$(workspace_of predict)" $((1152 + 576))
}

# Each of its wide images would take 32,768 bytes.
test_max_ram_runs_float_layers_by_strips() {
    cat >m.gd <<'END'
export fn predict(x: f32[1, 16, 16, 2], a: f32[32, 1, 1, 2], b: f32[32, 1, 1, 32], c: f32[2, 1, 1, 32]) =
    conv2d_nhwc(relu(conv2d_nhwc(relu(conv2d_nhwc(x, a)), b)), c)
END
    gradc build m.gd
    [ "$(workspace_of predict)" -gt 32768 ]
    exits 0 gradc build m.gd --max-ram 16K
    at_most "$(workspace_of predict)" 16384
}

test_everything_unsupported_is_listed() {
    make_network unsupported
    exits 1 gradc import m.tflite
    contains stderr "operation 0 (UNIDIRECTIONAL_SEQUENCE_LSTM): the operator is not supported"
    contains stderr "operation 1 (ADD): the tensor 'wide' holds int16"
    contains stderr "operation 3 (FULLY_CONNECTED): it mixes float32 and 8 bits"
    [ "$(grep -c note: stderr)" = 3 ]
    [ ! -e m.gd ]
}

test_other_files() {
    make_network dense
    head -c 2000 m.tflite >cut.tflite
    exits 1 gradc import cut.tflite
    contains stderr "cut.tflite is truncated or damaged"
    echo "version https://git-lfs.github.com/spec/v1" >pointer.tflite
    exits 1 gradc import pointer.tflite
    contains stderr "is not a TFLite model"
    contains stderr "git lfs pull"
    mv m.tflite m.bin
    exits 0 gradc import m.bin
}

test_train_names_a_layer() {
    make_network separable
    exits 1 gradc import m.tflite --train tail
    contains stderr "no layer of m.tflite matches --train 'tail'"
    contains stderr "first, depthwise, conv, depthwise_2"
}

# steps LAYER RATE: the loss before and after 30 steps on one input.
steps() {
    gradc import m.tflite --train "$1"
    cat >learn.gd <<END
import "m.gd"
export fn learn(x: i8[1, 49, 10, 1]) -> f32[2] {
    weights = initial_weights()
    fn loss(weights) = -log(predict(weights, x)[0, 4])
    before = loss(weights)
    for _ in range(30) { weights -= $2 * grad(loss)(weights) }
    return [before, loss(weights)]
}
END
    exits 0 gradc run learn.gd --inputs x.json --json --jit tcc
    numbers_in stdout | paste -s | awk '{ exit !($2 < $1 - 0.02) }' || fail "$(cat stdout)"
}

test_the_last_layer_learns_in_little_ram() {
    make_network separable
    steps head 0.1
    contains m.gd 'head_weights: f32[12, 16]'
    contains m.gd 'head_bias: f32[12]'
    gradc build m.gd --target cortex-m4
    at_most "$(workspace_of predict_forward)" 2000
}

test_gradients_pass_through_frozen_layers() {
    make_network separable
    steps conv_3 0.1
    contains m.gd 'conv_4 = quantised_conv2d('
}

# With a fine scale and nothing at a limit, it is the gradient of the same layers in floats.
test_the_gradient_is_that_of_the_float_layers() {
    cat >m.gd <<'END'
const W = i8(reshape(arange(72) * 37 % 201 - 100, [4, 3, 3, 2]))
const SCALES = f32([0.001, 0.002, 0.0005, 0.001])
export fn gap(x: f32[1, 5, 4, 2]) -> f32 {
    y = quantised_conv2d(quantise(x, 0.01, 3), quantised(W, SCALES), None, 0.02, -5, stride = 2, padding = "same")
    y = quantised_avg_pool2d(quantised_add(y, y, 0.04), 2, 1, "same")
    z = avg_pool2d_nhwc(2 * conv2d_nhwc(x, W * SCALES[:, None, None, None], None, 2, "same"), 2, 1, "same")
    seed = randn(shape(z), 1)
    wanted = vjp(z, x, seed)
    return norm(vjp(dequantise(y), x, seed) - wanted) / norm(wanted)
}
export fn cut(x: f32[3]) = grad(sum(dequantise(requantise(quantise(x, 0.1), 0.1, 0, "relu6"))), x)
END
    exits 0 gradc run m.gd gap 'x=rand([1, 5, 4, 2], 2) - 0.5' --json --jit tcc
    tr -d '}' <stdout | awk '{ exit !($2 ~ /^[0-9]/ && $2 < 1e-6) }' || fail "$(cat stdout)"
    exits 0 gradc run m.gd cut 'x=[-1, 2, 7]' --json --jit tcc
    contains stdout '[0.0, 1.0, 0.0]'
}

test_the_example_fine_tunes() {
    need arm-none-eabi-gcc qemu-system-arm
    [ -d /usr/share/datasets/fashion-mnist ] || skip "dataset-fashion-mnist is not installed"
    exits 0 make -f "$SOURCE_DIR/examples/fine_tune/Makefile" run DEFINES='-DSTEPS=1000 -DTESTS=300'
    grep -Eq '^test accuracy before 1?[0-9]\.' stdout || fail "$(cat stdout)"
    grep -Eq '^test accuracy after [678][0-9]\.' stdout || fail "$(cat stdout)"
}

run_tests "$@"
