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

need_cpu() {
    grep -qw "$1" /proc/cpuinfo || skip "this processor lacks $1"
}

test_portable() { agrees portable gcc -O1 -fsanitize=undefined,float-cast-overflow -fno-sanitize-recover; }
test_mcu() { agrees mcu clang -O1; }
test_avx2_gcc() { need_cpu avx2 && agrees avx2 gcc -O2; }
test_avx2_clang() { need_cpu avx2 && agrees avx2 clang -O2; }

# Also shows that nothing relies on fused multiply-adds.
test_widest_vectors_on_any_processor() {
    agrees generic64 gcc -O0 -Wno-psabi -fsanitize=address,undefined -fno-sanitize-recover
}

test_avx512() {
    [ "$(uname -m)" = x86_64 ] || skip "this is not an x86 processor"
    for compiler in gcc clang; do
        build avx512 $compiler -O0
        if grep -qw avx512bw /proc/cpuinfo; then verify avx512; fi
    done
}

test_neon() {
    need qemu-aarch64
    build neon aarch64-linux-gnu-gcc -O2 -static
    verify neon qemu-aarch64
}

test_neon_on_another_processor() { agrees neon clang -O0; }

run_tests "$@"
