# Operators that are calls of the library's layers, with the options that differ between the two.
. "$(dirname "$0")/support.sh"

test_resize_places_and_blends() {
    imports 'input x f32[n]; weight two f32[1] 2; weight three i64[1] 3
        a = Resize x - two; b = Resize x - two mode=linear
        c = Resize x - - three mode=linear coordinate_transformation_mode=align_corners; output a; output b; output c'
    gives 'a:[0,0,4,4],b:[0,1,3,4],c:[0,2,4]' -D n=2 'x=[0,4]'
    exits 0 gradc build m.gd -D n=300 --target mcu
    lacks m.c double
}

test_transposed_convolution_crops_and_extends() {
    imports 'input x f32[1,1,2]; weight w f32[1,1,3] 1 10 100; weight b f32[1] 0.5
        a = ConvTranspose x w b strides=[2] pads=[1,0] output_padding=[1]
        u = ConvTranspose x w strides=[2] auto_pad=SAME_UPPER; output a; output u'
    gives 'a:[[[10.5,102.5,20.5,200.5,0.5]]],u:[[[1,10,102,20]]]' 'x=[[[1,2]]]'
}

test_windows_of_three_axes() {
    imports 'input x f32[1,1,2,2,2]; y,i = MaxPool x kernel_shape=[2,2,1]; p = LpPool x kernel_shape=[2,2,2] p=1
        c = Conv x x; output y; output i; output p; output c'
    gives 'y:[[[[[6,7]]]]],i:[[[[[6,7]]]]],p:[[[[[28]]]]],c:[[[[[140]]]]]' 'x=reshape(arange(8),[1,1,2,2,2])'
}

test_scattering_checks_each_coordinate() {
    imports 'input x f32[2,2]; input i i64[2,2]; input u f32[2]
        s = ScatterND x i u reduction=mul; g = GatherND x i; output s; output g'
    gives 's:[[1,60],[3,4]],g:[2,2]' 'x=[[1,2],[3,4]]' 'i=[[0,1],[0,-1]]' 'u=[5,6]'
    exits 1 gradc run m.gd 'x=[[1,2],[3,4]]' 'i=[[0,2],[0,0]]' 'u=[5,6]'
    contains stderr range
}

test_top_k_and_hardmax_prefer_the_first() {
    imports 'input x f32[3]; weight k i64[1] 2; v,i = TopK x k; h = Hardmax x; output v; output i; output h'
    gives 'v:[5,5],i:[1,2],h:[0,1,0]' 'x=[1,5,5]'
}

test_a_loss_leaves_out_the_ignored_label() {
    imports 'input x f32[3,2]; input t i64[3]; weight w f32[2] 1 3
        y = NegativeLogLikelihoodLoss x t w ignore_index=-100; output y'
    gives 'y:4.75' 'x=-[[1,2],[3,4],[5,6]]' 't=[0,-100,1]'
}

test_causal_attention_sees_all_the_past() {
    imports 'opset 23; input q f32[1,1,2,1]; input v f32[1,1,2,1]; input past f32[1,1,1,1]
        y = Attention q q v - past past is_causal=1; output y'
    gives 'y:[[[[4.5],[7]]]]' 'q=zeros([1,1,2,1])' 'v=[[[[6],[12]]]]' 'past=[[[[3]]]]'
}

test_spectra() {
    imports 'input x f32[1,4,1]; weight n i64[] 4; s = DFT x onesided=1; b = DFT s inverse=1 onesided=1
        w = HannWindow n; output s; output b; output w'
    gives 's:[[[10,0],[-2,2],[-2,0]]],b:[[[1],[2],[3],[4]]],w:[0,0.5,1,0.5]' 'x=[[[1],[2],[3],[4]]]'
}

test_plain_recurrence() {
    imports 'input x f32[2,1,1]; weight w f32[1,1,1] 2; weight r f32[1,1,1] 3; -,h = RNN x w r activations=[Relu]; output h'
    gives 'h:[[[10]]]' 'x=[[[1]],[[2]]]'
}

# The bits of 1.5, the least float16 above 0, and -inf.
test_half_floats_widen_and_casts_to_them_round() {
    imports 'input x f32[3]; weight w f16[3] 15872 1 64512; y = Cast w to=1
        h = Cast x to=10; b = Cast x to=16; output y; output h; output b'
    gives 'y:[1.5,5.96e-08,-inf],h:[2048,inf,0],b:[2048,7.014e+04,0]' 'x=[2049,70000,0]'
}

test_dropout_is_refused_only_in_training_mode() {
    imports 'input x f32[]; y = Dropout x; output y'
    gives 'y:3' x=3
    refuses 'input x f32[]; weight on bool[] 1; y = Dropout x - on; output y' 'model.eval()'
}

run_tests "$@"
