# gradc import: what it writes, the names that it chooses, and what it refuses.
. "$(dirname "$0")/support.sh"

scaled='input x f32[2]; weight fc.w f32[2] 2 3; weight b f32[2] 1 1; p = Mul x fc.w; y = Add p b; output y'

test_a_layer_is_a_line() {
    exits 0 gradc import "$SOURCE_DIR/tests/onnx/models/cnn.onnx"
    contains cnn.gd 'export fn predict(x: f32[batch, 1, 6, 6]) -> (y: f32[batch, 3]) {'
    contains cnn.gd '    conv2 = conv2d(pool, conv2_weight, conv2_bias, stride = 2, padding = 1)'
    contains cnn.gd '    head = reshape(Relu_1, [batch, -1]) @ head_weight.T + head_bias'
    lacks cnn.gd concat
}

test_shape_arithmetic_follows_the_sizes() {
    imports 'input x f32[a,b]; weight two i64[1] 2; weight rest i64[1] -1
        s = Shape x; n = ReduceProd s; half = Div n two; to = Concat half rest axis=0
        y = Reshape x to; output y'
    gives 'y:[[0,1],[2,3],[4,5]]' -D a=2 -D b=3 'x=[[0,1,2],[3,4,5]]'
}

test_brackets_keep_the_order_of_operations() {
    imports 'input a f32[]; input b f32[]; /l/s = Sub a b; /l/d = Sub a /l/s; /l/n = Neg /l/d
        /l/p = Pow /l/n b; /l/m = Mul a b; /l/y = Div /l/p /l/m; output /l/y'
    contains m.gd '(-(a - (a - b)))^b / (a * b)'
    gives '_l_y:0.4' a=5 b=2
}

test_names_are_cleaned_by_the_rule() {
    imports 'input 0 f32[]; input if f32[]; input a.b:é f32[]; input _ f32[]
        y/z = Sum 0 if a.b:é _; output y/z'
    gives 'y_z:10' v0=1 if_=2 a_b__=3 __=4
}

test_names_that_collide_stay_apart() {
    imports 'input a.b f32[]; input a_b f32[]; weight W f32[1] 10; weight w f32[1] 20
        y = Sub a.b a_b; z = Sub W w; output y; output z; output a.b'
    contains stderr "the input 'a_b' is called a_b_2"
    gives 'y:3,z:[-10],a_b_3:5' a_b=5 a_b_2=2
    [ -f m.W.npy ] && [ -f m.w_2.npy ] || fail "two files differ only in case"
}

test_names_do_not_hide_the_library() {
    imports 'input relu f32[sum]; weight load f32[1] 2; exp = Relu relu; f32 = Mul exp load
        s = ReduceSum f32; tanh = Tanh s; e = Sub tanh tanh; y = Exp e; output s; output y'
    gives 's:[6],y:[1]' -D sum_2=2 'relu=[-1,3]'
}

test_text_from_the_model_is_never_code_or_a_path() {
    mkdir out
    imports $'input x f32[1]; weight ../../w")\r#\e f32[1] 2; y = Mul x ../../w")\r#\e; output y' -o out/m.gd
    equals <(find . -name '*.npy') './out/m.______w_____.npy'
    cd out
    gives 'y:[6]' 'x=[3]'
    refuses $'input x f32[1]; y = \e[2J x; output y' '\x1b[2J'
    refuses 'input x f32[1]; y = Einsum x equation=i->i")+load("; output y' 'cannot read'
}

test_a_long_layer_stays_within_the_nesting_limit() {
    local i description='input /l/0 f32[]'
    for i in $(seq 1000); do description+=";/l/$i = Neg /l/$((i - 1))"; done
    imports "$description; output /l/1000"
    gives '_l_1000:2' _l_0=2
}

test_training_moves_only_the_matching_weights() {
    imports "$scaled" --train fc
    contains m.gd 'const b = load("m.b.npy")'
    gives 'y:[9,16],d_weights:{fc_w:[4,5]}' --inputs m.start 'x=[4,5]' --grad
    exits 1 gradc import m.onnx --train fc --train head
    contains stderr "matches --train 'head'"
    contains stderr 'fc.w, b'
}

test_weights_that_pytorch_stored_once_train_apart() {
    imports 'producer pytorch; input x f32[1]; weight a f32[1] 2; b = Identity a
        p = Mul x a; y = Add p b; output y' --train '*'
    gives 'y:[8],d_weights:{a:[3],b:[1]}' --inputs m.start 'x=[3]' --grad
}

fields() {
    sed -n '/^struct/,/^}/s/^ *\([a-z_]*\):.*/\1/p' m.gd | xargs
}

test_the_order_of_the_fields_does_not_follow_the_values() {
    local start='producer pytorch; input x f32[1]; weight a f32[1] 2'
    local nodes='p = Mul x a; q = Add p b; y = Mul q c; output y'
    imports "$start; weight b f32[1] 3; weight c f32[1] 4; $nodes" --train '*'
    equals <(fields) 'a b c'
    rm m.gd
    imports "$start; weight c f32[1] 4; b = Identity a; $nodes" --train '*'
    equals <(fields) 'a b c'
}

test_an_import_keeps_the_field_order_of_the_one_it_replaces() {
    local start='input x f32[1]; p = Mul x a; y = Add p b; output y'
    imports "$start; weight b f32[1] 3; weight a f32[1] 2" --train '*'
    imports "$start; weight a f32[1] 2; weight b f32[1] 3" --train '*'
    equals <(fields) 'b a'
    gives 'y:[11],d_weights:{b:[1],a:[4]}' --inputs m.start 'x=[4]' --grad
}

