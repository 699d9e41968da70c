# Every piece of runtime/c, on every target: free of warnings, and in agreement with libm.
. "$(dirname "$0")/../support/test.sh"

pieces=$BUILD_DIR/tests/runtime/pieces
strict=(-std=c99 -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wdouble-promotion -Werror)

# build TARGET COMPILER FLAG...
build() {
    need "$2"
    "$pieces" source "$1" >program.c
    "${@:2}" "${strict[@]}" -I "$SOURCE_DIR/tests/runtime" program.c -o program -lm
}

# verify TARGET [EMULATOR]
verify() {
    "$pieces" inputs | "${@:2}" ./program | "$pieces" verify "$1"
}

agrees() {
    build "$@"
    verify "$1"
}

test_portable() { agrees portable gcc -O1 -fsanitize=undefined,float-cast-overflow -fno-sanitize-recover; }
test_mcu() { agrees mcu clang -O1; }
test_avx2_gcc() { need_cpu avx2 && agrees avx2 gcc -O2; }
test_avx2_clang() { need_cpu avx2 && agrees avx2 clang -O2; }

# Also shows that nothing relies on fused multiply-adds.
test_widest_vectors_on_any_processor() {
    agrees generic64 gcc -O0 -Wno-psabi -fsanitize=address,undefined -fno-sanitize-recover
}

# avx512_with COMPILER FLAG...: a processor that cannot run the code still checks that it compiles.
avx512_with() {
    need_cpu sse2
    build avx512 "$@" -O0
    need_cpu avx512bw
    verify avx512
}

test_avx512_gcc() { avx512_with gcc; }
test_avx512_clang() { avx512_with clang; }

test_avx2_in_intel_syntax() { need_cpu avx2 && agrees avx2 gcc -O0 -masm=intel; }
test_avx512_in_intel_syntax() { avx512_with gcc -masm=intel; }

test_only_firmware_takes_functions_of_floats_lane_by_lane() {
    "$pieces" source cortex-m55 >firmware.c
    contains firmware.c 'static f32x4 sinh_f32x4('
    "$pieces" source avx2 >host.c
    grep -c '^static f[0-9]*x' host.c >count || true
    equals count 0
}

test_neon() {
    need qemu-aarch64
    build neon aarch64-linux-gnu-gcc -O2 -static
    verify neon qemu-aarch64
}

test_neon_on_another_processor() { agrees neon clang -O0; }

run_tests "$@"
