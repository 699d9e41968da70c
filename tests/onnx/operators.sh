# Where an operator's meaning in ONNX differs from the library's, or from one opset to the next.
. "$(dirname "$0")/support.sh"

test_softmax_flattens_before_opset_13() {
    imports 'opset 11; input x f32[1,2,2]; y = Softmax x; output y'
    gives 'y:[[[0.25,0.25],[0.25,0.25]]]' 'x=zeros([1,2,2])'
    imports 'opset 13; input x f32[1,2,2]; y = Softmax x; output y'
    gives 'y:[[[0.5,0.5],[0.5,0.5]]]' 'x=zeros([1,2,2])'
}

test_opset_6_broadcasts_from_an_axis() {
    imports 'opset 6; input x f32[1,2,2]; weight b f32[2] 10 20
        y = Add x b broadcast=1 axis=1; z = PRelu x b; output y; output z'
    gives 'y:[[[9,12],[17,24]]],z:[[[-10,2],[-60,4]]]' 'x=[[[-1,2],[-3,4]]]'
}

test_indices_count_from_the_end_at_run_time() {
    imports 'input x f32[3]; input i i64[2]; weight depth i64[] 3; weight values i64[2] 5 7
        y = Gather x i; z = GatherElements x i; h = OneHot i depth values; output y; output z; output h'
    gives 'y:[3,1],z:[3,1],h:[[5,5,7],[7,5,5]]' 'x=[1,2,3]' 'i=[-1,-3]'
    exits 1 gradc run m.gd 'x=[1,2,3]' 'i=[-4,0]'
}

test_gather_elements_does_not_broadcast() {
    imports 'input x f32[2,2]; input i i32[1,2]; y = GatherElements x i axis=1; output y'
    gives 'y:[[2,1]]' 'x=[[1,2],[3,4]]' 'i=[[1,0]]'
}

test_integer_division_truncates() {
    imports 'input a i32[4]; input b i32[4]
        q = Div a b; m = Mod a b; f = Mod a b fmod=1; output q; output m; output f'
    gives 'q:[-3,-3,3,-2],m:[1,-1,1,0],f:[-1,1,1,0]' 'a=[-7,7,7,-4]' 'b=[2,-2,2,2]'
}

test_bytes_wrap_at_every_step() {
    imports 'input a u8[1]; s = Add a a; y = Cast s to=1; output y'
    gives 'y:[144]' 'a=[200]'
}

test_slices_clamp_as_onnx_does() {
    imports 'input x f32[n]; weight far i64[1] -9; weight end i64[1] -9223372036854775808
        weight back i64[1] -1; weight by i64[1] -2
        y = Slice x far end - back; z = Slice x back far - by; output y; output z'
    gives 'y:[0],z:[4,2,0]' -D n=5 'x=arange(5)'
    gives 'y:[3,2,1,0],z:[11,9,7,5]' -D n=12 'x=arange(12)'
}

test_the_last_part_of_a_split_is_shorter() {
    imports 'input x f32[n]; a,b,c = Split x num_outputs=3; output a; output b; output c'
    gives 'a:[0,1,2],b:[3,4,5],c:[6]' -D n=7 'x=arange(7)'
}

test_padding_modes_and_cropping() {
    imports 'input x f32[3]; weight p i64[2] 3 1; weight crop i64[2] -1 2; weight v f32[] 9
        r = Pad x p mode=reflect; e = Pad x p mode=edge; w = Pad x p mode=wrap; c = Pad x crop v
        output r; output e; output w; output c'
    gives 'r:[2,3,2,1,2,3,2],e:[1,1,1,1,2,3,3],w:[1,2,3,1,2,3,1],c:[2,3,9,9]' 'x=[1,2,3]'
}

test_tile_and_expand() {
    imports 'input x f32[2,1]; weight r i64[2] 2 2; weight s i64[3] 1 1 2
        t = Tile x r; e = Expand x s; output t; output e'
    gives 't:[[1,1],[2,2],[1,1],[2,2]],e:[[[1,1],[2,2]]]' 'x=[[1],[2]]'
}

test_reductions_of_nothing() {
    imports 'input x f32[0]; input v f32[2]; a = ReduceMax x keepdims=0; b = ReduceProd x
        c = ReduceSum v noop_with_empty_axes=1; output a; output b; output c'
    gives 'a:-inf,b:[1],c:[1,2]' 'x=zeros(0)' 'v=[1,2]'
}

test_last_maximum_and_exclusive_sums() {
    imports 'input x f32[3]; weight axis i64[] 0; a = ArgMax x select_last_index=1
        s = CumSum x axis exclusive=1 reverse=1; output a; output s'
    gives 'a:[2],s:[6,5,0]' 'x=[5,1,5]'
}

test_einsum_implies_its_result() {
    imports 'input a f32[1,2]; input b f32[2,1]; y = Einsum a b equation=kj,ji
        z = Einsum a b equation=...j,...j; output y; output z'
    gives 'y:[[11]],z:[9,12]' 'a=[[1,2]]' 'b=[[3],[4]]'
}

test_same_padding_follows_the_size() {
    imports 'input x f32[1,1,n]; weight w f32[1,1,3] 1 1 1
        u = Conv x w auto_pad=SAME_UPPER strides=[2]; l = Conv x w auto_pad=SAME_LOWER strides=[2]
        output u; output l'
    gives 'u:[[[6,7]]],l:[[[3,9]]]' -D n=4 'x=[[[1,2,3,4]]]'
    gives 'u:[[[3,5]]],l:[[[3,5]]]' -D n=3 'x=[[[1,2,3]]]'
}

