# Imported int8 networks give the integers of an independent reference, on every target.
# Arguments name networks to try instead, such as 'random 7'.
. "$(dirname "$0")/support.sh"

board=$SOURCE_DIR/examples/firmware
here=$SOURCE_DIR/tests/tflite
strict=(-std=c99 -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wdouble-promotion -Werror)
declare -A flags=([cortex-m4]="-mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=hard"
    [cortex-m55]="-mcpu=cortex-m55 -mfloat-abi=hard")
declare -A machines=([cortex-m4]=mps2-an386 [cortex-m55]=mps3-an547)

# on_core CORE COMPILER...
on_core() {
    local core=$1
    need arm-none-eabi-gcc qemu-system-arm "$2"
    exits 0 gradc build m.gd --target "$core"
    lacks stderr warning
    "${@:2}" ${flags[$core]} -mthumb "${strict[@]}" -c m.c
    arm-none-eabi-gcc ${flags[$core]} -mthumb -I. -I"$board" -x c "$here/compare.inc" -x none "$board/board.c" m.o \
        -nostartfiles --specs=nano.specs -Wl,--no-enum-size-warning,-T,"$board/link.ld" -o image.elf
    exits 0 qemu-system-arm -M "${machines[$core]}" -nic none -display none -monitor none -serial none \
        -icount shift=6 -semihosting-config enable=on,target=native -kernel image.elf
    contains stderr "the same integers"
}

on_both_cores() {
    on_core cortex-m4 "$@"
    on_core cortex-m55 "$@"
}

everywhere() {
    import_network $1
    gives_the_reference m.gd
    on_both_cores arm-none-eabi-gcc -O2
}

plain_c_is_sound() {
    import_network in_place
    gradc build m.gd --target mcu
    gcc -O1 -fsanitize=address,undefined -fno-sanitize-recover "${strict[@]}" -I. -I"$board" m.c \
        -x c "$here/compare.inc" "$SOURCE_DIR/tests/firmware/linux_board.c" -o program
    exits 0 ./program
}

with_compiler() {
    import_network "$1"
    on_both_cores "${@:2}"
}

# `show` spells the layers out in primitives, which share nothing with the kernels.
onnx_rounding() {
    import_network "$1"
    sed -i 's/^\(    x_2 = quantised(.*\))$/\1, rounding = "onnx")/' m.gd
    contains m.gd onnx
    gradc show m.gd >spelt_out.gd
    exits 0 gradc run spelt_out.gd --inputs x.json --json --jit tcc
    numbers_in stdout >y.txt
    sed -i "s/expected.*/expected[] = {$(paste -sd, y.txt)};/" case.h
    gives_the_reference m.gd
    on_both_cores arm-none-eabi-gcc -O2
}

# The network has 280,000 multiply-adds, in layers so narrow that each result has few of them.
stays_fast() {
    import_network separable
    on_core "$1" arm-none-eabi-gcc -O2
    [ "$(grep -oP '\d+(?= instructions)' stderr)" -lt "$2" ] || fail "$(cat stderr)"
}

names_what_it_needs() {
    need arm-none-eabi-gcc
    import_network dense
    gradc build m.gd --target cortex-m55
    exits 1 arm-none-eabi-gcc ${flags[cortex-m4]} -fsyntax-only m.c
    contains stderr "needs Helium"
}

if [ $# -gt 0 ]; then
    for network; do run_test "$network" everywhere "$network"; done
else
    for network in $(by_depth residual "residual assorted dense" "residual assorted dense in_place"); do run_test "$network" everywhere "$network"; done
    for seed in $(seq "$(by_depth 0 1 60)"); do run_test "random $seed" everywhere "random $seed"; done
    run_test "plain C under the sanitizers" plain_c_is_sound
    run_test "ONNX's rounding" onnx_rounding "$(by_depth dense dense separable)"
    run_test "with clang" with_compiler in_place clang --target=arm-none-eabi -ffreestanding -O2
    run_test "with no optimisation" with_compiler "$(by_depth dense dense separable)" arm-none-eabi-gcc -O0
    run_test "instructions on a Cortex-M4" stays_fast cortex-m4 660000
    run_test "instructions on a Cortex-M55" stays_fast cortex-m55 430000
    run_test "the wrong core" names_what_it_needs
fi
echo "1..$test_count"
