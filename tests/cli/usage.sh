# Commands, flags, help and exit statuses.
. "$(dirname "$0")/../support/test.sh"

commands() {
    gradc --help | sed -n 's/^  \([a-z]*\) .*/\1/p'
}

test_every_command_has_help() {
    equals <(commands | xargs) "build run fit check show repl import"
    for command in $(commands); do
        exits 0 gradc "$command" --help
        contains stdout "usage: gradc $command "
        gradc help "$command" | diff stdout -
    done
    diff <(gradc help) <(gradc --help)
}

test_the_manual_has_every_flag() {
    for command in $(commands); do
        for flag in $(gradc "$command" --help | sed -n 's/^  \(-[^ ]*\) .*/\1/p'); do
            contains "$SOURCE_DIR/docs/commands.md" "\`$flag"
        done
    done
}

# refuses MESSAGE ARGUMENT...
refuses() {
    exits 2 gradc "${@:2}"
    contains stderr "$1"
    diff /dev/null stdout
}

test_wrong_usage_has_status_2() {
    refuses "did you mean 'build'?" biuld m.gd
    refuses "expected a command" model.gd
    refuses "gradc import net.onnx" run net.onnx x=1
    refuses "too few arguments" build
    refuses "unexpected argument 'b.gd'" build a.gd b.gd
    refuses "did you mean '--target'?" build m.gd --taget mcu
    refuses "--target needs a value" build m.gd --target
    refuses "portable" build m.gd --target z80
    refuses "--grad takes no value" run m.gd --grad=yes
    refuses "-D takes NAME=VALUE" build m.gd -D N
    refuses "f32 or f64" build m.gd --float f16
    refuses "tcc, cc or auto" run m.gd --jit gcc
    refuses "a C name" build m.gd --prefix 'a b'
    refuses "ends in .c" build m.gd -o m.gd
    for size in 0 -1 lots 64Q nan 1e30; do refuses "a size such as" build m.gd --max-ram $size; done
}

test_flags_may_be_written_in_any_usual_way() {
    echo 'const N = 1 const M = 1 export fn f(x: f32[N, M]) -> f32 = sum(x)' >-m.gd
    gradc build -o a/m.c -D N=2 -D M=3 --target mcu --max-ram 1024 ./-m.gd
    gradc build ./-m.gd -ob/m.c -DN=9 -DN=2 -D 'M = 3' --target=mcu --max-ram=1KiB
    gradc build -o c/m.c -D N=2 -D M=1+2 --target mcu --max-ram 1k -- -m.gd
    contains a/m.h "x[2 * 3]"
    diff a/m.h b/m.h
    diff a/m.h c/m.h
}

test_a_failed_write_to_standard_output_is_an_error() {
    for arguments in --version "build --help"; do
        exits 1 bash -c "gradc $arguments >/dev/full"
        contains stderr "cannot write to standard output"
    done
}

run_tests "$@"
