# gradc build: which files it writes, and when it writes none.
. "$(dirname "$0")/../support/test.sh"

model='export fn f(param x: f32[3]) -> f32 = sum(x * x)'

test_outputs_are_named_after_the_model() {
    mkdir models
    echo "$model" >models/net.gd
    exits 0 gradc build models/net.gd
    diff /dev/null <(cat stdout stderr)
    contains net.c '#include "net.h"'
    contains net.h "int net_f_backward("
}

test_output_and_prefix() {
    echo "$model" >m.gd
    gradc build m.gd -o new/folder/other.c
    contains new/folder/other.h "int other_f("
    gradc build m.gd -o new --prefix Ctl
    contains new/m.h "int Ctl_f("
    gradc build m.gd -o newer/
    $CC -c newer/m.c
}

test_any_file_name_gives_a_c_prefix() {
    for pair in "my-net.v2:my_net_v2" "3d:model_3d" "a b (1):a_b_1" "模型:model" "int:int"; do
        echo "$model" >"${pair%:*}.gd"
        gradc build "${pair%:*}.gd"
        contains "${pair%:*}.h" "int ${pair#*:}_f("
        $CC -std=c99 -Wall -Werror -c "${pair%:*}.c"
    done
    exits 1 gradc build int.gd -o 'a"b.c'
    contains stderr "cannot #include"
}

test_an_error_leaves_older_outputs_alone() {
    mkdir out
    echo "$model" >m.gd
    gradc build m.gd -o out --depfile out/m.d
    cp -r out before
    echo "${model/x \* x/x * y}" >m.gd
    exits 1 gradc build m.gd -o out --depfile out/m.d
    contains stderr "m.gd:1:47: error:"
    diff -r before out

    echo "${model/x \* x/x}" >m.gd
    exits 1 gradc build m.gd -o out --depfile m.gd/m.d
    diff -r before out
}

test_a_write_that_runs_out_of_room_leaves_nothing() {
    echo "$model" >m.gd
    mkdir out
    exits 1 bash -c 'trap "" XFSZ; ulimit -f 0; exec gradc build m.gd -o out'
    rmdir out
}

test_inputs_are_never_overwritten() {
    echo "$model" >m.c
    exits 1 gradc build m.c
    contains stderr "will not overwrite m.c"
    exits 1 gradc build m.c -o out.c --depfile ./m.c
    exits 1 gradc build m.c -o out.c --depfile out.h
    equals m.c "$model"
}

test_a_model_with_no_export_gets_a_warning() {
    echo 'fn f(x) = x' >m.gd
    exits 0 gradc build m.gd
    contains stderr "warning: m.gd has no export"
}

test_the_depfile_names_what_was_read() {
    mkdir lib
    echo 'export fn w() -> f32[2] = [1, 2]' >w.gd
    gradc run w.gd -o lib
    echo 'const W = load("out.npy")' >lib/weights.gd
    echo 'import "weights.gd" export fn f(x: f32) -> f32 = sum(W * x)' >m.gd
    gradc build m.gd -I lib --depfile m.d
    equals m.d $'m.c m.h: m.gd lib/weights.gd lib/out.npy\nlib/weights.gd:\nlib/out.npy:'
}

test_make_understands_odd_names_in_a_depfile() {
    printf 'm.c:\n\t@true\ninclude m.d\n' >Makefile
    for name in 'a b' 'a#b' 'a$b' 'a:b' 'a%b' 'lr=1' 'a[1]*' 'a|b'; do
        echo 'const K = 2' >"$name.gd"
        echo "import \"$name.gd\" $model" >m.gd
        touch -d '1 hour ago' m.gd "$name.gd"
        gradc build m.gd --depfile m.d
        exits 0 make -q m.c
        touch -d '1 minute ago' m.c
        touch "$name.gd"
        exits 1 make -q m.c
    done
    rm "$name.gd"
    exits 0 make m.c
}

run_tests "$@"
