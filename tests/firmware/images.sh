# What `--target mcu` promises of a linked image, and the example's build rules.
. "$(dirname "$0")/../support/test.sh"

example=$SOURCE_DIR/examples/firmware
m4f=(-mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard)

# outside_symbols FLAG...: what m.c needs besides memcpy and memset, in the file symbols.
outside_symbols() {
    need arm-none-eabi-gcc
    arm-none-eabi-gcc "$@" -O2 -std=c99 -c m.c
    arm-none-eabi-nm -u -j m.o | sed '/^mem\(cpy\|set\)$/d' >symbols
}

test_f32_needs_no_libm_and_no_wide_arithmetic() {
    cat >m.gd <<'END'
export fn f(param x: f32[9], seed: i32, raw: i8[9]) -> (value: f32, whole: i32[9]) {
    y = exp(x) + log(x) + tanh(x) + sigmoid(x) + sin(x) * cos(x) + sqrt(abs(x)) + relu(x) + gelu(x)
    y += softplus(x) + expm1(x) + log1p(x) + floor(x) + ceil(x) + round(x) + raw * 0.1
    return logsumexp(y * randn(9, seed)), i32(y)
}
END
    exits 0 gradc build m.gd --target mcu
    lacks stderr warning
    lacks m.c double
    lacks m.c int64_t
    outside_symbols "${m4f[@]}"
    [ ! -s symbols ] || fail "on a Cortex-M4F it needs $(cat symbols)"
    outside_symbols -mcpu=cortex-m0 -mthumb
    lacks symbols __aeabi_d
    lacks symbols __aeabi_l
}

test_wide_arithmetic_is_warned_of() {
    cat >m.gd <<'END'
export fn f(x: f32[4], n: i32) -> (value: f32, count: i32) {
    unused = f64(n) * 3
    total = sum(f64(x))
    return f32(total), i32(i64(n) * n // 7)
}
END
    exits 0 gradc build m.gd --target mcu
    grep -q '^m.gd:3:.*warning: .*f64' stderr
    grep -q '^m.gd:4:.*warning: .*i64' stderr
    [ "$(grep -c warning: stderr)" = 2 ]
    exits 0 gradc build m.gd
    lacks stderr warning
}

test_loaded_weights_stay_in_flash() {
    echo 'export fn w() -> (w: i8[64, 8]) = i8(randn([64, 8], 1) * 40)' >w.gd
    gradc run w.gd -o .
    echo 'export fn f(param x: f32[64]) -> f32 = sum(tanh(x @ load("w.npy") * 0.01))' >m.gd
    gradc build m.gd --target mcu
    outside_symbols "${m4f[@]}" '-DM_CONST_SECTION=__attribute__((section(".weights")))'
    arm-none-eabi-size -A m.o >sizes
    grep -Eq '^\.weights +512 ' sizes || fail "$(cat sizes)"
    grep -Eq '^\.data +0 ' sizes
    grep -Eq '^\.bss +0 ' sizes
}

test_the_example_learns() {
    need arm-none-eabi-gcc qemu-system-arm
    [ -d /usr/share/datasets/fashion-mnist ] || skip "dataset-fashion-mnist is not installed"
    exits 0 make -f "$example/Makefile" run DEFINES=-DSTEPS=3000
    grep -Eq '^test accuracy before 1?[0-9]\.' stdout || fail "$(cat stdout)"
    grep -Eq '^test accuracy after [78][0-9]\.' stdout || fail "$(cat stdout)"
}

# follows_imports COMMAND...: it builds a copy of the example, and again when an import changes.
follows_imports() {
    echo 'const EXTRA = 1' >extra.gd
    echo 'import "extra.gd"' >>learner.gd
    exits 0 "$@"
    echo 'const EXTRA = (' >extra.gd
    touch -d '+1 minute' extra.gd
    exits 2 "$@"
    contains stderr extra.gd:
}

copy_example() {
    need arm-none-eabi-gcc
    cp --no-preserve=mode "$example"/{*.c,*.h,*.gd,link.ld,Makefile,CMakeLists.txt} .
}

test_make_rule() {
    copy_example
    follows_imports make
}

test_cmake_rule() {
    need cmake
    copy_example
    exits 0 env -u CC cmake -S . -B build -Dgradc_DIR="$SOURCE_DIR/packaging/cmake"
    follows_imports cmake --build build
}

run_tests "$@"