test_a_layer_is_found_after_the_older_exporter_renamed_its_weights() {
    imports 'producer pytorch; input x f32[1,1,1]; weight onnx::Conv_7 f32[1,1,1] 2; weight onnx::Conv_8 f32[1] 1
        weight w f32[1] 1; /net/net.0/Conv_output_0 = Conv x onnx::Conv_7 onnx::Conv_8
        y = Mul /net/net.0/Conv_output_0 w; output y' --train net.0
    contains stderr 'training onnx__Conv_7, onnx__Conv_8;'
}

test_what_the_exporter_folded_is_named() {
    local folded=$SOURCE_DIR/tests/onnx/models/folded.onnx
    exits 0 gradc import "$folded" --train '*'
    contains stderr 'will not train as in PyTorch: norm.weight, norm.bias'
    contains stderr "gradients are not PyTorch's: conv1.weight, conv1.bias"
    contains stderr 'optimize=False'
    exits 0 gradc import "$folded" --train head
    lacks stderr warning
    exits 1 gradc import "$folded" --train norm
    contains stderr "--train 'norm' matches only what the exporter"
}

test_a_cause_is_given_once_with_a_count() {
    refuses 'input x f32[1]; a = Unique x; b = NonZero x; c = Unique x; d = Unique x; output d' \
        "giving 'a'): the operator is not supported (3 times in all)" NonZero
    equals <(grep -c note: stderr) 2
    refuses 'domain ai.onnx.ml; opset 3; input x f32[1]; y = ai.onnx.ml:Scaler x; output y' "domain 'ai.onnx.ml'"
    lacks stderr truncated
    refuses 'domain ai.onnx.ml; input x f32[1]; y = Relu x; output y' 'names no opset of the standard'
}

test_external_data_is_read_at_its_offset() {
    mkdir -p model/data
    printf '?\0\0\0\100\0\0\100\100' >model/data/w.bin
    model 'input x f32[2]; weight w f32[2] location=data/w.bin offset=1 length=8; y = Mul x w; output y'
    mv m.onnx model
    exits 0 gradc import model/m.onnx
    gives 'y:[2,3]' 'x=[1,1]'
}

test_external_data_stays_in_the_folder() {
    local tail='; output w'
    printf 12345678 >outside.bin
    mkdir model
    cd model
    ln -s ../outside.bin link.bin
    printf 1234567 >short.bin
    mkfifo pipe
    refuses "weight w f32[2] location=../outside.bin$tail" "outside the model's folder"
    refuses "weight w f32[2] location=$OLDPWD/outside.bin$tail" "outside the model's folder"
    refuses "weight w f32[2] location=link.bin$tail" "leaves the model's folder"
    refuses "weight w f32[2] location=pipe$tail" 'is not a file'
    refuses "weight w f32[2] location=absent.bin$tail" 'No such file'
    refuses "weight w f32[2] location=short.bin$tail" 'truncated'
    refuses "weight w f32[1] location=short.bin offset=-1$tail" 'is not a number'
}

test_every_refusal_is_listed_once() {
    refuses 'input x f32[1,1,4]; input h u16[2]; a = RoiAlign x; b = Relu a; c = Relu b fused=1
        d = Pad c mode=mirror; e = com.acme:Relu d; f = MaxPool e kernel_shape=[1,1,1,1]
        g = LSTM f clip=1.0 input_forget=1; output g' \
        "input 'h': the element type uint16 is not supported" \
        "node 0 (RoiAlign, giving 'a'): the operator is not supported" \
        "node 2 (Relu, giving 'c'): the attribute 'fused' is not supported" \
        "mode = 'mirror'" "domain 'com.acme'" '4-D window' "'clip'" 'input_forget = 1'
    equals <(grep -c note: stderr) 8
}

test_what_has_no_static_shape_is_refused() {
    refuses 'input x f32[4]; input s i64[2]; y = Reshape x s; output y' "'s' decides a shape"
    refuses 'input x f32[n,1]; y = Squeeze x; output y' 'depends on the sizes in f32[n, 1]'
    refuses 'input x; output x' 'only tensors'
}

test_unsound_models_are_refused() {
    refuses 'opset 4; input x f32[2]; y = Reshape x shape=[2]; output y' "attribute 'shape'"
    refuses 'opset 28; input x f32[]; output x' 'opset 28'
    refuses 'weight w f32[3] 1 2; output w' 'holds 8 bytes, but f32[3] takes 12'
    refuses 'input x f32[2]; y = Relu y; output y' "nothing before it defines 'y'"
    refuses 'input x f32[2]; x = Relu x; output x' "defines 'x' twice"
    refuses 'input x f32[2]; input z f32[3]; y = Add x z; output y' 'lengths 2 and 3'
    refuses 'input x f32[2]; y = Relu x; output y f32[3]' 'declares another type'
    refuses 'input x f32[2]; y,z = Relu x; output y' 'output 2 is not supported'
}

test_an_edited_model_is_kept() {
    imports "$scaled"
    imports "$scaled"
    [ ! -e m.gd.bak ]
    echo '# mine' >>m.gd
    imports "$scaled"
    contains m.gd.bak '# mine'
    lacks m.gd '# mine'
    echo '# later' >>m.gd
    imports "$scaled"
    contains m.gd.bak '# mine'
    contains m.gd.bak2 '# later'
}

test_a_failed_write_changes_nothing() {
    model "$scaled"
    mkdir m.b.npy
    exits 1 gradc import m.onnx
    equals <(ls -A | xargs) 'm.b.npy m.onnx stderr stdout'
}

test_a_weight_is_found_by_the_name_that_the_exporter_made_up() {
    exits 0 gradc import "$SOURCE_DIR/tests/onnx/models/optimised.onnx" --train val_0
    contains stderr 'training first_weight;'
}

run_tests "$@"
