# Under any compiler and options, generated code is right or stops the build with a reason.
. "$(dirname "$0")/../support/test.sh"

strict=(-std=c99 -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wdouble-promotion -Werror)

# A model, and a caller whose check() gives the number of the first thing that is wrong, or 0.
write_sources() {
    cat >m.gd <<'END'
export fn curves(x: f32[8]) -> (e: f32[8], s: f32[8], r: f32[8]) = exp(x), sin(x), round(x)
export fn learn(inout w: f32, x: f32) {
    loss = (w * x - 1)^2
    assert loss < 100
    w -= 0.1 * grad(loss, w)
}
export fn tests(x: f32, y: f32) -> bool[6] {
    return [x == y, x <= y, isfinite(x), isnan(maximum(y, x)), x * x < inf, x == 0.1]
}
export fn count(step: i32) -> (looped: i32, summed: i32) {
    n = step
    for i in range(40000) { n = maximum(n, i) + step }
    return n, sum((arange(50000) + step) % 7)
}
END
    cat >check.c <<'END'
#include "m.h"
#include <math.h>
#include <string.h>
static int near(float got, float want) { return got > want - 1e-5f && got < want + 1e-5f; }
static int gives(float x, float y, const char *want) {
    static m_tests_workspace ws;
    uint8_t got[6];
    m_tests(&ws, x, y, got);
    for (int i = 0; i < 6; i++)
        if (got[i] != want[i] - '0') return 0;
    return 1;
}
int check(void) {
    static m_curves_workspace curves;
    static m_learn_workspace learn;
    static m_count_workspace count;
    float x[8] = {0.3f, 1, 2.2f}, e[8], s[8], r[8], w = 2;
    int32_t looped, summed;
    m_curves(&curves, x, e, s, r);
    if (!near(e[0], 1.3498588f) || !near(e[1], 2.7182818f) || !near(e[2], 9.0250139f)) return 1;
    if (!near(s[0], 0.2955202f) || !near(s[2], 0.8084964f) || r[0] != 0 || r[2] != 2) return 2;
    if (m_learn(&learn, &w, NAN) != M_ASSERT_FAILED || w != 2) return 3;
    if (!gives(NAN, 1, "000100") || !gives(1e30f, 1, "001000") || !gives(0.1f, 1, "011011")) return 4;
    m_count(&count, 1, &looped, &summed);
    return looped == 40001 && summed == 150003 ? 0 : 5;
}
END
    echo 'int check(void); int main(void) { return check(); }' >main.c
}

# is_right COMPILER FLAGS...: for each kind of target.
is_right() {
    for target in portable mcu native; do
        gradc build m.gd --target $target
        "$1" "${strict[@]}" "${@:2}" -c m.c
        $CC main.c check.c m.o -lm -o main
        exits 0 ./main
    done
}

# stops REASON COMPILER FLAGS...
stops() {
    exits 1 "${@:2}" -c m.c
    contains stderr "$1"
}

test_gcc_is_right_under_fast_maths() {
    need gcc
    write_sources
    is_right gcc -Ofast -std=gnu11
    is_right gcc -O2 -ffinite-math-only
    is_right gcc -O2 -fassociative-math -fno-signed-zeros -fno-trapping-math
}

test_clang_is_right_or_stops_under_fast_maths() {
    need clang
    write_sources
    is_right clang -O2 -funsafe-math-optimizations
    for flag in -Ofast -ffast-math -ffinite-math-only; do stops "add -fno-fast-math" clang $flag; done
    clang -Ofast -fno-fast-math -fsyntax-only m.c
}

test_the_jit_is_right_under_fast_maths() {
    need gcc
    write_sources
    export CC='gcc -ffast-math' XDG_CACHE_HOME=$PWD
    exits 1 gradc run m.gd learn w=2 x=nan --jit cc
    contains stderr "m.gd:4:"
    exits 0 gradc run m.gd curves 'x=full(8, 0.3)' --jit cc
    contains stdout 1.3498
}

test_x87_arithmetic_is_replaced_or_refused() {
    need gcc
    [ "$(uname -m)" = x86_64 ] || skip "this is not an x86 processor"
    write_sources
    is_right gcc -O2 -mfpmath=387
    is_right gcc -Ofast -mfpmath=387 -std=gnu11
    gradc build m.gd --target mcu
    stops "add -msse2 -mfpmath=sse" gcc -m32 -march=i686 -ffreestanding
}