test_averages_count_only_declared_padding() {
    imports 'input x f32[1,1,4]
        a = AveragePool x kernel_shape=[3] strides=[2] pads=[1,1] ceil_mode=1
        b = AveragePool x kernel_shape=[3] strides=[2] pads=[1,1] ceil_mode=1 count_include_pad=1
        output a; output b'
    gives 'a:[[[1.5,3,4]]],b:[[[1,3,2]]]' 'x=[[[1,2,3,4]]]'
}

test_max_pool_gives_indices() {
    imports 'input x f32[1,1,2,3]; y,i = MaxPool x kernel_shape=[2,2]
        -,j = MaxPool x kernel_shape=[2,2] storage_order=1; output y; output i; output j'
    gives 'y:[[[[7,6]]]],i:[[[[3,2]]]],j:[[[[1,4]]]]' 'x=[[[[1,2,6],[7,3,6]]]]'
}

test_normalisation_gives_its_statistics() {
    imports 'input x f32[2,1]; weight one f32[1] 1; weight zero f32[1] 0
        y,m,v = BatchNormalization x one zero zero one training_mode=1 momentum=0.5
        z,c,s = LayerNormalization x one axis=0; output y; output m; output v; output z; output c; output s'
    gives 'y:[[-1],[1]],m:[1.5],v:[2.5],z:[[-1],[1]],c:[[3]],s:[[0.5]]' 'x=[[1],[5]]'
}

# With relu for every activation, one step gives c = f * c + i * g and h = o * c.
test_lstm_gate_order_and_lengths() {
    imports 'input x f32[2,2,1]; input n i32[2]; weight w f32[1,4,1] 1 2 3 5; weight r f32[1,4,1] 0 0 0 0
        y,h,c = LSTM x w r - n layout=1 direction=reverse activations=[Relu,Relu,Relu]; output y; output c'
    gives 'y:[[[[130]],[[80]]],[[[10]],[[0]]]],c:[[[65]],[[5]]]' 'x=[[[1],[2]],[[1],[2]]]' 'n=[2,1]'
}

test_gru_resets_before_or_after_its_bias() {
    imports 'input x f32[1,1,1]; weight w f32[1,3,1] 0.5 2 1; weight r f32[1,3,1] 0 0 1
        weight b f32[1,6] 0 0 0 0 0 4; weight h f32[1,1,1] 3
        -,before = GRU x w r b - h activations=[Relu,Relu]
        -,after = GRU x w r b - h activations=[Relu,Relu] linear_before_reset=1; output before; output after'
    gives 'before:[[[7]]],after:[[[9]]]' 'x=[[[1]]]'
}

test_activations_keep_their_options() {
    imports 'input x f32[2]; a = HardSigmoid x; b = Elu x alpha=2.0; c = Gelu x approximate=tanh
        weight top f32[] 0.5; d = Clip x - top; output a; output b; output c; output d'
    gives 'a:[0.3,0.7],b:[-1.264,1],c:[-0.1588,0.8412],d:[-1,0.5]' 'x=[-1,1]'
}

test_typed_weights_of_every_element_type() {
    imports 'input x f32[]; weight a f64[2] 0.1 -2; weight b i8[2] -128 127; weight c u8[2] 0 255
        weight d i16[2] -300 300; weight e i32[2] -7 9; weight f bool[2] 1 0
        p = Identity a; q = Identity b; r = Identity c; s = Identity d; t = Identity e; u = Cast f to=1
        output p; output q; output r; output s; output t; output u'
    gives 'p:[0.1,-2],q:[-128,127],r:[0,255],s:[-300,300],t:[-7,9],u:[1,0]' x=0
}

# folds_to TYPE RESULTS NODES: on a and b, whether they are weights or come at run time.
folds_to() {
    imports "input x f32[]; weight a $1[3] -7 2 6; weight b $1[3] 2 2 4; $3"
    gives "$2" x=0
    imports "input a $1[3]; input b $1[3]; $3"
    gives "$2" 'a=[-7,2,6]' 'b=[2,2,4]'
}

test_folded_arithmetic_is_the_same_as_at_run_time() {
    folds_to f32 's:[-5,4,10],d:[-9,0,2],m:[-14,4,24],p:[49,4,1296],r:[0.5,0.5,0.25],v:[-2.5,2,5]' \
        's = Add a b; d = Sub a b; m = Mul a b; p = Pow a b; r = Reciprocal b; v = Mean a b
        output s; output d; output m; output p; output r; output v'
    folds_to i64 'q:[-3,1,1],f:[-7,2,6]' 'q = Div a b; f = Cast a to=1; output q; output f'
}

test_folded_comparisons_are_the_same_as_at_run_time() {
    local comparison
    for comparison in Less:-7,2,4 Greater:2,2,6; do
        folds_to i64 "y:[${comparison#*:}]" "c = ${comparison%:*} a b; y = Where c a b; output y"
    done
    folds_to i64 'y:[0,1,0],z:[1,0,1]' 'l = LessOrEqual a b; g = GreaterOrEqual a b; e = And l g
        n = Not e; y = Cast e to=6; z = Cast n to=6; output y; output z'
}

test_clip_takes_attributes_before_opset_11() {
    imports 'opset 6; input x f32[3]; y = Clip x min=-1.0; z = Clip x max=0.5; output y; output z'
    gives 'y:[-1,0,2],z:[-2,0,0.5]' 'x=[-2,0,2]'
}

test_triangles_with_a_run_time_diagonal() {
    imports 'input x f32[2,3]; input k i64[]; u = Trilu x k; l = Trilu x upper=0; output u; output l'
    gives 'u:[[0,2,3],[0,0,6]],l:[[1,0,0],[4,5,0]]' 'x=[[1,2,3],[4,5,6]]' k=1
}

run_tests "$@"
