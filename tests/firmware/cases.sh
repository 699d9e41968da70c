# The cases on other processors, in QEMU, against this machine's results.
# Arguments name other files of tests/cases than the usual spread.
. "$(dirname "$0")/../support/test.sh"

board=$SOURCE_DIR/examples/firmware
here=$SOURCE_DIR/tests/firmware

# write_sources TARGET MODEL.gd
write_sources() {
    exits 0 gradc build "$2" --target "$1" -o model.c
    "$BUILD_DIR/tests/firmware/write_cases" "$1" "$2" "${2%.gd}.json" >main.c
}

# on_cortex MODEL.gd "COMPILER FLAGS" "QEMU FLAGS" [TARGET [BYTES OF FLASH AND OF RAM]]
on_cortex() {
    need arm-none-eabi-gcc qemu-system-arm
    write_sources "${4-mcu}" "$1"
    arm-none-eabi-gcc $2 -mthumb -O2 -std=c99 -c model.c "$board/board.c"
    arm-none-eabi-gcc $2 -mthumb -I. -I"$here" main.c "$here/check.c" model.o board.o -lm \
        -nostartfiles --specs=nano.specs -Wl,--defsym=flash_size="${5-4M}",--defsym=ram_size="${5-4M}" \
        -Wl,--defsym=stack_size=16K,-T,"$board/link.ld" -o image.elf
    exits 0 qemu-system-arm $3 -nic none -display none -monitor none -serial none \
        -semihosting-config enable=on,target=native -kernel image.elf
    contains stderr " cases ran"
}

on_cortex_m4f() {
    on_cortex "$1" "-mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=hard" "-M mps2-an386"
}

on_cortex_m55() {
    on_cortex "$1" "-mcpu=cortex-m55 -mfloat-abi=hard" "-M mps3-an547" cortex-m55 512K
}

on_cortex_m0() {
    on_cortex "$1" -mcpu=cortex-m0 \
        "-M microbit -global nrf51-soc.flash-size=4194304 -global nrf51-soc.sram-size=4194304"
}

on_aarch64() {
    need aarch64-linux-gnu-gcc qemu-aarch64
    write_sources neon "$1"
    aarch64-linux-gnu-gcc -O2 -std=c99 -c model.c
    aarch64-linux-gnu-gcc -static -I. -I"$here" main.c "$here/check.c" \
        "$here/linux_board.c" model.o -lm -o program
    exits 0 qemu-aarch64 program
    contains stdout " cases ran"
}

# Freestanding, so with no C library's headers.
on_riscv32_compiler() {
    need riscv64-unknown-elf-gcc
    exits 0 gradc build "$1" --target mcu -o model.c
    riscv64-unknown-elf-gcc -march=rv32imafc -mabi=ilp32f -ffreestanding -Os -std=c99 -Wall -Wextra \
        -Wpedantic -Wshadow -Wconversion -Wdouble-promotion -Werror -c model.c
}

random_model_on_cortex_m4f() {
    "$BUILD_DIR/tests/diff/random" "$1" case
    on_cortex_m4f random.gd
}

pairs=("cortex_m4f riscv32_compiler" "cortex_m0 aarch64")
for name in ${*:-control edges library origins polygamma random rows struct_arrays}; do
    # Short of the full depth, the files take turns on two processors each.
    turn=$((${turn-0} + 1))
    some=${pairs[turn % 2]}
    [ $# -eq 0 ] || some=${pairs[*]}
    for processor in $(by_depth "$some" "$some" "${pairs[*]}"); do
        run_test "$name on $processor" "on_$processor" "$SOURCE_DIR/tests/cases/$name.gd"
    done
done
if [ $# -eq 0 ]; then
    for name in $(by_depth layers layers "layers networks edges"); do
        run_test "$name on cortex_m55" on_cortex_m55 "$SOURCE_DIR/tests/cases/$name.gd"
    done
    run_test "jumps on cortex_m4f" on_cortex_m4f "$SOURCE_DIR/tests/cases/jumps.gd"
    for seed in $(seq "$(by_depth 2 4 40)"); do
        run_test "random model $seed on cortex_m4f" random_model_on_cortex_m4f "$seed"
    done
fi
echo "1..$test_count"