test_a_cortex_is_right_under_fast_maths() {
    need arm-none-eabi-gcc qemu-system-arm
    local board=$SOURCE_DIR/examples/firmware
    local cc=(arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard)
    write_sources
    gradc build m.gd --target mcu
    "${cc[@]}" -Ofast -c m.c
    echo 'int check(void); int board_main(void) { return check(); }' >main.c
    "${cc[@]}" -O1 main.c check.c m.o "$board/board.c" -nostartfiles --specs=nano.specs \
        -T "$board/link.ld" -o image.elf
    exits 0 qemu-system-arm -M mps2-an386 -nic none -display none -monitor none -serial none \
        -semihosting-config enable=on,target=native -kernel image.elf
}

test_a_16_bit_int_is_right() {
    need avr-gcc simavr
    write_sources
    cat >main.c <<'END'
#include <avr/interrupt.h>
#include <avr/sleep.h>
int check(void);
int main(void) {
    char report[] = "fault ?\n";
    report[6] = '0' + check();
    UCSR0B = 1 << TXEN0;
    for (char *c = report; *c; UDR0 = *c++) loop_until_bit_is_set(UCSR0A, UDRE0);
    cli();
    sleep_mode();
}
END
    gradc build m.gd --target mcu
    avr-gcc -mmcu=atmega2560 -Os main.c check.c m.c -lm -o image.elf
    timeout 60 simavr -m atmega2560 -f 16000000 image.elf >report 2>&1
    contains report "fault 0"
}

test_a_small_processor_refuses_what_it_cannot_hold() {
    need avr-gcc
    echo 'export fn f(x: u8[200, 200]) = sum(i32(x), 0)' >m.gd
    gradc build m.gd --target mcu
    stops an_int_must_count_the_largest_tensor avr-gcc -mmcu=atmega2560
    echo 'export fn f(x: f64) = x * 0.1' >m.gd
    gradc build m.gd --target mcu
    stops "build with --float f32" avr-gcc -mmcu=atmega2560
    gradc build m.gd --target mcu --float f32
    avr-gcc -mmcu=atmega2560 "${strict[@]}" -c m.c
}

test_f64_refuses_single_precision_constants() {
    need gcc
    echo 'export fn f(x: f64) = x * 0.1' >m.gd
    gradc build m.gd
    stops fno_single_precision_constant gcc -fsingle-precision-constant
}

test_lgamma_writes_no_global() {
    echo 'export fn f(x: f32[9], y: f64) -> f64 = f64(sum(lgamma(x))) + lgamma(y)' >m.gd
    cat >main.c <<'END'
#include "m.h"
#include <math.h>
int main(void) {
    m_f_workspace ws;
    float x[9] = {-0.5f, 1, 1, 1, 1, 1, 1, 1, 3};
    double out;
    signgam = 7;
    m_f(&ws, x, -0.5, &out);
    return signgam != 7 || !(fabs(out - 3.2241714) < 1e-5);
}
END
    for target in portable mcu native; do
        gradc build m.gd --target $target
        $CC "${strict[@]}" -c m.c
        $CC main.c m.o -lm -o main
        ./main
    done
    exits 0 gradc run m.gd 'x=ones(9)' y=3 --jit tcc
    contains stdout 0.6931
}

test_conditional_loads_keep_their_masks_under_the_vectoriser() {
    need gcc
    need_cpu avx2
    cat >m.gd <<'END'
export fn narrow(chosen: bool[256], a: i32[256]) -> i32 = sum(where(chosen, a, 0))
export fn wide(chosen: bool[256], a: i64[256]) -> i64 = sum(where(chosen, a, 0))
END
    cat >main.c <<'END'
#include "m.h"
int main(void) {
    static m_narrow_workspace narrow;
    static m_wide_workspace wide;
    uint8_t chosen[256];
    int32_t a[256], narrow_sum, want = 0;
    int64_t b[256], wide_sum;
    for (int i = 0; i < 256; i++) {
        chosen[i] = i * i % 7 > 1;
        b[i] = a[i] = i;
        want += chosen[i] * i;
    }
    m_narrow(&narrow, chosen, a, &narrow_sum);
    m_wide(&wide, chosen, b, &wide_sum);
    return narrow_sum != want || wide_sum != want;
}
END
    for target in portable avx2 mcu; do
        gradc build m.gd --target $target
        gcc -O3 -mavx2 -mfma main.c m.c -lm -o main
        ./main
    done
}

run_tests "$@"
