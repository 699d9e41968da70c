# ONNX's quantised operators, and the layers between DequantizeLinear and QuantizeLinear.
. "$(dirname "$0")/support.sh"

test_halves_go_to_even_and_the_ends_saturate() {
    imports 'input x f32[4]; weight s f32[] 2; weight z u8[] 1; weight each f32[4] 2 2 2 1
        a = QuantizeLinear x s z; b = QuantizeLinear x each axis=0; y = DequantizeLinear a s z; output a; output b; output y'
    gives 'a:[1,3,0,255],b:[0,2,0,255],y:[0,4,-2,508]' 'x=[1,3,-9,999]'
}

grids='weight half f32[] 0.5; weight one f32[] 1; weight z i8[] -3; weight scales f32[2] 1 2; weight units f32[2] 0.5 1'
convolution="$grids; input x f32[1,2,1,2]; weight conv.w_quantized i8[2,2,1,2] 1 2 3 4 -1 -2 -3 -4; weight b i32[2] 1 2
    q = QuantizeLinear x half z; d = DequantizeLinear q half z
    w = DequantizeLinear conv.w_quantized scales axis=0; c = DequantizeLinear b units axis=0
    sums = Conv d w c; r = Relu sums; p = QuantizeLinear r one z; y = DequantizeLinear p one z; output y"

test_a_convolution_between_the_pair_runs_on_integers() {
    imports "$convolution"
    contains m.gd 'quantised_conv2d('
    lacks m.gd ' conv2d('
    gives 'y:[[[[30]],[[0]]]]' 'x=[[[[1,2]],[[3,4]]]]'
    gives 'y:[[[[0]],[[10]]]]' 'x=[[[[0,0]],[[0,-1]]]]'
}

test_a_bias_in_other_units_stays_in_floats() {
    imports "${convolution/b units/b scales}"
    lacks m.gd quantised_conv2d
    gives 'y:[[[[31]],[[0]]]]' 'x=[[[[1,2]],[[3,4]]]]'
}

test_training_gives_a_layer_float_weights() {
    imports "$convolution" --train conv
    gives 'y:[[[[30]],[[0]]]],d_weights:{conv_w:[[[[1,2]],[[3,4]]],[[[0,0]],[[0,0]]]]}' \
        --inputs m.start 'x=[[[[1,2]],[[3,4]]]]' --grad
}

test_gradients_pass_through_the_rounding_of_weights() {
    imports "$grids; input x f32[2]; weight w f32[2] 1.25 900; q = QuantizeLinear w scales axis=0
        d = DequantizeLinear q scales axis=0; y = Mul x d; output y" --train '*'
    gives 'y:[3,2040],d_weights:{w:[3,0]}' --inputs m.start 'x=[3,4]' --grad
    exits 0 gradc import m.onnx
    contains m.gd 'w_quantized = load("m.w_quantized.npy")  # u8[2]'
    gives 'y:[3,2040]' 'x=[3,4]'
}

test_products_of_integers() {
    imports "$grids; input a i8[1,2]; weight b i8[2,2] 1 2 3 4; weight nought i8[] 0
        i = MatMulInteger a b z; l = QLinearMatMul a half z b one nought one z; output i; output l"
    contains m.gd quantised_dense
    gives 'i:[[19,28]],l:[[7,11]]' 'a=[[1,2]]'
}

test_a_grid_that_fits_the_data() {
    imports 'input x f32[3]; y,s,z = DynamicQuantizeLinear x; output y; output s; output z'
    gives 'y:[0,55,255],s:2,z:55' 'x=[-110,0,400]'
}

run_tests "$@"
